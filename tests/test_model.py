from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import StandardScaler

import streampca
from streampca import StreamPCAError

from .support import IRIS, A, assert_close, assert_is_a, assert_same_up_to_sign, table


def test_iris_equals_the_in_memory_recipe():
    frame = pd.read_csv(IRIS)
    standardized = StandardScaler().fit_transform(frame.iloc[:, :4])
    values, vectors = np.linalg.eig(np.cov(standardized.T))
    order = np.argsort(-values)[:2]
    model = streampca.fit(IRIS, 2, standardize=True)
    assert_allclose(model.explained_variance, values[order], rtol=1e-12)
    assert_allclose(model.explained_variance_ratio, values[order] / values.sum())
    assert_same_up_to_sign(model.transform(frame).to_numpy(), standardized @ vectors[:, order], 1e-12)
    correlations = np.corrcoef(standardized.T, model.transform(frame).T)[:4, 4:]
    assert_allclose(model.loadings("correlations"), correlations)
    assert model.summary().loc["PC2", "cumulative"] == pytest.approx(0.95813, abs=1e-5)


def test_changing_k_needs_no_data():
    rows = table(200, 8)
    full, one = streampca.fit(rows), streampca.fit(rows, 1)
    for wanted in (3, 0.5, 0.95, 1.0, None):
        direct = streampca.fit(rows, wanted)
        assert_close(one.with_components(wanted).W, direct.W)
        assert_close(full.with_components(wanted).W, direct.W)
    share = streampca.fit(rows, 0.8).cumulative_variance_ratio
    assert share[-2] < 0.8 <= share[-1]


@pytest.mark.parametrize("wanted", [0, -1, 1.5, 3, True, "2"])
def test_impossible_k(wanted):
    with pytest.raises(StreamPCAError, match="n_components"):
        streampca.fit(A, wanted)


@pytest.mark.parametrize("offset", [0, 1e12])
def test_round_trip_and_whitening(offset):
    rows = table(150_000, 5, offset=offset)
    model = streampca.fit(rows, standardize=True, whiten=True)
    scores = model.transform(rows)
    assert_close(np.cov(scores.T), np.eye(5), 1e-11)
    assert_allclose(scores.mean(axis=0), 0, atol=1e-11)
    assert_close(model.inverse_transform(scores), rows)


def test_projection_is_centred_and_keeps_the_container(model_a):
    assert_allclose(model_a.transform(np.array([[10, 20]])), [[0, 0]])
    frame = pd.DataFrame({" Y": [20, np.nan], "tag": ["a", "b"], "x": [12, 1]}, index=["p", "q"])
    expected = pd.DataFrame({"PC1": [2, np.nan], "PC2": [0, np.nan]}, index=["p", "q"])
    pd.testing.assert_frame_equal(model_a.transform(frame), expected)
    assert model_a.inverse_transform(expected).loc["p"].to_dict() == {"x": 12, "y": 20}
    assert model_a.transform(pl.DataFrame({"y": [20], "x": [12]})).rows() == [(2, 0)]
    assert model_a.transform(pa.table({"y": [20], "x": [12]})).to_pydict() == {"PC1": [2], "PC2": [0]}
    assert model_a.transform(np.empty((0, 2))).shape == (0, 2)


def test_columns_without_names_must_be_unambiguous():
    with pytest.raises(StreamPCAError, match="3 numeric columns"):
        streampca.fit(A).transform(np.ones((2, 3)))
    wide = np.c_[[1, 2, 3, 5], A]
    model = streampca.fit(wide, exclude="x0")
    assert_array_equal(model.transform(wide), model.transform(A))


@pytest.mark.parametrize(
    "record",
    [{"y": 20, "x": 12, "z": "?"}, {"X": 12, "y": "20"}, [12, 20], np.array([12, 20]), pd.Series({"y": 20, "x": 12})],
)
def test_transform_one(model_a, record):
    assert_allclose(model_a.transform_one(record), [2, 0])


@pytest.mark.parametrize("x", ["absent", None, np.nan, np.inf, "abc", [1], 1j, 10**400])
def test_transform_one_names_the_field(model_a, x):
    with pytest.raises(StreamPCAError, match="'x'"):
        model_a.transform_one({"y": 20} if x == "absent" else {"y": 20, "x": x})


def test_transform_one_from_many_threads():
    rows = table(4000, 6)
    model = streampca.fit(rows, 3)
    with ThreadPoolExecutor(8) as pool:
        assert_close(np.array(list(pool.map(model.transform_one, rows))), model.transform(rows))


def test_merge_aligns_columns_whatever_k_each_kept():
    first = streampca.fit(pd.DataFrame(A[:2], columns=["x", "y"]), 1)
    assert_is_a(streampca.merge([first, streampca.fit(pd.DataFrame(A[2:, ::-1], columns=["Y", "x"]))], None))
    with pytest.raises(StreamPCAError, match=r"only the first has 'y'.*only the second has 'z'"):
        streampca.merge([first, streampca.fit(pd.DataFrame(A, columns=["x", "z"]))])
    with pytest.raises(StreamPCAError, match="standardize"):
        streampca.merge([first, streampca.fit(pd.DataFrame(A, columns=["x", "y"]), standardize=True)])


