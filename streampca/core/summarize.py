"""One block of rows to its Comoments."""

from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from .comoments import (
    EMPTY,
    SMALLEST,
    VANISHING,
    Comoments,
    Floats,
    Matrix,
    diagonal,
    every,
    some,
    spare_the_buffer,
    strips,
)
from .gaps import summarize_gaps
from .integers import small_integer_sums
from .precision import suits_float32
from .rows import NotFiniteError, Rows, centred_tiles, dense, is_sparse, representable, subtract_sparse

PROBE_ROWS = 31
NARROW = 12  # up to this width, OpenBLAS's small-matrix gemm beats its syrk
SPARSE_FILL = 0.07  # above this share of non-zeros, dense tiles beat a sparse product
SPARSE_FILL_FLOAT32 = 0.04
FLOAT32_WIDTH = 32  # below it, the product is not what takes the time
FLOAT32_RUN = 256  # rows that are summed in float32 before the sum moves to float64
MAX_CANCELLATION = 32  # sum of squares about the anchor, over that about the mean
MAX_CANCELLATION_FLOAT32 = 8


def summarize(rows: Rows, variances_only: bool = False, float32: bool = False, pairwise: bool = False) -> Comoments:
    """Raises NotFiniteError on NaN or infinity, unless the rows are marked as having gaps.

    With `float32`, centred tiles are multiplied in that type wherever it is quicker, and added up in float64.
    With `pairwise`, rows with gaps also give what a pairwise correlation needs.
    """
    if not len(rows):
        return EMPTY
    with np.errstate(all="ignore"):
        if rows.has_gaps:
            state = sum((summarize_gaps(piece, variances_only, pairwise) for piece in rows.pieces()), EMPTY)
        else:
            state = _complete(rows, variances_only, float32 and not variances_only and _gains_from_float32(rows.values))
    _mark_vanishing(state, rows.values)
    return (replace(state, float32=True) if float32 else state).shifted(rows.origin)


def _gains_from_float32(values: Matrix) -> bool:
    n_rows, width = values.shape
    return width >= FLOAT32_WIDTH and not (is_sparse(values) and values.nnz < SPARSE_FILL_FLOAT32 * n_rows * width)


def _complete(rows: Rows, variances_only: bool, float32: bool) -> Comoments:
    totals = rows.totals
    anchor = _choose_anchor(rows.values, float32)
    cancellation = MAX_CANCELLATION_FLOAT32 if float32 else MAX_CANCELLATION
    for attempts_left in (1, 0):
        sums, products = _sums_about(anchor, rows, variances_only, float32)
        mean = sums / totals[0]
        excess = sums * mean
        # An anchor far from the mean would cancel digits below. The mean is now known, so go again.
        far = excess > diagonal(products) * (1 - 1 / cancellation)
        if not attempts_left or not some(far):
            break
        anchor = np.where(far, anchor + mean, anchor)
    if variances_only:
        products -= excess
    else:
        spare_the_buffer(len(sums))
        for strip in strips(len(sums)):
            products[strip] -= sums[strip, None] * sums / totals[0]
    return Comoments(len(rows), totals, totals[:, None, None], anchor, mean[:, None], products)


