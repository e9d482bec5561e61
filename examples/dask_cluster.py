"""Fit files and a Dask frame on a cluster. For a real one, give Client your scheduler's address."""

import tempfile

import dask.array as da
import dask.dataframe as dd
import numpy as np
from distributed import Client

import streampca


def main() -> None:
    cluster = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with tempfile.TemporaryDirectory() as folder, Client(**cluster) as client:
        values = da.random.default_rng(0).normal(size=(40_000, 6), chunks=(5000, 6)) * np.arange(1, 7)
        frame = dd.from_dask_array(values, columns=list("abcdef"))
        frame.to_csv(f"{folder}/input/part-*.csv", index=False)

        # Files: the workers read their own splits, and write their own parts of the projection.
        model = streampca.fit(f"{folder}/input", n_components=2, client=client)
        streampca.write_scores(model, f"{folder}/input", f"{folder}/scores/", client=client)
        print(model)
        print(dd.read_parquet(f"{folder}/scores").head(3))

        # A collection as it comes: after a filter, nobody knows the partitions' lengths.
        positive, rest = (streampca.fit(part, 2) for part in (frame[frame.a > 0], frame[frame.a <= 0]))
        print(positive.transform(frame).head(3))  # lazy until now

    np.testing.assert_allclose(streampca.merge([positive, rest]).W, model.W, atol=1e-10)
    print("the merged halves equal the whole")


if __name__ == "__main__":
    main()
