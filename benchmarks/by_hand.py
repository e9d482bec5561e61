"""What a user would write in place of a condition, a lake, a recipe, a transposition or a reconstruction.

Each word after the path turns on one step, and the steps run in the order that streampca's do.
"""

import json
import sys
from typing import Any

K = 10
CONDITIONS = {"where": "c0>100", "site": "site<3"}


def load(path: str, steps: set[str]) -> Any:
    import numpy as np

    if path.endswith(".npy"):
        return np.load(path)
    import polars as pl

    if path.endswith(".delta"):
        query = pl.scan_delta(path)
    else:
        query = pl.scan_csv(path) if path.endswith(".csv") else pl.scan_parquet(path, hive_partitioning=True)
    for step in steps & CONDITIONS.keys():
        query = query.filter(pl.sql_expr(CONDITIONS[step]))
    values = query.drop("label", "site", strict=False).collect().to_numpy()
    return values.T if "transpose" in steps else values


def prepared(values: Any, steps: set[str]) -> Any:
    """Of a NumPy or Dask array."""
    import numpy as np

    if "l2" in steps:
        values = values / np.sqrt(np.einsum("ij,ij->i", values, values))[:, None]
    if "total" in steps:
        values = values * (1000 / values.sum(axis=1, keepdims=True))
    return np.log1p(values) if "log1p" in steps else values


def run(path: str, steps: set[str]) -> list[float]:
    import numpy as np
    from sklearn.decomposition import PCA

    values = prepared(load(path, steps), steps)
    if "uncentred" in steps:
        return np.linalg.eigvalsh(values.T @ values / (len(values) - 1))[::-1][:K].tolist()
    pca = PCA(min(K, values.shape[1]), svd_solver="arpack" if "transpose" in steps else "auto").fit(values)
    if "scores" in steps:
        import polars as pl

        pl.from_numpy(pca.transform(values), orient="row").write_csv("out.csv")
    return pca.explained_variance_.tolist()


def reconstruct(path: str) -> list[float]:
    """With the model that `programs prepare` saved."""
    import polars as pl

    from .programs import _fitted

    pca = _fitted()
    pl.from_numpy(pca.inverse_transform(pca.transform(load(path, set()))), orient="row").write_csv("out.csv")
    return []


if __name__ == "__main__":
    path, *words = sys.argv[1:]
    print(json.dumps({"explained_variance": reconstruct(path) if words == ["reconstruct"] else run(path, set(words))}))
