"""Parquet files: their columns, and how their row groups make splits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

import pyarrow as pa

from ...errors import StreamPCAError
from ...immutable import immutable
from ..block import Block
from ..cells.arrow import ArrowColumns, BatchConverter, is_vector
from ..cells.arrow_arrays import bytes_of, empty_batch
from ..cells.ids import may_be_id
from ..files.content import Content
from ..files.file import DataFile
from ..files.table import Table, Template
from ..schema import ABSENT, SAMPLE_ROWS, Selection
from ..source import CARRIED_BYTES, Context, Split, split_height
from .row_groups import STRIPE_COLUMNS, Footer, RowGroups, check_is_one_file, opened

MAX_JOINED_BYTES = 1 << 17  # of a file that is read in one go with others
MAX_ANSWER_BYTES = 32 << 20  # for one split
PROBED_ROWS = 64
BLOCK_BYTES = 8 << 20
MAX_STRIPED_BYTES = 80 << 20
PIECE_CELLS = 1 << 18


def _count_leaves(kind: pa.DataType) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(_count_leaves(kind.field(index).type) for index in range(kind.num_fields)) or 1


@dataclass(frozen=True)
class Fields:
    """A file's fields. A Delta table may have renamed or dropped some since the file was written."""

    stored: pa.Schema
    new_names: Mapping[str, str] | None

    @classmethod
    def of(cls, parquet: Any, file: DataFile) -> "Fields":
        return cls(parquet.schema_arrow, file.delta.names if file.delta else None)

    @cached_property
    def _kept(self) -> list[int]:
        return [at for at, name in enumerate(self.stored.names) if self.new_names is None or name in self.new_names]

    @cached_property
    def _first_leaves(self) -> list[int]:
        return [0, *accumulate(map(_count_leaves, self.stored.types))]

    @cached_property
    def schema(self) -> pa.Schema:
        if self.new_names is None:
            return self.stored
        return pa.schema(field.with_name(self.new_names[field.name]) for field in map(self.stored.field, self._kept))

    def leaves(self, positions: Sequence[int]) -> list[int]:
        first = self._first_leaves
        return [leaf for at in positions for leaf in range(first[self._kept[at]], first[self._kept[at] + 1])]


@immutable
class ParquetTemplate(Template):
    fields: Fields
    columns: ArrowColumns

    def read_joined(self, files: Sequence[DataFile], wanted: Selection[str]) -> Block | None:
        if any((file.size or 0) > MAX_JOINED_BYTES or (file.delta and file.delta.deleted) for file in files):
            return None
        convert = self.columns.converter(wanted, files[0].label)
        leaves, most_rows = self.fields.leaves(convert.needed), split_height(len(wanted.numbers))
        batches, joined, n_rows = [], [], 0
        for file in files:
            if not (data := file.read(0, file.size or 0)).startswith(b"PAR1"):
                return None
            with opened(file, source=pa.BufferReader(data)) as parquet:
                check_is_one_file(file, parquet.metadata)
                joined.append((n_rows, file.label))
                n_rows += parquet.metadata.num_rows
                if n_rows > most_rows or Fields.of(parquet, file) != self.fields:
                    return None
                batches += parquet.reader.read_all(leaves, use_threads=False).to_batches()
        try:
            block = convert(pa.concat_batches(batches))
        except (pa.ArrowInvalid, StreamPCAError):  # no rows, too many categories, or a fault that needs its file named
            return None
        block.joined = joined
        return block


