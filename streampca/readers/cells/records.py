"""Records to blocks."""

import json
import math
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...immutable import immutable
from ...messages.wording import plural, quote
from ...process.lazy_polars import pl
from ..block import Block
from ..names import find_columns
from ..problems import Problem, late_number, not_a_number, problem, wrong_length
from ..schema import ABSENT, Selection
from .digits import EXACT_INTEGERS, shift_text
from .packing import RecordPacker
from .record_columns import RecordColumns
from .values import Record, field_of, is_absent, is_container, is_number_list, is_real

if TYPE_CHECKING:
    import pyarrow as pa


@immutable
class RecordConverter:
    columns: RecordColumns
    wanted: Selection[str]
    place: str  # for messages

    def __post_init__(self) -> None:
        self.positions  # noqa: B018 (fail now if a column is lacking)

    @cached_property
    def positions(self) -> Selection[int]:
        return self.columns.schema.locate(self.wanted, self.place)

    @cached_property
    def _origins(self) -> list[tuple[int, int | None]]:
        return [self.columns.typed.origins[column] for column in self.positions.numbers]

    @cached_property
    def _packer(self) -> RecordPacker | None:
        if any(item is not None for _, item in self._origins):
            return None
        return RecordPacker([self.columns.keys[field] for field, _ in self._origins], self.columns.typed.style.codes)

    def __call__(self, records: Sequence[Record]) -> Block:
        width, packer, n_fields = len(self._origins), self._packer, len(self.columns.keys)
        named, blank = self.columns.schema.named, np.full(width, np.nan).tobytes()
        rows, odd = [], []
        for row, record in enumerate(records):
            is_usual = type(record) is dict if named else len(record) == n_fields
            if (packed := packer.by_key(record) if packer and is_usual else None) is None:
                odd.append(row)
            rows.append(packed or blank)
        block = Block(np.frombuffer(bytearray().join(rows)).reshape(-1, width))
        if odd:
            self._look_closely(block, records, odd)
        if self.wanted.known is not None or self.wanted.watched:
            self._watch(block, records)
        carried = zip(self.wanted.carried, self.positions.carried, strict=True)
        block.carried = [self._carried(records, name, column) for name, column in carried]
        return block

    def _look_closely(self, block: Block, records: Sequence[Record], rows: Sequence[int]) -> None:
        """Fills in these rows, cell by cell."""
        typed, codes = self.columns.typed, self.columns.typed.style.codes
        texts: dict[int, dict[int, str]] = {}  # by column of the block, then by row
        digits: dict[int, dict[int, str]] = {}  # the same for numbers that float64 may round
        for row in rows:
            if isinstance(cells := self._cells(records[row]), Problem):
                block.bad[row] = cells
                continue
            numbers = [math.nan] * len(cells)
            for slot, cell in enumerate(cells):
                if type(cell) is float:
                    numbers[slot] = cell
                elif isinstance(cell, str):
                    texts.setdefault(slot, {})[row] = digits.setdefault(slot, {})[row] = cell
                elif isinstance(cell, np.floating):
                    numbers[slot] = math.nan if codes and codes.hits(np.asarray(cell)) else float(cell)
                elif is_real(cell) or isinstance(cell, bool | np.bool_):
                    numbers[slot] = float(cell) if cell != cell or abs(cell) < sys.float_info.max else math.inf
                    if abs(numbers[slot]) > EXACT_INTEGERS:
                        digits.setdefault(slot, {})[row] = str(cell)
                elif not is_absent(cell):
                    block.bad.setdefault(row, not_a_number(typed.schema.names[self.positions.numbers[slot]], cell))
            block.values[row] = numbers
        block.values = codes.blank(block.values)
        for slot, cells_by_row in texts.items():
            values = typed.read_text(_series(cells_by_row, len(block)), self.positions.numbers[slot], block)
            block.values[list(cells_by_row), slot] = values[list(cells_by_row)]
        for slot, cells_by_row in digits.items():
            block.set_origin(slot, shift_text(_series(cells_by_row, len(block)), block.values[:, slot]))

    def _cells(self, record: Record) -> list[Any] | Problem:
        """One for each wanted column, or what is wrong with the record's form."""
        typed, keys = self.columns.typed, self.columns.keys
        if isinstance(record, Mapping) != typed.schema.named:
            return problem("mappings and sequences are mixed. Give every record the same form")
        if not isinstance(record, Mapping) and len(record) != len(keys):
            return problem(f"{plural(len(record), 'value')} where the first records have {len(keys)}")
        fields = {field: field_of(record, keys[field]) for field in dict.fromkeys(field for field, _ in self._origins)}
        if isinstance(record, Mapping) and not all(keys[field] in record for field in fields):
            values, found = list(record.values()), find_columns([*map(str, keys)], [*map(str, record)])
            fields = {field: None if (at := found[field]) is None else values[at] for field in fields}
        for field in fields.keys() & typed.lengths.keys():
            value, length = fields[field], typed.lengths[field]
            is_list = isinstance(value, list | tuple | np.ndarray) and is_container(value)
            is_missing = is_absent(value) or (isinstance(value, str) and value.strip().lower() in typed.style.missing)
            if is_missing or (is_list and not len(value)):
                fields[field] = [None] * length
            elif not is_list:
                return problem(f"{quote(value)} is not a list of {length} numbers", column=typed.fields[field])
            elif len(value) != length:
                return wrong_length(typed.fields[field], len(value), length)
        return [fields[field] if item is None else fields[field][item] for field, item in self._origins]

    def _watch(self, block: Block, records: Sequence[Record]) -> None:
        """Keys that the sample lacked, or had no values for, must not bring numbers unnoticed."""
        typed, known = self.columns.typed, self.wanted.known
        keys = [self.columns.keys[typed.origins[column][0]] for column in self.positions.watched]
        if known is not None and typed.schema.named:
            seen = [*known, *typed.fields]
            new = set().union(*(record for record in records if isinstance(record, Mapping))).difference(seen)
            keys += [key for key in sorted(new, key=str) if find_columns([str(key)], seen) == [None]]
        for key in keys:
            for row, record in enumerate(records):
                cell = field_of(record, key)
                if (is_real(cell) and not is_absent(cell)) or (is_number_list(cell) and len(cell)):
                    block.fatal.setdefault(row, late_number(str(key) if typed.schema.named else f"x{key}", cell))
                    break

    def _carried(self, records: Sequence[Record], name: str, column: int) -> "pa.Array":
        import pyarrow as pa

        key, item = name, None
        if column != ABSENT:
            field, item = self.columns.typed.origins[column]
            key, name = self.columns.keys[field], self.columns.schema.names[column]
        cells = [field_of(record, key) for record in records]
        if self.columns.python_types.get(name) is str:  # among which pandas writes NaN for a gap
            cells = [None if is_absent(cell) else cell for cell in cells]
        if item is not None:
            cells = [cell[item] if is_number_list(cell) and item < len(cell) else None for cell in cells]
        kinds = {type(cell) for cell in cells if cell is not None}
        is_alike = kinds <= {self.columns.python_types.get(name)} or kinds == {int, float}
        if is_alike and not kinds & {dict, list}:
            with suppress(pa.ArrowException, OverflowError, UnicodeEncodeError):
                return pa.array(cells, self.columns.types.get(name))
        # Values of several types, or nested ones, go as their JSON text.
        texts = [None if cell is None else json.dumps(cell, default=str, ensure_ascii=False) for cell in cells]
        encoded = [text and text.encode("utf-8", "backslashreplace") for text in texts]
        return pa.ExtensionArray.from_storage(pa.json_(), pa.array(encoded, pa.string()))


def _series(cells_by_row: Mapping[int, str], n_rows: int) -> "pl.Series":
    cells = (cells_by_row.get(row) for row in range(n_rows))
    return pl.Series([cell and cell.encode("utf-8", "backslashreplace").decode() for cell in cells], dtype=pl.String)
