"""The shape that a table's rows share, by which any line is told to be a row, a damaged row or a note."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Self

from ....immutable import immutable
from ...cells.style import PLACEHOLDER, mostly_numbers
from .lines import PROBE_COLUMNS, Line, is_number

SHAPE_ROWS = 40
_DATE = re.compile(r"\d+[-./: ]?[A-Za-z]{0,3}[-./: ]?\d")
_FRACTION = re.compile(r"[.,]\d|\d[eE]")
_END_MARK = re.compile(r"\W*(end|eof|eod)(\b|_).*|[^\w\s]+.*[a-z]{3}.*", re.I)


def usual_width(lines: Sequence[Line]) -> int:
    """The commonest number of fields among rows with numbers, where titles and notes weigh little."""
    votes: Counter[int] = Counter()
    lines = [line for line in lines if not line.is_blank and not line.is_comment]
    counts = [min(sum(map(is_number, line.cells[:12])) or len(line.numbers), 3) for line in lines]
    has_rows = sum(map(bool, counts)) > 2
    for line, count in zip(lines, counts, strict=True):
        votes[line.width] += 4 * count + bool(count or line.width > 1 or not has_rows)
    width = votes.most_common(1)[0][0] if votes else 0
    # Settings such as `Gain,4` may outnumber the rows below them.
    last = max((index for index, line in enumerate(lines) if line.width == width), default=0)
    rows_below = [line for line in lines[last + 1 :] if len(line.numbers) > 1]
    if len(rows_below) > 2 and all(len(line.numbers) < 2 for line in lines if line.width == width):
        has_names = any(not line.numbers and line.width == rows_below[-1].width for line in lines[last + 1 :])
        if has_names or not any(is_number(line.cells[0]) for line in lines if line.width == width):
            return usual_width(lines[last + 1 :])
    return width


@immutable
class Shape:
    width: int
    numeric: tuple[int, ...]  # the first columns with numbers
    fractional: tuple[int, ...]  # those of them that are seldom whole
    labels: tuple[str, ...]  # some cells of the first column
    missing: frozenset[str]

    @classmethod
    def of(cls, lines: Sequence[Line], width: int, missing: frozenset[str]) -> Self:
        """Going by the later lines, since the first may be names and notes."""
        regular = [line for line in lines if line.width == width and not line.is_blank and not line.is_comment]
        regular = regular[len(regular) // 2 :]
        rows = ([line for line in regular[-2 * SHAPE_ROWS :] if line.numbers] or regular)[-SHAPE_ROWS:]
        numeric, fractional = [], []
        for column, cells in enumerate(zip(*(line.cells for line in rows), strict=True)):
            present = [cell for cell in map(str.strip, cells) if cell.lower() not in missing]
            numbers = [cell for cell in present if is_number(cell)]
            if mostly_numbers(numbers, [cell for cell in present if cell not in numbers]):
                numeric.append(column)
                fractional += [column] if sum(map(bool, map(_FRACTION.search, numbers))) > 0.7 * len(numbers) else []
            if len(numeric) == PROBE_COLUMNS:
                break
        return cls(width, tuple(numeric), tuple(fractional), tuple(line.cells[0].strip() for line in rows), missing)

    def _at_numbers(self, cells: Sequence[str]) -> list[str]:
        return [cells[column].strip() for column in self.numeric if column < len(cells)]

    def numbers(self, cells: Sequence[str]) -> list[str]:
        """Those that stand where rows have numbers."""
        return [cell for cell in self._at_numbers(cells) if is_number(cell)]

    def words(self, cells: Sequence[str]) -> list[str]:
        """Those that stand where rows have numbers."""
        return [cell for cell in self._at_numbers(cells) if not is_number(cell) and cell.lower() not in self.missing]

    @property
    def has_labels(self) -> bool:
        return 0 not in self.numeric and any(self.labels)

    @property
    def is_dated(self) -> bool:
        return self.has_labels and all(map(_DATE.match, self.labels))

    def is_comment(self, line: Line) -> bool:
        """Where rows start with a number, `#1.5,2.5` is one too."""
        return line.is_comment or (line.is_marked and not self.has_labels)

    def is_row(self, line: Line) -> bool:
        """Of the right width, with numbers in most of the right places: `b7,1.5,oops,2.5` is one."""
        if line.width != self.width or (line.is_marked and not self.has_labels):
            return False
        n_numbers = len(self.numbers(line.cells))
        return n_numbers > 0 and (2 * n_numbers >= len(self.numeric) or n_numbers >= len(self.words(line.cells)))

    def says_no_reading(self, cells: Sequence[str]) -> bool:
        """`A,ERR,ERR`, or `2024-05-01,warming,up` among dates. Dashes are left to be units."""
        if self.is_dated and _DATE.match(cells[0].strip()):
            return True
        present = set(self._at_numbers(cells))
        return len(self.numeric) > 1 == len(present) and bool(PLACEHOLDER.fullmatch(present.pop().strip("-")))

    def has_odd_label(self, line: Line) -> bool:
        """`Multiplier:` among any labels, a word among dates, years or blanks, or a number among words."""
        label = line.cells[0].strip()
        if not label or label.lower() in self.missing:
            return False
        if re.search(r":( |$)", label) and not any(":" in other for other in self.labels):
            return True
        if not self.has_labels:
            return not is_number(label)
        if self.is_dated:
            return not _DATE.match(label)
        return is_number(label) and not any(map(is_number, self.labels))

    def has_odd_numbers(self, line: Line) -> bool:
        """`5,5,2` where the rows have fractions."""
        cells = [line.cells[column] for column in self.fractional if column < line.width]
        return any(map(is_number, cells)) and not any(map(_FRACTION.search, cells))

    def could_be_row(self, line: Line) -> bool:
        """Whether it may be a row that was cut short or mistyped, as `b7,1.5` and `2024-05-0` may."""
        if self.is_row(line):
            return not (len(line.numbers) == 1 and line.cells[0].count(": ") and self.has_odd_label(line))
        if line.is_blank or self.is_comment(line) or line.is_rule:
            return False
        if line.is_mostly_numbers:
            return True
        if self._is_prose(line.cells[0].strip(), line.width == self.width):
            return False
        if line.width == self.width or len(self.numbers(line.cells)) >= max(1, len(self.words(line.cells))):
            return True
        starts_alike = line.cells[0].strip()[:1].isdigit() if self.is_dated else self.has_labels
        return starts_alike and not self.words(line.cells)

    def _is_prose(self, cell: str, is_full_width: bool) -> bool:
        """Rather than a label: `Source: a survey`, `END`, `!table_end`, or more words than any label has."""
        if ": " in cell and not any(": " in label for label in self.labels):
            return True
        if _END_MARK.fullmatch(cell) and not any(map(_END_MARK.fullmatch, self.labels)):
            return True
        most_words = max((len(label.split()) for label in self.labels), default=1)
        return len(cell.split()) > most_words + (2 if is_full_width and self.has_labels and not self.is_dated else 0)
