"""NumPy's .npy files, read in row ranges so that no mapping grows with the file."""

import io
from collections.abc import Iterable, Iterator, Sequence
from tokenize import TokenError
from typing import Any, Literal

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from ...errors import StreamPCAError
from ...immutable import immutable
from ..block import Block
from ..cells.arrays import ArrayColumns, ArrayConverter
from ..files.content import Content, Stream
from ..files.copies import read_here
from ..files.file import DataFile
from ..files.table import Table
from ..objects.arrays import ArraySplit
from ..objects.cube import Cube, is_matrix
from ..objects.stored import StoredCells
from ..schema import SAMPLE_ROWS, Selection
from ..source import CARRIED_BYTES, Context, Split, split_height
from .cubes import CubeTable, reading, with_a_path

HEADER_BYTES = 1 << 20


@immutable
class Header:
    shape: tuple[int, ...]
    by_column: bool
    dtype: np.dtype[Any]
    offset: int

    @property
    def row_bytes(self) -> int:
        return self.dtype.itemsize * int(np.prod(self.shape[1:]))

    @property
    def end(self) -> int:
        return self.offset + self.shape[0] * self.row_bytes

    def check_whole(self, file: DataFile) -> None:
        if (file.size or 0) < self.end:
            raise self.cut_short(file.label)
        self.check_end(file.label, file.read(self.end, 16))

    def check_end(self, label: str, following: bytes) -> None:
        if following.startswith(npy_format.MAGIC_PREFIX):
            raise StreamPCAError(f"{label} holds several arrays, one after another. Save each to a file of its own.")
        if following:
            raise StreamPCAError(
                f"{label} goes on after the {self.shape[0]:,} rows that its header promises. "
                "Save the whole array again."
            )

    def cut_short(self, label: str) -> StreamPCAError:
        return StreamPCAError(f"{label} is cut short: its header promises {self.shape[0]:,} rows")

    def rows(self, data: bytes) -> NDArray[Any]:
        return np.frombuffer(data, self.dtype).reshape(-1, *self.shape[1:])


@immutable
class RowRange:
    file: DataFile
    header: Header
    start: int
    stop: int
    convert: ArrayConverter
    columns: Sequence[int]  # those that are read, where the file is stored column by column

    @property
    def size(self) -> int:
        return (self.stop - self.start) * self.header.row_bytes

    def blocks(self) -> Iterable[Block]:
        header, count = self.header, self.stop - self.start
        if header.by_column:
            values = np.zeros((count, header.shape[1]), header.dtype, order="F")
            for column in set(self.columns):
                offset = header.offset + (column * header.shape[0] + self.start) * header.dtype.itemsize
                values[:, column] = np.frombuffer(self.file.read(offset, count * values.itemsize), header.dtype)
        else:
            values = header.rows(self.file.read_large(header.offset + self.start * header.row_bytes, self.size))
        block = self.convert(values)
        block.file = self.file.label
        return [block]


def _read_header(head: io.BytesIO) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    version = npy_format.read_magic(head)
    if version == (1, 0):
        return npy_format.read_array_header_1_0(head, max_header_size=HEADER_BYTES)
    if version == (3, 0):  # version 2 in UTF-8, for which NumPy has no public reader
        text = head.read(int.from_bytes(head.read(4), "little")).decode().encode("latin-1", "backslashreplace")
        head = io.BytesIO(len(text).to_bytes(4, "little") + text)
    return npy_format.read_array_header_2_0(head, max_header_size=HEADER_BYTES)


@immutable
class MappedCells(StoredCells):
    file: DataFile
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    by_column: bool

    def __getitem__(self, box: Any) -> Any:
        with reading(self.file):
            order: Literal["C", "F"] = "F" if self.by_column else "C"
            return np.array(np.memmap(self.file.path, self.dtype, "r", self.offset, self.shape, order)[box])


def open_npy(content: Content, context: Context) -> Table:
    label, head = content.file.label, io.BytesIO(content.head(HEADER_BYTES))
    try:
        shape, by_column, dtype = _read_header(head)
    except (ValueError, SyntaxError, TypeError, TokenError) as error:
        raise StreamPCAError(f"{label}: the .npy header is damaged ({error})") from None
    if dtype.hasobject:
        raise StreamPCAError(f"{label} holds pickled objects. Save it as an array of numbers.")
    header = Header(shape, by_column and len(shape) > 1, dtype, head.tell())
    if is_matrix(shape, context):
        return NpyTable(content, context, header, head)
    header.check_whole(file := with_a_path(content))
    cells = MappedCells(file, header.offset, shape, dtype, header.by_column)
    return CubeTable(content, context, Cube(cells), is_copy=file is not content.file)


class NpyTable(Table):
    """Rows by columns, or records."""

    def __init__(self, content: Content, context: Context, header: Header, head: io.BytesIO) -> None:
        super().__init__(content, context)
        self.header, shape, dtype = header, header.shape, header.dtype
        n_sampled = (
            min(SAMPLE_ROWS, shape[0], (HEADER_BYTES - head.tell()) // dtype.itemsize) if dtype.names and shape else 0
        )
        first = head.read(n_sampled * dtype.itemsize)
        self.columns = ArrayColumns(
            shape, np.frombuffer(first, dtype, len(first) // max(dtype.itemsize, 1)), context.options, self.label
        )
        self.schema = self.columns.schema
        self.estimated_rows, self.parsed = (shape[0], content.stream is not None or content.file.filesystem is not None)
        # Columns that are stored one after another cannot be read as a stream of rows.
        self.file = content.at_any_offset() if self.header.by_column else content.file
        self.stream = None if self.header.by_column else content.stream
        if self.stream is None:
            header.check_whole(self.file)

    def first_rows(self, count: int) -> Any:
        if not self.schema.n_cells or not (count := min(count, self.header.shape[0])):
            return None
        header, convert = self.header, self.columns.every_cell
        first = RowRange(self.file, header, 0, count, convert, range(self.schema.n_cells))
        if self.stream is None:
            return next(iter(first.blocks())).values
        data = self.stream.read(header.offset, first.size)
        return convert(header.rows(data)).values if len(data) == first.size else None

    def splits(self, wanted: Selection[str]) -> Iterator[Split]:
        header, convert = self.header, self.columns.converter(wanted, self.label)
        columns = self.schema.locate(wanted, self.label).needed if header.by_column else ()
        n_rows = header.shape[0]
        # A structured array's text can outweigh its numbers.
        height = split_height(max(len(self.schema.names), header.row_bytes // 8), n_rows)
        if wanted.carried and header.dtype.names:
            height = min(height, max(1, CARRIED_BYTES // header.row_bytes))
        ranges = (
            RowRange(self.file, header, start, min(start + height, n_rows), convert, columns)
            for start in range(0, n_rows, height)
        )
        if self.stream is not None:
            return self._streamed(ranges, self.stream)
        return ranges if self.file is self.content.file else read_here(ranges, self.content.file.size or 0, n_rows)

    def _streamed(self, ranges: Iterable[RowRange], stream: Stream) -> Iterator[Split]:
        header = self.header
        for split in ranges:
            offset, before = header.offset + split.start * header.row_bytes, self.content.consumed
            if len(data := stream.read(offset, split.size)) < split.size:
                raise header.cut_short(self.label)
            stream.discard(offset + split.size)
            yield ArraySplit(header.rows(data), split.convert, self.content.consumed - before, file=self.label)
        header.check_end(self.label, stream.read(header.end, 16))  # at its end, too, an archive checks its sum
