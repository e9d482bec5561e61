import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import streampca

from ..support import B, assert_close, assert_same_up_to_sign, table


@pytest.mark.parametrize("pattern", ["one huge", "graded", "two levels"])
def test_scales_that_differ_by_1e9(pattern):
    random = np.random.default_rng(1)
    scales = {"one huge": [1e9] + [1] * 39, "graded": np.logspace(0, 9, 40), "two levels": [1e9] * 8 + [1] * 32}
    model = streampca.fit(table(300, 40) * random.permutation(scales[pattern]))
    with mpmath.workdps(60):
        values, vectors = mpmath.eigsy(mpmath.matrix(model.moments.covariance().tolist()))
    assert_allclose(model.explained_variance, np.array(values.tolist(), float).ravel()[::-1], rtol=1e-11)
    assert_same_up_to_sign(model.W, np.array(vectors.tolist(), float)[:, ::-1])


def test_two_copies_of_a_huge_column_do_not_hide_small_ones():
    rows = table(200, 4)
    stamp = np.random.default_rng(2).normal(size=200) * 1e10
    single, double = streampca.fit(np.c_[rows, stamp]), streampca.fit(np.c_[stamp / 3, rows, stamp])
    assert double.rank == 5
    assert_allclose(double.explained_variance[1:], [*single.explained_variance[1:], 0], rtol=1e-9)


@pytest.mark.parametrize(("width", "decay"), [(450, 0.7), (450, 1.0), (1300, 1.0)])
def test_leading_pairs_of_a_large_matrix(width, decay):
    rows = np.random.default_rng(0).normal(size=(width + 50, width)) * (decay ** np.arange(width) + 0.01)
    model = streampca.fit(rows, 5)
    values, vectors = np.linalg.eigh(np.cov(rows.T))
    assert_allclose(model.explained_variance, values[::-1][:5], rtol=1e-12)
    assert_same_up_to_sign(model.W, vectors[:, ::-1][:, :5])
    assert_close(model.eigenvalues, values[::-1])


def test_whitening_past_the_rank():
    model = streampca.fit(B, 2, whiten=True)
    assert model.rank == 1
    assert_allclose(model.transform(B), [[-1, 0], [0, 0], [1, 0]], atol=1e-12)
    assert_allclose(model.inverse_transform(model.transform(B)), B)


def test_constant_column():
    model = streampca.fit([np.c_[B, [0.1] * 3][[row]] for row in range(3)], standardize=True, scale_ddof=1)
    assert_allclose(model.explained_variance, [2, 0, 0])
    assert model.constant_columns == ["x2"]
    assert model.W[2, 0] == 0
    assert_array_equal(streampca.fit(np.ones((3, 2))).explained_variance_ratio, [0, 0])


def test_tiny_is_not_constant():
    assert_allclose(streampca.fit(B * 1e-20, standardize=True, scale_ddof=1).explained_variance, [2, 0])


@pytest.mark.parametrize("solver", ["covariance", "rows", "krylov"])
@pytest.mark.parametrize("order", [1, -1])
def test_signs(solver, order):
    assert_allclose(streampca.fit(np.array([[3, 4], [-3, -4]])[::order], 1, solver=solver).components, [[0.6, 0.8]])
    tied = streampca.fit(np.array([[1, -1], [-1, 1]])[::order], 1, solver=solver)
    assert_allclose(tied.components, [[0.5**0.5, -(0.5**0.5)]])
