"""Rows ready for arithmetic, and the cache-sized tiles in which they are visited."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..immutable import immutable
from .comoments import LONG_RUN, Floats, Matrix, some, spare_the_buffer

PIECE_CELLS = 1 << 21
TILE_CELLS = 1 << 16  # 512 KB, which stays in a core's L2 cache between the subtraction and BLAS
SMALL_CELLS = 1 << 11  # where choosing how to subtract would take longer than doing it
SPARSE_TILE_CELLS = 1 << 19


class NotFiniteError(Exception):
    """The rows hold NaN or infinity. Sums reveal that at no cost, so clean data is never searched."""


@immutable
class Rows:
    values: Matrix
    origin: Floats | None = None  # already taken off the values, where float64 could not hold them
    weights: Floats | None = None  # fweights * aweights, all positive
    aweights: Floats | None = None
    has_gaps: bool = False  # NaN marks a missing value that is to be kept

    def __len__(self) -> int:
        return self.values.shape[0]

    def take(self, rows: Any) -> "Rows":
        weights, aweights = (None if each is None else each[rows] for each in (self.weights, self.aweights))
        return Rows(self.values[rows], self.origin, weights, aweights, self.has_gaps)

    def pieces(self) -> Iterator["Rows"]:
        """Parts that are small enough to copy a few times."""
        height = max(1, PIECE_CELLS // self.values.shape[1])
        return (self.take(slice(start, start + height)) for start in range(0, len(self), height))

    @property
    def totals(self) -> Floats:
        if self.weights is None:
            return np.array([len(self)] * 2, np.float64)
        total = self.weights.sum()
        return np.array([total, total if self.aweights is None else self.weights @ self.aweights])


def is_sparse(values: Matrix) -> bool:
    return not isinstance(values, np.ndarray)


def dense(values: Matrix) -> Floats:
    return np.asarray(values.toarray() if is_sparse(values) else values, dtype=np.float64)


def subtract_sparse(values: Matrix, anchor: Floats, dtype: DTypeLike = np.float64, rows: slice | None = None) -> Matrix:
    """`values[rows] - anchor`, which fills in only the columns whose anchor is not zero."""
    from scipy.sparse import csr_array

    # SciPy's own slice would check each cell's column, and its astype would sort them, at several times the cost.
    values = values.tocsr()
    starts = values.indptr if rows is None else values.indptr[rows.start : rows.stop + 1]
    cells, shape = slice(starts[0], starts[-1]), (len(starts) - 1, values.shape[1])
    data, indices, starts = values.data[cells], values.indices[cells], starts - starts[0]
    if anchor.any():
        moved = csr_array((data, indices, starts), shape) - csr_array(np.ones((shape[0], 1))) @ csr_array(anchor[None])
        data, indices, starts = moved.data, moved.indices, moved.indptr
    return csr_array((data.astype(dtype, copy=False), indices, starts), shape)


def sparse_tiles(values: Matrix, anchor: Floats, dtype: DTypeLike) -> Iterator[tuple[slice, Matrix]]:
    """`values - anchor`, still sparse, in parts that stay in cache from one product to the next."""
    (n_rows, width), values = values.shape, values.tocsr()
    height = max(1, n_rows * max(SPARSE_TILE_CELLS, 8 * width) // max(values.nnz, 1))
    for start in range(0, n_rows, height):
        span = slice(start, min(start + height, n_rows))
        yield span, subtract_sparse(values, anchor, dtype, span)


def centred_tiles(
    values: Matrix, anchor: Floats, min_rows: int = 1, dtype: DTypeLike = np.float64
) -> Iterator[tuple[slice, Floats]]:
    """`values - anchor`, a few rows at a time. Each tile is overwritten by the next."""
    n_rows, width = values.shape
    if 0 < n_rows * width <= SMALL_CELLS and not is_sparse(values) and values.dtype == dtype == np.float64:
        yield slice(0, n_rows), values - anchor
        return
    n_tiles = max(1, n_rows // max(min_rows, TILE_CELLS // width, 1))
    height = max(1, -(-n_rows // n_tiles))
    spans = (slice(start, min(start + height, n_rows)) for start in range(0, n_rows, height))
    moves = some(anchor)
    casts_first = not moves or _can_cast_first(values.dtype, anchor, np.dtype(dtype))
    anchor = anchor.astype(dtype, copy=False) if casts_first else anchor
    if is_sparse(values):
        scratch, values = np.empty((height, width), dtype), values.tocsr()
        before = np.zeros(width) if casts_first else anchor
        for span in spans:
            cells = subtract_sparse(values, before, dtype, span)
            tile = cells.toarray(out=scratch[: span.stop - span.start])
            yield span, np.subtract(tile, anchor, out=tile) if moves and casts_first else tile
    elif not moves and values.dtype == dtype and values.flags.aligned and values.itemsize in values.strides:
        yield from ((span, values[span]) for span in spans)
    else:
        scratch = np.empty_like(values[:height], dtype=dtype)
        # Broadcasting over short rows runs NumPy's inner loop a few cells at a time.
        repeat = n_tiles > 1 and width < 128 and scratch.flags.c_contiguous
        anchors = np.tile(anchor, (height, 1)) if repeat else anchor[None, :]
        for span in spans:
            tile = scratch[: span.stop - span.start]
            if values.dtype == dtype or not casts_first:
                _subtract(values[span], anchors[: len(tile)], tile)
            else:  # quicker than the buffered cast inside a ufunc
                np.copyto(tile, values[span])
                if moves:
                    _subtract(tile, anchors[: len(tile)], tile)
            yield span, tile


def representable(anchor: Floats, values: Matrix, dtype: DTypeLike) -> Floats:
    """An anchor as near as can be that lets the subtraction run in `dtype`, if the values fit that type."""
    return anchor.astype(dtype).astype(np.float64) if np.can_cast(values.dtype, dtype) else anchor


def _can_cast_first(given: np.dtype[Any], anchor: Floats, wanted: np.dtype[Any]) -> bool:
    """Whether values can be narrowed before the anchor comes off, without losing the digits that vary."""
    if wanted == np.float64:
        return True
    # An integer that the cast rounds is then far from the anchor, so its rounding is small beside what is left.
    fits = np.can_cast(given, wanted) or (given.kind in "iu" and np.abs(anchor).max() <= 1 << 23)
    return bool(fits and (anchor.astype(wanted) == anchor).all())


def _subtract(values: Floats, anchors: Floats, out: Floats) -> None:
    if (run := out.shape[out.flags.c_contiguous]) < LONG_RUN:
        np.subtract(values, anchors, out=out)
        return
    with np.errstate():
        spare_the_buffer(run)
        np.subtract(values, anchors, out=out)
