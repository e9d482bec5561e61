"""Numbers as people write them. The digits themselves are always left to a library's parser."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...immutable import immutable
from ...messages.message import Message, Option
from ...messages.wording import quote
from ...process.lazy_polars import pl
from ..block import Floats
from ..options import ReadOptions
from ..problems import Problem, not_a_number
from .codes import Codes

MISSING = (
    *("", "NA", "N/A", "NaN", "null", "None", "<NA>", "?", ".", "..", "***", "****", "*****", "\\N", "-nan"),
    *("#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
    *("#NV", "#WERT!", "#ZAHL!", "#N/D", "#VALEUR!"),
)
# Not assumed to mean missing, but never a name or a unit either.
PLACEHOLDER = re.compile(r"n\.?d\.?|n\.a\.|err(or)?|off|fail(ed)?|bdl|<?lo[dq]|missing|no ?data|-+|ovfl?", re.I)

_GROUPING = " '\u2019\u00a0\u202f"  # never a decimal mark
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|BRL|SEK|NOK|DKK|PLN|zł|kr\.?)"
_SPACE = "[ \u00a0\u202f]?"
AMBIGUOUS = r"[^0-9]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9]*"  # 1.234 and 1,234
NEGATIVE = r"\(|[0-9%.,]-$"  # (3.5) and 3.5-
_FLAGGED = re.compile(r"[-+]?[0-9][0-9.,]*( ?[*#]+| \(?[^\W\d]{1,4}\)?)")  # 12.5* and 78115 b
_BARE = re.compile(r"[-+]?[0-9]++(?:[.,][0-9]*+)?(?:[eE][-+]?[0-9]++)?")
_WORD = re.compile(r"(?![A-Z]{1,2}\$|[A-Z]{3}(?![A-Za-z])|zł|kr|[iI]nf)[A-Za-z]|$|[0-9]+[-:/][0-9]")
TRUTHS = {"true": 1.0, "false": 0.0}
VECTOR = re.compile(r"\[\s*+[-+.0-9eEnNaul]++[,\s]++[-+.0-9eEnNaul][-+.0-9eEnNaul,\s]*+\]")


@cache
def number_pattern(decimal: str, thousands: str | None = None) -> str:
    """In the syntax that Python and Polars share."""
    group = f"[{thousands or ',.'.replace(decimal, '')}{_GROUPING}]"
    whole = f"(?:[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2}})*(?:{group}[0-9]{{3}})+|[0-9]+)"
    digits = f"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    sign = "[-+\u2212]"
    money, after = f"(?:{_CURRENCY}[ \u00a0\u202f]*)", f"(?:{_SPACE}%|{_SPACE}{_CURRENCY})"
    signed = f"(?:{sign}?{money}?|{money}{sign}){digits}(?:[eE]{sign}?[0-9]+|[dD][-+][0-9]+|{after})?"
    # Accountants write -3.5 as (3.5) or 3.5-, and zero as a dash beside the currency.
    return rf"(?:{signed}|{money}?(?:\({money}?{digits}{after}?\)|{digits}%?-)|{money}-|- *{_CURRENCY})"


@cache
def _number_like() -> re.Pattern[str]:
    return re.compile(rf"[<>]? ?(?:{number_pattern('.')}|{number_pattern(',')})|[-+]?[iI]nf(?:inity)?")


def number_like(cell: str) -> bool:
    """Whether it was meant as a number, even if it cannot be read as one, like <0.1."""
    if _BARE.fullmatch(cell):
        return True
    # The full pattern is slow to compile, and a clean table has no need of it.
    return not _WORD.match(cell) and _number_like().fullmatch(cell) is not None


def mostly_numbers(numbers: list[str], words: list[str]) -> bool:
    """Whether a column is numeric. Distinct values count too, so a frequent code cannot make it text."""
    return bool(numbers) and (len(numbers) >= len(words) or len(set(numbers)) > 2 * len(set(words)))


class Parsed(NamedTuple):
    values: Floats  # NaN where missing or bad
    bad: NDArray[Any]  # indices of the cells
    percents: NDArray[Any]
    grouped: NDArray[Any]  # such as 1,234, where the mark was taken to group thousands


@immutable
class NumberStyle:
    decimal: str | None = "."  # None: not settled, so a cell may use either mark but must not be ambiguous
    thousands: str | None = None
    settled: bool = False  # whether the other mark may group thousands
    na: tuple[str, ...] = ()
    ungrouped: frozenset[str] = frozenset()  # columns of fractions, in which 1,234 may mean that the marks have changed
    booleans: frozenset[str] = frozenset()  # columns of true and false
    remembered: tuple[str | None, str | None] = (None, None)  # a model's marks, for cells that settle nothing

    @classmethod
    def given(cls, options: ReadOptions) -> "NumberStyle":
        """With no guess from a sample: a point is the decimal mark unless the options say otherwise."""
        mark = options.decimal_mark
        remembered = (None, None) if mark else options.remembered
        return cls(mark or ".", options.thousands, mark is not None, options.na, remembered=remembered)

    def as_remembered(self) -> "NumberStyle | None":
        decimal, thousands = self.remembered
        decimal = decimal or {",": ".", ".": ","}.get(thousands or "")
        return replace(self, decimal=decimal, thousands=thousands, settled=True) if decimal else None

    @cached_property
    def codes(self) -> Codes:
        return Codes.of(self.na)

    @cached_property
    def missing(self) -> frozenset[str]:
        return frozenset(text.lower() for text in (*MISSING, *self.na))

    def read(
        self, cells: "pl.Series", names: Sequence[str], percent: Sequence[bool], bad: dict[int, Problem]
    ) -> Floats:
        """The cells of some columns, given row by row, as a table of numbers. Adds the rows that are not to `bad`.

        `percent` says for each column whether its numbers are written with a percent sign.
        """
        parsed = self.parse(cells)
        for index, cell in zip(parsed.bad.tolist(), cells.gather(parsed.bad).to_list(), strict=True):
            row, slot = divmod(index, len(names))
            if names[slot] in self.booleans and cell.strip().lower() in TRUTHS:
                parsed.values[index] = TRUTHS[cell.strip().lower()]
            elif row not in bad:
                bad[row] = self.complaint(names[slot], cell)
        for index in parsed.grouped.tolist() if not self.ungrouped.isdisjoint(names) else ():
            row, slot = divmod(index, len(names))
            if names[slot] in self.ungrouped and row not in bad:
                bad[row] = self._changed_mark(names[slot], cells[index])
        values: Floats = self.codes.blank(parsed.values).reshape(-1, len(names))
        if len(parsed.percents) or any(percent):
            has_sign = np.zeros(values.shape, bool)
            has_sign.reshape(-1)[parsed.percents] = True
            for row, slot in np.argwhere((has_sign != percent) & (np.nan_to_num(values) != 0)).tolist():
                bad.setdefault(row, unclear_scale(names[slot], cells[row * len(names) + slot]))
        return values

    def parse(self, cells: "pl.Series") -> Parsed:
        # Most cells are plain, and a cast settles them. Only the rest meet a regular expression.
        if self.decimal == ".":
            plain = cells.cast(pl.Float64, strict=False)
        else:
            swapped = cells.str.replace(".", "x", literal=True)
            swapped = swapped.str.replace(",", ".", literal=True) if self.decimal else swapped
            plain = swapped.cast(pl.Float64, strict=False)
        values = plain.to_numpy(writable=True)
        rest = (plain.is_null() & cells.is_not_null()).arg_true()
        text = cells.gather(rest).str.strip_chars()
        present = ~text.str.to_lowercase().is_in(list(self.missing))
        rest, text = rest.filter(present), text.filter(present)
        if not len(rest):
            return Parsed(values, *[rest.to_numpy()] * 3)
        read = self._decorated(text, self.decimal or ".")
        if self.decimal is None:
            read = read.fill_null(self._decorated(text, ","))
        unsure = text.str.contains(f"^{AMBIGUOUS}$") & ~text.str.contains(self.decimal or "#", literal=True)
        read = read if self.settled else read.set(unsure, None)
        values[rest.to_numpy()] = read.to_numpy()
        percents = rest.filter(text.str.contains("%", literal=True) & read.is_not_null())
        return Parsed(
            values, rest.filter(read.is_null()).to_numpy(), percents.to_numpy(), rest.filter(unsure).to_numpy()
        )

    def _decorated(self, text: "pl.Series", decimal: str) -> "pl.Series":
        marks = {**dict.fromkeys(f"{_GROUPING}_,.()", ""), decimal: ".", "\u2212": "-", "%": "e-2", "d": "e", "D": "e"}
        bare = text.str.replace_all(_CURRENCY, "").str.replace_many(list(marks), list(marks.values()))
        number = bare.replace("-", "0").str.strip_suffix("-").cast(pl.Float64, strict=False)
        number = (-number).zip_with(text.str.contains(NEGATIVE), number)
        return number.set(~text.str.contains(f"^(?:{number_pattern(decimal, self.thousands)}|[-+]?inf)$"), None)

    def complaint(self, column: str, cell: str) -> Problem:
        text, start = cell.strip(), f"{quote(cell)} is not a number"
        if re.fullmatch(number_pattern("."), text) or re.fullmatch(number_pattern(","), text):
            words = Message(
                start, ". Say which mark is the decimal one: ", Option("decimal", "."), " or ", Option("decimal", ",")
            )
            if self.settled:
                words = Message(
                    start, f" with {quote(self.decimal)} as the decimal mark. Write all the numbers one way"
                )
            return Problem(words, column, is_stray=False)
        if number_like(text) or _FLAGGED.fullmatch(text):  # a real reading, so its row is no stray
            words = Message(
                start, ". Save the column as bare numbers, or leave it out with ", Option("exclude", column)
            )
            return Problem(words, column, is_stray=False)
        return not_a_number(column, cell)

    def _changed_mark(self, column: str, cell: str) -> Problem:
        other = ",.".replace(self.decimal or ".", "")
        start = f"{quote(cell)} is among numbers whose decimal mark is {quote(self.decimal)}. For thousands, pass "
        words = Message(
            start, Option("thousands", other), ". If the decimal mark changes, write all the numbers one way"
        )
        return Problem(words, column, is_stray=False)


def unclear_scale(column: str, cell: str) -> Problem:
    words = f"{quote(cell)} is among numbers with and without %, so its scale is unclear. Write them all one way"
    return Problem(Message(words), column, is_stray=False)
