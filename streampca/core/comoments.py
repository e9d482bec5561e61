"""The state that one pass keeps: weight, means and centred sums of products, and their merge."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Matrix = Any  # a NumPy array of any real type, or a SciPy sparse matrix

# Sums of squares under this have lost digits to underflow. One that would vanish is held at
# SMALLEST, so that "too small to measure" stays distinct from "constant".
VANISHING = 1e-290
SMALLEST = 1e-305


def two_sum(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The rounded sum, and exactly what rounding left out (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def ratio(top: Any, bottom: Any) -> Floats:
    """top / bottom, and 0 where nothing was observed."""
    return top / np.where(bottom > 0, bottom, np.inf)


def strips(width: int) -> Iterator[slice]:
    """Rows of a d x d matrix, few enough at a time that several steps on them stay in cache."""
    height = max(1, (1 << 15) // width)
    return (slice(start, start + height) for start in range(0, width, height))


def diagonal(matrix: Floats) -> Floats:
    """A writable view of the diagonal. A vector or a single column stands for its own."""
    return matrix.reshape(-1) if matrix.ndim == 1 or matrix.shape[1] == 1 else np.einsum("ii->i", matrix)


@dataclass(frozen=True, eq=False)
class Comoments:
    """Immutable, so a result that Dask has cached can be merged any number of times.

    The mean is `anchor + residual`, never added up: a single float64 would lose the digits that the
    merge needs at large offsets. With missing values, entry (i, j) of `residual`, `pairs` and
    `products` covers the rows that hold both columns. On complete data the first two shrink to one
    column and one entry, and broadcasting makes the same formulas serve both.
    """

    n_rows: int  # of positive weight
    totals: Floats  # sum of w, and of w * aweights, which np.cov needs for ddof
    pairs: Floats  # the same two sums by pair of columns: (2, d, d) or (2, 1, 1)
    anchor: Floats  # (d,)
    residual: Floats  # (d, d) or (d, 1)
    products: Floats  # (d, d), or (d,) when only the variances are kept

    @property
    def mean(self) -> Floats:
        return self.anchor + diagonal(self.residual)

    @property
    def observed(self) -> Floats:
        """The weight of the values in each column."""
        return np.broadcast_to(diagonal(self.pairs[0]), self.anchor.shape)

    @property
    def complete(self) -> bool:
        return self.pairs.size == 2 and self.pairs[0, 0, 0] == self.totals[0]

    def __add__(self, other: "Comoments") -> "Comoments":
        """The pairwise update of Chan, Golub and LeVeque (1979)."""
        if not self.n_rows or not other.n_rows:
            return self if self.n_rows else other
        # Moving the heavier mean is the shorter step, and so the more accurate one.
        heavy, light = (self, other) if self.totals[0] >= other.totals[0] else (other, self)
        anchor = heavy.anchor if heavy.complete else np.where(heavy.observed > 0, heavy.anchor, light.anchor)
        pairs = heavy.pairs + light.pairs
        share = ratio(light.pairs[0], pairs[0])
        with np.errstate(over="ignore", invalid="ignore", under="ignore"):
            delta = (light.anchor - anchor)[:, None] + (light.residual - heavy.residual)
            factor = np.broadcast_to(heavy.pairs[0] * share, delta.shape)
            if heavy.products.ndim == 1:
                products = heavy.products + light.products + (delta * delta * factor)[:, 0]
            else:
                products = np.empty_like(heavy.products)
                for strip in strips(len(products)):
                    part = np.multiply(
                        delta[strip], delta[:, strip].T if delta.shape[1] > 1 else delta.T, products[strip]
                    )
                    part *= factor[strip]
                    part += heavy.products[strip]
                    part += light.products[strip]
            squares = diagonal(products)
            squares[(squares < SMALLEST) & (diagonal(delta) != 0) & (diagonal(factor) > 0)] = SMALLEST
            residual = heavy.residual + delta * share
            # Keep the anchor at the mean, however far the data drifts from its first rows.
            moved, remainder = two_sum(anchor, diagonal(residual))
            residual = (residual - diagonal(residual)[:, None]) + remainder[:, None]
        totals = heavy.totals + light.totals
        return Comoments(self.n_rows + other.n_rows, totals, pairs, moved, residual, products)

    def shifted(self, origin: Floats | None) -> "Comoments":
        """The moments of the same rows with `origin` added to each."""
        if origin is None or not self.n_rows:
            return self
        anchor, remainder = two_sum(origin, self.anchor)
        return replace(self, anchor=anchor, residual=self.residual + remainder[:, None])

    def faded(self, factor: float) -> "Comoments":
        """The moments of the same rows with each analytic weight multiplied by `factor`."""
        if not self.n_rows or factor < VANISHING:
            return EMPTY
        powers = np.array([factor, factor * factor])
        with np.errstate(under="ignore"):
            products = self.products * factor
            forgotten = diagonal(products) < VANISHING
            products[forgotten & (diagonal(self.products) >= VANISHING)] = 0
            products[:, forgotten & (diagonal(self.products) >= VANISHING)] = 0
            pairs = self.pairs * powers[:, None, None]
            return replace(self, totals=self.totals * powers, pairs=pairs, products=products)

    def reordered(self, order: list[int]) -> "Comoments":
        if not self.n_rows or order == list(range(len(order))):
            return self

        def permute(array: Floats) -> Floats:
            for axis in (-2, -1):
                array = array.take(order, axis) if array.shape[axis] > 1 else array
            return array

        pairs, residual, products = map(permute, (self.pairs, self.residual, self.products))
        return Comoments(self.n_rows, self.totals, pairs, self.anchor[order], residual, products)


EMPTY = Comoments(0, np.zeros(2), np.zeros((2, 1, 1)), np.zeros(0), np.zeros((0, 1)), np.zeros((0, 0)))
