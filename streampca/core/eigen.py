"""Sorted eigenpairs of a covariance matrix, by the quickest route that is accurate for it."""

import numpy as np

from ..immutable import immutable
from .comoments import Floats, Mask, every
from .krylov import DENSE_BLOCK, Effort, block_size, leading_eigenpairs
from .precision import TRUSTED_SHARE, noise_level, own_variances

LARGE = 400  # from this width, finding only the wanted pairs saves time
SIGN_TIE = 1e-8


@immutable
class Eigenpairs:
    values: Floats  # descending, and exactly 0 past the rank
    vectors: Floats  # one column each
    whole: bool = True  # no non-zero eigenvalue is left out
    most_negative: float = 0.0  # of a pairwise matrix, before it was set to 0


def fix_signs(vectors: Floats) -> Floats:
    """Make each largest loading positive. Near-ties go to the first, so rounding cannot flip a sign."""
    sizes = np.abs(vectors)
    leaders = (sizes >= np.maximum.reduce(sizes) * (1 - SIGN_TIE)).argmax(axis=0)
    return vectors * np.copysign(1.0, vectors[leaders, np.arange(len(leaders))]) + 0.0


def completed(vectors: Floats, count: int) -> Floats:
    """`count` orthonormal columns that start with these. Any would do, but these do not depend on rounding."""
    width, rank = vectors.shape
    if rank >= count:
        return vectors[:, :count]
    others = np.zeros((width, count - rank))
    others[:count] = np.linalg.qr(vectors[:count], mode="complete")[0][:, rank:]
    return np.hstack([vectors, others])


def with_constants(pairs: Eigenpairs, varies: Mask, count: int) -> Eigenpairs:
    """Put back the constant columns that were set aside, so that their loadings are exactly zero."""
    if every(varies):
        return pairs
    found = pairs.vectors.shape[1]
    constant = np.flatnonzero(~varies)[: max(count - found, 0)]
    vectors = np.zeros((len(varies), found + len(constant)))
    vectors[varies, :found] = pairs.vectors
    vectors[constant, found + np.arange(len(constant))] = 1
    values = np.pad(pairs.values, (0, len(varies) - int(varies.sum()))) if pairs.whole else pairs.values
    return Eigenpairs(values, vectors, pairs.whole, pairs.most_negative)


def decompose(
    matrix: Floats, count: int | None, n_rows: int, may_be_indefinite: bool = False, float32: bool = False
) -> Eigenpairs:
    """At least `count` leading pairs, or all that `n_rows` can have. `float32` is the precision of the matrix."""
    if count is not None and is_few(count, len(matrix)) and not may_be_indefinite:
        values, vectors, least = leading(matrix, count)
        noise = noise_level((values / least).max(), len(matrix), float32)
        if (values > max(TRUSTED_SHARE, noise) * least).all():
            return Eigenpairs(values, vectors, whole=False)
    varies = matrix.diagonal() > 0
    inner = matrix if every(varies) else matrix[np.ix_(varies, varies)]
    if len(inner) >= max(LARGE, 3 * n_rows) and not (may_be_indefinite or float32):
        return with_constants(_pairs_of_few_rows(inner, n_rows), varies, n_rows)
    pairs = _all_pairs(inner, may_be_indefinite, float32) if len(inner) else Eigenpairs(np.zeros(0), inner)
    return with_constants(pairs, varies, len(matrix))


def _pairs_of_few_rows(matrix: Floats, n_rows: int) -> Eigenpairs:
    """A factor of the matrix has as few rows as the data, so it is far quicker to decompose."""
    spread = np.sqrt(matrix.diagonal())
    factor = _cholesky(matrix / spread / spread[:, None], n_rows - 1, noise_level(1, 1, False))
    levels = np.linalg.eigvalsh(factor @ factor.T)
    values, vectors = graded_pairs(factor[: (levels > noise_level(levels[-1], len(matrix), False)).sum()], spread)
    return Eigenpairs(np.pad(values, (0, len(matrix) - len(values))), completed(vectors, n_rows))


def is_few(count: int, width: int) -> bool:
    return width >= LARGE and count <= width // 20


