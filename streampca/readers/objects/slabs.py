"""Cutting a cube into splits that follow its own chunks, so that none is unpacked twice."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

import numpy as np

from ...immutable import immutable
from ..block import Block
from ..cells.arrays import CellConverter
from ..schema import Selection
from ..source import Context, Source, split_height
from .arrays import release_pages, sparse_height, view_height
from .cube import Arrangement, Cube, Layout
from .spill import Spill, SpilledRows
from .stored import StoredCells

SLAB_BYTES = 48 << 20  # whole chunks beyond this are rearranged on disk
NARROW = 1024

Box = tuple[slice, ...]


def read_box(cells: Any, box: Box) -> Any:
    # Some objects take only a slice of rows.
    is_rows = all(part == slice(0, size) for part, size in zip(box[1:], cells.shape[1:], strict=True))
    part = cells[box[0] if is_rows else box]
    return part if isinstance(part, np.ndarray) or hasattr(part, "tocsr") else np.asarray(part)


@immutable
class Slab:
    """Consecutive rows, as a box of the array."""

    cells: Any
    box: Box
    arrangement: Arrangement
    n_rows: int

    def read(self) -> Any:
        return self.arrangement.as_rows(read_box(self.cells, self.box))


@immutable
class HeldRows:
    rows: Any
    n_rows: int

    def read(self) -> Any:
        return self.rows


Rows = Slab | HeldRows | SpilledRows


@immutable
class SlabSplit:
    rows: Rows
    height: int  # of a block, at most
    convert: CellConverter
    labels: dict[int, Any]  # of its rows, by their place among the carried columns
    size: int
    first_row: int | None
    file: str = ""

    @property
    def _is_in_a_file(self) -> bool:
        return isinstance(self.rows, Slab) and isinstance(self.rows.cells, StoredCells)

    @property
    def bytes_held(self) -> int:
        return 0 if self._is_in_a_file else 8 * self.rows.n_rows * self.convert.width

    def blocks(self) -> Iterator[Block]:
        rows, n_rows = self.rows.read(), self.rows.n_rows
        height = _even_share(n_rows, self.height)
        for start in range(0, n_rows, height):
            block = self.convert(rows if height == n_rows else rows[start : start + height])
            for slot, labels in self.labels.items():
                block.carried[slot] = labels[start : start + height]
            block.file, block.first_row = self.file, None if self.first_row is None else self.first_row + start
            yield block
        release_pages(rows)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker reads a file for itself. Of anything else, only the split's own rows travel."""
        rows = self.rows if self._is_in_a_file else HeldRows(self.rows.read(), self.rows.n_rows)
        return SlabSplit, (rows, self.height, self.convert, self.labels, self.size, self.first_row, self.file)