def _choose_anchor(values: Matrix, float32: bool) -> Floats:
    """A median of real cells, so that a constant column becomes exactly zero."""
    probe = np.sort(dense(values[:: -(-values.shape[0] // PROBE_ROWS)]), axis=0)
    low, median, high = probe[len(probe) // 8], probe[len(probe) // 2], probe[len(probe) * 7 // 8]
    if not every(np.isfinite(median)):
        raise NotFiniteError
    if float32:  # in which even a mean of half the spread would show in the smallest eigenvalues
        mean = median + np.nan_to_num((probe - median).mean(axis=0), posinf=0, neginf=0)
        # Zeros add up exactly, whereas many copies of one other value would all be rounded the same way.
        return representable(np.where(median == 0, 0.0, mean), values, np.float32)
    # Columns that lie around zero need no anchor, and if all do, BLAS reads the caller's array in place.
    return np.where(np.abs(median) < high - low, 0.0, median)


def _sums_about(anchor: Floats, rows: Rows, variances_only: bool, float32: bool) -> tuple[Floats, Floats]:
    values = rows.values
    n_rows, width = values.shape
    if is_sparse(values) and not float32 and (variances_only or values.nnz < SPARSE_FILL * n_rows * width):
        return _sparse_sums(subtract_sparse(values, anchor), rows.weights, variances_only)
    # A wide tile needs many rows to repay the d x d addition that follows it.
    min_rows = 1 if variances_only else min(4 * width, 4096)
    if float32:
        sums, products = _tile_sums(anchor, rows, min_rows, False, np.float32)
        if _kept_its_digits(products.diagonal(), values, anchor):
            return sums, products
    elif rows.weights is None and not variances_only and (exact := small_integer_sums(values, anchor, min_rows)):
        return exact
    return _tile_sums(anchor, rows, min_rows, variances_only, np.float64)


def _kept_its_digits(squares: Floats, values: Matrix, anchor: Floats) -> bool:
    """Whether no column overflowed float32 or vanished in it."""
    if not suits_float32(squares):
        return False
    zero = np.flatnonzero(squares == 0)
    if not len(zero):
        return True
    if is_sparse(values):
        return not subtract_sparse(values[:, zero], anchor[zero]).data.any()
    return bool((values[:, zero] == anchor[zero]).all())


def _tile_sums(
    anchor: Floats, rows: Rows, min_rows: int, variances_only: bool, dtype: DTypeLike
) -> tuple[Floats, Floats]:
    sums = np.zeros(len(anchor))
    products = ones = None
    for span, tile in centred_tiles(rows.values, anchor, min_rows, dtype):
        if rows.weights is None:
            ones = np.ones(len(tile), dtype) if ones is None else ones
            sums += _column_sums(ones[: len(tile)], tile)
        else:
            sums += _column_sums(rows.weights[span].astype(dtype, copy=False), tile)
            tile = tile * np.sqrt(rows.weights[span, None]).astype(dtype, copy=False)
        if not every(np.isfinite(sums)):
            if dtype == np.float64:
                raise NotFiniteError
            return sums, np.diag(sums)  # float64 will tell whether the fault is in the data
        part = np.einsum("ij,ij->j", tile, tile) if variances_only else _gram(tile)
        products = part.astype(np.float64, copy=False) if products is None else np.add(products, part, out=products)
    assert products is not None
    return sums, products


def _column_sums(weights: Floats, tile: Floats) -> Floats:
    if tile.dtype == np.float64:
        return weights @ tile
    runs = (slice(start, start + FLOAT32_RUN) for start in range(0, len(tile), FLOAT32_RUN))
    return np.sum([weights[run] @ tile[run] for run in runs], axis=0, dtype=np.float64)


def _gram(tile: Floats) -> Floats:
    height, width = tile.shape
    if width > NARROW or height < 1000:
        return tile.T @ tile
    gram = np.empty((width, width))
    gram[:, :-1] = tile.T @ tile[:, :-1]  # unequal operands keep NumPy from choosing syrk
    gram[:-1, -1] = gram[-1, :-1]
    gram[-1, -1] = tile[:, -1] @ tile[:, -1]
    return (gram + gram.T) / 2


def _sparse_sums(centred: Matrix, weights: Floats | None, variances_only: bool) -> tuple[Floats, Floats]:
    sums = (np.ones(centred.shape[0]) if weights is None else weights) @ centred
    if not np.isfinite(sums).all():
        raise NotFiniteError
    if weights is not None:
        centred = centred.multiply(np.sqrt(weights)[:, None]).tocsr()
    if variances_only:
        return sums, np.ones(centred.shape[0]) @ centred.multiply(centred)
    return sums, (centred.T @ centred).toarray()


def _mark_vanishing(state: Comoments, values: Matrix) -> None:
    squares = diagonal(state.products)
    if every(squares >= VANISHING):
        return
    np.maximum(squares, 0, out=squares)
    # Beside a larger anchor, two different floats cannot be close enough for their square to underflow.
    suspects = np.flatnonzero((squares < VANISHING) & (np.abs(state.anchor) < 1e-100))
    if len(suspects) and values.dtype.kind == "f" and values.dtype.itemsize >= 8:
        cells = values[:, suspects]
        if cells.nnz if is_sparse(cells) else cells.any():
            cells = dense(cells)
            squares[suspects[np.fmax.reduce(cells) > np.fmin.reduce(cells)]] = SMALLEST
