"""A chunk of delimited text to a block.

Clean text goes straight to a parser. Each later step runs only if the one before it failed: take out
the quoting, tidy the lines, and last, read the cells one by one to find those that are not numbers.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ...errors import quote
from ..arrow import float_matrix, string_array
from ..base import Block, Floats, Positions, has_empty_row, late_number
from ..numbers import MISSING, shift_integers
from .bulk import BulkReader
from .chunks import count_lines
from .layout import Layout
from .quotes import BREAK, FIELD, RESTORE, UNCLOSED, open_quote, to_plain
from .sample import to_utf8
from .tidy import line_places, tidy

if TYPE_CHECKING:
    import polars as pl

WIDE = 4000  # from here, the parser's cost for each column outweighs its cost for each cell


class ChunkParser:
    def __init__(self, layout: Layout, positions: Positions, is_large: bool) -> None:
        self.is_large = is_large
        self.layout = layout
        self.positions = positions

    def __reduce__(self) -> tuple[Any, ...]:
        return ChunkParser, (self.layout, self.positions, self.is_large)

    def __call__(self, data: bytes) -> Block:
        layout = self.layout
        data = to_utf8(data, layout.encoding)
        delimiter = layout.delimiter.encode()
        direct = bool(data) and not any(line in data for line in layout.lookalikes)
        direct = direct and layout.width < WIDE
        if direct and self._bulk and (block := self._in_bulk(self._bulk, data)) is not None:
            return block
        quoted = layout.quotes and b'"' in data
        if direct and not layout.needs_plain:
            block = self._by_column(data, delimiter)
            if block is not None and (not quoted or _one_row_a_line(block, data, delimiter)):
                return block
        plain = to_plain(data, delimiter, quoted)
        extent = count_lines(data)
        if direct and UNCLOSED not in plain and (layout.needs_plain or quoted):
            block = self._by_column(plain, FIELD)
            if block is not None:
                block.places = line_places(plain.splitlines(), True) if BREAK in plain else None
                block.extent = extent
                return block
        rows = tidy(plain, layout)
        block = self._by_column(rows.plain, FIELD, tidied=True) if rows.plain and layout.width < WIDE else None
        if block is None:
            block = self._by_cell(rows.plain)
        block.bad = dict(sorted((block.bad | rows.bad).items()))
        block.fatal = {row: problem for row, problem in block.fatal.items() if row not in rows.bad}
        block.places, block.n_ignored, block.extent = rows.places, rows.n_ignored, extent
        return block

    @cached_property
    def _bulk(self) -> BulkReader | None:
        if not self.is_large or self._textual.intersection(self.positions.numbers):
            return None
        return reader if (reader := BulkReader(self.layout, self.positions)).suits else None

    def _in_bulk(self, reader: BulkReader, data: bytes) -> Block | None:
        if (frame := reader.read(data)) is None:
            return None
        numbers = self.positions.numbers
        values = (frame if numbers == range(frame.width) else frame[:, list(numbers)]).to_numpy()
        if values.dtype.kind == "f" and has_empty_row(values):
            return None
        return self._finish(Block(values), lambda column: _as_arrow(frame.to_series(column).fill_null("")))

    @cached_property
    def _textual(self) -> set[int]:
        layout, positions = self.layout, self.positions
        special = (layout.decorated | layout.large_integers).intersection(positions.numbers)
        return {*special, *positions.watched, *(column for column in positions.carried if column is not None)}

    @cached_property
    def _field_names(self) -> list[str]:
        return [str(column) for column in range(self.layout.width)]

    @cached_property
    def _conversions(self) -> list[csv.ConvertOptions]:
        """With the sample's spellings of a missing value, then with all, since each one slows the parser."""
        layout = self.layout
        types = dict.fromkeys(map(str, self.positions.numbers), pa.float64())
        types |= dict.fromkeys(map(str, self._textual), pa.binary())
        types |= dict.fromkeys(self._field_names[len(layout.schema.names) :], pa.null())
        return [
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=list(spellings),
                decimal_point=layout.style.decimal or "#",
            )
            for spellings in (layout.missing_seen, {*layout.missing_seen, *MISSING, *layout.style.na})
        ]

    def _by_column(self, data: bytes, delimiter: bytes, tidied: bool = False) -> Block | None:
        """None if the parser objects, or if some line may not be a row."""
        layout, numbers = self.layout, self.positions.numbers
        if data.startswith(b"\xef\xbb\xbf") and not tidied:
            return None
        block_size = int(max(1 << 19, min(layout.width * 2048, 4 << 20), 4 * layout.row_bytes))
        read = csv.ReadOptions(
            use_threads=False, column_names=self._field_names, block_size=len(data) + 1 if tidied else block_size
        )
        quoting = '"' if layout.quotes and delimiter != FIELD and b'"' in data else False
        parse = csv.ParseOptions(delimiter=delimiter.decode(), quote_char=quoting, ignore_empty_lines=False)
        for convert in self._conversions:
            try:
                table = csv.read_csv(pa.BufferReader(data), read, parse, convert)
                break
            except pa.ArrowInvalid as error:
                if "conversion error" not in str(error):
                    return None
        else:
            return None

        def text(column: int) -> pa.Array:
            return _as_text(table.column(str(column)).combine_chunks(), delimiter == FIELD)

        direct = [slot for slot, column in enumerate(numbers) if column not in self._textual]
        if len(direct) == len(numbers):
            block = Block(float_matrix(table.select(range(len(numbers)))))
        else:
            block = Block(np.empty((table.num_rows, len(numbers)), order="F"))
            if direct:
                block.values[:, direct] = float_matrix(table.select(direct))
            for slot in sorted(set(range(len(numbers))).difference(direct)):
                block.values[:, slot] = self._numbers(_series(text(numbers[slot])), [numbers[slot]], block)[:, 0]
        # Blank lines and bare separators come back as rows of NaN.
        if not tidied and (block.bad or has_empty_row(block.values)):
            return None
        return self._finish(block, text)

    def _by_cell(self, plain: bytes) -> Block:
        width, numbers = self.layout.width, np.asarray(self.positions.numbers)
        if plain:
            one_column = csv.read_csv(
                pa.BufferReader(b"\n" + plain.replace(FIELD, b"\n")),  # a first line keeps a BOM from being eaten
                csv.ReadOptions(use_threads=False, column_names=["cell"], block_size=len(plain) + 2),
                csv.ParseOptions(delimiter=FIELD.decode(), quote_char=False, ignore_empty_lines=False),
                csv.ConvertOptions(column_types={"cell": pa.binary()}),
            )
            cells = _series(_as_text(one_column.column(0).combine_chunks(), is_plain=True))[1:]
        else:
            cells = _series(string_array([]))
        block = Block(np.empty(0))
        wanted = cells
        if len(numbers) < width or (numbers != np.arange(width)).any():
            wanted = cells.gather((np.arange(0, len(cells), width)[:, None] + numbers).ravel())
        block.values = self._numbers(wanted, self.positions.numbers, block)
        return self._finish(block, lambda column: _as_arrow(cells.gather_every(width, column)))

    def _numbers(self, cells: "pl.Series", columns: Sequence[int], block: Block) -> Floats:
        """Row-major cells of these columns as numbers. Marks the rows of those that are none."""
        layout, names = self.layout, self.layout.schema.names
        parsed = layout.style.parse(cells)
        for index, cell in zip(parsed.bad.tolist(), cells.gather(parsed.bad).to_list(), strict=True):
            row, slot = divmod(index, len(columns))
            if row not in block.bad:
                block.bad[row] = layout.style.complaint(names[columns[slot]], cell)
        values = parsed.values.reshape(-1, len(columns))
        if len(parsed.percents) or layout.percent:
            has_sign = np.zeros(values.shape, bool)
            has_sign.reshape(-1)[parsed.percents] = True
            mixed = (has_sign != np.isin(columns, list(layout.percent))) & (np.nan_to_num(values) != 0)
            for row, slot in np.argwhere(mixed).tolist():
                block.bad.setdefault(
                    row,
                    f"column {quote(names[columns[slot]])}: {quote(cells[row * len(columns) + slot])} is among "
                    "numbers with and without %, so its scale is unclear. Write them all one way",
                )
        return values

    def _finish(self, block: Block, text: Callable[[int], pa.Array]) -> Block:
        layout, positions = self.layout, self.positions
        for column in layout.large_integers.intersection(positions.numbers):
            _keep_all_digits(block, positions.numbers.index(column), _series(text(column)))
        for column in positions.watched:
            cells = text(column)
            if len(cells) and (cells.buffers()[2] or b""):
                for row in np.flatnonzero(~np.isnan(layout.style.parse(_series(cells)).values))[:1].tolist():
                    block.fatal.setdefault(row, late_number(layout.schema.names[column], cells[row].as_py()))
        for carried in positions.carried:
            cells = pa.nulls(len(block), pa.string()) if carried is None else text(carried)
            if layout.padded and carried:
                cells = _as_arrow(_series(cells).str.strip_chars_start(" "))
            block.carried.append(cells)
        return block


