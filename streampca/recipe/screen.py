"""From a block to the rows that count: the condition, missing values, bad rows and weights, decided in one place."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..core.comoments import Mask, Matrix
from ..core.rows import NotFiniteError, Rows, dense, is_sparse
from ..errors import StreamPCAError
from ..immutable import immutable
from ..messages.message import Message, Option
from ..messages.wording import listing
from ..readers.block import Block
from ..readers.problems import Problem, problem
from .faults import Fault
from .recipe import Recipe
from .tally import SHOWN_FAULTS, SeenHabit, Tally
from .weights import UNWEIGHTED, Weights

if TYPE_CHECKING:
    from .filter import RowFilter

Result = TypeVar("Result")
HUGE = 1e150  # a square of much more overflows
REPORTED_FAULTS = 100  # for each block of a live stream


class Screened(NamedTuple):
    block: Block  # without the rows that the user's condition leaves out
    rows: Rows  # those of them that count
    kept: Mask | None  # which those are, or None for all
    tally: Tally
    fatal_row: int | None


@immutable
class Screen:
    recipe: Recipe
    weights: Weights = UNWEIGHTED
    skip_bad: bool = False
    report_each: bool = False  # in a live stream, which has no end at which to report
    filter: "RowFilter | None" = None

    def for_scoring(self, recipe: Recipe) -> "Screen":
        """For the same blocks, where a row is scored whatever its weight."""
        return replace(self, recipe=recipe, weights=UNWEIGHTED)

    def apply(self, block: Block, compute: Callable[[Rows], Result]) -> tuple[Result, Screened]:
        """`compute` raises NotFiniteError if it meets NaN or infinity, and only then are the cells searched."""
        habits = {
            about: SeenHabit(repr(habit.value), Fault.at(block, habit.row, habit.problem))
            for about, habit in block.habits.items()
        }
        block = self.filter(block) if self.filter else block
        for search in (False, True):
            screened = self._screen(block, habits, search)
            with suppress(NotFiniteError):
                return compute(screened.rows), screened
        sizes = dense(abs(screened.rows.values).max(axis=0)).ravel()
        huge = [self.recipe.names[column] for column in np.flatnonzero(sizes >= min(HUGE, sizes.max()))]
        if self.report_each and sizes.max() >= HUGE:  # one garbled record must not take its neighbours with it
            cells = np.argwhere(np.abs(dense(block.values[:, : len(self.recipe.names)])) >= HUGE).tolist()
            wild = {row: problem("the value is too large to score", column=self.recipe.names[at]) for row, at in cells}
            screened = self._screen(replace(block, bad=wild | block.bad), habits, True)
            with suppress(NotFiniteError):
                return compute(screened.rows), screened
        raise StreamPCAError(f"the values in {listing(huge)} are too large: they overflow float64. Rescale them.")

    def _screen(self, block: Block, habits: Mapping[str, SeenHabit], search: bool) -> Screened:
        width, fills = len(self.recipe.names), self.recipe.fills_gaps
        values, origin = block.values, block.origin
        bad, fatal = dict(block.bad), dict(block.fatal)
        weights, aweights = self.weights.of(block, width, fatal)
        if values.shape[1] > width:
            values, origin = values[:, :width], None if origin is None else origin[:width]
        prepared, steps = values, self.recipe.steps
        if steps:
            prepared, origin = steps.apply(values, origin, self.recipe.names, bad, fills)
        incomplete, gaps = None, 0
        lacking: dict[int, Problem] = {}
        if search and values.dtype.kind == "f":
            incomplete, gaps = self._search(values, bad, fatal if self.recipe.missing == "error" else lacking)
        kept = None if incomplete is None or fills else ~incomplete
        n_incomplete = 0 if kept is None else len(block) - int(kept.sum())
        if bad or fatal:
            kept = np.ones(len(block), bool) if kept is None else kept
            kept[[*bad, *fatal]] = False
        if weights is not None and not (weights > 0).all():
            kept = (weights > 0) if kept is None else kept & (weights > 0)
        rows = Rows(prepared, origin, weights, aweights, has_gaps=fills and incomplete is not None)
        fatal_row, stop = self._first_stop(block, bad, fatal)
        shown = lacking | bad if self.report_each and not fills else bad
        tally = Tally(
            n_used=len(block) - n_incomplete - len(bad),
            n_incomplete=n_incomplete,
            n_bad=len(bad),
            n_ignored=block.n_ignored,
            n_filtered=block.n_filtered,
            gaps=gaps,
            faults=self._first_faults(block, shown) if shown else (),
            fatal=stop,
            file=block.file,
            extent=block.lead + (len(block) if block.extent is None else block.extent),
            habits=habits,
            notices=block.notices,
            ledgers=(block.ledger,) if block.ledger else (),
        )
        return Screened(block, rows if kept is None else rows.take(kept), kept, tally, fatal_row)

    def _first_faults(self, block: Block, problems: dict[int, Problem]) -> tuple[Fault, ...]:
        rows = sorted(problems)[: REPORTED_FAULTS if self.report_each else SHOWN_FAULTS]
        return tuple(Fault.at(block, row, problems[row]) for row in rows)

    def _first_stop(
        self, block: Block, bad: dict[int, Problem], fatal: dict[int, Problem]
    ) -> tuple[int | None, Fault | None]:
        stopping = fatal if self.skip_bad else bad | fatal
        if not stopping:
            return None, None
        row = min(stopping)
        stop = stopping[row]
        if row not in fatal and stop.is_stray and block.unit == "line":
            stop = stop._replace(
                message=Message(stop.message, ". To leave such rows out, pass ", Option("on_bad_rows", "skip"))
            )
        return row, Fault.at(block, row, stop)

    def _search(self, values: Matrix, bad: dict[int, Problem], lacking: dict[int, Problem]) -> tuple[Mask | None, Any]:
        """The good rows that lack a value, and each column's gaps in them. Adds to `bad` and `lacking`."""

        def columns(marks: Matrix, row: int) -> list[str]:
            return [self.recipe.names[column] for column in np.flatnonzero(dense(marks[row : row + 1]))]

        infinite = _cells(values, np.isinf)
        for row in np.flatnonzero(_any_in_row(infinite)).tolist():
            words = "the value is infinite, or too large for float64. If it means missing, pass "
            sign = "inf" if dense(values[row : row + 1])[dense(infinite[row : row + 1]) > 0][0] > 0 else "-inf"
            bad.setdefault(row, problem(words, Option("na", sign), column=columns(infinite, row)[0]))
        absent = _cells(values, np.isnan)
        incomplete = _any_in_row(absent)
        incomplete[list(bad)] = False
        if not incomplete.any():
            return None, 0
        if self.recipe.missing == "error" or self.report_each:
            for row in np.flatnonzero(incomplete)[: REPORTED_FAULTS if self.report_each else 1].tolist():
                first, *others = columns(absent, row)
                also = f", as it is in {listing(others)}" if others else ""
                lacking.setdefault(row, problem(f"the value is missing (NaN){also}", column=first))
        return incomplete, _count(absent[incomplete] if bad else absent, 0)


def _cells(values: Matrix, test: Callable[[Any], Mask]) -> Matrix:
    if not is_sparse(values):
        return test(values)
    marks = values.astype(bool)
    marks.data = test(values.data)
    return marks


def _count(marks: Matrix, axis: int) -> NDArray[np.int64]:
    return np.asarray(marks.sum(axis=axis)).ravel()


def _any_in_row(marks: Matrix) -> Mask:
    return _count(marks, 1) > 0 if is_sparse(marks) else marks.any(axis=1)
