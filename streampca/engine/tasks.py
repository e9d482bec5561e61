"""The two loops over data: one adds blocks up, and one answers each block."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ..core.comoments import Floats
from ..core.rows import NotFiniteError, Rows, is_sparse
from ..immutable import immutable
from ..readers.block import Block
from ..recipe.extremes import find_extremes
from ..recipe.screen import Screen, Screened
from ..recipe.tally import NO_RESULT, Partial, Tally
from .protocols import Reducer

Value = TypeVar("Value")
Result = TypeVar("Result")


@immutable
class Reduce(Generic[Value]):
    screen: Screen
    reducer: Reducer[Value]
    finds_extremes: bool = False

    def __call__(self, blocks: Iterable[Block], number: int) -> Partial:
        total = NO_RESULT
        for block in blocks:
            value, (block, rows, kept, tally, _) = self.screen.apply(block, self.reducer.of)
            state = self.reducer.moments_in(value) if self.finds_extremes else None
            if state and (extremes := find_extremes(block, kept, rows, state, not number and total.value is None)):
                tally = replace(tally, extremes=extremes)
            total += Partial(value, tally)
            if total.tally.fatal:
                break
        return total


class Answer(NamedTuple, Generic[Result]):
    value: Result
    tally: Tally


@immutable
class Map(Generic[Value, Result]):
    """`compute` sees the usable rows. `finish` then turns its value into the block's answer."""

    screen: Screen
    compute: Callable[[Rows], Value]
    finish: Callable[[Screened, Value], Result]

    def __call__(self, blocks: Iterable[Block], _number: int = 0) -> list[Answer[Result]]:
        answers = []
        for block in blocks:
            value, screened = self.screen.apply(block, self.compute)
            tally = screened.tally
            if screened.fatal_row is not None:  # the rows before it are still answered
                head = screened.block.head(screened.fatal_row)
                value, screened = replace(self.screen, filter=None).apply(head, self.compute)
            answers.append(Answer(self.finish(screened, value), tally))
            if tally.fatal:
                break
        return answers


def finite(result: Floats) -> Floats:
    if not np.isfinite(result).all():
        raise NotFiniteError
    return result


def check_finite(rows: Rows) -> None:
    """For a pass that wants only the verdict on each row."""
    if not rows.has_gaps:
        finite(rows.values.data if is_sparse(rows.values) else rows.values)


def just_value(_screened: Screened, value: Value) -> Value:
    return value


def just_rows(screened: Screened, _value: object) -> Screened:
    return screened


def for_every_row(screened: Screened, result: Floats) -> Floats:
    """The result with a row of NaN for each row that could not be used."""
    if screened.kept is None:
        return result
    whole = np.full((len(screened.block), result.shape[1]), np.nan, result.dtype)
    whole[screened.kept] = result
    return whole
