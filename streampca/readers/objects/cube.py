"""An array of any number of dimensions with its labels, and how it makes rows and columns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...errors import UsageError
from ...immutable import immutable
from ...messages.message import Option
from ...messages.notices import Notice, Topic
from ...messages.wording import printable, quote
from ..cells.arrays import CellConverter, check_numbers, column_as_arrow
from ..cells.codes import Codes
from ..cells.conventions import Packing
from ..grid import Coordinate, Grid, broadcast, shape_in_words
from ..names import default_names, unique_names
from ..quantity import ANY_QUANTITY, Quantity
from ..schema import ABSENT, Kind, Schema, Selection
from ..source import Context
from .axes import sample_axes, time_axis

if TYPE_CHECKING:
    import pyarrow as pa


@immutable
class Cube:
    cells: Any  # has a shape and a NumPy type, and takes a slice for each axis
    dims: tuple[str, ...] | None = None
    coordinates: Sequence[Coordinate] = ()
    chunks: tuple[int, ...] | None = None  # the cells that can only be unpacked together
    packing: Packing | None = None
    # For a table of rows by columns, in place of coordinates: its columns' names, and what describes its rows.
    names: tuple[str, ...] | None = None
    annotations: Mapping[str, Any] = field(default_factory=dict)  # each takes a slice of rows
    filled: float | None = None  # the stored cells in a row, on average, if it is sparse
    quantity: Quantity = ANY_QUANTITY
    notices: Sequence[Notice] = ()


@immutable
class _RowLabels:
    """A coordinate's value for each row, or with no values the row's position on one axis."""

    values: NDArray[Any] | None
    shape: tuple[int, ...]
    axis: int = 0

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        index = np.unravel_index(np.arange(rows.start, rows.stop), self.shape or (1,))
        return index[self.axis] if self.values is None else np.atleast_1d(self.values)[index]


@immutable
class Arrangement:
    """Which axes count rows. It is all of a layout that a worker needs."""

    sample_axes: tuple[int, ...]
    feature_axes: tuple[int, ...]

    def as_rows(self, box: Any) -> Any:
        """Part of the array, with all of its axes, as rows by columns."""
        if hasattr(box, "tocsr"):
            return (box.T if self.sample_axes == (1,) else box).tocsr()
        n_rows = math.prod(box.shape[axis] for axis in self.sample_axes)
        width = math.prod(box.shape[axis] for axis in self.feature_axes)
        return box.transpose((*self.sample_axes, *self.feature_axes)).reshape(n_rows, width)


class Layout:
    """Rows follow each other as the cells of the sample axes do in C order, and so do the cells of one row."""

    def __init__(self, cube: Cube, context: Context, label: str) -> None:
        self.cube, self._codes, self._label = cube, Codes.of(context.options.na), label
        self.shape = tuple(cube.cells.shape)
        check_numbers(cube.cells.dtype, label)
        self._is_given = context.options.sample_dims is not None or context.grid is not None
        self.sample_axes = sample_axes(cube, context, label)
        self.feature_axes = tuple(axis for axis in range(len(self.shape)) if axis not in self.sample_axes)
        self.arrangement = Arrangement(self.sample_axes, self.feature_axes)
        self.sample_shape = tuple(self.shape[axis] for axis in self.sample_axes)
        self.sample_dims = cube.dims and tuple(cube.dims[axis] for axis in self.sample_axes)
        self.n_rows, self.width = math.prod(self.sample_shape), math.prod(self.shape[a] for a in self.feature_axes)
        level, given = cube.quantity.level, context.options.sample_dims or ()
        self._quantity = replace(cube.quantity, level=None) if level and level[0] in given else cube.quantity
        context.quantity.check_same(self._quantity, label)
        self.schema, self._labels = self._columns()
        if context.grid and self.schema.grid:
            context.grid.cells_in(self.schema.grid, label)

    def _grid(self) -> Grid | None:
        cube = self.cube
        if cube.dims is None and len(self.shape) == 2:
            return None
        dims = cube.dims and tuple(cube.dims[axis] for axis in self.feature_axes)
        coordinates = tuple(each for each in cube.coordinates if each.dims and set(each.dims) <= set(dims or ()))
        return Grid(tuple(self.shape[axis] for axis in self.feature_axes), dims, coordinates, self.sample_axes)

    def _row_labels(self) -> dict[str, Any]:
        dims, shape, labels = self.sample_dims or (), self.sample_shape, {}
        for each in self.cube.coordinates:
            if set(each.dims) <= set(dims) and (each.dims or not dims):
                labels[each.name] = _RowLabels(broadcast(each, dims, shape), shape)
        if len(shape) > 1:
            names = dims or [f"axis{axis}" for axis in self.sample_axes]
            labels = {**{name: _RowLabels(None, shape, axis) for axis, name in enumerate(names)}, **labels}
        return {**labels, **self.cube.annotations}

    def _columns(self) -> tuple[Schema, list[Any]]:
        """The cells, and after them the labels of the rows."""
        grid, labels = self._grid(), self._row_labels()
        given = self.cube.names or (grid and grid.cell_names())
        names = given or default_names(self.width)
        names = unique_names([*names, *labels]) if labels else names
        others = dict.fromkeys(names[self.width :], Kind.INDEX)
        schema = Schema(names, others, named=bool(given), grid=grid, n_cells=self.width, quantity=self._quantity)
        return schema, [*labels.values()]

    @cached_property
    def notices(self) -> list[Notice]:
        notices, packing = [*self.cube.notices], self.cube.packing
        if packing and packing.valid:
            low, high = packing.valid
            notices.append(Notice(Topic.READING, f"missing: stored values outside the valid range, {low} to {high}"))
        if (grid := self.schema.grid) is None:
            return notices
        rows = printable(f"rows: {shape_in_words(self.sample_shape, self.sample_dims)}, each of the shape {grid} (")
        notices.append(Notice(Topic.READING, rows, Option("sample_dims"), ")"))
        if not self._is_given and self.sample_dims and (time := time_axis(self.cube)) not in (None, *self.sample_dims):
            words = f"the rows run along {quote(self.sample_dims[0])}, the first dimension. For one row a time, pass "
            notices.append(Notice(Topic.HINT, words, Option("sample_dims", time)))
        return notices

    def all_cells(self, rows: Any) -> Any:
        return CellConverter(Selection(range(self.width)), self.schema, self._codes, self.cube.packing)(rows).values

    def converter(self, wanted: Selection[str], place: str) -> tuple[CellConverter, "CarriedLabels"]:
        positions = self.schema.locate(wanted, place)
        if self._labels and (last := max(positions.numbers)) >= self.width:
            raise UsageError(f"{quote(self.schema.names[last])} labels the rows of {place}, and can only be carried")
        labels = {slot: self._labels[at - self.width] for slot, at in enumerate(positions.carried) if at >= self.width}
        carried = [ABSENT if at >= self.width else at for at in positions.carried]
        cells = Selection(positions.numbers, carried, positions.watched)
        return CellConverter(cells, self.schema, self._codes, self.cube.packing), CarriedLabels(labels)


@immutable
class CarriedLabels:
    by_slot: Mapping[int, Any]  # by their place among the carried columns

    def of(self, start: int, stop: int) -> "dict[int, pa.Array]":
        return {slot: column_as_arrow(labels[start:stop]) for slot, labels in self.by_slot.items()}


def is_matrix(shape: Sequence[int], context: Context) -> bool:
    """Whether an array is plain rows by columns, or else a list of records."""
    if len(shape) != 2:
        return len(shape) < 2
    return context.options.sample_dims is None and (context.grid is None or context.grid.shape != tuple(shape))
