"""Lines that are no stray rows, but show that the table does not go on as it started."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from ....immutable import immutable
from ....messages.message import Message, Option
from ....messages.wording import plural, quote
from ...block import Block
from ...names import loose
from ...options import WHITESPACE
from ...problems import Problem
from ..chunks import Chunk
from ..layout.doubts import is_main_table
from ..layout.footer import is_total
from ..layout.layout import Layout
from ..layout.lines import Line
from ..quotes import BREAK, FIELD
from .tidy import Tidied

EXPLAINED_ROWS = 20
TITLE_LINES = 12  # above a second table's names


def other_order(text: str) -> Problem:
    words = f"the header comes again in another order: {quote(text)}. Save each part as a file, and give them all"
    return Problem(Message(words), is_stray=False)


def second_table(text: str) -> Problem:
    return Problem(
        Message(f"a second table starts here, with {quote(text)}. Choose one with ", Option("lines")), is_stray=False
    )


def swallowed_rows(line: bytes, layout: Layout) -> Problem | None:
    """Two stray quotes, as in `"Big pipe` and `pipe 12"`, make one field of all the rows between them."""
    delimiter, shape = layout.delimiter.encode(), layout.shape
    if line.count(delimiter) < layout.width - 1:
        return None
    parts = [part.rstrip(b"\xfd").replace(delimiter, FIELD) for part in line.split(BREAK)[:200]]
    if layout.delimiter == WHITESPACE:
        parts = [FIELD.join(filter(None, part.split(FIELD))) for part in parts]
    lines = [each for each in (Line(0, part) for part in parts) if not each.is_blank]
    if sum(shape.is_row(each) and not shape.words(each.cells) for each in lines) < max(2, len(lines) / 2):
        return None
    names = layout.schema.names
    words = f"a quote opens here, and the {plural(line.count(BREAK) + 1, 'line')} up to the next quote look like rows. "
    column = names[min(line.count(FIELD, 0, line.index(BREAK)), len(names) - 1)]
    return Problem(Message(words, "If they are one text, pass ", Option("quotes", True)), column, is_stray=False)


@immutable
class Breaks:
    """Gives the bad rows of one block their true causes."""

    layout: Layout
    tidied: Tidied
    chunk: Chunk
    lines_option: tuple[str, str] | None  # the two sides of the user's `lines=`, or None if that option is no advice

    def explain(self, block: Block) -> None:
        header, lines, indices = self.layout.header, self.tidied.lines, self.tidied.indices
        for count, row in enumerate(block.bad):
            index = int(indices[row])
            if header and len(lines[index]) == len(header.line.plain) and self._is_reordered(Line(0, lines[index])):
                block.fatal.setdefault(row, other_order(self._text(index)))
            elif count < EXPLAINED_ROWS and (found := self._cause(row, index, len(block))):
                block.bad[row] = found

    def _text(self, index: int) -> str:
        return Line(0, self.tidied.lines[index]).text(self.layout.delimiter)

    def _filled(self, indices: range, count: int) -> list[tuple[int, Line]]:
        lines = ((index, Line(0, self.tidied.lines[index])) for index in indices)
        return list(islice(((index, line) for index, line in lines if not line.is_blank), count))

    def _is_reordered(self, line: Line) -> bool:
        own, names = (
            [*map(loose, each.cells)] for each in (line, self.layout.header.line if self.layout.header else line)
        )
        return own != names and sorted(own) == sorted(names)

    def _cause(self, row: int, index: int, n_rows: int) -> Problem | None:
        shape, header = self.layout.shape, self.layout.header
        ahead = [line for _, line in self._filled(range(index, len(self.tidied.lines)), TITLE_LINES)]
        if not ahead or shape.is_row(ahead[0]) or ahead[0].is_mostly_numbers:
            return None
        line, above = ahead[0], self._filled(range(index - 1, -1, -1), TITLE_LINES)
        if header and self._is_reordered(line):
            return other_order(self._text(index))
        if (
            header
            and self.layout.units
            and above
            and above[0][1].core == header.line.core
            and line.width == shape.width
        ):
            return Problem(
                Message(f"the units change to {quote(self._text(index))}. Convert them first"), is_stray=False
            )
        if self._heads_a_table(ahead):
            return self._with_advice(second_table(self._text(index)), row, index, n_rows, above)
        follows_row = not above or above[0][0] == index - 1
        is_between_rows = follows_row and len(ahead) > 1 and shape.is_row(ahead[1])
        if is_between_rows or (shape.could_be_row(line) and (follows_row or line.width == shape.width)):
            return None
        words = Message(
            f"{quote(self._text(index))} is no row. If the table ends above it, say so with ", Option("lines")
        )
        return Problem(words, is_stray=False)

    def _heads_a_table(self, ahead: Sequence[Line]) -> bool:
        """Any titles, then names, and then numbers in as many fields."""
        shape, header = self.layout.shape, self.layout.header
        for at, line in enumerate(ahead):
            cells = [cell.strip() for cell in line.cells if cell.strip()]
            are_names = not line.numbers and len(set(cells)) == len(cells) > 1 and not shape.says_no_reading(line.cells)
            are_names &= line.width != shape.width or len(shape.words(line.cells)) > 1 or at > 0
            if are_names or (header and at > 0 and line.cells[0] == header.line.cells[0] and line.width > 1):
                if any(row.width == line.width and row.numbers for row in ahead[at + 1 : at + 4]):
                    return True
            elif shape.could_be_row(line) and (line.numbers or line.width == shape.width):
                return False
        return False

    def _has_other_names(self, index: int) -> bool:
        ahead, header = self._filled(range(index, len(self.tidied.lines)), TITLE_LINES), self.layout.header
        return header is not None and all(line.core != header.line.core for _, line in ahead)

    def _with_advice(
        self, problem: Problem, row: int, index: int, n_rows: int, above: Sequence[tuple[int, Line]]
    ) -> Problem:
        """To stop at the last row above, unless the first table is small and only describes the second."""
        rows = (at for at, line in above if self.layout.shape.is_row(line) and not is_total(line))
        last = next(rows, index - 1)
        if self.lines_option is None:
            return problem
        if self.chunk.is_first and is_main_table(n_rows - row, row) and self._has_other_names(index):
            first = self.chunk.lead + int(self.tidied.line_places[index]) + 1
            return problem._replace(advice=(Option("lines", f"{first}:{self.lines_option[1]}"),))
        if self.chunk.is_first and (is_main_table(n_rows - row, row) or row < 3):
            return problem
        places = np.append(self.tidied.line_places, 0)
        distance = int(places[index] - places[last + 1]) + 1
        return problem._replace(advice=(Option("lines", f"{self.lines_option[0]}:"),), lines_past_end=distance)