def test_merge_with_gaps():
    frame = pd.DataFrame(table(60, 3), columns=list("abc")).mask(np.random.default_rng(0).random((60, 3)) < 0.2)
    parts = [streampca.fit(part, missing="pairwise") for part in (frame[:25], frame[25:][["c", "a", "b"]])]
    assert_close(streampca.merge(parts).moments.covariance(), frame.cov().to_numpy())
    with pytest.raises(StreamPCAError, match="different ways"):
        streampca.merge([parts[0], streampca.fit(frame, missing="drop")])


def test_principal_angles():
    turn = np.radians(30)
    turned = A @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]
    assert_allclose(streampca.fit(A, 1).principal_angles(streampca.fit(turned, 1)), [30])


def test_notebook_output_keeps_names_as_text():
    model = streampca.fit(pd.DataFrame(A, columns=["<script>", "y"]))
    assert "2 components of 2 columns" in repr(model)
    assert "&lt;script&gt;" in model._repr_html_()
    assert "<script>" not in model._repr_html_()


def test_outliers_across_splits(write):
    rows = table(3000, 6)
    model = streampca.fit(pd.DataFrame(rows, columns=list("abcdef")), 2)
    rows[2500, 4] += 60
    rows[7, 0] = np.nan
    frame = pd.DataFrame(rows, columns=list("abcdef")).assign(id=[f"{n:05d}" for n in range(3000)])
    found = streampca.outliers(model, write(frame.to_csv(index=False)), top=10, chunk_size=9000)
    severity = np.nan_to_num((np.column_stack(model.diagnostics(rows)) / model.limits()).max(axis=1))
    assert found["row"].tolist() == (np.argsort(-severity)[:10] + 1).tolist()
    assert found["id"][0] == "02500"
    assert found["causes"][0].startswith("e (")


def test_integer_labels_match_by_label_and_arrays_by_position():
    rows = table(50, 4, offset=np.array([1, 20, 300, 4]))
    frame = pd.DataFrame(rows)
    backwards = frame[[3, 2, 1, 0]]
    for model in (streampca.fit(frame), streampca.fit(backwards)):
        assert_close(model.transform(backwards).to_numpy(), model.transform(frame).to_numpy())
        assert_close(model.transform_one(backwards.iloc[0].to_dict()), model.transform(frame).iloc[0])
    assert_close(model.transform(backwards.to_numpy().tolist()), model.transform(backwards).to_numpy())
    for blocks in ([frame[:20], backwards[20:]], [backwards[:20], frame[20:]]):
        assert_close(streampca.fit(blocks).explained_variance, np.linalg.eigvalsh(np.cov(rows.T))[::-1])
    assert streampca.fit(frame, columns=[0, 2]).columns == ["x0", "x2"]


def test_the_order_of_a_column_list_cannot_scramble_an_array():
    rows = table(50, 3, offset=np.array([1, 20, 300]))
    model = streampca.fit(rows, columns="x2,x0")
    assert_close(model.transform(rows), model.transform(rows[:, [2, 0]]))
    with pytest.raises(StreamPCAError, match="reordered"):
        streampca.fit(rows, columns="x2,x1,x0")


def test_a_model_without_names_does_not_guess_at_a_records_keys():
    with pytest.raises(StreamPCAError, match="no column names"):
        streampca.fit(A).transform_one({"y": 20, "x": 12})


def test_a_departure_from_a_constant_or_collinear_column_is_an_outlier():
    rows = table(200, 3).astype(np.float32)
    rows = np.column_stack([rows, np.full(200, 5), rows[:, 0] + rows[:, 1]])
    model, changed = streampca.fit(rows), rows.copy()
    changed[7, 3] += 0.01
    changed[9, 4] += 0.01
    assert np.flatnonzero(model.diagnostics(changed).spe > model.limits().spe).tolist() == [7, 9]


def test_frames_out_keep_the_index_and_every_digit_of_an_id(model_a):
    ids = pd.array([None, 2**60 + 1, 2**60 + 2, 5], dtype="Int64")
    frame = pd.DataFrame({"x": [10, 10, 99, 10], "y": 20, "id": ids}, index=[40, 30, 20, 10])
    (scores,) = streampca.project(model_a, frame)
    assert scores["id"].equals(frame["id"])
    assert streampca.outliers(model_a, frame, top=1)["row"].to_dict() == {20: 3}


def test_booleans_are_left_out_with_a_hint(caplog):
    frame = pd.DataFrame(A, columns=["x", "y"]).assign(flag=[True, False, True, True])
    assert_is_a(streampca.fit(frame))
    assert "'flag' holds true and false" in caplog.text
    assert streampca.fit(frame, columns="x,flag").mean.tolist() == [10, 0.75]


def test_a_huge_column_does_not_hide_a_broken_relation():
    huge, small = (table(200, 2) * [1e6, 0.01]).T
    model = streampca.fit(rows := np.column_stack([huge, small, small]), 2)
    assert model.diagnostics(rows).spe.max() < model.limits().spe < model.diagnostics([[0, 0.06, 0.04]]).spe[0]
