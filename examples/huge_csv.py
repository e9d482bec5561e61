"""Fit and project a CSV that is never in memory. Give a number of rows to make it as large as you like."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import streampca

CHUNK_ROWS = 20_000
n_rows = int(sys.argv[1]) if len(sys.argv) > 1 else 60_000
random = np.random.default_rng(0)
mixing = random.normal(size=(3, 12))

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "readings.csv")
    for start in range(0, n_rows, CHUNK_ROWS):
        rows = range(start, min(start + CHUNK_ROWS, n_rows))
        values = random.normal(size=(len(rows), 3)) @ mixing + 0.1 * random.normal(size=(len(rows), 12))
        chunk = pd.DataFrame(values, index=pd.Index([f"r{row:09d}" for row in rows], name="reading"))
        chunk.add_prefix("sensor").to_csv(path, mode="a", header=not start, float_format="%.5f")

    # The quick way: streampca cuts the file itself, and parses the pieces on every core.
    model = streampca.fit(path, n_components=0.95, progress=True)
    streampca.write_scores(model, path, Path(folder, "scores.parquet"), progress=True)
    print(model)
    print(next(iter(streampca.project(model, path))).head(3))

    # Your own loop, when each chunk needs work first.
    moments = streampca.Moments()
    for chunk in pd.read_csv(path, chunksize=CHUNK_ROWS):
        moments.update(chunk)
    by_hand = streampca.Model.from_moments(moments, n_components=0.95)

np.testing.assert_allclose(by_hand.W, model.W, atol=1e-10)
print("both ways agree")
