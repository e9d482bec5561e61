"""A square root of the co-moments, kept by QR factorization.

Forming the covariance squares the ratio of the largest spread to the smallest. A factor keeps it as it is in the rows.
"""

import numpy as np

from ..immutable import immutable
from .comoments import EMPTY, Comoments, Floats
from .eigen import Eigenpairs, completed, graded_pairs, with_constants
from .precision import TRUSTED_SHARE, noise_level
from .rows import TILE_CELLS, Rows
from .summarize import summarize
from .wide import Centring


@immutable
class Factor:
    """Stack the parts into S, and S.T @ S is the matrix of co-moments."""

    moments: Comoments = EMPTY  # means and variances only
    parts: tuple[Floats, ...] = ()

    @classmethod
    def of(cls, rows: Rows) -> "Factor":
        if not len(rows):
            return cls()
        moments = summarize(rows, variances_only=True)
        return cls(moments, cls.about(Centring.of(moments), rows).parts)

    @classmethod
    def about(cls, centring: Centring, rows: Rows) -> "Factor":
        """For rows whose mean is already known, which filling gaps needs. It has no moments of its own."""
        width = rows.values.shape[1]
        height = max(4 * width, TILE_CELLS // width)
        parts: tuple[Floats, ...] = ()
        with np.errstate(over="ignore", invalid="ignore"):
            for start in range(0, len(rows), height):
                parts = _shortened((*parts, centring.weighted_rows(rows.take(slice(start, start + height)))))
        return cls(EMPTY, parts)

    def __add__(self, other: "Factor") -> "Factor":
        parts, first, second = (*self.parts, *other.parts), self.moments, other.moments
        if first.n_rows and second.n_rows:  # each is centred on its own mean, and one more row makes up for that
            weight = first.totals[0] * (second.totals[0] / (first.totals[0] + second.totals[0]))
            with np.errstate(over="ignore", invalid="ignore"):
                parts = (*parts, np.sqrt(weight) * first.mean_from(second)[None, :])
        return Factor(first + second, _shortened(parts))


def _triangle(rows: Floats) -> Floats:
    return np.asarray(np.linalg.qr(rows, mode="r"))


def _shortened(parts: tuple[Floats, ...]) -> tuple[Floats, ...]:
    """One triangle in place of the parts, once they are tall enough to repay it."""
    if not parts or 2 * sum(map(len, parts)) < 5 * parts[0].shape[1]:
        return parts
    return (_triangle(np.vstack(parts)),)


def bytes_needed(n_rows: float, width: int) -> float:
    return 6 * 8.0 * min(n_rows, 2 * width) * width


def decompose_factor(factor: Floats, count: int, max_rank: int) -> Eigenpairs:
    """The eigenvalues of `factor.T @ factor`, with `count` vectors."""
    if len(factor) > factor.shape[1]:
        factor = _triangle(factor)
    spread = np.sqrt(np.einsum("ij,ij->j", factor, factor))
    varies = spread > 0
    if not varies.all():
        factor, spread = factor[:, varies], spread[varies]
    values, vectors = _singular_pairs(factor, spread, count, max_rank) if len(spread) else (spread, np.zeros((0, 0)))
    vectors = completed(vectors, min(count, len(spread)))
    return with_constants(Eigenpairs(np.pad(values, (0, len(spread) - len(values))), vectors), varies, count)


def _singular_pairs(factor: Floats, spread: Floats, count: int, max_rank: int) -> tuple[Floats, Floats]:
    """Up to the rank, which is judged on the correlation scale."""
    if 2 * len(factor) < len(spread):  # far quicker, and as good unless some value is small
        values, left = np.linalg.eigh(factor @ factor.T)
        values, left = values[::-1][:max_rank], left[:, ::-1][:, : min(count, max_rank)]
        if values[-1] > TRUSTED_SHARE * values[0]:
            return values, factor.T @ (left / np.sqrt(values[:count]))
    if spread.max() < 10 * spread.min():
        vectors, singular, _ = np.linalg.svd(factor.T, full_matrices=False)
        rank = min(max_rank, int((singular > noise_level(singular[0], len(factor), False)).sum()))
        return singular[:rank] ** 2, vectors[:, :rank]
    from scipy.linalg import qr

    upper, pivots = qr(factor / spread, mode="r", pivoting=True)
    noise = noise_level(float(np.linalg.norm(upper[0])), len(factor), False)
    rank = min(max_rank, int((np.abs(upper.diagonal()) > noise).sum()))
    return graded_pairs(upper[:rank, np.argsort(pivots)], spread)
