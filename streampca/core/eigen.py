"""Sorted eigenpairs of a covariance matrix, by the quickest route that is accurate for it."""

from dataclasses import dataclass

import numpy as np

from .comoments import Floats
from .krylov import leading_eigenpairs

EPS = float(np.finfo(float).eps)
# Ordinary solvers err by EPS times the largest eigenvalue, so down to this share of it they keep 12 digits.
TRUSTED_SHARE = 1e-4
LARGE = 400  # from this width, finding only the wanted pairs saves time
SIGN_TIE = 1e-8


@dataclass(frozen=True, eq=False)
class Eigenpairs:
    values: Floats  # descending, and exactly 0 past the rank
    vectors: Floats  # one column each
    whole: bool = True  # no non-zero eigenvalue is left out
    most_negative: float = 0.0  # of a pairwise matrix, before it was set to 0


def fix_signs(vectors: Floats) -> Floats:
    """Make each largest loading positive. Near-ties go to the first, so rounding cannot flip a sign."""
    sizes = np.abs(vectors)
    leaders = (sizes >= sizes.max(axis=0) * (1 - SIGN_TIE)).argmax(axis=0)
    return vectors * np.where(vectors[leaders, np.arange(vectors.shape[1])] < 0, -1.0, 1.0) + 0.0


def decompose(matrix: Floats, count: int | None, may_be_indefinite: bool = False) -> Eigenpairs:
    """At least `count` leading pairs, or all of them."""
    width = len(matrix)
    if count is not None and width >= LARGE and count <= width // 20 and not may_be_indefinite:
        values, vectors = _leading(matrix, count)
        if values[-1] > TRUSTED_SHARE * values[0]:
            return Eigenpairs(values, vectors, whole=False)
    varying = np.flatnonzero(matrix.diagonal() > 0)
    if len(varying) == width:
        return _all_pairs(matrix, may_be_indefinite)
    # Constant columns are set aside, so that their loadings are exactly zero.
    values, vectors = np.zeros(width), np.zeros((width, width))
    vectors[np.flatnonzero(matrix.diagonal() <= 0), np.arange(len(varying), width)] = 1
    if not len(varying):
        return Eigenpairs(values, vectors)
    inner = _all_pairs(matrix[np.ix_(varying, varying)], may_be_indefinite)
    values[: len(varying)], vectors[varying, : len(varying)] = inner.values, inner.vectors
    return Eigenpairs(values, vectors, most_negative=inner.most_negative)


def _leading(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    found = leading_eigenpairs(lambda block: block @ matrix, matrix.diagonal(), count, 1e-12, max_passes=12)
    if found.residual <= 1e-12:
        return found.values, found.vectors
    if len(matrix) < 3 * LARGE:  # too small to repay importing SciPy
        values, vectors = np.linalg.eigh(matrix)
    else:
        from scipy.linalg import eigh

        wanted = (len(matrix) - count, len(matrix) - 1)
        values, vectors = eigh(matrix, subset_by_index=wanted, check_finite=False)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _all_pairs(matrix: Floats, may_be_indefinite: bool) -> Eigenpairs:
    values, vectors = np.linalg.eigh(matrix)
    values, vectors = values[::-1], vectors[:, ::-1]
    if values[-1] > TRUSTED_SHARE * values[0]:
        return Eigenpairs(values, vectors)
    # The rank is judged on the correlation scale, where a small column counts as much as a large one.
    spread = np.sqrt(matrix.diagonal())
    correlation = matrix / spread / spread[:, None]
    even = spread.max() < 10 * spread.min()
    levels = values if even and not may_be_indefinite else np.linalg.eigvalsh(correlation)[::-1]
    noise = 8 * EPS * max(len(matrix), 16) * levels[0]
    rank = int((levels > noise).sum())
    if levels[-1] < -noise and may_be_indefinite:
        order = np.argsort(-spread, kind="stable")  # LAPACK loses least with the large entries first
        values, vectors = np.linalg.eigh(matrix[np.ix_(order, order)])
        vectors = vectors[np.argsort(order), ::-1]
        return Eigenpairs(np.maximum(values[::-1], 0), vectors, most_negative=min(float(values[0]), 0.0))
    if not even:
        values, vectors = _graded(correlation, spread, rank)
    if rank < len(matrix):
        # Any basis would do past the rank. This one follows from the others, and not from rounding.
        vectors[:, rank:] = np.linalg.qr(vectors[:, :rank], mode="complete")[0][:, rank:]
    return Eigenpairs(np.where(np.arange(len(values)) < rank, np.maximum(values, 0), 0.0), vectors)


def _graded(correlation: Floats, spread: Floats, rank: int) -> tuple[Floats, Floats]:
    """Small eigenvalues beside huge ones, as singular values of a factor (Demmel and others, 1999).

    Factoring the correlation matrix stops at its rank, before rounding in two large collinear columns
    can outweigh a small real one. Pivoted QR then grades the factor, which the SVD needs.
    """
    from scipy.linalg import lapack, qr, svd

    upper, pivots, found, _ = lapack.dpstrf(correlation, tol=0.0)
    rank = min(rank, found)
    factor = np.triu(upper[:rank])[:, np.argsort(pivots)] * spread
    triangle, order = qr(factor, mode="r", pivoting=True)
    # Divide and conquer, the default, keeps only absolute accuracy.
    driver = "gesvd" if spread.max() > 1e3 * spread.min() else "gesdd"
    vectors, singular, _ = svd(triangle.T, lapack_driver=driver)
    return np.pad(singular**2, (0, len(spread) - rank)), vectors[np.argsort(order)]


def decompose_rows(centred: Floats, count: int | None) -> Eigenpairs:
    """The eigenpairs of centred.T @ centred, for far fewer rows than columns."""
    if count is not None and count < len(centred):
        small = decompose(centred @ centred.T, count)
        values = small.values[:count]
        if values[-1] > TRUSTED_SHARE * values[0]:
            vectors = centred.T @ small.vectors[:, :count] / np.sqrt(values)
            return Eigenpairs(small.values, vectors, small.whole)
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    order = np.argsort(-spread, kind="stable")  # Householder steps lose least with the large rows first
    vectors, singular, _ = np.linalg.svd(centred.T[order], full_matrices=False)
    null = singular <= EPS * max(centred.shape) * singular[0]
    return Eigenpairs(np.where(null, 0, singular**2), vectors[np.argsort(order)])
