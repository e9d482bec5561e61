"""Where a table starts: its rows are the run of lines that share one shape, and the lines above are names and notes."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice, takewhile

from ....immutable import immutable
from ...options import ReadOptions
from .header import Header, are_units, are_words, as_names, best_header, names_the_model, numbers_are_names, values_of
from .lines import PROBE_COLUMNS, Line, Lines
from .shape import Shape, usual_width

VOTING_LINES = 160
NEARBY_LINES = 2000  # how far a header is looked for
MAX_LINES_BELOW_NAMES = 4  # of prose. Further up, words of the table's width are a chance.
MIN_TABLE_ROWS = 3  # fewer lines of numbers above a header are settings


@immutable
class Structure:
    shape: Shape
    header: Header | None
    start: int  # the number of the first line of data


def _filled(lines: Iterable[Line]) -> Iterator[Line]:
    return (line for line in lines if not line.is_blank)


def find_structure(
    lines: Lines, options: ReadOptions, missing: frozenset[str], expected: Sequence[str], has_quotes: bool
) -> Structure:
    floor = options.first_line or (options.header_line or options.skip_rows or 0) + 1
    voters = lines.spread(floor, VOTING_LINES) or lines.spread(1, VOTING_LINES)
    search = _Search(lines, Shape.of(voters, usual_width(voters), missing), floor, options, expected, has_quotes)
    if not options.first_line and (upper := search.rows_of_another_width()):
        search = _Search(lines, Shape.of(upper, upper[0].width, missing), floor, options, expected, has_quotes)
    return Structure(search.shape, search.header, search.start())


@immutable
class _Search:
    lines: Lines
    shape: Shape
    floor: int  # no data lies above this line
    options: ReadOptions
    expected: Sequence[str]
    has_quotes: bool

    def _rows_from(self, number: int, count: int = 20) -> list[Line]:
        """The next lines of the table's width."""
        return list(islice(_filled(self.lines.with_width(self.shape.width, number)), count))

    def _names_in(self, line: Line) -> list[str] | None:
        """Words where the rows have numbers: `site,depth,flow`."""
        if line.is_blank or line.is_rule or (line.width > self.shape.width + 1 and line.cells[-1].strip()):
            return None
        cells = as_names(line, self.shape, self._sure_rows, self.has_quotes)
        return cells if cells and (are_words(cells, self.shape) or names_the_model(cells, self.expected)) else None

    def _is_wording(self, line: Line) -> bool:
        """Names, even if there is one too many."""
        is_longer = (
            line.width == self.shape.width + 1 and not line.numbers and line.n_filled == min(line.width, PROBE_COLUMNS)
        )
        return not line.is_comment and self.shape.width > 1 and (is_longer or self._names_in(line) is not None)

    @cached_property
    def _sure_rows(self) -> list[Line]:
        rows = filter(self.shape.is_row, self.lines.with_width(self.shape.width, self.floor))
        return list(islice(rows, 30)) if self.shape.numeric else []

    @cached_property
    def _end(self) -> int:
        return self.lines[len(self.lines) - 1].number + 1 if len(self.lines) else 1

    @cached_property
    def _top(self) -> int:
        """The first line that passes for a row, and is not a setting above the names."""
        number = self._sure_rows[0].number if self._sure_rows else self._end
        is_fixed = self.options.first_line or self.options.header is False or self.options.skip_rows is not None
        while not is_fixed and (later := self._rows_below_settings(number)):
            number = later
        return number

    def _rows_below_settings(self, number: int) -> int | None:
        """`Multiplier:,1,1` or `X0,0,0` has a table's shape, but there are names below it, and then the real rows."""
        shape, n_settings, are_settings, is_apart = self.shape, 0, True, False
        above = list(islice(self.lines.above(number), 50))
        is_headed = self.options.header_line is not None or any(
            self._names_in(line) for line in above if not line.is_comment
        )
        is_pairs = shape.width == 2 and shape.has_labels and not shape.is_dated  # Gain,4
        for line in islice(self.lines.down_from(number), NEARBY_LINES):
            if shape.is_row(line):
                n_settings += 1
                is_early = not is_headed and (n_settings < MIN_TABLE_ROWS or is_pairs or line.is_marked)
                is_odd = n_settings < 30 and (shape.has_odd_label(line) or shape.has_odd_numbers(line))
                are_settings &= is_early or is_odd
                if not are_settings and n_settings > 1:
                    return None
            elif self._is_wording(line):
                is_repeat = any(other.core == line.core for other in above)
                is_label_and_word = len(shape.numeric) == 1 and any(map(str.isdigit, line.cells[0]))
                # One row under names of its own, and then a blank line, describes the table below.
                if is_repeat or is_label_and_word or not (are_settings or is_apart):
                    return None
                return next(
                    (row.number for row in self.lines.with_width(shape.width, line.number) if shape.is_row(row)), None
                )
            is_apart = line.is_blank
        return None

    def rows_of_another_width(self) -> list[Line]:
        """Names and rows of their width, that the wider or narrower rows follow at once. The table is the first."""
        above = list(islice(_filled(self.lines.above(self._top)), 20 * NEARBY_LINES))
        rows = list(takewhile(lambda line: line.width == above[0].width and len(line.numbers) > 1, above))
        names = above[len(rows)] if 1 < len(rows) < len(above) else None
        is_headed = names is not None and not names.numbers and names.width == rows[0].width != self.shape.width
        return rows[::-1][-VOTING_LINES:] if is_headed and rows[0].number + 1 == self._top else []

    @cached_property
    def header(self) -> Header | None:
        options, shape = self.options, self.shape
        if options.header is False:
            return None
        if options.header_line:
            return self._given_header(next(self.lines.down_from(options.header_line)))
        candidates = list(self._candidates())[::-1]
        if options.header and not candidates:
            first = next(_filled(self.lines.down_from((options.skip_rows or 0) + 1)), None)
            named = (line for line in self.lines.down_from(1) if as_names(line, shape, self._sure_rows, True))
            return self._given_header(first if options.skip_rows is not None else next(named, first)) if first else None
        return best_header(candidates, shape, self.expected)

    def _given_header(self, line: Line) -> Header:
        """Names are given to the fields from the left."""
        width = self.shape.width
        cells = as_names(line, self.shape, self._sure_rows, self.has_quotes)
        return Header(line, cells or [*line.cells, *[""] * width][:width])

    def _candidates(self) -> Iterator[Header]:
        """From the nearest up, passing over any rows that the user left out."""
        above = list(islice(_filled(self.lines.above(self._top + 1)), 20 * NEARBY_LINES))
        if self.options.skip_rows is not None:
            above = above[-1:]
        n_notes = n_sentences = 0
        for index, line in enumerate(above):
            if not self.shape.is_row(line):
                if cells := self._names_in(line):
                    yield Header(line, cells)
                n_notes += 1
                n_sentences += not (cells or line.is_comment or line.is_rule or self.shape.could_be_row(line))
                if n_notes > NEARBY_LINES or (n_sentences > MAX_LINES_BELOW_NAMES and self.shape.numeric):
                    return
            elif n_notes and all(map(self._is_usual_row, above[index : index + MIN_TABLE_ROWS])):
                return  # another table
            elif self._may_head_rows(line, above[index + 1 : index + 2]):
                yield Header(line, line.cells)

    def _is_usual_row(self, line: Line) -> bool:
        return self.shape.is_row(line) and not self.shape.has_odd_label(line) and not self.shape.has_odd_numbers(line)

    def _may_head_rows(self, line: Line, previous: Sequence[Line]) -> bool:
        """Years or wavelengths, at the top of the rows."""
        if any(map(self._is_usual_row, previous)) or line.number == self.options.first_line:
            return False
        return numbers_are_names(line, self._rows_from(max(line.number + 1, self._top)), self.shape, self.expected)

    def start(self) -> int:
        if self.options.first_line:
            return max(self.options.first_line, self.header.line.number + 1 if self.header else 0)
        if self.header is None:
            return self._start_without_header()
        below = _filled(self.lines.down_from(self.header.line.number + 1))
        return next((line.number for line in below if not self._is_note_below_names(line)), self._end)

    def _is_note_below_names(self, line: Line) -> bool:
        """Units, a rule or a comment. Anything else could be a damaged row, and is left to be reported as one."""
        shape = self.shape
        if not shape.numeric:
            return line.is_comment or line.is_rule
        if shape.is_row(line):
            return line.number < self._top or self._is_code_row(line)
        if shape.is_comment(line) or line.is_rule or (line.width <= shape.width and are_units(line, shape)):
            return True
        if shape.has_odd_label(line) and not line.numbers and (shape.has_labels or shape.width > 2):
            return not shape.says_no_reading(line.cells)  # Date,,,
        return not shape.could_be_row(line) or (self._is_code_row(line) and len(shape.numeric) > 1)

    def _is_code_row(self, line: Line) -> bool:
        """`Transform:,5,5,2` above dated fractions, or `(1),(2),(3)` that numbers the columns."""
        shape = self.shape
        counted = values_of(cell.strip(" ()") for cell in line.cells)
        counts = len(counted) >= 3 and counted == list(range(int(counted[0] > 0), int(counted[0] > 0) + len(counted)))
        if counts and "(" in "".join(line.cells):
            return True
        is_odd = shape.has_odd_numbers(line) or counts or line.cells[0].strip().endswith(":")
        return line.width == shape.width and is_odd and shape.has_odd_label(line) and len(line.numbers) > 1

    def _start_without_header(self) -> int:
        """A damaged first row must not pass for a title."""
        if self.options.skip_rows is not None:
            return next(
                (line.number for line in _filled(self.lines.down_from(self.floor)) if self._counts(line)), self._end
            )
        start = self._top
        for line in _filled(self.lines.above(self._top)):
            if not self._counts(line):
                continue
            n_words = line.n_filled - len(line.numbers) - (self.shape.width - len(self.shape.numeric))
            is_cut = line.is_mostly_numbers and (abs(line.width - self.shape.width) < 2 or n_words < 1)
            is_like_row = is_cut or (line.width == self.shape.width and line.n_filled >= min(2, line.width))
            if not is_like_row or self._states_the_size(line):
                break
            start = line.number
        return start

    def _counts(self, line: Line) -> bool:
        return self.shape.is_row(line) or not (self.shape.is_comment(line) or line.is_rule)

    def _states_the_size(self, line: Line) -> bool:
        """`8 3` above eight rows of three numbers, as files of word vectors start."""
        sizes = (self.shape.width - self.shape.has_labels, self.shape.width)
        is_short = line.width == 2 < self.shape.width and all(cell.strip().isdigit() for cell in line.cells)
        return is_short and int(line.cells[1]) in sizes and self.shape.has_odd_numbers(line)
