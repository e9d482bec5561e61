"""Calls timed inside a process, with the data loaded and the imports done.

Each function prepares, then returns the call to time. That gives eigenvalues or other figures to compare.
"""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import streampca

from .programs import K, components, dask_ml, load

Call = Callable[[], Any]
BATCH_ROWS = 20_000


def _data(path: str, kind: str = "") -> Any:
    data = load(path)
    if kind in ("pandas", "polars"):
        import polars as pl

        return pl.DataFrame(data).to_pandas() if kind == "pandas" else pl.DataFrame(data)
    return data


def _sklearn() -> Any:
    """Imported on use, since that takes a second."""
    from sklearn import decomposition

    return decomposition


def _k(data: Any) -> int:
    return min(K, data.shape[1])


def fit(path: str, kind: str = "", option: str = "") -> Call:
    data, options = _data(path, kind), {"": {}, "float32": {"float32": True}, "qr": {"solver": "qr"}}[option]
    count = components(path, data)
    return lambda: streampca.fit(data, count, **options).explained_variance


def fit_file(path: str) -> Call:
    return lambda: streampca.fit(path, K).explained_variance


def estimator(path: str) -> Call:
    data = _data(path)
    model = streampca.StreamingPCA(_k(data))  # which imports scikit-learn, before the clock starts as for the peer
    return lambda: model.fit(data).explained_variance_


def pca(path: str, kind: str = "", solver: str = "covariance_eigh") -> Call:
    data = _data(path, kind)
    model = _sklearn().PCA(components(path, data), svd_solver=solver)
    return lambda: model.fit(data).explained_variance_


def batches(path: str, library: str) -> Call:
    data = _data(path)
    kinds = {"streampca": streampca.StreamingPCA, "sklearn": _sklearn().IncrementalPCA}
    if library == "onedal":
        from sklearnex.preview.decomposition import IncrementalPCA as OneDalPCA

        kinds["onedal"] = OneDalPCA

    def call() -> Any:
        model = kinds[library](_k(data))
        for start in range(0, len(data), BATCH_ROWS):
            model.partial_fit(data[start : start + BATCH_ROWS])
        return model.explained_variance_

    return call


def _fitted(data: Any, library: str) -> Any:
    if library == "sklearn":
        return _sklearn().PCA(_k(data), svd_solver="covariance_eigh").fit(data)
    return (streampca.StreamingPCA(_k(data)).fit if library == "estimator" else lambda x: streampca.fit(x, _k(x)))(data)


def transform(path: str, library: str) -> Call:
    model = _fitted(data := _data(path), library)
    return lambda: model.transform(data)[0]


def inverse(path: str, library: str) -> Call:
    model = _fitted(data := _data(path), library)
    scores = model.transform(data)
    return lambda: model.inverse_transform(scores)[0]


def diagnostics(path: str, library: str) -> Call:
    model = _fitted(data := _data(path), library)

    def by_hand() -> Any:
        scores = model.transform(data)
        return (scores**2 / model.explained_variance_).sum(axis=1), ((data - model.inverse_transform(scores)) ** 2).sum(
            axis=1
        )

    return lambda: [values[0] for values in (by_hand() if library == "sklearn" else model.diagnostics(data))]


def one_record(path: str, library: str) -> Call:
    data = _data(path)
    if library == "sklearn":
        model, row = _fitted(data, library), data[:1]
        return lambda: model.transform(row)[0]
    frame = _data(path, "pandas")
    model, record = _fitted(frame, library), json.loads(json.dumps(frame.iloc[0].to_dict()))
    return lambda: model.transform_one(record)


def one_update(path: str, library: str) -> Call:
    data = _data(path)
    update = (
        _sklearn().IncrementalPCA(K).fit(data).partial_fit
        if library == "sklearn"
        else streampca.Moments().update(data).update
    )
    row = data[:1]
    return lambda: update(row) and ()


def window(path: str, library: str) -> Call:
    """A new model of the latest 100,000 rows after every 1,000."""
    _sklearn()
    data = _data(path)

    def call() -> Any:
        latest = streampca.Window(100_000, 1000)
        for stop in range(1000, len(data) + 1000, 1000):
            if library == "sklearn":
                found = _fitted(data[max(0, stop - 100_000) : stop], library).explained_variance_
            else:
                found = latest.update(data[stop - 1000 : stop]).model(K).explained_variance
        return found

    return call


def stored(path: str, library: str) -> Call:
    """Loading a fitted model and scoring one row with it."""
    import joblib

    model = _fitted(data := _data(path), library)
    joblib.dump(model, "stored") if library == "sklearn" else model.save("stored")
    return lambda: (joblib.load if library == "sklearn" else streampca.load)("stored").transform(data[:1])[0]


def merged(path: str, library: str) -> Call:
    """Ten fitted parts to one model. scikit-learn cannot merge, so it fits all the rows again."""
    if library == "sklearn":
        return pca(path)
    models = [streampca.fit(part, K) for part in np.array_split(_data(path), 10)]
    return lambda: streampca.merge(models).explained_variance


def on_cluster(path: str, library: str, kind: str) -> Call:
    import dask.array as da
    import dask.dataframe as dd
    from dask_ml.decomposition import PCA as DaskPCA
    from distributed import Client, wait

    client = Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50
    )
    if kind == "file":
        return lambda: (
            dask_ml(path) if library == "dask-ml" else streampca.fit(path, K, client=client).explained_variance
        )
    data = _data(path)
    parts = client.scatter(np.array_split(data, 16))
    array = da.concatenate(
        [da.from_delayed(p, a.shape, float) for p, a in zip(parts, np.array_split(data, 16), strict=True)]
    )
    collection = (dd.from_dask_array(array) if kind == "frame" else array).persist()
    wait(collection)
    if library == "streampca":
        return lambda: streampca.fit(collection, K).explained_variance
    return lambda: (
        DaskPCA(K, svd_solver="full")
        .fit(collection.to_dask_array(lengths=True) if kind == "frame" else collection)
        .explained_variance_
    )


def median_time(call: Call) -> tuple[float, int, Any]:
    """A slow call is timed once. A quick one is warmed up first, and repeated within each of five runs."""
    start = time.perf_counter()
    answer = call()
    if (latest := time.perf_counter() - start) > 1.5:
        return latest, 1, answer
    times = []
    for _ in range(5):
        repeats, start = max(1, int(0.05 / latest)), time.perf_counter()
        for _ in range(repeats):
            call()
        times.append(latest := (time.perf_counter() - start) / repeats)
    return float(np.median(times)), len(times), answer


def print_timed(call: Call) -> None:
    streampca.fit(np.eye(3))  # our imports wait for the first call, and the peers' are done by now
    seconds, runs, answer = median_time(call)
    print(json.dumps({"seconds": seconds, "runs": runs, "explained_variance": [float(value) for value in answer]}))


if __name__ == "__main__":
    print_timed(globals()[sys.argv[1]](*sys.argv[2:]))
