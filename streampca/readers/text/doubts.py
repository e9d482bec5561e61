"""What a sample shows that could be read in two ways, and so must be put to the user."""

import re
from collections.abc import Sequence

from ...errors import StreamPCAError, plural, quote
from ..numbers import number_like
from ..options import WHITESPACE
from .quotes import BREAK, FIELD
from .structure import Line, Structure
from .totals import TOTAL


def check_no_short_header(lines: Sequence[Line], found: Structure, delimiter: str, label: str) -> None:
    """A table with no header, under a line of one field fewer: its numbers may have been cut at their commas."""
    if not 0 < found.data_line < len(lines) or delimiter == WHITESPACE:
        return
    above, rows = lines[found.data_line - 1], lines[found.data_line :][:50]
    names = [cell.strip() for cell in above.cells]
    if len(names) != found.width - 1 or above.is_comment or not all(names) or any(map(number_like().fullmatch, names)):
        return
    could_be_decimals = delimiter == "," and all(re.fullmatch(rb"(-?\d+(\x1f\d+)?)?", row.plain) for row in rows)
    if len(names) > 1 or could_be_decimals:
        cure = (
            "If the commas are decimal marks, pass --decimal ,"
            if could_be_decimals
            else "If a value holds a separator, quote it"
        )
        raise StreamPCAError(
            f"{label}, line {above.number + 1}: {plural(len(names), 'name')} above rows of {found.width} fields. "
            f"{cure}; if the line is a title, pass --skip-rows {above.number + 1}"
        )


def _holds_rows(line: Line, numeric: Sequence[int], delimiter: str) -> bool:
    """Whether each line of a row with a quoted line break would be a whole row by itself."""
    parts = [part.replace(delimiter.encode(), FIELD).split(FIELD) for part in line.plain.split(BREAK)]
    return all(
        len(cells) == len(line.cells)
        and all(number_like().fullmatch(cells[c].decode("latin-1").strip()) for c in numeric)
        for cells in parts
    )


def row_hints(rows: Sequence[Line], names: Sequence[str], numeric: Sequence[int], delimiter: str) -> dict[str, str]:
    """By the column concerned."""
    hints = {}
    texts = [column for column in range(min(len(names), 8)) if column not in numeric]
    for line in reversed(rows) if numeric else ():
        if BREAK in line.plain and _holds_rows(line, numeric, delimiter):
            column = min(line.plain.count(FIELD, 0, line.plain.index(BREAK)), len(names) - 1)
            hints[names[column]] = (
                f"has quoted lines from line {line.number + 1} that look like rows. If they are, pass --no-quotes"
            )
        for column in (column for column in texts if TOTAL.fullmatch(line.cells[column].strip())):
            hints[names[column]] = (
                f"has {quote(line.cells[column])} on line {line.number + 1}. If that row is a sum, delete it"
            )
    return hints
