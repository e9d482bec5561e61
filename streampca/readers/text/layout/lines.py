"""Lines of text, cut into cells."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache

from ...cells.style import VECTOR, number_like
from ..quotes import BREAK, FIELD, PADDING, RESTORE, UNCLOSED, Dialect, to_plain

PROBE_COLUMNS = 200  # enough to recognize a row by, however wide it is
_MARK = re.compile(rb"(?!#(N/?A|[A-Z/0]+[!?]))[#%!@~]|//")  # but not a spreadsheet's #N/A or #DIV/0!
_RULE = re.compile(rb"[-=_+*~:| \t\x1f]*[-=_]{3}[-=_+*~:| \t\x1f]*|```\w*")


@lru_cache(maxsize=4096)  # the rules ask about the same cells many times
def is_number(cell: str) -> bool:
    """A vector counts as one."""
    cell = cell.strip()
    return VECTOR.fullmatch(cell) is not None if cell.startswith("[") else number_like(cell)


def decoded(plain: bytes) -> str:
    return plain.replace(UNCLOSED, b'"').translate(RESTORE).decode()


class Line:
    """A row or a note. With a quoted line break, it is several lines of the file."""

    def __init__(self, number: int, plain: bytes) -> None:
        self.number = number  # from 1, as an editor counts
        self.plain = plain
        self.core = plain.strip(PADDING)
        self.is_blank = not self.core

    @cached_property
    def width(self) -> int:
        return self.plain.count(FIELD) + 1

    @cached_property
    def cells(self) -> list[str]:
        """With their spaces."""
        plain = self.plain
        return plain.decode().split("\x1f") if plain.isascii() else [decoded(cell) for cell in plain.split(FIELD)]

    @cached_property
    def numbers(self) -> list[str]:
        return [cell for cell in self.cells[:PROBE_COLUMNS] if is_number(cell)]

    @property
    def n_filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells[:PROBE_COLUMNS])

    @property
    def is_mostly_numbers(self) -> bool:
        return 2 * len(self.numbers) > self.n_filled

    @property
    def is_marked(self) -> bool:
        return _MARK.match(self.plain) is not None

    @property
    def is_comment(self) -> bool:
        """`# made on day 3` and `#x,y` are comments. `#A1,2.5,3.5` has a label that only starts like one."""
        if not self.is_marked:
            return False
        if not self.numbers or len(self.cells[0].strip()) == 1:
            return True
        return not self.is_mostly_numbers and not re.match(rb"[#@]\w", self.plain)

    @property
    def is_rule(self) -> bool:
        """Such as `-----+-----`, or a code fence."""
        return _RULE.fullmatch(self.core) is not None

    def text(self, delimiter: str) -> str:
        return decoded(self.plain).replace(FIELD.decode(), delimiter).strip()


def line_numbers(plains: Sequence[bytes], first: int, has_breaks: bool) -> Iterable[int]:
    if not has_breaks:
        return range(first, first + len(plains))
    numbers = [first]
    for plain in plains:
        numbers.append(numbers[-1] + 1 + plain.count(BREAK))
    return numbers[:-1]


class Lines:
    """A sample has many thousands, and only those that are looked at are cut into cells."""

    def __init__(self, pieces: Iterable[tuple[int, bytes]], dialect: Dialect) -> None:
        """Each piece of text comes with the number of its first line."""
        self._plains: list[bytes] = []
        self._numbers: list[int] = []
        self._made: dict[int, Line] = {}
        for first, text in pieces:
            plains = (plain := to_plain(text, dialect)).splitlines()
            self._plains += plains
            self._numbers += line_numbers(plains, first, BREAK in plain)

    def __len__(self) -> int:
        return len(self._plains)

    def __getitem__(self, index: int) -> Line:
        if index not in self._made:
            self._made[index] = Line(self._numbers[index], self._plains[index])
        return self._made[index]

    def index_of(self, number: int) -> int:
        """Of the first line with this number or a later one."""
        return bisect_left(self._numbers, number)

    def down_from(self, number: int) -> Iterator[Line]:
        return (self[index] for index in range(self.index_of(number), len(self)))

    def above(self, number: int) -> Iterator[Line]:
        """The nearest first."""
        return (self[index] for index in reversed(range(self.index_of(number))))

    def with_width(self, width: int, number: int) -> Iterator[Line]:
        """From this line down."""
        indices = range(self.index_of(number), len(self))
        return (self[index] for index in indices if self._plains[index].count(FIELD) == width - 1)

    def spread(self, number: int, count: int) -> list[Line]:
        """About `count` of the lines from this one down, with the very last ones among them."""
        return [self[index] for index in spread(range(self.index_of(number), len(self)), count)]


def spread(indices: range, count: int) -> list[int]:
    edge = count // 4
    return sorted({*indices[:edge], *indices[:: max(1, 2 * len(indices) // count)], *indices[-edge:]})


def split_lines(text: bytes, dialect: Dialect) -> list[Line]:
    return list(Lines([(1, text)], dialect).down_from(1))
