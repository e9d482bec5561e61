"""Cells that would bend a fit unnoticed: one wild value, or a code such as -9999 that stands for a gap.

Searching every block would cost a tenth of a fit. So a few rows of each are compared with the moments that
the pass has computed anyway, and only a column in which the two disagree is searched.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.comoments import Comoments, Floats, Matrix, diagonal, ratio, some
from ..core.rows import Rows, dense, is_sparse
from ..immutable import immutable
from ..messages.message import Option
from ..messages.notices import Notice, Topic
from ..messages.wording import listing, plural
from ..readers.block import Block
from ..readers.problems import problem
from .faults import Fault
from .recipe import Recipe

PROBE_ROWS = 256
SEARCHED_ROWS = 2048  # a block up to this height is searched whole
FIRST_CELLS = 1 << 17  # of the input are all looked at for a code, which may be too rare for the probe
DISAGREEMENT = 1.5  # between the variances of the probe and the block. A wild cell makes it 2 or more.
CANDIDATE_SHARE = 0.25  # of a block's sum of squares
WILD_SHARE = 0.5  # of the whole column's
BY_CHANCE = 0.002  # about the share of normal tables that get the hint, since among few rows the bar is higher
MIN_ROWS = 8
SHOWN = 3
NARROW = 32

_CODES = [-99, -999, -9999, -99999, -999999, -9999999, 9999, 99999, 999999, 9999999, -200, -888, -8888, -127, -128]
_CODES += [-32767, -32768, 32767, 65535, -2147483647, -2147483648, 2147483647]
_DECIMAL_CODES = [-9.99, -99.9, -99.99, -999.9, -999.99, -9999.9, -999.25, 99.99, 999.9, 999.99, 9999.9, 9999.99]
_DECIMAL_CODES += [1e20, -1e20, 1e30, -1e30, 1e35, 1e36, -1e34, 9.96921e36, -9.96921e36, -3.4028235e38, 3.4028235e38]
# Each as the user would type it, by the value that it has in float64 and in float32.
LIKELY_CODES = {
    **{float(kind(code)): str(code) for code in _DECIMAL_CODES for kind in (np.float32, float)},
    **{float(code): str(code) for code in _CODES},
}
_LIKELY = np.array(sorted(LIKELY_CODES))


@immutable
class Extremes:
    """For each column, the lowest and the highest cell that stood out in its block. Arrays are 2 x d."""

    values: Floats  # NaN where none did
    weights: Floats
    places: NDArray[np.int64]
    files: NDArray[np.object_]
    unit: str
    codes: Floats  # (d,), NaN where none was seen

    def moved(self, file: str | None, extent: int) -> "Extremes":
        """With the places that the cells have after `extent` earlier lines of this file."""
        return replace(self, places=self.places + extent * (self.files == file))

    def __add__(self, later: "Extremes") -> "Extremes":
        beyond = np.isnan(self.values) | (later.values * [[-1], [1]] > self.values * [[-1], [1]])
        values, weights, places, files = (
            np.where(beyond, getattr(later, name), getattr(self, name))
            for name in ("values", "weights", "places", "files")
        )
        return Extremes(
            values, weights, places, files, self.unit, np.where(np.isnan(self.codes), later.codes, self.codes)
        )

    def hints(self, total: Comoments, recipe: Recipe) -> Iterator[Notice]:
        names = recipe.names
        by_code: dict[str, list[str]] = {}
        for column in np.flatnonzero(~np.isnan(self.codes)).tolist():
            by_code.setdefault(LIKELY_CODES[self.codes[column]], []).append(names[column])
        for code, columns in islice(by_code.items(), SHOWN):
            words = f"{listing(columns)} holds {code}, far from its other values. If that means missing, pass "
            yield Notice(Topic.HINT, words, Option("na", float(code) if "." in code or "e" in code else int(code)))
        if total.n_rows >= MIN_ROWS:
            yield from self._wild_cells(total, recipe)

    def _wild_cells(self, total: Comoments, recipe: Recipe) -> Iterator[Notice]:
        names, kind = recipe.names, "the prepared value " if recipe.steps else ""
        with np.errstate(all="ignore"):
            squares = self.weights * np.square(self.values - total.mean)
            shares = np.nan_to_num(ratio(squares, total.column_squares)) * np.isnan(self.codes)
        sides, columns = np.nonzero(shares > _wild_share(total.n_rows, len(names)))
        worst = np.argsort(-squares[sides, columns], kind="stable")[:SHOWN]
        for cell in zip(sides[worst], columns[worst], strict=True):
            words = f"{kind}{self.values[cell]:.15g} alone makes {shares[cell]:.1%} of the column's variance"
            fault = Fault(self.files[cell], self.unit, int(self.places[cell]), problem(words, column=names[cell[1]]))
            yield Notice(Topic.HINT, fault.words)
        if len(columns) > SHOWN:
            yield Notice(
                Topic.HINT, f"one row makes most of the variance in {plural(len(columns) - SHOWN, 'more column')}"
            )


class _Seen(NamedTuple):
    """In some columns of one block."""

    columns: NDArray[np.intp]
    rows: NDArray[np.intp]  # of the lowest and the highest cells
    ends: Floats  # those cells, or NaN where they do not stand out
    codes: Floats


def find_extremes(
    block: Block, kept: NDArray[np.bool_] | None, rows: Rows, state: Comoments, is_first: bool
) -> Extremes | None:
    """`rows` are those of the block that were `kept`, and `state` holds their moments."""
    if not len(rows):
        return None
    mean = (state.anchor if rows.origin is None else state.anchor - rows.origin) + diagonal(state.residual)
    with np.errstate(all="ignore"):
        if is_sparse(rows.values):
            seen = _search_sparse(rows.values, mean, state.column_squares)
        else:
            seen = _search(rows, _suspects(rows.values, state, is_first), mean, state.column_squares)
    if seen is None:
        return None
    columns, at, ends, codes = seen
    origin = np.zeros(len(mean)) if rows.origin is None else rows.origin
    shape = (2, len(mean))
    found = Extremes(
        np.full(shape, np.nan),
        np.ones(shape),
        np.zeros(shape, np.int64),
        np.full(shape, block.file, object),
        block.unit,
        np.full(len(mean), np.nan),
    )
    found.values[:, columns] = ends + origin[columns]
    found.codes[columns] = np.where(origin[columns] == 0, codes, np.nan)
    if rows.weights is not None:
        found.weights[:, columns] = rows.weights[at]
    found.files[:, columns], found.places[:, columns] = block.locate_all(
        at if kept is None else np.flatnonzero(kept)[at]
    )
    return found


def _wild_share(n_rows: int, width: int) -> float:
    """One normal cell passes a share s of its column with a chance below (1 - s) ** (n / 2 - 1)."""
    return max(WILD_SHARE, 1 - (BY_CHANCE / (n_rows * width)) ** (2 / (n_rows - 2)))


def _is_code(values: Floats) -> NDArray[np.bool_]:
    return _LIKELY[_LIKELY[:-1].searchsorted(values)] == values


def _ends(values: Matrix) -> Floats:
    """Each column's lowest and highest value, as two rows."""
    if values.shape[1] < NARROW and values.size <= 2 * FIRST_CELLS:  # NumPy is slow to reduce across short rows
        values = np.asfortranarray(values)
    return np.array([np.fmin.reduce(values), np.fmax.reduce(values)], np.float64)