def descending_pairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """At least `count`, each accurate only beside the largest."""
    if is_few(count, len(matrix)):
        return leading(matrix, count)[:2]
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], vectors[:, ::-1]


def leading(matrix: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """The leading values and vectors, and the size to which each value's rounding is in proportion."""
    width = len(matrix)
    # LAPACK's time grows with the cube of the width, and that of a pass with its square.
    effort = Effort(1e-12, max_passes=200, block=block_size(count, DENSE_BLOCK), patience=width / 40)
    found = leading_eigenpairs(lambda block: block @ matrix, matrix.diagonal(), count, effort)
    if found.residual <= effort.tolerance:
        own = own_variances(found.vectors, matrix.diagonal())
        return found.values, found.vectors, np.maximum(own, np.finfo(float).tiny)
    if width < 3 * LARGE:  # too small to repay importing SciPy
        values, vectors = np.linalg.eigh(matrix)
    else:
        from scipy.linalg import eigh

        values, vectors = eigh(matrix, subset_by_index=(width - count, width - 1), check_finite=False)
    return values[::-1][:count], vectors[:, ::-1][:, :count], np.full(count, values[-1] or np.inf)


def _all_pairs(matrix: Floats, may_be_indefinite: bool, float32: bool) -> Eigenpairs:
    values, vectors = np.linalg.eigh(matrix)
    values, vectors = values[::-1], vectors[:, ::-1]
    if values[-1] > TRUSTED_SHARE * values[0]:
        return Eigenpairs(values, vectors)
    # The rank is judged on the correlation scale, where a small column counts as much as a large one.
    spread = np.sqrt(matrix.diagonal())
    correlation = matrix / spread / spread[:, None]
    even = spread.max() < 10 * spread.min()
    levels = values if even and not (may_be_indefinite or float32) else np.linalg.eigvalsh(correlation)[::-1]
    noise = noise_level(levels[0], len(matrix), float32)
    rank = int((levels > noise).sum())
    if levels[-1] < -noise and may_be_indefinite:
        order = np.argsort(-spread, kind="stable")  # LAPACK loses least with the large entries first
        values, vectors = np.linalg.eigh(matrix[np.ix_(order, order)])
        vectors = vectors[np.argsort(order), ::-1]
        return Eigenpairs(np.maximum(values[::-1], 0), vectors, most_negative=min(float(values[0]), 0.0))
    if not even:
        factor = _root(correlation, noise / 16) if float32 else _cholesky(correlation, rank)
        values, vectors = graded_pairs(factor, spread)
    if float32:  # a pair that cannot be measured leaves the order of all later ones in doubt
        rank = min(rank, int(np.cumprod(values > noise * own_variances(vectors, matrix.diagonal())).sum()))
    values, vectors = np.maximum(values[:rank], 0), vectors[:, :rank]
    return Eigenpairs(np.pad(values, (0, len(matrix) - len(values))), completed(vectors, len(matrix)))


def _cholesky(correlation: Floats, rank: int, least_pivot: float = 0.0) -> Floats:
    """It stops at the rank, before rounding in two large collinear columns can outweigh a small real one."""
    from scipy.linalg import lapack

    upper, pivots, found, _ = lapack.dpstrf(correlation, tol=least_pivot)
    return np.triu(upper[: min(rank, found)])[:, np.argsort(pivots)]


def _root(correlation: Floats, least: float) -> Floats:
    """A factor for float32, whose noise is so near its signal that Cholesky's cut would bend the pairs above it."""
    levels, basis = np.linalg.eigh(correlation)
    return (basis[:, levels > least] * np.sqrt(levels[levels > least])).T


def graded_pairs(factor: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """Small eigenvalues beside huge ones, as the singular values of `factor * spread` (Demmel and others, 1999)."""
    from scipy.linalg import qr, svd

    triangle, order = qr(factor * spread, mode="r", pivoting=True)  # which sorts the sizes, as the SVD needs
    # Divide and conquer, the default, keeps only absolute accuracy.
    driver = "gesvd" if spread.max() > 1e3 * spread.min() else "gesdd"
    vectors, singular, _ = svd(triangle.T, full_matrices=False, lapack_driver=driver)
    return singular**2, vectors[np.argsort(order)]
