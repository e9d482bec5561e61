"""Wide rows, parsed as one long column. A cell then costs the same however many columns there are."""

import io
import re
from typing import TYPE_CHECKING

import numpy as np

from ..base import Positions
from .bulk import BulkReader, Cells
from .layout import Layout

if TYPE_CHECKING:
    import pyarrow as pa

MIN_WIDTH = 500
ROW_END = -1_987_654_321  # an extra cell after each row. A chunk that itself holds this number is refused.
_SIMPLY_QUOTED = re.compile(rb'"([^"]*)"')


class FlatReader(BulkReader):
    """For tables whose text, such as ids and labels, lies on either side of the numbers."""

    def __init__(self, layout: Layout, positions: Positions) -> None:
        super().__init__(layout, positions)
        self._middle = middle = range(min(self._numbers, default=0), max(self._numbers, default=0) + 1)
        self._n_after = layout.width - middle.stop
        self.suits &= len(middle) >= MIN_WIDTH and not any(
            column in self._text.columns or layout.schema.names[column] in layout.schema.others
            for column in set(middle) - self._numbers
        )

    def _cells(self, data: bytes) -> Cells | None:
        middle, delimiter = self._middle, self.layout.delimiter
        if (parted := self._without_sides(data if data.endswith(b"\n") else data + b"\n")) is None:
            return None
        lines, sides = parted
        row_end = f"{delimiter}{ROW_END}{delimiter}".encode()
        flat = lines.replace(b"\n", row_end)
        n_rows = (len(flat) - len(lines)) // (len(row_end) - 1)
        frame = self._parse(flat, [True], "\n", delimiter)
        if frame is None or len(frame) != n_rows * (len(middle) + 1):
            return None
        cells = frame.to_series().to_numpy().reshape(n_rows, -1)
        if np.count_nonzero(cells == ROW_END) != n_rows or (cells[:, -1] != ROW_END).any():
            return None
        numbers = self.positions.numbers
        values = cells[:, :-1] if numbers == middle else cells.take(np.subtract(numbers, middle.start), axis=1)

        def text(column: int) -> "pa.Array":
            from ..arrow import string_array

            side = sides[column if column < middle.start else column - len(middle) :: len(sides) // n_rows]
            return string_array([cell.decode("utf-8", "backslashreplace") for cell in side])

        return values, text

    def _without_sides(self, data: bytes) -> tuple[bytes, list[bytes]] | None:
        """The lines of numbers alone, and the cells that were beside them, row after row."""
        if len(self._middle) == self.layout.width:
            return data, []
        delimiter, lines, sides = self.layout.delimiter.encode(), [], []
        for line in io.BytesIO(data):
            *before, rest = line.rstrip(b"\r\n").split(delimiter, self._middle.start)
            rest, *after = rest.rsplit(delimiter, self._n_after)
            lines.append(rest)
            sides += before + after
        for index, cell in enumerate(sides if self.layout.quotes else ()):
            if b'"' in cell:
                if not (quoted := _SIMPLY_QUOTED.fullmatch(cell)):
                    return None
                sides[index] = quoted[1]
        return b"\n".join([*lines, b""]), sides
