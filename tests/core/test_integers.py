"""Products in float32 must equal those in integer arithmetic to the last bit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import streampca
from streampca.core.integers import small_integer_sums

from ..support import assert_close


def assert_exact(found, values, anchor):
    centred = values.astype(np.int64) - anchor.astype(np.int64)
    assert_array_equal(found[0], centred.sum(axis=0))
    assert_array_equal(found[1], centred.T @ centred)


@given(st.integers(0, 999), st.sampled_from([2, 40, 90, 140]), st.sampled_from([0, 255, -(2**23)]), st.booleans())
def test_small_integers_are_exact(seed, spread, offset, by_column):
    values = np.random.default_rng(seed).integers(-spread, spread + 1, (3001, 64)) + offset
    values, anchor = np.asarray(values, order="F" if by_column else "C"), np.full(64, float(offset))
    assert_exact(small_integer_sums(values, anchor, 3000), values, anchor)


def test_large_values_in_a_few_rows():
    values = np.random.default_rng(0).integers(0, 4, (4000, 64))
    values[:3] += 3001  # odd squares, whose sum float32 would round
    assert_exact(small_integer_sums(values, np.zeros(64), 4000), values, np.zeros(64))


@pytest.mark.parametrize(
    ("dtype", "spread", "offset"),
    [
        (bool, 2, 0),
        (np.uint8, 256, 0),
        (np.int16, 30_000, 0),
        (np.int32, 9, 2**23 - 5),
        (np.int32, 9, 2**24 - 5),
        (np.int64, 9, 2**40),
        (np.uint64, 9, 2**63),
    ],
)
@pytest.mark.parametrize("spike", [False, True])
def test_a_fit_of_integers_of_any_size(dtype, spread, offset, spike):
    small = np.random.default_rng(1).integers(0, spread, (2500, 70))
    if spike and offset:
        small[-1, 0] = 2**24 + 1
    found = streampca.scan(small.astype(dtype) + dtype(offset)).covariance()
    expected = np.cov(small.T)
    scale = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    assert_close(found / scale, expected / scale)


def test_an_anchor_between_two_integers():
    """The rows that are probed for an anchor are far from the rest, so the mean takes its place."""
    values = np.random.default_rng(2).integers(0, 3, (3100, 64))
    values[::100] += 60
    assert_close(streampca.scan(values).covariance(), np.cov(values.T))