class CubeSource(Source):
    def __init__(self, cube: Cube, context: Context, label: str = "the array") -> None:
        self.label, self.cube, self.layout = label, cube, Layout(cube, context, label)
        self.schema, self.notices = self.layout.schema, self.layout.notices
        self.size = self.estimated_rows = self.layout.n_rows
        self.in_memory = type(cube.cells) is np.ndarray or hasattr(cube.cells, "tocsr")
        self.parsed = cube.chunks is not None or (cube.filled is not None and not self.in_memory)
        self._started: Iterator[Rows] | None = None  # the next pass, if `first_rows` has looked into it

    def first_rows(self, count: int) -> Any:
        if self.cube.filled is not None or not self.size:
            return None
        if self.in_memory:
            first = next(self._rows(count))
        else:
            rest = self._started or self._rows(self._height())
            first = next(rest)
            first = HeldRows(first.read(), first.n_rows) if isinstance(first, Slab) else first
            self._started = chain([first], rest)
        return self.layout.all_cells(first.read()[:count])

    def splits(self, wanted: Selection[str]) -> Iterator[SlabSplit]:
        convert, labels = self.layout.converter(wanted, self.label)
        started, self._started, start, height = self._started, None, 0, self._height(wanted)
        for rows in started or self._rows(height):
            yield SlabSplit(rows, height, convert, labels.of(start, start + rows.n_rows), rows.n_rows, start)
            start += rows.n_rows

    def _height(self, wanted: Selection[str] | None = None) -> int:
        layout, cube = self.layout, self.cube
        if cube.filled is not None:
            return sparse_height(layout.width, layout.n_rows, cube.filled)
        is_view = type(cube.cells) is np.ndarray and cube.cells.flags.c_contiguous and not cube.packing
        is_view &= layout.sample_axes == tuple(range(len(layout.sample_axes)))
        if is_view and wanted and len(wanted.numbers) == layout.width and not wanted.small_splits:
            return view_height(layout.width, layout.n_rows)
        # Unpacking holds a few copies of the rows. Only wide ones need the whole height to repay their merge.
        halves = 2 if cube.chunks and layout.width <= NARROW else 1
        return -(-split_height(layout.width, layout.n_rows) // halves)

    def _rows(self, height: int) -> Iterator[Rows]:
        layout, cube = self.layout, self.cube
        is_unchunked = isinstance(cube.cells, StoredCells) and cube.filled is None
        stored = cube.chunks or (cube.cells.runs() if is_unchunked else repeat(1))
        chunks = [max(min(pair), 1) for pair in zip(stored, layout.shape, strict=False)]
        row_bytes = cube.cells.dtype.itemsize * layout.width if cube.filled is None else 12 * cube.filled
        for box in _row_boxes(layout, chunks, height) if layout.n_rows else ():
            n_rows = math.prod(box[axis].stop - box[axis].start for axis in layout.sample_axes)
            slab = Slab(cube.cells, box, layout.arrangement, n_rows)
            if n_rows > height and n_rows * row_bytes > SLAB_BYTES:
                yield from self._spilled(slab, _column_boxes(box, layout, chunks, n_rows * row_bytes), height)
            elif self.thread_safe or self.in_memory:
                yield slab
            else:  # a copy, since the object may fill the same buffer again
                yield HeldRows(slab.read().copy(), n_rows)

    def _spilled(self, slab: Slab, boxes: Iterator[Box], height: int) -> list[SpilledRows]:
        axes, spill, columns = self.layout.feature_axes, Spill(slab.n_rows, _even_share(slab.n_rows, height)), []
        numbers = np.arange(self.layout.width).reshape([self.layout.shape[axis] for axis in axes])
        for box in boxes:
            spill.add(replace(slab, box=box).read())
            columns.append(numbers[tuple(box[axis] for axis in axes)].ravel())
        return spill.blocks(np.concatenate(columns))


def _even_share(n_rows: int, most: int) -> int:
    return -(-n_rows // -(-n_rows // most))


def _row_boxes(layout: Layout, chunks: list[int], height: int) -> Iterator[Box]:
    """Boxes of whole chunks that hold consecutive rows, about `height` of them where the chunks allow."""
    steps = list(layout.shape)
    for position, axis in enumerate(layout.sample_axes):
        rows_a_step = math.prod(layout.sample_shape[position + 1 :])
        steps[axis] = max(height // (rows_a_step * chunks[axis]), 1) * chunks[axis]
        if steps[axis] > 1 or rows_a_step <= height:
            break
    return _tiles(tuple(slice(0, size) for size in layout.shape), steps)


def _column_boxes(box: Box, layout: Layout, chunks: list[int], n_bytes: float) -> Iterator[Box]:
    """The same rows in parts of whole chunks, which are small enough to hold where the chunks allow."""
    steps = list(layout.shape)
    for axis in layout.feature_axes:
        bytes_a_step = n_bytes / layout.shape[axis]
        steps[axis] = max(int(SLAB_BYTES / 4 / (bytes_a_step * chunks[axis])), 1) * chunks[axis]
        n_bytes = bytes_a_step * min(steps[axis], layout.shape[axis])
    return _tiles(box, steps)


def _tiles(box: Box, steps: list[int]) -> Iterator[Box]:
    """One at a time, since a look at the first row would otherwise list a box for every row."""
    if not box:
        yield ()
        return
    for at in range(box[0].start, box[0].stop, max(steps[0], 1)):
        span = slice(at, min(at + steps[0], box[0].stop))
        yield from ((span, *rest) for rest in _tiles(box[1:], steps[1:]))
