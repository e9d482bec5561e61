"""Running sums of a few columns, which show a row to be the sum of the others however many blocks they fill."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..immutable import immutable
from ..messages.message import Message, Option
from .problems import Problem

Floats = NDArray[np.float64]

ROUNDING = 2e-3  # a sum is often made before the rows are rounded
MIN_ROWS = 4  # of a sum without a label that says so
SURE_DIGITS = 6  # that agree
MAX_CLAIMS = 64


def agreement(own: Floats, sums: Floats, tolerance: float = ROUNDING) -> Floats:
    """The digits that a row shares with each row of `sums`, or 0 unless most of its columns match.

    Chance gives n digits about once in 10**n tries, so 1 = 0 + 1 is no evidence and 2,417.35 is much.
    """
    with np.errstate(all="ignore"):
        size, error = np.abs(own), np.abs(own - sums)
        matches = (error <= tolerance * size) & (size > 0)
        last_digit = np.where(own % 1 == 0, 1, np.minimum(0.01, size / 1000))
        digits = np.where(matches, np.log10(size / np.maximum(error, last_digit)), 0).sum(axis=-1)
    return np.where(2 * matches.sum(axis=-1) > np.count_nonzero(own, axis=-1), digits, 0)


def is_sum_of_all(own: Floats, others: Floats, has_labels: bool) -> bool:
    """Subtotals among the others count each row twice. Without a column for a label, more evidence is needed."""
    return bool(
        agreement(own, others) >= (2.5 if has_labels else SURE_DIGITS) or agreement(own, others / 2) >= SURE_DIGITS
    )


class Claim(NamedTuple):
    """A row that may be a sum."""

    row: int  # in its block
    line: int  # from 1, counted from the start of the ledger
    own: Floats
    above: Floats  # the sums of the ledger's rows above it
    n_above: int  # that are not all zero
    is_last: bool


class SumRow(NamedTuple):
    file: str
    line: int
    problem: Problem


def sum_problem(which: str) -> Problem:
    words = f"this row is the sum of {which}, and would outweigh them. Leave it out with "
    return Problem(Message(words, Option("lines"), " or ", Option("where")), is_stray=False, is_sum=True)


@immutable
class Ledger:
    """Of consecutive lines of one file."""

    file: str
    starts: bool  # with the table's first row
    ends: bool
    n_lines: int
    sums: Floats
    n_rows: int  # that are not all zero
    first: Claim | None
    claims: tuple[Claim, ...]
    has_labels: bool
    lines: tuple[str, str] | None  # the two sides of the user's `lines=`, or None if that option is no advice

    def only(self, passing: NDArray[np.bool_]) -> "Ledger":
        """Without the claims of rows that are left out anyway."""
        first = self.first if self.first and passing[self.first.row] else None
        return replace(self, first=first, claims=tuple(claim for claim in self.claims if passing[claim.row]))

    def __add__(self, later: "Ledger") -> "Ledger":
        with np.errstate(all="ignore"):
            moved = [
                each._replace(
                    line=each.line + self.n_lines, above=each.above + self.sums, n_above=each.n_above + self.n_rows
                )
                for each in later.claims
            ]
            sums = self.sums + later.sums
        claims, n_rows = (*self.claims, *moved)[-MAX_CLAIMS:], self.n_rows + later.n_rows
        return replace(
            self, ends=later.ends, n_lines=self.n_lines + later.n_lines, sums=sums, n_rows=n_rows, claims=claims
        )

    def sum_claim(self) -> Claim | None:
        """The first row that is known by now to be a sum."""
        for claim in self.claims if self.starts else ():
            if claim.n_above >= MIN_ROWS and is_sum_of_all(claim.own, claim.above, self.has_labels and claim.is_last):
                return claim
        first = self.first if self.starts and self.ends and self.n_rows > MIN_ROWS else None
        with np.errstate(all="ignore"):
            return first if first and is_sum_of_all(first.own, self.sums - first.own, self.has_labels) else None

    def problem(self, claim: Claim) -> Problem:
        problem = sum_problem("the rows below" if claim is self.first else "the rows above")
        if self.lines is None or not (claim.is_last or claim is self.first):
            return problem
        first, last = self.lines
        lines = f"{claim.line + 1}:{last}" if claim is self.first else f"{first}:{claim.line - 1}"
        return problem._replace(advice=(Option("lines", lines),))


def join_ledgers(earlier: tuple[Ledger, ...], later: tuple[Ledger, ...]) -> tuple[tuple[Ledger, ...], SumRow | None]:
    """The ledgers that are still open, and a sum row if joining has shown one."""
    if not earlier or not later or later[0].starts or earlier[-1].ends or earlier[-1].file != later[0].file:
        return earlier + later, None
    joined = earlier[-1] + later[0]
    found = SumRow(joined.file, claim.line, joined.problem(claim)) if (claim := joined.sum_claim()) else None
    still_open = () if joined.starts and joined.ends else (replace(joined, claims=()) if joined.starts else joined,)
    return (*earlier[:-1], *still_open, *later[1:]), found
