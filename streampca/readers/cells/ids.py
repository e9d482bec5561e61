"""Telling ids, row counters, dates and timestamps from measurements."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from ...messages.message import Message, Option
from ..schema import Aside, Hint

_ID = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|idx)|id[ _.-].*|index|#|row|record|rowid|s\.? ?no\.?|"
    r"(row|sample|record|serial|case|obs)[ _.-]?(number|num|no|nr|index|#)\.?)|.*[a-z]I[dD]|"
    r"(?i:(.*[ _.-])?(zip|zip[ _.-]?code|post(al)?[ _.-]?code|fips([ _.-]?code)?))"
)
_PEDIGREE = ("FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE")  # the columns before the genotypes, as PLINK writes them
_DATE = re.compile(r"(?i:(.*[ _.-])?(date|datum|datetime|yyyymm(dd)?|ymd)|date[ _.-]?(key|time))|.*[a-z]Date")
_DIGITS_OF_A_DATE = re.compile(r"(1[89]|2[01])\d\d(0[1-9]|1[0-2])((0[1-9]|[12]\d|3[01])(\d\d){0,3})?")
_SPREADSHEET_DAYS = (20_000, 60_000)  # 1954 to 2064
# These also name measurements, as NO does a gas, so they must count the rows too.
_COUNTER = re.compile(r"(?i)(n|no|nr|num|obs|seq|key|case|sample|line|number)\.?")
_TIME = re.compile(
    r"(?i:(.*[ _.@-])?(time|timestamp|ts|epoch|date|datetime|at)([ _.-]?(?P<unit>s|ms|us|ns)|_utc)?)|.*[a-z](At|Time)"
)
_YEAR_2001 = {"s": 1e9, "ms": 1e12, "us": 1e15, "ns": 1e18}  # twice as much is 2033
EDGE_COLUMNS = 1000  # in a wider table, ids are looked for this far from either side


def may_be_id(name: str) -> bool:
    return any(pattern.fullmatch(name.strip()) for pattern in (_ID, _COUNTER, _TIME, _DATE)) or name in _PEDIGREE


def find_ids(names: Sequence[str], sample_of: Callable[[int], Sequence[float]]) -> dict[str, Aside]:
    """`sample_of` gives a column's first values without the missing ones, or none if it is not numeric."""
    found, has_pedigree = {}, tuple(names[: len(_PEDIGREE)]) == _PEDIGREE
    for column in {*range(min(len(names), EDGE_COLUMNS)), *range(max(0, len(names) - EDGE_COLUMNS), len(names))}:
        if may_be_id(names[column]) and len(values := sample_of(column)):
            is_pedigree = has_pedigree and column < len(_PEDIGREE)
            if reason := Aside.ID if is_pedigree else _reason(names[column].strip(), values):
                found[names[column]] = reason
    return found


def _reason(name: str, values: Sequence[float]) -> Aside | None:
    low, high, is_whole = min(values), max(values), all(value % 1 == 0 for value in values)
    if _ID.fullmatch(name):
        return Aside.ID if is_whole else None
    if _COUNTER.fullmatch(name):
        counts = len(values) > 4 and all(later - earlier == 1 for earlier, later in pairwise(values))
        return Aside.ID if is_whole and counts else None
    if time := _TIME.fullmatch(name):
        starts = [_YEAR_2001[time["unit"].lower()]] if time["unit"] else _YEAR_2001.values()
        if any(start <= low and high < 2 * start for start in starts):
            return Aside.TIME
    if _DATE.fullmatch(name):
        is_spelled = is_whole and all(_DIGITS_OF_A_DATE.fullmatch(f"{value:.0f}") for value in values)
        return Aside.DATE if is_spelled or _SPREADSHEET_DAYS[0] < low <= high < _SPREADSHEET_DAYS[1] else None
    return None


def looks_like(noun: str) -> Hint:
    words = f"looks like {noun}, and was used as a feature. To leave it out, pass "
    return Hint(Message(words, Option("exclude")), about_choice=True)