def _has_code(values: Matrix) -> NDArray[np.bool_]:
    return np.logical_or(*_is_code(_ends(values)))


def _suspects(values: Matrix, state: Comoments, is_first: bool) -> NDArray[np.intp]:
    if len(values) <= SEARCHED_ROWS:
        return np.arange(values.shape[1])
    probe = np.array(values[:: len(values) // PROBE_ROWS], np.float64, order="C")
    has_code = _has_code(probe) | (is_first and _has_code(values[: FIRST_CELLS // values.shape[1] + 1]))
    probe -= probe.mean(axis=0)
    probed = np.einsum("ij,ij->j", probe, probe) / len(probe)  # NaN with a gap, which then agrees with nothing
    variances = ratio(state.column_squares, state.observed)
    agrees = (probed <= DISAGREEMENT * variances) & (variances <= DISAGREEMENT * probed)
    return np.flatnonzero(has_code | ~agrees)


def _search(rows: Rows, columns: NDArray[np.intp], mean: Floats, squares: Floats) -> _Seen | None:
    if not len(columns):
        return None
    values = rows.values
    if 8 * len(columns) > len(mean):  # copying so many would cost more than looking at all
        columns, ends = np.arange(len(mean)), _ends(values)
    else:
        ends, mean, squares = _ends(values[:, columns]), mean[columns], squares[columns]
    heaviest = 1 if rows.weights is None else rows.weights.max()
    is_code, stands_out = _is_code(ends), np.square(ends - mean) >= CANDIDATE_SHARE / heaviest * squares
    if not some(is_code | stands_out):
        return None
    codes, at = np.full(len(columns), np.nan), np.zeros(ends.shape, np.intp)
    for side, slot in zip(*np.nonzero(is_code), strict=True):
        if _lies_apart(values[:, columns[slot]].astype(np.float64), ends[side, slot]):
            codes[slot] = ends[side, slot]
    for side, slots in enumerate(map(np.flatnonzero, stands_out)):
        slots = slots[squares[slots] > 0]  # in a constant column, the first row will do
        at[side, slots] = (values[:, columns[slots]] == ends[side, slots]).argmax(axis=0)
    return _Seen(columns, at, np.where(stands_out, ends, np.nan), codes)


def _lies_apart(column: Floats, code: float) -> bool:
    rest = column[(column != code) & ~np.isnan(column)]
    if len(rest) < 2:
        return len(column) > MIN_ROWS
    low, high = rest.min(), rest.max()
    return bool(max(low - code, code - high) > (high - low) / 2)


def _search_sparse(matrix: Matrix, mean: Floats, squares: Floats) -> _Seen | None:
    """The same among the stored cells, where a wild one or a code is also far from zero."""
    cells, width = matrix.data, matrix.shape[1]
    reach = (np.sqrt(CANDIDATE_SHARE * squares) - np.abs(mean)).astype(np.float32)
    picked = np.flatnonzero((np.abs(cells) >= reach[matrix.indices]) | (cells <= -99) | (cells >= 9999))
    picked = picked[np.argsort(cells[picked], kind="stable")]
    at, ends = np.zeros((2, width), np.intp), np.full((2, width), np.nan)
    for side, order in enumerate((picked[::-1], picked)):  # the last to be written stays
        ends[side, matrix.indices[order]] = cells[order]
        at[side, matrix.indices[order]] = np.searchsorted(matrix.indptr, order, side="right") - 1
    codes = np.full(width, np.nan)
    for side, column in zip(*np.nonzero(_is_code(ends)), strict=True):
        if _lies_apart(dense(matrix[:, [column]]).ravel(), ends[side, column]):
            codes[column] = ends[side, column]
    return _Seen(np.arange(width), at, ends, codes) if len(picked) else None
