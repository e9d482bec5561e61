"""What follows a table's last row: notes, end marks, and labelled totals and statistics."""

import re
from collections.abc import Iterator, Mapping, Sequence

from ....immutable import immutable
from ...cells.samples import ColumnSample
from ...cells.style import NumberStyle
from ..chunks import TAIL_BYTES
from ..quotes import Dialect, open_quote, quoted_length
from ..sample import to_utf8
from .lines import Line, split_lines
from .shape import Shape

CHECKED_COLUMNS = 10
LABEL_COLUMNS = 8
TOTAL = re.compile(
    r"(grand |sub[- ]?)?totals?:?|sum:?|(zwischen)?summe|(ins)?gesamt(ergebnis|summe)?|(eind)?totaal|"
    r"totale?( g[eé]n[eé]ral| geral| complessivo)?|合计|总计|(общий )?итого?",
    re.I,
)
_SURE_STATISTIC = (
    r"mean|average|avg|median|std?\.? ?dev\.?|std|standard deviation|variance|mittelwert|moyenne|__[a-z_]+"
)
_MEAN = re.compile(r"mean|av|mittel|moy", re.I)
_STATISTIC = re.compile(rf"(?:({_SURE_STATISTIC})|(min)(?:imum)?|max(?:imum)?|sd|count|n|range):?", re.I)


def _line_start(text: bytes, stop: int) -> int:
    return max(text.rfind(b"\n", 0, stop), text.rfind(b"\r", 0, stop)) + 1


def is_statistic(line: Line) -> bool:
    """By a label that could be nothing else, such as `Mean`, or the `__no_feature` of read counts."""
    return bool((found := _statistic(line)) and found[1])


def is_total(line: Line) -> bool:
    return any(TOTAL.fullmatch(cell.strip()) for cell in line.cells[:LABEL_COLUMNS])


def _statistic(line: Line) -> re.Match[str] | None:
    """In the first cell that holds anything, since `average` may also be a rating."""
    return _STATISTIC.fullmatch(next(filter(None, map(str.strip, line.cells[:LABEL_COLUMNS])), ""))