class ParquetTable(Table):
    def __init__(self, content: Content, context: Context) -> None:
        super().__init__(content, context)
        self.file, first = content.at_any_offset(), context.template
        with opened(self.file) as parquet:
            self.metadata, self.fields = parquet.metadata, Fields.of(parquet, self.file)
            check_is_one_file(self.file, self.metadata)
            if isinstance(first, ParquetTemplate) and first.fields == self.fields:
                self.fields, self.columns = first.fields, first.columns
            else:
                later = partial(self._values_of, parquet)
                self.columns = ArrowColumns.of(self._sample(parquet), context.options, later=later)
        self.schema, self.template = self.columns.schema, ParquetTemplate(self.fields, self.columns)
        self.estimated_rows = self.metadata.num_rows

    def _values_of(self, parquet: Any, position: int) -> Iterator[pa.Array]:
        groups, leaves = range(self.metadata.num_row_groups), self.fields.leaves([position])
        return (batch.column(0) for batch in parquet.reader.iter_batches(SAMPLE_ROWS, groups, leaves, False))

    def _sample(self, parquet: Any) -> pa.RecordBatch:
        """Real values only of the columns that their type and statistics do not settle."""
        schema, metadata = self.fields.schema, self.metadata
        if not metadata.num_rows:
            return empty_batch(schema)
        height = min(SAMPLE_ROWS, metadata.num_rows)
        group, names, arrays = metadata.row_group(0), schema.names, {}
        for position, kind in enumerate(schema.types):
            if (pa.types.is_floating(kind) or pa.types.is_integer(kind)) and not may_be_id(names[position]):
                statistics = group.column(self.fields.leaves([position])[0]).statistics
                if statistics and statistics.has_min_max:
                    arrays[position] = pa.Array.from_buffers(kind, height, [None, pa.py_buffer(bytes(8 * height))])
        if rest := [position for position in range(len(schema)) if position not in arrays]:
            batch = self._first_rows(parquet, self.fields.leaves(rest), 0, PROBED_ROWS)
            if bytes_of(batch) * height < CARRIED_BYTES * len(batch):
                batch = self._first_rows(parquet, self.fields.leaves(rest), 0, height)
            arrays = {position: array[: len(batch)] for position, array in arrays.items()}
            arrays |= dict(zip(rest, batch.columns, strict=True))
        return pa.RecordBatch.from_arrays([arrays[position] for position in range(len(schema))], schema=schema)

    def _first_rows(self, parquet: Any, leaves: Sequence[int], group: int, count: int) -> pa.RecordBatch:
        groups = range(group, min(group + SAMPLE_ROWS, self.metadata.num_row_groups))
        return next(parquet.reader.iter_batches(count, groups, leaves, False), empty_batch(pa.schema([])))

    def _carried_leaves(self, convert: BatchConverter) -> list[int]:
        carried = (column for column in convert.positions.carried if column != ABSENT)
        return self.fields.leaves(sorted({self.columns.origins[column][0] for column in carried}))

    def _probed_row_bytes(self, leaves: Sequence[int], group: int) -> float:
        """The metadata does not tell how large text is that a dictionary has shortened."""
        if not leaves:
            return 0
        with opened(self.file, self.metadata) as parquet:
            batch = self._first_rows(parquet, leaves, group, PROBED_ROWS)
        return bytes_of(batch) / max(len(batch), 1)

    def expansion(self, wanted: Selection[str]) -> float:
        carried = self._probed_row_bytes(self._carried_leaves(self.columns.converter(wanted, self.label)), 0)
        return self.metadata.num_rows * (8 * wanted.n_scores + carried) / (self.content.file.size or 1)

    def _runs(self, height: int, carried: Sequence[int]) -> Iterator[tuple[range, int, float]]:
        """Row groups that make one split, with their number of rows and the most bytes that a row carries."""
        start, n_rows, row_bytes, probed = 0, 0, 0.0, 0.0
        for index in range(n_groups := self.metadata.num_row_groups):
            if index == start and (not index or self.file.filesystem is None):
                probed = self._probed_row_bytes(carried, index)
            group = self.metadata.row_group(index)
            stored = sum(group.column(leaf).total_uncompressed_size for leaf in carried)
            n_rows, row_bytes = n_rows + group.num_rows, max(row_bytes, probed, stored / max(group.num_rows, 1))
            if n_rows >= height or n_rows * row_bytes >= CARRIED_BYTES or index + 1 == n_groups:
                yield range(start, index + 1), n_rows, row_bytes
                start, n_rows, row_bytes = index + 1, 0, 0.0

    def _block_shape(self, convert: BatchConverter, height: int) -> tuple[int, int]:
        """A block's rows, and in how many pieces it is decoded.

        Each block costs some d x d work, so wide ones are large. But long lists are decoded quicker in small pieces.
        """
        width, types = len(convert.positions.numbers), [self.fields.schema.field(at).type for at in convert.needed]
        vectors = [kind for kind in types if is_vector(kind)]
        is_float32 = all(getattr(kind, "value_type", kind) == pa.float32() for kind in vectors or types)
        n_rows = max(256, height // 4, min(height, 6 * width, BLOCK_BYTES // (width * (4 if is_float32 else 8))))
        can_be_joined = not any(map(pa.types.is_dictionary, types))
        return n_rows, -(-n_rows * width // PIECE_CELLS) if vectors and can_be_joined else 1

    def splits(self, wanted: Selection[str]) -> Iterator[Split]:
        convert = self.columns.converter(wanted, self.label)
        footer, leaves = Footer(self.file, self.metadata), self.fields.leaves(convert.needed)
        height, total_rows, start = split_height(len(wanted.numbers)), self.metadata.num_rows, 0
        most_rows, pieces = self._block_shape(convert, height)
        for groups, n_rows, row_bytes in self._runs(height, self._carried_leaves(convert)):
            block_rows = min(most_rows, int(CARRIED_BYTES / max(row_bytes, 1)) + 1)
            # A row group cannot be entered in the middle, so one that is most of the file decodes
            # its columns in parallel instead.
            is_dominant = n_rows > max(4 * height, total_rows / 2) and self.file.filesystem is None
            size = (self.file.size or 0) * n_rows // max(total_rows, 1)
            is_short = n_rows * (8 * len(wanted.numbers) + row_bytes) <= MAX_STRIPED_BYTES
            in_stripes = is_short and len(leaves) == len(convert.needed) > STRIPE_COLUMNS
            split = RowGroups(footer, groups, leaves, convert, start, block_rows, pieces, size, is_dominant, in_stripes)
            answer_bytes = n_rows * (16 * wanted.n_scores + row_bytes) if wanted.small_splits else 0
            # Workers in other processes cannot reach a temporary copy.
            if answer_bytes > MAX_ANSWER_BYTES or self.file is not self.content.file:
                yield from split.batches_ahead()
            elif n_rows:
                yield split
            start += n_rows