def _series(cells: pa.Array) -> "pl.Series":
    import polars as pl

    return pl.Series(cells)


def _as_arrow(cells: "pl.Series") -> pa.Array:
    return cells.to_arrow().cast(pa.string())


def _as_text(cells: pa.Array, is_plain: bool) -> pa.Array:
    validity, offsets, data = cells.buffers()
    if is_plain and data is not None and not (raw := data.to_pybytes()).isascii():
        data = pa.py_buffer(raw.translate(RESTORE))
    text = pa.Array.from_buffers(pa.string(), len(cells), [validity, offsets, data], offset=cells.offset)
    try:
        text.validate(full=True)
    except pa.ArrowInvalid:  # a stray byte stays visible, as \xe9
        return string_array([cell.decode("utf-8", "backslashreplace") for cell in cells.to_pylist()])
    return text


def _one_row_a_line(block: Block, data: bytes, delimiter: bytes) -> bool:
    """If not, the text has a quoted line break or an unclosed quote, and the parser cannot tell which."""
    return len(block) == count_lines(data) and open_quote(data, len(data), delimiter, True) is None


def _keep_all_digits(block: Block, slot: int, cells: "pl.Series") -> None:
    import polars as pl

    integers = cells.str.strip_chars().cast(pl.Int64, strict=False)
    whole = integers.is_not_null().to_numpy()
    if whole.any():
        block.origin = np.zeros(block.values.shape[1]) if block.origin is None else block.origin
        origin = block.origin[slot] = block.values[whole.argmax(), slot]
        exact = shift_integers(integers.fill_null(0).to_numpy(), origin)
        block.values[:, slot] = np.where(whole, exact, block.values[:, slot] - origin)
