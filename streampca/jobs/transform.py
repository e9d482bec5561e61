"""Projecting a source block by block, with its other columns beside the scores."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.comoments import Floats
from ..engine.job import Job
from ..engine.protocols import Task
from ..engine.running import Running
from ..engine.tasks import Answer, Map
from ..errors import StreamPCAError
from ..messages.message import Option
from ..messages.notices import Topic, announce
from ..model.model import Diagnostics, Model
from ..readers.block import Block
from ..readers.input import Input
from ..readers.names import ColumnList
from ..recipe.losses import losses
from ..recipe.plan import Plan, plan_for
from ..recipe.screen import Screened
from ..writers.atomic import PathLike, check_outputs, check_standard_output
from ..writers.encoders import Encoded, Encoder
from ..writers.parts import check_folder, is_folder, staged_folder, write_part
from ..writers.sinks import output_format, write_blocks
from .form import SCORES, Form

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from .survey import Surveyor


def plan_scoring(model: Model, data: object, keep: ColumnList | None, live: bool = False, form: Form = SCORES) -> Plan:
    """With the columns to carry: those in `keep`, or else all that are not features."""
    try:
        plan = plan_for(model._scores.recipe, data, live=live, keep=keep)
    except StreamPCAError as error:
        if not model._history.reading.get("transpose") or Input.of(data).options.transpose:
            raise
        words = " If the samples are in columns, as they were for the fit, pass "
        raise StreamPCAError(error.message, words, Option("transpose", True)) from None
    if plan.source.size == 0 and not plan.source.repeatable:
        raise StreamPCAError(f"{plan.source.label} has no rows. It can be read only once: was it read before?")
    return plan.carrying(keep, form.width(model))


def as_frame(batch: "pa.RecordBatch") -> "pd.DataFrame":
    import pyarrow as pa

    frame = batch.to_pandas(integer_object_nulls=True)  # as floats, long ids would lose digits
    for name, cells in zip(batch.schema.names, batch.columns, strict=True):
        if cells.null_count and pa.types.is_integer(cells.type):
            frame[name] = frame[name].astype("UInt64" if pa.types.is_unsigned_integer(cells.type) else "Int64")
    return frame


def announce_losses(job: Job, outcome: str = "left empty scores for") -> None:
    tally = replace(job.tally, faults=()) if job.plan.screen.report_each else job.tally
    announce(notice for notice in (*job.source.notices, *tally.notices) if notice.topic is Topic.SKIPPED)
    announce(losses(tally, job.plan.recipe.names, outcome))


def check_score_output(path: PathLike | None, inputs: Sequence[str]) -> None:
    if path is not None and is_folder(path):
        check_folder(path, inputs)
    else:
        output_format(path, "csv")
        check_outputs([path], inputs)
    if path is None:
        check_standard_output(inputs)


class _Written(NamedTuple):
    """One block's answer."""

    encoded: Encoded | None  # unless a worker has already written it
    rows: NDArray[np.intp] | None  # where its rows were in the block as read, if some were filtered out
    observed: Any  # for the report, if that shares the pass


def _encode(
    encoder: Encoder,
    finish: Callable[[Screened, Floats], Floats],
    observe: Callable[[Screened, Floats], Any] | None,
    screened: Screened,
    result: Floats,
) -> _Written:
    encoded = encoder(screened.block.carried, finish(screened, result))
    return _Written(encoded, screened.block.rows_as_read, observe and observe(screened, result))


def _write_part(
    task: Task[list[Answer[_Written]]], staging: str, blocks: Iterable[Block], number: int
) -> list[Answer[_Written]]:
    if answers := task(blocks, number):
        write_part(staging, number, [value.encoded.payload for value, _ in answers if value.encoded])
    return [Answer(value._replace(encoded=None), tally) for value, tally in answers]


class Projection:
    """One pass of a job that gives each row's scores. A surveyor gathers what the report needs on the way."""

    def __init__(self, model: Model, job: Job, form: Form, surveyor: "Surveyor | None" = None) -> None:
        self.job, self.surveyor = job, surveyor
        self.scorer, self._finish, self._encoder = form.scorer(model), form.finish(model), form.encoder(model, job.plan)
        self._n_numbers = form.width(model) + form.diagnostics * len(Diagnostics._fields)

    def _task(self, encoder: Encoder) -> Task[list[Answer[_Written]]]:
        screen = self.job.plan.screen.for_scoring(self.scorer.recipe)
        return Map(
            screen,
            self.scorer.compute,
            partial(_encode, encoder, self._finish, self.surveyor.observer if self.surveyor else None),
        )

    def _run(self, task: Task[list[Answer[_Written]]]) -> Iterator[_Written]:
        for written in self.job.answers(task, "transform"):
            if self.surveyor:
                self.surveyor.add(written.observed)
            yield written

    def _encoded(self, encoder: Encoder) -> Iterator[Encoded]:
        yield from (written.encoded for written in self._run(self._task(encoder)) if written.encoded)
        if not self.job.tally.n_read:  # the file must still say what its columns are
            import pyarrow as pa

            yield encoder(
                [pa.nulls(0, pa.string())] * len(self.job.plan.wanted.carried),
                np.empty((0, self._n_numbers), self.scorer.empty().dtype),
            )

    def frames(self) -> "Iterator[pd.DataFrame]":
        for encoded, passed, _ in self._run(self._task(self._encoder)):
            if encoded and len(batch := encoded.payload):
                start = self.job.tally.n_read
                rows = range(start, start + len(batch)) if passed is None else start + passed
                frame = as_frame(batch)
                labels = self.job.source.row_labels
                frame.index = rows if labels is None else labels[rows]
                yield frame

    def write(self, path: PathLike | None, raw_text: bool = False) -> None:
        """To a file, to a folder of parts, or with no path to standard output."""
        if path is not None and is_folder(path):
            with staged_folder(path) as staging:
                deque(self._run(partial(_write_part, self._task(self._encoder), staging)), 0)
        else:
            encoder = replace(
                self._encoder,
                format=output_format(path, self.job.source.format),
                raw_text=raw_text,
                for_terminal=is_terminal(path),
            )
            write_blocks(path, encoder, self._encoded(encoder))


def is_terminal(path: PathLike | None) -> bool:
    return path is None and sys.stdout.isatty()


def holds_only_scores(path: PathLike | None) -> bool:
    return path is not None and not is_folder(path) and output_format(path, "csv") == "npy"


def project_frames(model: Model, plan: Plan, form: Form, running: Running) -> "Iterator[pd.DataFrame]":
    with Job(plan, running) as job:
        yield from Projection(model, job, form).frames()
    announce_losses(job)


def write_projection(
    model: Model, plan: Plan, path: PathLike | None, form: Form, raw_text: bool, running: Running
) -> None:
    if plan.source.live or is_terminal(path):  # a bar would run through the rows
        running = replace(running, progress=callable(running.progress) and running.progress)
    with Job(plan.carrying((), form.width(model)) if holds_only_scores(path) else plan, running) as job:
        Projection(model, job, form).write(path, raw_text)
    announce_losses(job)
