"""Rows that are sums of other rows. One would outweigh them all, so it is left out or stops the pass.

Only a few rows of a block are tried: the early ones, the last, the extremes, and those that are called a total.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ....immutable import immutable
from ....messages.message import Message, Option
from ....messages.notices import Notice, Topic
from ....messages.wording import quote
from ...block import Block, Floats
from ...ledger import MIN_ROWS, SURE_DIGITS, Claim, Ledger, agreement, sum_problem
from ...options import ReadOptions
from ...problems import Problem
from ..chunks import Chunk
from ..layout.footer import LABEL_COLUMNS, TOTAL
from ..layout.layout import Layout
from .chunk_text import ChunkText

SUMMED_COLUMNS = 8
NEIGHBOURS = 64
EARLY_ROWS = 4096
SEARCHED_BYTES = 1 << 18  # at the top of a table, for labels. Subtotals start early if there are any.
MAX_LABELLED = 40
_STEMS = (b"total", b"summe", b"gesamt", b"totaal", b"sum")
_TOTAL_WORD = re.compile(r"\b(?:sub)?(total|totaal|summe|(?:ins)?gesamt)|\bsum\b", re.I)


def summed_columns(block: Block) -> tuple[Floats, Floats]:
    """The first columns with 0 for each gap, and their sums."""
    values = block.values[:, :SUMMED_COLUMNS]
    with np.errstate(all="ignore"):
        if not np.isfinite(sums := values.sum(axis=0, dtype=np.float64)).all():
            values = np.where(np.isfinite(values), values, 0)
            sums = values.sum(axis=0)
    return values, sums


def _in_most(verdicts: NDArray[np.bool_], own: Floats) -> bool:
    return bool(2 * np.count_nonzero(verdicts & (own != 0)) > np.count_nonzero(own))


@immutable
class SumSearch:
    layout: Layout
    options: ReadOptions
    lines_option: tuple[str, str] | None
    chunk: Chunk
    text: ChunkText
    values: Floats
    sums: Floats

    def checked(self, block: Block) -> Block:
        """The block with its ledger, with any sum row marked, and without one that is plainly no data."""
        with np.errstate(all="ignore"):
            ledger = self._ledger(block)
            claim = ledger.sum_claim()
            is_whole = ledger.starts and ledger.ends
            if claim and is_whole and ledger.has_labels and (claim.is_last or claim is ledger.first):
                words = f"skipped: line {claim.line}, the sum of the other rows: {quote(self._shown(claim.row))}"
                passing = np.arange(len(block)) != claim.row
                self._mark_subtotals(block, claim.row)
                block = replace(block.filtered(passing), n_filtered=0, rows_as_read=None)
                return replace(block, notices=(*block.notices, Notice(Topic.SKIPPED, words)))
            self._mark_subtotals(block, None)
            if claim and (claim.is_last or claim.row not in block.fatal):
                block.fatal[claim.row] = ledger.problem(claim)
        block.ledger = None if is_whole else replace(ledger, claims=()) if ledger.starts else ledger
        return block

    def _shown(self, row: int) -> str:
        return self.text.line(row).text(self.layout.delimiter)

    def _row(self, row: int) -> Floats:
        return self.values[row].astype(np.float64)

    @cached_property
    def _extremes(self) -> list[int]:
        """Those that dwarf the two rows above them in most columns."""
        columns = self.values.T[:: max(1, self.values.shape[1] - 1)]
        rows = sorted(
            {int(row) for column in columns for row in (column.argmax(), column.argmin())} if len(self.values) else ()
        )
        return [row for row in rows if self._dwarfs(row, 2, 1.5)]

    def _dwarfs(self, row: int, n_above: int, factor: float) -> bool:
        own, above = self._row(row), np.abs(self.values[max(0, row - n_above) : row]).max(axis=0, initial=0)
        return _in_most(np.abs(own) > factor * above, own)

    def _count_rows(self, start: int, stop: int) -> int:
        """That are not all zero. A few are enough."""
        return int(np.count_nonzero(self.values[start:stop][-4096:].any(axis=1)))

    def _doubles(self, row: int, neighbour: int) -> bool:
        """In 1, 2, 4, 8, 16 each row is all but the sum of those before it."""
        own = self._row(row)
        return 0 <= neighbour < len(self.values) and _in_most(np.isclose(own, 2 * self._row(neighbour), 0.02, 0), own)

    def _early_sums(self) -> list[int]:
        """Among a table's first rows. The sum of a few numbers around zero is no extreme."""
        rows = self.values[: EARLY_ROWS if self.chunk.is_first else 0].astype(np.float64)
        found = 1 + np.flatnonzero(agreement(rows[1:], rows.cumsum(axis=0)[:-1]) >= SURE_DIGITS)[:10]
        varied = (row for row in found.tolist() if len({each.tobytes() for each in rows[:row]}) >= MIN_ROWS)
        return [row for row in varied if not self._doubles(row, row - 1)]

    def _ledger(self, block: Block) -> Ledger:
        chunk, last = self.chunk, len(block) - 1

        def claim(row: int) -> Claim:
            above = (
                self.sums - self.values[row:].sum(axis=0, dtype=np.float64)
                if row > last / 2
                else self.values[:row].sum(axis=0, dtype=np.float64)
            )
            line = 1 + chunk.lead + self.text.place(row)
            return Claim(row, line, self._row(row), above, self._count_rows(0, row), chunk.is_last and row == last)

        rows = [row for row in self._extremes if self._dwarfs(row, NEIGHBOURS, 2.1) and (row or not chunk.is_first)]
        rows = sorted({*rows, *self._early_sums()})
        rows += [last] if chunk.is_last and last >= 0 and last not in rows and not self._doubles(last, last - 1) else []
        rows = [row for row in rows if not (self.options.last_line and chunk.is_last and row == last)]
        has_first = chunk.is_first and last >= 0 and not self.options.first_line and not self._doubles(0, 1)
        return Ledger(
            file=chunk.file,
            starts=chunk.is_first,
            ends=chunk.is_last,
            n_lines=chunk.lead + (len(block) if block.extent is None else block.extent),
            sums=self.sums,
            n_rows=self._count_rows(0, len(block)),
            first=claim(0) if has_first else None,
            claims=tuple(map(claim, rows)),
            has_labels=self.layout.has_labels,
            lines=self.lines_option,
        )

    def _called_totals(self) -> Iterator[int]:
        head = self.chunk.data[:SEARCHED_BYTES].lower() if self.chunk.is_first and self.layout.has_labels else b""
        stems = [stem for stem in _STEMS if stem in head]
        for count, found in enumerate(re.finditer(b"|".join(stems), head) if stems else ()):
            if count < MAX_LABELLED and (row := self.text.row_at(found.start())) is not None:
                yield row

    def _label(self, row: int) -> tuple[str, str] | None:
        """The column and the cell that call the row a total."""
        if not self.layout.has_labels:
            return None
        cells = zip(self.layout.schema.names[:LABEL_COLUMNS], map(str.strip, self.text.line(row).cells), strict=False)
        return next(((name, cell) for name, cell in cells if _TOTAL_WORD.search(cell) or TOTAL.fullmatch(cell)), None)

    def _run_that_adds_up(self, row: int, step: int, tolerance: float) -> tuple[float, Floats]:
        """Of the rows just above or below, those whose sum is most like this row, and how many digits agree."""
        reach = (
            len(self.values)
            if self._dwarfs(row, NEIGHBOURS, 2.1) or (self.chunk.is_first and row < 4096)
            else NEIGHBOURS
        )
        rows = (self.values[row + 1 :] if step > 0 else self.values[:row][::-1])[
            : min(reach, 4096) if step > 0 else reach
        ]
        digits = agreement(self._row(row), rows.cumsum(axis=0, dtype=np.float64), tolerance)
        best = int(digits.argmax()) if len(rows) else -1
        return float(digits.max(initial=0)), rows[: best + 1]

    def _is_sum(self, row: int, is_called_one: bool) -> bool:
        own = self._row(row)
        digits, run = self._run_that_adds_up(row, -1, 2e-3)
        if (
            digits >= 9
            and len(np.unique(run[run.any(axis=1)][:100], axis=0)) >= MIN_ROWS
            and not self._doubles(row, row - 1)
        ):
            return True
        runs = [self._run_that_adds_up(row, step, 0.01) for step in ((-1, 1) if is_called_one else (-1,))]
        adds_up = any(digits >= 2.5 and np.count_nonzero(run.any(axis=1)) > 1 for digits, run in runs)
        # Its rows may start in an earlier block.
        outweighs = not self.chunk.is_first and row > MIN_ROWS and self._dwarfs(row, NEIGHBOURS, 10)
        outweighs = outweighs and _in_most(np.abs(own) >= 0.99 * np.abs(self.values[:row].sum(axis=0)), own)
        return (adds_up or outweighs) and self._label(row) is not None

    def _mark_subtotals(self, block: Block, left_out: int | None) -> None:
        called = {row for row in self._called_totals() if self._label(row)} - {left_out}
        given = {0} if self.options.first_line and self.chunk.is_first else set()
        given |= {len(block) - 1} if self.options.last_line and self.chunk.is_last else set()
        rows = [
            row for row in sorted({*called, *self._extremes} - given - {left_out}) if self._is_sum(row, row in called)
        ]
        for row in rows:
            block.fatal.setdefault(row, self._subtotal(row, all_called_are_sums=len(called - {*rows}) <= 1))

    def _subtotal(self, row: int, all_called_are_sums: bool) -> Problem:
        if (label := self._label(row)) is None:
            return sum_problem("the rows above")
        column, cell = label
        name, word = "COALESCE(\"{}\", '')".format(column.replace('"', '""')), _TOTAL_WORD.search(cell)
        test = "{} <> '{}'".format(name, cell.replace("'", "''"))
        if word and word[1] and all_called_are_sums and not TOTAL.fullmatch(cell):  # North total, South total
            test = f"{name} NOT ILIKE '%{word[1].lower()}%'"
        where = Option("where", f"({self.options.where}) AND {test}" if self.options.where else test)
        words = Message(f"the row of {quote(cell)} is the sum of other rows, and would outweigh them")
        return Problem(words, column, (where,) if column in self.layout.schema.others else (), False, is_sum=True)


def may_end_in_sums(block: Block, starts: NDArray[np.intp]) -> bool:
    """Whether the first or last row of any of the files that start at these rows is like the sum of its others."""
    if not len(block):
        return False
    values, ends = summed_columns(block)[0], np.append(starts[1:], len(block))
    with np.errstate(all="ignore"):
        sums = np.add.reduceat(values, starts, dtype=np.float64)
        rows = (values[at].astype(np.float64) for at in (starts, ends - 1))
        return any(((agreement(own, sums - own) >= 2.5) & (ends - starts > MIN_ROWS)).any() for own in rows)
