"""NumPy arrays, SciPy sparse matrices, and anything else that can be sliced by rows."""

import math
import mmap
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ...immutable import immutable
from ..block import Block
from ..cells.arrays import ArrayColumns, ArrayConverter
from ..schema import SAMPLE_ROWS, Schema, Selection
from ..source import Context, Source, Split, split_height

VIEW_SPLITS = 16  # splits of an array in memory cost no memory, so a few large ones will do


def release_pages(part: Any) -> None:
    """Pages of a read-only map that have been used would otherwise stay in this process's memory."""
    mapping = getattr(part, "_mmap", None)
    if mapping is not None and part.mode == "r" and part.flags.c_contiguous and hasattr(mmap, "MADV_DONTNEED"):
        start = part.ctypes.data - np.frombuffer(mapping, np.uint8).ctypes.data
        mapping.madvise(mmap.MADV_DONTNEED, start - start % mmap.PAGESIZE, part.nbytes)


@immutable
class ArraySplit:
    array: Any
    convert: ArrayConverter
    size: int
    rows: slice | None = None  # None if the array is the split's own
    first_row: int | None = None
    file: str = ""

    @property
    def bytes_held(self) -> int:
        return 8 * math.prod(self.array.shape[1:]) * (self.size if self.rows else self.array.shape[0])

    def blocks(self) -> Iterable[Block]:
        part = self._part()
        block = self.convert(part)
        block.file, block.first_row = self.file, self.first_row
        yield block
        release_pages(part)

    def _part(self) -> Any:
        return self.array if self.rows is None else _take(self.array, self.rows)

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the split's own rows travel to a cluster."""
        return ArraySplit, (self._part(), self.convert, self.size, None, self.first_row, self.file)


def _sparse_view(matrix: Any, rows: slice) -> Any:
    """Slicing a CSR matrix would copy its cells, in each of what may be dozens of passes."""
    starts = matrix.indptr[rows.start : rows.stop + 1]
    view, cells = type(matrix)((len(starts) - 1, matrix.shape[1]), dtype=matrix.dtype), slice(starts[0], starts[-1])
    view.data, view.indices, view.indptr = matrix.data[cells], matrix.indices[cells], starts - starts[0]
    return view


def _take(array: Any, rows: slice) -> Any:
    if hasattr(array, "tocsr") and array.format == "csr":
        return _sparse_view(array, rows)
    part = array[rows]
    return part if isinstance(part, np.ndarray) or hasattr(part, "tocsr") else np.asarray(part)


class ArraySource(Source):
    label = "the array"

    def __init__(self, array: Any, context: Context, names: tuple[str, ...] | None = None) -> None:
        self.array, shape = array, tuple(array.shape)
        is_typed = isinstance(array.dtype, np.dtype) and not array.dtype.names
        sample = array if is_typed or not shape else _take(array, slice(0, SAMPLE_ROWS))
        self.columns = ArrayColumns(shape, sample, context.options, self.label)
        if names:
            self.columns.schema = Schema(names)
        self.schema = self.columns.schema
        self.size = self.estimated_rows = int(shape[0])
        self.in_memory = type(array) is np.ndarray or hasattr(array, "tocsr")

    def first_rows(self, count: int) -> Any:
        if not self.schema.n_cells or hasattr(self.array, "tocsr"):
            return None
        return self.columns.every_cell(_take(self.array, slice(0, count))).values

    def splits(self, wanted: Selection[str]) -> Iterator[Split]:
        convert, n_rows, height = self.columns.converter(wanted, self.label), self.array.shape[0], self._height(wanted)
        for start in range(0, n_rows, height):
            rows = slice(start, min(start + height, n_rows))
            if self.thread_safe:
                yield ArraySplit(self.array, convert, rows.stop - start, rows, start)
            else:  # a copy, since the object may fill the same buffer again
                yield ArraySplit(_take(self.array, rows).copy(), convert, rows.stop - start, None, start)

    def _height(self, wanted: Selection[str]) -> int:
        n_rows, width = self.array.shape[0], len(self.schema.names)
        if hasattr(self.array, "nnz"):
            return sparse_height(width, n_rows, self.array.nnz / max(n_rows, 1))
        is_view = type(self.array) is np.ndarray and wanted.numbers == self.schema.names
        if is_view and not wanted.carried and not wanted.small_splits:
            return view_height(width, n_rows)
        return split_height(width, n_rows)


def sparse_height(width: int, n_rows: int, filled: float) -> int:
    """`filled` is the number of stored cells in a row."""
    return max(split_height(width), split_height(2 * max(int(filled), 1), n_rows))


def view_height(width: int, n_rows: int) -> int:
    height = split_height(width, n_rows)
    return max(height, min(-(-n_rows // VIEW_SPLITS), 8 * height))
