"""Arrow record batches to blocks, for every source that speaks Arrow."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...errors import StreamPCAError
from ...immutable import immutable
from ...messages.message import Option
from ...messages.wording import quote
from ...process.lazy_polars import pl
from ..block import Block, Floats
from ..options import ReadOptions
from ..problems import Problem, late_number, wrong_length
from ..schema import ABSENT, SAMPLE_ROWS, Kind, Selection
from .arrays import numbers_block
from .arrow_arrays import as_numpy, stored_numbers
from .digits import EXACT_INTEGERS, common_origin, shift_integers, shift_text
from .samples import usual_length
from .style import NumberStyle
from .typed import Column, TypedColumns, text_column

DECIMAL_PLACES = 6  # of a decimal, that are kept however large it is

LaterValues = Callable[[int], Iterable[pa.Array]]  # all of a field's values, in pieces


def _plain(column: pa.Array) -> pa.Array:
    """Without an extension type such as a tensor, or a dictionary."""
    column = getattr(column, "storage", column)
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_vector(kind: pa.DataType) -> bool:
    kind = getattr(kind, "storage_type", kind)
    lists = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)
    return isinstance(kind, lists) and _is_number(kind.value_type)


def _lengths(vectors: pa.Array) -> NDArray[np.int64]:
    return np.nan_to_num(as_numpy(vectors.value_lengths())).astype(np.int64)


def _present(column: pa.Array) -> NDArray[np.intp]:
    """The rows of a column of numbers or vectors that have a value."""
    return np.flatnonzero(_lengths(_plain(column)) if is_vector(column.type) else ~np.isnan(as_numpy(column)))


def _describe(column: pa.Array, style: NumberStyle) -> Column:
    if _is_number(column.type):
        is_empty = (
            len(column) and ((first := column[0].as_py()) is None or first != first) and not len(_present(column))
        )
        return Column(Kind.EMPTY if is_empty else Kind.NUMBER, is_float32=column.type == pa.float32())
    if is_vector(column.type):
        if pa.types.is_fixed_size_list((column := _plain(column)).type):
            return Column(Kind.NUMBER if column.type.list_size else Kind.EMPTY, column.type.list_size)
        lengths = _lengths(column[:SAMPLE_ROWS])
        length = usual_length(lengths.tolist())
        return Column(Kind.NUMBER if length else Kind.TEXT if lengths.any() else Kind.EMPTY, length)
    if _is_text(column.type) and column.null_count < len(column):
        return text_column([cell for cell in column[:SAMPLE_ROWS].to_pylist() if cell is not None], style)
    return Column({pa.null(): Kind.EMPTY, pa.bool_(): Kind.BOOLEAN}.get(column.type, Kind.TEXT))


def _first_values(pieces: Iterable[pa.Array]) -> pa.Array | None:
    for piece in pieces:
        if piece.null_count < len(piece):
            rows = _present(piece) if _is_number(piece.type) or is_vector(piece.type) else [0]
            if len(rows):
                return piece[int(rows[0]) :]
    return None


class ArrowColumns(TypedColumns):
    @classmethod
    def of(
        cls, sample: pa.RecordBatch, options: ReadOptions, index: Sequence[str] = (), later: LaterValues | None = None
    ) -> Self:
        """`later` lets a field that is empty in the sample be judged by its first values, wherever they are."""
        style, arrays, columns = NumberStyle.given(options), sample.columns, []
        index = [*index, *(sample.schema.pandas_metadata or {}).get("index_columns", [])]
        for position, name in enumerate(sample.schema.names):
            column = Column(Kind.INDEX) if name in index else _describe(arrays[position], style)
            if column.kind is Kind.EMPTY and later and (found := _first_values(later(position))) is not None:
                arrays[position], column = found, _describe(found, style)
            columns.append(column)

        def first_values(position: int) -> list[float]:
            if not len(sample):  # as in a Dask frame, where only the type can tell
                return [0] if pa.types.is_integer(arrays[position].type) else []
            values = as_numpy(arrays[position][:SAMPLE_ROWS])
            return values[~np.isnan(values)].tolist()

        return cls.build(sample.schema.names, columns, style, first_values)

    def converter(self, wanted: Selection[str], place: str) -> "BatchConverter":
        positions = self.schema.locate(wanted, place)
        return BatchConverter(self, positions, tuple(sorted({self.origins[column][0] for column in positions.needed})))


@immutable
class BatchConverter:
    columns: TypedColumns
    positions: Selection[int]
    needed: tuple[int, ...]  # the fields that a batch must hold, in this order

    @cached_property
    def _slots(self) -> dict[int, tuple[list[int], list[int]]]:
        """For each field with numbers, the block's columns that it fills, and the items of a vector that go there."""
        slots: dict[int, tuple[list[int], list[int]]] = {}
        for slot, column in enumerate(self.positions.numbers):
            position, item = self.columns.origins[column]
            own, items = slots.setdefault(position, ([], []))
            own.append(slot)
            items += [] if item is None else [item]
        return slots

    def __call__(self, batch: pa.RecordBatch) -> Block:
        arrays = dict(zip(self.needed, batch.columns, strict=True))
        if (block := self._alike(arrays)) is None:
            block = self._field_by_field(arrays, len(batch))
        for column in self.positions.watched:
            self._watch(arrays[self.columns.origins[column][0]], self.columns.schema.names[column], block)
        block.carried = [self._carried(arrays, column, len(batch)) for column in self.positions.carried]
        return block

    def _alike(self, arrays: Mapping[int, pa.Array]) -> Block | None:
        """Numbers of one type keep it, since small integers and float32 have quicker products."""
        wanted = [arrays[position] for position in self._slots]
        kind = wanted[0].type
        if not (pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64())) or not len(wanted[0]):
            return None
        if len(wanted) < len(self.positions.numbers) or any(array.type != kind for array in wanted):
            return None
        if pa.types.is_integer(kind) and any(array.null_count for array in wanted):
            return None
        batch = pa.RecordBatch.from_arrays(wanted, [""] * len(wanted))
        values = np.asarray(batch.to_tensor(null_to_nan=pa.types.is_floating(kind), row_major=False))
        return numbers_block(values, self.columns.style.codes)

    def _field_by_field(self, arrays: Mapping[int, pa.Array], n_rows: int) -> Block:
        width, has_vectors = len(self.positions.numbers), any(items for _, items in self._slots.values())
        block = Block(np.empty((n_rows, width), order="C" if has_vectors else "F"))
        for position, (slots, items) in self._slots.items():
            if not items:
                block.values[:, slots[0]] = self._column(_plain(arrays[position]), slots[0], block)
                continue
            part = numbers_block(self._vectors(arrays[position], position, block.bad), self.columns.style.codes)
            if items == list(range(width)) and part.values.shape[1] == width:
                return replace(part, bad=block.bad)
            block.values[:, slots] = part.values[:, items]
            for slot, origin in zip(slots, () if part.origin is None else part.origin[items], strict=False):
                block.set_origin(slot, origin)
        return block

    def _column(self, array: pa.Array, slot: int, block: Block) -> NDArray[Any]:
        column, codes = self.positions.numbers[slot], self.columns.style.codes
        if _is_text(array.type):
            values = self.columns.read_text(cells := pl.Series(array), column, block)
            block.set_origin(slot, shift_text(cells, values))
            return values
        if not (_is_number(array.type) or array.type in (pa.bool_(), pa.null())):
            name = self.columns.schema.names[column]
            raise StreamPCAError(
                f"column {quote(name)} holds {array.type}, not numbers. Leave it out with ", Option("exclude", name)
            )
        if pa.types.is_decimal(array.type):
            return self._decimals(array, slot, block)
        values = codes.blank(as_numpy(array))
        if array.type in (pa.int64(), pa.uint64()):
            values = values.astype(np.float64)
            block.set_origin(slot, float(shift_integers(stored_numbers(array), values)))
        return values

    def _decimals(self, array: pa.Array, slot: int, block: Block) -> Floats:
        values, codes = as_numpy(array), self.columns.style.codes
        smallest = EXACT_INTEGERS / 10 ** min(max(array.type.scale, 0), DECIMAL_PLACES)
        if codes or common_origin(values, smallest):  # Arrow's cast can be one bit off, so go by the digits
            cells = pl.Series(array.cast(pa.string()))
            values = codes.blank(cells.cast(pl.Float64).to_numpy(writable=True))
            block.set_origin(slot, shift_text(cells, values, smallest))
        return values

    def _vectors(self, array: pa.Array, position: int, bad: dict[int, Problem]) -> NDArray[Any]:
        array, length = _plain(array), self.columns.lengths[position]
        if pa.types.is_null(array.type):
            return np.full((len(array), length), np.nan)
        if not is_vector(array.type):
            raise StreamPCAError(f"column {quote(self.columns.fields[position])} holds {array.type}, not vectors")
        flat, lengths = as_numpy(array.flatten()), _lengths(array)
        if (whole := lengths == length).all():
            return flat.reshape(-1, length)
        for row in np.flatnonzero((lengths > 0) & ~whole).tolist():
            bad[row] = wrong_length(self.columns.fields[position], int(lengths[row]), length)
        matrix = np.full((len(array), length), np.nan, flat.dtype if flat.dtype.kind == "f" else np.float64)
        matrix[whole] = flat[np.repeat(whole, lengths)].reshape(-1, length)
        return matrix

    def _watch(self, array: pa.Array, name: str, block: Block) -> None:
        if array.null_count == len(array):
            return
        if _is_text(array.type):
            rows = np.flatnonzero(~np.isnan(self.columns.style.parse(pl.Series(array)).values))
        else:
            rows = _present(array) if _is_number(array.type) or is_vector(array.type) else np.arange(0)
        for row in rows[:1].tolist():
            block.fatal.setdefault(row, late_number(name, array[row].as_py()))

    def _carried(self, arrays: Mapping[int, pa.Array], column: int, length: int) -> pa.Array:
        if column == ABSENT:
            return pa.nulls(length)
        position, item = self.columns.origins[column]
        if item is None:
            return arrays[position]
        return pa.array(self._vectors(arrays[position], position, {})[:, item])