@immutable
class Footer:
    encoding: str
    dialect: Dialect
    shape: Shape
    style: NumberStyle
    sums: Mapping[int, float]  # of the first few numeric columns, over the sample
    keeps_totals: bool = False  # because the user has said where the data ends

    def _lines(self, raw: bytes) -> list[Line]:
        return split_lines(to_utf8(raw, self.encoding), self.dialect)

    def table_length(self, tail: bytes) -> int:
        """How much of the end of a text belongs to the table."""
        if self._ends_in_numbers(tail):
            return len(tail)
        is_cut, end = len(tail) >= TAIL_BYTES, len(tail.rstrip(b"\x1a"))
        ends, below = [end], list[Line]()  # the last lines, as far up as they are not plainly rows
        for start in self._row_starts(tail[:end], is_cut):
            line = (self._lines(tail[start : ends[0]]) or [Line(0, b"")])[0]
            if self._is_surely_data(line):
                break
            ends.insert(0, start)
            below.insert(0, line)
        else:
            if is_cut:  # they may be the end of one long text
                return end
        return ends[self._count_rows(below, tail[: ends[0]], is_cut)]

    def _row_starts(self, tail: bytes, is_cut: bool) -> Iterator[int]:
        """From the last up. The lines of a quoted text would pass for notes, so they count as one."""
        text, delimiter, start = self.dialect.without_escapes(tail), self.dialect.delimiter.encode(), len(tail)
        while start:
            start = _line_start(text, start - 1 - text.endswith(b"\r\n", 0, start))
            while self.dialect.quotes and (quote := open_quote(text, start, delimiter, not is_cut)) is not None:
                if quoted_length(text[quote:], delimiter) is None:
                    break
                start = _line_start(text, quote)
            if start or not is_cut:
                yield start

    def _ends_in_numbers(self, tail: bytes) -> bool:
        """The quick verdict on most files, which counts when there are thousands."""
        delimiter, stop = self.dialect.delimiter.encode(), len(tail) - tail.endswith(b"\n") - tail.endswith(b"\r\n")
        last = tail[_line_start(tail, stop) : stop]
        return bool(last.strip(delimiter + b"-")) and not last.translate(None, b"0123456789.+-eE" + delimiter)

    def _is_surely_data(self, line: Line) -> bool:
        if is_total(line) or _statistic(line) or not self.shape.could_be_row(line):
            return False
        return self.shape.is_row(line) or not self.shape.numeric or (len(line.numbers) > 1 and line.is_mostly_numbers)

    def _count_rows(self, below: Sequence[Line], above: bytes, is_cut: bool) -> int:
        """How many of the last lines come before the footer. A line that could be a damaged row starts none."""
        for index, line in enumerate(below):
            rest = below[index:]
            if self.keeps_totals and self.shape.is_row(line):
                continue
            if is_total(line) and line.numbers:
                rows = [row for row in (*self._lines(above), *below[:index]) if not is_total(row)]
                if self._outweighs(line, rows, is_cut and len(rows) < 30):
                    return index
            elif _statistic(line) and line.numbers:
                if self._are_statistics(rest, above, is_cut):
                    return index
            elif not self.shape.could_be_row(line) and not self._has_rows(rest[1:], above):
                return index
        return len(below)

    def _has_rows(self, lines: Sequence[Line], above: bytes) -> bool:
        """Below a blank line or a note, only a whole row counts, such as that of a firm called Total."""
        rows = [index for index, line in enumerate(lines) if self.shape.is_row(line) and self.shape.could_be_row(line)]
        return bool(rows) and self._count_rows(lines[rows[0] :], above, False) > 0

    def _values(self, lines: Sequence[Line], column: int) -> list[float]:
        cells = [line.cells[column] for line in lines if column < line.width]
        return ColumnSample(cells, self.style.missing).values(self.style)

    def _outweighs(self, line: Line, above: Sequence[Line], and_sample: bool) -> bool:
        """A label alone is not enough: a row may be about a firm called Total."""
        checks = [
            abs(own[0]) >= 0.99 * max(abs(sum(self._values(above, column))), abs(in_sample) if and_sample else 0)
            for column, in_sample in self.sums.items()
            if (own := self._values([line], column))
        ]
        return (and_sample or len(above) > 1) and 2 * sum(checks) > len(checks)

    def _are_statistics(self, lines: Sequence[Line], above: bytes, is_cut: bool) -> bool:
        """`Mean`, or `Min` and `Max`, where no row above has such a label. `Max` alone is a name."""
        labels, rows = [*filter(None, map(_statistic, lines))], self._lines(above)
        is_sure = any(found[1] or (found[2] and len(labels) > 1) for found in labels)
        if not is_sure or len(rows) < 2 or any(map(_statistic, rows)):
            return False
        # In a table of methods, `mean` and `median` are rows like any other.
        means = [line for line in lines if not is_cut and (found := _statistic(line)) and _MEAN.match(found[0])]
        return all(self._is_mean(line, rows) for line in means)

    def _is_mean(self, line: Line, rows: Sequence[Line]) -> bool:
        pairs = [
            (self._values([line], column), self._values(rows, column))
            for column in self.shape.numeric[:CHECKED_COLUMNS]
        ]
        checks = [
            abs(own[0] - sum(others) / len(others)) <= 0.05 * (max(others) - min(others))
            for own, others in pairs
            if own and others
        ]
        return 2 * sum(checks) > len(checks)

    def notes(self, raw: bytes) -> list[str]:
        """The lines of a footer that say something."""
        lines = self._lines(raw.rstrip(b"\x1a"))
        return [line.text(self.dialect.delimiter) for line in lines if not line.is_blank]
