"""Dask collections under the threaded scheduler."""

import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import streampca

from ..support import A, assert_close, assert_is_a, table


def test_unknown_lengths_and_an_empty_partition():
    computed = []

    def load(rows):
        computed.append(len(rows))
        return pd.DataFrame(rows, columns=["x", "y"])

    parts = [dask.delayed(load)(rows) for rows in (A[:1], np.full((2, 2), -1.0), A[1:])]
    frame = dd.from_delayed(parts, meta={"x": float, "y": float})
    done = []
    assert_is_a(streampca.fit(frame[frame.x > 0], progress=done.append))
    assert sorted(computed) == [1, 2, 3]
    assert sum(done) == 3
    assert_is_a(streampca.fit(frame[frame.x > 0].to_dask_array()))


def test_chunked_columns():
    lazy = da.from_array(A, chunks=(2, 1))
    assert_is_a(model := streampca.fit(lazy))
    scores = model.transform(lazy)
    assert isinstance(scores, da.Array)
    assert_allclose(scores.compute()[:, 0], [2, -2, 0, 0])
    assert_allclose(model.inverse_transform(scores).compute(), A)
    assert_allclose(model.diagnostics(lazy).t2.compute(), 1.5)


def test_scores_stay_beside_their_ids(model_a):
    def slowest_first(part):
        time.sleep(0.03 * (4 - "abcd".index(part.index[0])))
        return part

    frame = pd.DataFrame(A, index=list("abcd"), columns=["x", "y"])
    lazy = dd.from_pandas(frame, 4).map_partitions(slowest_first, meta=frame)
    assert model_a.transform(lazy)["PC1"].compute().to_dict() == {"a": 2, "b": -2, "c": 0, "d": 0}


def test_weights_gaps_and_faults():
    frame = pd.DataFrame(table(90, 3), columns=list("abc")).assign(w=np.arange(90) % 3)
    expected = np.cov(frame.iloc[:, :3].T, fweights=frame["w"])
    assert_close(streampca.scan(dd.from_pandas(frame, 20), fweights="w").covariance(), expected)
    assert_close(streampca.scan(dd.from_pandas(frame, 4), fweights=frame["w"], exclude="w").covariance(), expected)
    frame.loc[::4, "b"] = np.nan
    assert_close(streampca.scan(dd.from_pandas(frame, 20), missing="pairwise").covariance(), frame.cov().to_numpy())
    frame.loc[77, "c"] = np.inf
    with pytest.raises(streampca.StreamPCAError, match="row 78, column 'c'"):
        streampca.fit(dd.from_pandas(frame, 20))
