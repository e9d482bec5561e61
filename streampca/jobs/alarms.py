"""Every row beyond a control limit, in input order, as the rows arrive."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from ..core.comoments import Floats
from ..core.limits import Limits
from ..engine.job import Job
from ..engine.running import Running
from ..engine.tasks import Map
from ..model.model import Model
from ..readers.cells.arrow_arrays import string_array
from ..readers.grid import Positions
from ..recipe.plan import Plan
from ..recipe.screen import Screened
from ..writers.atomic import PathLike
from ..writers.encoders import Encoded, Encoder
from ..writers.sinks import write_blocks
from .judging import Judge, block_rows
from .outliers import announce_count, labelled_frame, table_format, table_names
from .transform import is_terminal

if TYPE_CHECKING:
    import pandas as pd


class _Alarms(NamedTuple):
    """Those of one block."""

    rows: Positions  # in the block as it was read
    texts: list[pa.Array]  # the carried columns, then the causes
    numbers: Floats  # T2, SPE and severity


def _integers(values: Positions) -> pa.Array:
    """`pa.array` would import pandas, and so delay the first alarm."""
    return pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(values.astype(np.int64))])


def _find(judge: Judge, screened: Screened, distances: Floats) -> _Alarms:
    severity = judge.severity(distances)
    chosen = np.flatnonzero(severity > 1)
    rows = block_rows(screened, chosen)
    carried = [cells.take(_integers(rows)) for cells in screened.block.carried]
    return _Alarms(
        screened.block.input_rows()[rows],
        [*carried, string_array(judge.causes(screened, distances, chosen))],
        np.column_stack([distances[chosen], severity[chosen]]),
    )


class Watch:
    """One pass that lists each row beyond a limit."""

    def __init__(self, model: Model, plan: Plan, limits: Limits, confidence: float, running: Running) -> None:
        self._plan, self._limits, self._confidence, self._running = plan, limits, confidence, running
        judge = Judge(model._projector, plan.recipe.names, limits)
        self._task = Map(plan.screen, model._distances.compute, partial(_find, judge))
        self._names = table_names(plan.wanted.carried)

    def _encoded(self, encoder: Encoder, running: Running) -> Iterator[Encoded]:
        n_beyond = 0
        last = _Alarms(np.arange(0), [string_array([])] * (len(self._plan.wanted.carried) + 1), np.empty((0, 3)))
        with Job(self._plan, running) as job:
            for last in job.answers(self._task, "outliers"):
                if len(last.rows):
                    n_beyond += len(last.rows)
                    yield encoder([_integers(job.tally.n_read + last.rows + 1), *last.texts], last.numbers)
        if not n_beyond:  # the table must still say what its columns are
            yield encoder([_integers(last.rows), *last.texts], last.numbers)
        announce_count(job, n_beyond, self._limits, self._confidence)

    def write(self, path: PathLike | None, raw_text: bool) -> None:
        running = self._running
        if self._plan.source.live or is_terminal(path):  # a bar would run through the rows
            running = replace(running, progress=callable(running.progress) and running.progress)
        encoder = Encoder(table_format(path, self._plan), self._names, raw_text, is_terminal(path))
        write_blocks(path, encoder, self._encoded(encoder, running))

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        # A frame for each block, since a carried column may change its type along the way.
        blocks = self._encoded(Encoder("parquet", self._names), self._running)
        frames = [labelled_frame(block.payload, self._plan) for block in blocks]
        return pd.concat(frames, ignore_index=self._plan.source.row_labels is None)
