"""The Comoments of rows with missing values, where each pair of columns has its own rows."""

import numpy as np

from ..errors import StreamPCAError
from .comoments import Comoments, Floats, diagonal, ratio, twice
from .precision import EPS
from .rows import Rows, dense


def summarize_gaps(rows: Rows, variances_only: bool, pairwise: bool) -> Comoments:
    values = dense(rows.values)
    gaps = np.isnan(values)
    present = 1.0 - gaps
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    observed = weights @ present

    def centre(anchor: Floats) -> Floats:
        centred = values - anchor
        np.putmask(centred, gaps, 0.0)
        return centred

    def by_pair(left: Floats, right: Floats, by: Floats | None) -> Floats:
        left = left if by is None else left * by[:, None]
        return np.einsum("ij,ij->j", left, right)[:, None] if variances_only else left.T @ right

    anchor = np.nan_to_num(values[gaps.argmin(axis=0), np.arange(values.shape[1])])
    anchor += ratio(weights @ centre(anchor), observed)
    centred = centre(anchor)
    counts = by_pair(present, present, rows.weights)
    if rows.aweights is None:
        pairs = twice(counts)
    else:
        pairs = np.stack([counts, by_pair(present, present, weights * rows.aweights)])
    sums = by_pair(centred, present, rows.weights)
    root = ratio(sums, np.sqrt(counts))
    products = by_pair(centred, centred, rows.weights)
    products = (products - root * root)[:, 0] if variances_only else (products + products.T) / 2 - root * root.T
    squares = by_pair(np.square(centred), present, rows.weights) - root * root if pairwise else None
    return Comoments(len(rows), rows.totals, pairs, anchor, ratio(sums, counts), products, squares=squares)


def pairwise_correlation(state: Comoments) -> Floats:
    """Each pair's correlation in the rows that hold both, or NaN where either is constant in those rows."""
    if (squares := state.pair_squares) is None:
        raise StreamPCAError(
            "a pairwise correlation needs each pair's own variances, which files in stored format 1 do not hold. "
            "Fit the rows again."
        )
    offsets = state.residual - diagonal(state.residual)[:, None]
    usual = ratio(state.column_squares, state.observed)[:, None] + offsets * offsets
    spread = np.sqrt(np.where(squares > 64 * EPS * usual * state.pairs[0], squares, np.nan))
    return np.clip(state.products / spread / spread.T, -1, 1)
