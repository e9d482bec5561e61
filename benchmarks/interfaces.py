"""The recipe steps, conditions and adapters through each Python interface, against the same steps by hand.

Usage: PATH WHO CONTAINER STEP... WHO is `function`, `estimator` or `hand`. The data is loaded before the clock starts.
"""

import sys
from typing import Any

import numpy as np

import streampca

from .by_hand import CONDITIONS, prepared
from .calls import Call, print_timed
from .programs import K, load

PARTITIONS = 8
NEW_SHARE = 0.01  # of the rows, that an update brings


def _contained(values: np.ndarray, kind: str) -> Any:
    if kind == "array":
        return values
    if kind == "xarray":
        import xarray as xr

        return xr.DataArray(values.reshape(len(values), 2, -1), dims=("time", "y", "x"))
    if kind == "anndata":
        import anndata

        return anndata.AnnData(values)
    if kind == "dask-array":
        import dask.array as da

        return da.from_array(values, (-(-len(values) // PARTITIONS), -1), name=False)
    import polars as pl

    frame = pl.DataFrame(values, schema=[f"c{column}" for column in range(values.shape[1])], orient="row")
    if kind == "dask-frame":
        import dask.dataframe as dd

        return dd.from_pandas(frame.to_pandas(), PARTITIONS).persist()
    return {"pandas": frame.to_pandas, "polars": frame.clone, "lazy": frame.lazy, "arrow": frame.to_arrow}[kind]()


def _rows_by_hand(data: Any, kind: str, steps: set[str]) -> Any:
    if "where" in steps:
        if kind in ("polars", "lazy"):
            import polars as pl

            data = data.filter(pl.sql_expr(CONDITIONS["where"]))
        elif kind == "arrow":
            import pyarrow.compute as pc

            data = data.filter(pc.field("c0") > 100)
        else:
            data = data[data["c0"] > 100]
    if kind == "dask-frame":
        return data.to_dask_array(lengths=True)
    if kind == "xarray":
        return data.stack(cell=("y", "x")).to_numpy()
    if kind in ("array", "dask-array", "anndata"):
        return data.X if kind == "anndata" else data
    return np.asarray(data.collect() if kind == "lazy" else data)


def by_hand(data: Any, kind: str, steps: set[str], count: int) -> Call:
    if kind.startswith("dask"):
        from dask_ml.decomposition import PCA
    else:
        from sklearn.decomposition import PCA

    def call() -> Any:
        values = _rows_by_hand(data, kind, steps)
        values = prepared(values.T if "transpose" in steps else values, steps)
        if "uncentred" in steps:
            return np.linalg.eigvalsh(np.asarray(values.T @ values) / (len(values) - 1))[::-1][:count]
        is_wide = values.shape[1] > max(len(values), 500)  # where the default would only approximate
        pca = PCA(count, svd_solver="full" if kind.startswith("dask") else "arpack" if is_wide else "auto").fit(values)
        if steps & {"scores", "reconstruct"}:
            scores = pca.transform(values)
            np.asarray(pca.inverse_transform(scores) if "reconstruct" in steps else scores)
        return pca.explained_variance_

    return call


def ours(data: Any, who: str, steps: set[str], count: int) -> Call:
    recipe = {"center": "uncentred" not in steps, "log1p": "*" if "log1p" in steps else None}
    recipe["normalize"] = "l2" if "l2" in steps else 1000 if "total" in steps else None
    reading = {"where": CONDITIONS["where"]} if "where" in steps else {}
    reading |= {"transpose": True} if "transpose" in steps else {}
    fit, estimator = streampca.fit, streampca.StreamingPCA
    if "update" in steps:
        n_old = int(len(data) * (1 - NEW_SHARE))
        update, earlier, new = (
            streampca.update,
            fit(streampca.read(data[:n_old], **reading), count, **recipe),
            data[n_old:],
        )
        return lambda: update(earlier, new, **reading).explained_variance

    def call() -> Any:
        source = streampca.read(data, **reading) if reading else data
        is_scored = bool(steps & {"scores", "reconstruct"})
        if who == "estimator":
            fitted = estimator(count, **recipe)
            scores = fitted.fit_transform(source) if is_scored else fitted.fit(source)
        else:
            fitted = fit(source, count, **recipe)
            scores = fitted.transform(source) if is_scored else None
        if is_scored:
            np.asarray(fitted.inverse_transform(scores) if "reconstruct" in steps else scores)
        return fitted.explained_variance_ if who == "estimator" else fitted.explained_variance

    return call


if __name__ == "__main__":
    path, who, kind, *words = sys.argv[1:]
    numbers = load(path)
    given, count = _contained(numbers, kind), min(K, *numbers.shape)
    print_timed(by_hand(given, kind, set(words), count) if who == "hand" else ours(given, who, set(words), count))
