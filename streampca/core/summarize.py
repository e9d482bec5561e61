"""One block of rows to its Comoments."""

import numpy as np

from .comoments import EMPTY, SMALLEST, VANISHING, Comoments, Floats, Matrix, diagonal, ratio, strips
from .integers import small_integer_sums
from .rows import NotFiniteError, Rows, centred_tiles, dense, is_sparse, subtract_sparse

PROBE_ROWS = 31
NARROW = 12  # up to this width, OpenBLAS's small-matrix gemm beats its syrk
SPARSE_FILL = 0.07  # above this share of non-zeros, dense tiles beat a sparse product
MAX_CANCELLATION = 32  # sum of squares about the anchor, over that about the mean


def summarize(rows: Rows, variances_only: bool = False) -> Comoments:
    """Raises NotFiniteError on NaN or infinity, unless the rows are marked as having gaps."""
    if not len(rows):
        return EMPTY
    with np.errstate(all="ignore"):
        if rows.has_gaps:
            state = sum((_with_gaps(piece, variances_only) for piece in rows.pieces()), EMPTY)
        else:
            state = _complete(rows, variances_only)
    _mark_vanishing(state, rows.values)
    return state.shifted(rows.origin)


def _complete(rows: Rows, variances_only: bool) -> Comoments:
    totals = rows.totals
    anchor = _choose_anchor(rows.values)
    for attempts_left in (1, 0):
        sums, products = _sums_about(anchor, rows, variances_only)
        excess = sums * (sums / totals[0])
        # An anchor far from the mean would cancel digits below. The mean is now known, so go again.
        far = excess > diagonal(products) * (1 - 1 / MAX_CANCELLATION)
        if not attempts_left or not far.any():
            break
        anchor = np.where(far, anchor + sums / totals[0], anchor)
    if variances_only:
        products -= excess
    else:
        for strip in strips(len(sums)):
            products[strip] -= sums[strip, None] * sums / totals[0]
    return Comoments(len(rows), totals, totals[:, None, None], anchor, sums[:, None] / totals[0], products)


def _choose_anchor(values: Matrix) -> Floats:
    """A median of real cells, so that a constant column becomes exactly zero."""
    probe = np.sort(dense(values[:: -(-values.shape[0] // PROBE_ROWS)]), axis=0)
    low, median, high = (probe[len(probe) * eighth // 8] for eighth in (1, 4, 7))
    if not np.isfinite(median).all():
        raise NotFiniteError
    # Columns that lie around zero need no anchor, and if all do, BLAS reads the caller's array in place.
    return np.where(np.abs(median) < high - low, 0.0, median)


def _sums_about(anchor: Floats, rows: Rows, variances_only: bool) -> tuple[Floats, Floats]:
    values = rows.values
    n_rows, width = values.shape
    if is_sparse(values) and (variances_only or values.nnz < SPARSE_FILL * n_rows * width):
        return _sparse_sums(subtract_sparse(values, anchor), rows.weights, variances_only)
    # A wide tile needs many rows to repay the d x d addition that follows it.
    min_rows = 1 if variances_only else min(4 * width, 4096)
    if rows.weights is None and not variances_only and (exact := small_integer_sums(values, anchor, min_rows)):
        return exact
    sums = np.zeros(width)
    products = ones = None
    for span, tile in centred_tiles(values, anchor, min_rows):
        if rows.weights is None:
            ones = np.ones(len(tile)) if ones is None else ones
            sums += ones[: len(tile)] @ tile
        else:
            sums += rows.weights[span] @ tile
            tile = tile * np.sqrt(rows.weights[span, None])
        if not np.isfinite(sums).all():
            raise NotFiniteError
        part = np.einsum("ij,ij->j", tile, tile) if variances_only else _gram(tile)
        products = part if products is None else np.add(products, part, out=products)
    assert products is not None
    return sums, products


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
    return sums, centred.multiply(centred).sum(axis=0) if variances_only else (centred.T @ centred).toarray()


def _with_gaps(rows: Rows, variances_only: bool) -> Comoments:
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
    analytic = counts if rows.aweights is None else by_pair(present, present, weights * rows.aweights)
    sums = by_pair(centred, present, rows.weights)
    root = ratio(sums, np.sqrt(counts))
    products = by_pair(centred, centred, rows.weights)
    products = (products - root * root)[:, 0] if variances_only else (products + products.T) / 2 - root * root.T
    return Comoments(len(rows), rows.totals, np.stack([counts, analytic]), anchor, ratio(sums, counts), products)


def _mark_vanishing(state: Comoments, values: Matrix) -> None:
    squares = diagonal(state.products)
    np.maximum(squares, 0, out=squares)
    # Beside a larger anchor, two different floats cannot be close enough for their square to underflow.
    suspects = np.flatnonzero((squares < VANISHING) & (np.abs(state.anchor) < 1e-100))
    if len(suspects) and values.dtype.kind == "f" and values.dtype.itemsize >= 8:
        cells = values[:, suspects]
        if cells.nnz if is_sparse(cells) else cells.any():
            cells = dense(cells)
            squares[suspects[np.fmax.reduce(cells) > np.fmin.reduce(cells)]] = SMALLEST
