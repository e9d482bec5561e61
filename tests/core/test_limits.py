import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import streampca
from streampca.core.limits import spe_limit
from streampca.core.quantiles import Quantiles

from ..support import A, B, table


def test_distances_do_not_depend_on_the_batch():
    model = streampca.fit(A, 1)
    for rows in ([[14, 23]], np.vstack([[14, 23], A])):
        t2, spe = model.diagnostics(rows)
        assert_allclose([t2[0], spe[0]], [6, 9])


def test_contributions_add_up():
    rows = table(100, 6)
    model = streampca.fit(rows, 3, standardize=True, whiten=True)
    for shares, total in zip(model.contributions(rows), model.diagnostics(rows), strict=True):
        assert_allclose(shares.sum(axis=1), total)


def test_limits_flag_one_percent_of_fresh_gaussian_rows():
    rows = table(120_000, 12)
    model = streampca.fit(rows[:20_000], 4)
    limits = model.limits(0.99)
    assert_allclose(limits.t2, 4 * (20_000**2 - 1) / (20_000 * 19_996) * stats.f.ppf(0.99, 4, 19_996))
    for values, limit in zip(model.diagnostics(rows[20_000:]), limits, strict=True):
        assert 0.008 < (values > limit).mean() < 0.012


@pytest.mark.parametrize("left_out", [[1.0], [10] + [0.3] * 200, [5] + [1] * 30, [1e150, 1e149]])
def test_spe_limit_where_the_textbook_formula_fails(left_out):
    left_out = np.array(left_out, float)
    draws = np.random.default_rng(0).chisquare(1, (40_000, len(left_out))) @ left_out
    assert 0.006 < (draws > spe_limit(left_out, 1, 0.99)).mean() < 0.014


def test_nothing_left_out_flags_only_real_departures():
    model = streampca.fit(B, 1)
    assert (model.diagnostics(np.vstack([B, [1, 2.001]])).spe > model.limits().spe).tolist() == [False] * 3 + [True]


def test_empirical_limits():
    rows = table(500, 5)
    model = streampca.fit(rows, 2)
    assert_allclose(model.limits(0.95, rows), np.percentile(model.diagnostics(rows), 95, axis=1))
    values, quantiles = np.random.default_rng(0).chisquare(3, 5_000_000), Quantiles()
    for part in np.split(values, 10):
        quantiles.add(part)
    assert_allclose(quantiles.quantile(0.99), np.quantile(values, 0.99), rtol=1e-4)
