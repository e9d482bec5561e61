"""The state that one pass keeps: weight, means and centred sums of products, and their merge."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..immutable import immutable

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Matrix = Any  # a NumPy array of any real type, or a SciPy sparse matrix

# Sums of squares under this have lost digits to underflow. One that would vanish is held at
# SMALLEST, so that "too small to measure" stays distinct from "constant".
VANISHING = 1e-290
SMALLEST = 1e-305
LONG_RUN = 256  # cells that lie side by side


def two_sum(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The rounded sum, and exactly what rounding left out (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def some(flags: Any) -> bool:
    """Like `flags.any()`, in a third of the time on a short array. A small fit asks a dozen times."""
    return bool(np.count_nonzero(flags))


def every(flags: Any) -> bool:
    return np.count_nonzero(flags) == flags.size


def ratio(top: Any, bottom: Any) -> Floats:
    """top / bottom, and 0 where nothing was observed."""
    return top / np.where(bottom > 0, bottom, np.inf)


def spare_the_buffer(run: int) -> None:
    """Within `np.errstate`, which undoes it. NumPy copies runs shorter than its buffer into that, in twice the time."""
    if run >= LONG_RUN:
        np.setbufsize(LONG_RUN)


def strips(width: int) -> Iterator[slice]:
    """Rows of a d x d matrix, few enough at a time that several steps on them stay in cache."""
    height = max(1, (1 << 15) // width)
    return (slice(start, start + height) for start in range(0, width, height))


def diagonal(matrix: Floats) -> Floats:
    """A writable view of the diagonal. A vector or a single column stands for its own."""
    if matrix.ndim == 1 or matrix.shape[1] == 1:
        return matrix.reshape(-1)
    return matrix.ravel()[:: len(matrix) + 1] if matrix.flags.c_contiguous else np.einsum("ii->i", matrix)


def twice(counts: Floats) -> Floats:
    """Both sums of weights by pair, where there are no aweights to make them differ. It takes the memory of one."""
    return np.broadcast_to(counts, (2, *counts.shape))


def _add_pairs(first: Floats, second: Floats) -> Floats:
    if first.size + second.size > 4 and all(
        not each.strides[0] or (each[0] == each[1]).all() for each in (first, second)
    ):
        return twice(first[0] + second[0])
    return first + second


@immutable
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
    float32: bool = False  # whether any of the products has only that precision
    squares: Floats | None = None  # with gaps, if asked for: (i, j) is column i's sum of squares in the pair's rows

    @property
    def mean(self) -> Floats:
        return self.anchor + diagonal(self.residual)

    @property
    def column_squares(self) -> Floats:
        return diagonal(self.products)

    @property
    def observed(self) -> Floats:
        """The weight of the values in each column."""
        return np.broadcast_to(diagonal(self.pairs[0]), self.anchor.shape)

    @property
    def n_observations(self) -> int:
        """The rows, with each counted as often as its weight says if that makes more."""
        return max(self.n_rows, int(self.totals[0]))

    @property
    def complete(self) -> bool:
        return self.pairs.size == 2 and self.pairs[0, 0, 0] == self.totals[0]

    @property
    def pair_squares(self) -> Floats | None:
        """What `squares` holds, in a shape that broadcasts. Complete rows need no matrix for it."""
        return diagonal(self.products)[:, None] if self.complete or len(self.anchor) == 1 else self.squares

    def __add__(self, other: "Comoments") -> "Comoments":
        """The pairwise update of Chan, Golub and LeVeque (1979)."""
        if not self.n_rows or not other.n_rows:
            return self if self.n_rows else other
        # Moving the heavier mean is the shorter step, and so the more accurate one.
        heavy, light = (self, other) if self.totals[0] >= other.totals[0] else (other, self)
        anchor = heavy.anchor if heavy.complete else np.where(heavy.observed > 0, heavy.anchor, light.anchor)
        pairs = _add_pairs(heavy.pairs, light.pairs)
        share = ratio(light.pairs[0], pairs[0])
        with np.errstate(over="ignore", invalid="ignore", under="ignore"):
            delta = (light.anchor - anchor)[:, None] + (light.residual - heavy.residual)
            factor = heavy.pairs[0] * share  # one number, on complete data
            if heavy.products.ndim == 1:
                products = heavy.products + light.products + (delta * delta * factor)[:, 0]
            else:
                products = np.empty_like(heavy.products)
                spare_the_buffer(len(products))
                for strip in strips(len(products)):
                    part = np.multiply(
                        delta[strip], delta[:, strip].T if delta.shape[1] > 1 else delta.T, products[strip]
                    )
                    part *= factor if len(factor) == 1 else factor[strip]
                    part += heavy.products[strip]
                    part += light.products[strip]
            squares = diagonal(products)
            if not squares.min() >= SMALLEST:
                squares[(squares < SMALLEST) & (diagonal(delta) != 0) & (diagonal(factor) > 0)] = SMALLEST
            by_pair = None
            if pairs.size > 2 and heavy.pair_squares is not None and light.pair_squares is not None:
                by_pair = heavy.pair_squares + light.pair_squares + delta * delta * factor
            residual = heavy.residual + delta * share
            # Keep the anchor at the mean, however far the data drifts from its first rows.
            moved, remainder = two_sum(anchor, diagonal(residual))
            residual = (residual - diagonal(residual)[:, None]) + remainder[:, None]
        totals = heavy.totals + light.totals
        float32 = self.float32 or other.float32
        return Comoments(self.n_rows + other.n_rows, totals, pairs, moved, residual, products, float32, by_pair)

    def mean_from(self, other: "Comoments") -> Floats:
        """This mean less the other's, with no digit lost to a large offset that they share."""
        return (self.anchor - other.anchor) + (diagonal(self.residual) - diagonal(other.residual))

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
            squares = None if self.squares is None else self.squares * factor
            return replace(self, totals=self.totals * powers, pairs=pairs, products=products, squares=squares)

    def reordered(self, order: list[int]) -> "Comoments":
        if not self.n_rows or order == list(range(len(self.anchor))):
            return self

        def permute(array: Floats) -> Floats:
            for axis in (-2, -1):
                array = array.take(order, axis) if array.shape[axis] > 1 else array
            return array

        pairs, residual, products = map(permute, (self.pairs, self.residual, self.products))
        squares = None if self.squares is None else permute(self.squares)
        anchor = self.anchor[order]
        return replace(self, pairs=pairs, anchor=anchor, residual=residual, products=products, squares=squares)


EMPTY = Comoments(0, np.zeros(2), np.zeros((2, 1, 1)), np.zeros(0), np.zeros((0, 1)), np.zeros((0, 0)))
