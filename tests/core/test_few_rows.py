"""Far fewer rows than columns, where the covariance is formed only on demand."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import streampca

from ..support import as_csv, assert_close, assert_same_up_to_sign, planted

ROWS = planted(40, 500, 5)


def by_svd(rows):
    _, values, right = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    return values**2 / (len(rows) - 1), right.T


@pytest.mark.parametrize("count", [3, 39, 40, None])
@pytest.mark.parametrize("noise", [1, 1e-3])
def test_any_number_of_components_matches_the_svd(count, noise):
    rows = planted(40, 500, 5, noise=noise)
    rows[:, 7] = 3.3
    model, (values, vectors) = streampca.fit(rows, count), by_svd(rows)
    assert (model.n_components, model.rank) == (count or 40, 39)
    assert_allclose(model.eigenvalues[:39], values[:39], rtol=1e-9)
    assert_same_up_to_sign(model.W[:, :3], vectors[:, :3])
    assert_close(model.W.T @ model.W, np.eye(model.n_components), 1e-11)
    assert not model.W[7, :39].any()


def test_splits_weights_and_a_large_offset(write):
    rows, counts = ROWS.round(3) + 1e6, np.arange(40) % 3 + 1
    model = streampca.fit(write(as_csv(rows)), 4, standardize=True, fweights=counts, chunk_size=30_000)
    repeated = np.repeat(rows - 1e6, counts, axis=0)
    assert_allclose(model.explained_variance, by_svd(repeated / repeated.std(axis=0))[0][:4], rtol=1e-11)
    assert_close(model.moments.covariance(), np.cov(repeated.T))


def test_the_model_still_merges_and_saves_and_owns_its_rows(tmp_path):
    first = ROWS[:25].copy()
    models = [streampca.fit(first, 3), streampca.fit(ROWS[25:], 3)]
    first[:] = 0
    models[0].save(tmp_path / "first.npz")
    for own in (models[0], tmp_path / "first.npz", pickle.loads(pickle.dumps(models[0]))):
        for whole in (streampca.merge([own, models[1]]), streampca.update(own, ROWS[25:])):
            assert_allclose(whole.explained_variance, by_svd(ROWS)[0][:3], rtol=1e-12)
