"""Polars, for large files without quotes: it parses numbers a quarter faster than PyArrow.

It is slow to import and lax about ragged rows, so it only ever confirms that a chunk is clean. Anything
else is left to the stricter steps.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base import Positions
from .chunks import count_lines
from .layout import Layout

if TYPE_CHECKING:
    import polars as pl

MIN_FILE_BYTES = 100 << 20  # to repay the import


class BulkReader:
    def __init__(self, layout: Layout, positions: Positions) -> None:
        self.layout = layout
        self._numbers = set(positions.numbers)
        # Asked for only some columns, Polars would accept long rows. PyArrow is quicker at skipping anyway.
        self.suits = 1.5 * len(self._numbers) >= layout.width == len(layout.schema.names)
        self.suits &= layout.style.decimal is not None and not layout.needs_plain

    @cached_property
    def _options(self) -> dict[str, Any]:
        spellings = [spelling for spelling in self.layout.missing_seen if spelling]
        return {
            "has_header": False,
            "separator": self.layout.delimiter,
            "quote_char": None,
            "decimal_comma": self.layout.style.decimal == ",",
            "null_values": {str(column): spellings[0] for column in self._numbers} if spellings else None,
        }

    def read(self, data: bytes) -> "pl.DataFrame | None":
        import polars as pl

        layout = self.layout
        # With decimal commas Polars would still take a point for one. It also skips a first line that is
        # blank, and unpacks what looks compressed.
        if b'"' in data or (layout.style.decimal == "," and b"." in data) or not b" " <= data[:1] <= b"~":
            return None
        number = pl.Int32 if layout.is_all_whole and b"." not in data else pl.Float64
        schema = {str(column): number if column in self._numbers else pl.String for column in range(layout.width)}
        try:
            frame = pl.read_csv(data, schema=schema, **self._options)
        except (pl.exceptions.PolarsError, OSError):
            return None
        if b"\r" in data and len(frame) != count_lines(data):  # to Polars, a lone return ends no line
            return None
        if frame.to_series(-1).has_nulls():  # as it would, if a short row had been padded
            n_delimiters = np.count_nonzero(np.frombuffer(data, np.uint8) == ord(layout.delimiter))
            if n_delimiters != len(frame) * (layout.width - 1):
                return None
        return frame
