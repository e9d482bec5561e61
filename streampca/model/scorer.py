"""Applying a fitted model to each row of any source, into one array."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..core.comoments import Floats
from ..core.rows import Rows
from ..engine.job import Job
from ..engine.running import Running
from ..engine.tasks import Answer, Map, finite, for_every_row
from ..errors import StreamPCAError, UsageError
from ..immutable import immutable
from ..messages.wording import listing
from ..readers.block import Block
from ..readers.cells.values import as_record
from ..readers.names import find_columns
from ..recipe.faults import RowError
from ..recipe.plan import plan_for
from ..recipe.recipe import Recipe
from ..recipe.screen import Screen, Screened

SMALL_CELLS = 1 << 18


@immutable
class Scorer:
    """One row of results for each row of input. It holds no moments, so it is light to send to a cluster."""

    recipe: Recipe
    function: Callable[..., Floats]
    names: Sequence[str]
    takes_out: bool = False  # whether the function can write into a given array
    dtype: DTypeLike = np.float64  # of its results
    dim: str = "column"  # what xarray calls the axis of its results

    def strict(self) -> "Scorer":
        """One for which a missing value is an error."""
        return replace(self, recipe=replace(self.recipe, missing="error"))

    def compute(self, rows: Rows, out: Floats | None = None) -> Floats:
        in_place = {"out": out} if self.takes_out and out is not None and len(out) == len(rows) else {}
        with np.errstate(invalid="ignore", over="ignore"):
            result = self.function(rows, **in_place)
        # Every cell of a row feeds each of its results, so in a wide result one column tells.
        finite(result if result.shape[1] <= 16 else result[:, 0])
        return result

    def _fill(self, out: Floats, screen: Screen, blocks: Iterable[Block], _number: int) -> list[Answer[None]]:
        answers = []
        for block in blocks:
            part = out[block.first_row or 0 :][: len(block)]
            answers += Map(screen, partial(self.compute, out=part), partial(_write_into, part))([block])
        return answers

    def array(self, data: object, running: Running | None = None) -> Floats:
        # Planning a pass would take longer than scoring a small batch does.
        if self.recipe.takes_as_it_is(data) and data.size <= SMALL_CELLS:  # type: ignore[attr-defined]
            with np.errstate(invalid="ignore", over="ignore"):
                if np.isfinite(result := self.function(Rows(data))).all():
                    return result
        with Job(plan_for(self.recipe, data), running or Running()) as job:
            return self.run(job)

    def record(self, record: Any) -> Floats:
        """For one record, in which a gap is an error unless the model fills it."""
        if (fields := as_record(record)) is None:
            raise UsageError("transform_one takes one mapping or one flat sequence. For many rows, use transform.")
        names = self.recipe.names
        if (
            isinstance(record, Mapping)
            and not self.recipe.named
            and set(find_columns(names, [*map(str, record)])) == {None}
        ):
            raise StreamPCAError(
                "the model has no column names to match the record's keys with. "
                f"Pass a sequence, or the keys {listing(names, 3)}."
            )
        scorer = self if self.recipe.fills_gaps else self.strict()
        try:
            return scorer.array([fields])[0]
        except RowError as error:
            raise StreamPCAError(error.fault.problem.words) from None

    def run(self, job: Job) -> Floats:
        """In one more pass of a job, which may also be the job that fitted the model."""
        source, screen = job.source, job.plan.screen.for_scoring(self.recipe)
        if source.size_unit != "rows" or source.size is None or job.running.client is not None or screen.filter:
            return self.joined(job.answers(Map(screen, self.compute, for_every_row), "transform"))
        out = self.empty(source.size)
        for _ in job.answers(partial(self._fill, out, screen), "transform"):
            pass
        return out

    def empty(self, n_rows: int = 0) -> Floats:
        return np.empty((n_rows, len(self.names)), self.dtype)

    def joined(self, parts: Iterable[Floats]) -> Floats:
        return np.concatenate([self.empty(), *parts])


def _write_into(out: Floats, screened: Screened, result: Floats) -> None:
    if result is not out:
        out[: len(screened.block)] = for_every_row(screened, result)
