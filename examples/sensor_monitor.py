"""Watch a simulated plant whose sensors drift slowly, and flag the one that breaks."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

import streampca

SENSORS = ["inlet", "outlet", "pressure", "flow", "current", "vibration"]
WARM_UP, BATCH, FAULT_AT = 1000, 50, 6000


def readings() -> Iterator[dict[str, float]]:
    """Two hidden loads drive six sensors. The flow meter's gain drifts, and later the pressure sensor jumps."""
    random = np.random.default_rng(0)
    for time in range(7000):
        gains = np.array([[1, 0.9, 0.7, 0.2 + time / 10_000, 0.5, -0.3], [0.2, -0.4, 0.6, 1, -0.8, 0.9]])
        values = random.normal(size=2) @ gains + 0.1 * random.normal(size=6)
        values[2] += 1.5 * (time >= FAULT_AT)
        yield dict(zip(SENSORS, values.tolist(), strict=True))


stream = readings()
window = streampca.Window(size=WARM_UP, step=BATCH).update(list(islice(stream, WARM_UP)))
first = model = window.model(n_components=2)
time = WARM_UP
while batch := list(islice(stream, BATCH)):
    latest = model.transform_one(batch[-1])  # scores for a dashboard, in microseconds
    is_beyond = model.diagnostics(batch).spe > model.limits(0.999).spe
    if is_beyond.mean() > 0.2:  # one row in a thousand is beyond the limit by chance
        blamed = model.contributions(batch).spe.sum().idxmax()
        print(f"fault in '{blamed}' from record {time + is_beyond.argmax()}")
        break
    model = window.update(batch).model(n_components=2)  # only healthy rows teach the model
    time += BATCH
    if not time % 1000:
        print(f"record {time}: scores {latest.round(2)}, drift {model.principal_angles(first)[0]:.1f} degrees")
