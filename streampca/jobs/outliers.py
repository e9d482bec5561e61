"""The worst rows of a source of any size."""

from collections.abc import Iterator, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.comoments import Floats
from ..core.limits import Limits
from ..engine.job import Job
from ..engine.running import Running
from ..engine.tasks import Map
from ..errors import UsageError, check_count
from ..immutable import immutable
from ..messages.message import Option
from ..messages.notices import Notice, Topic, log
from ..model.model import Model
from ..readers.cells.carried import plain_cells
from ..recipe.plan import Plan
from ..recipe.screen import Screened
from ..writers.atomic import PathLike
from ..writers.encoders import Encoded, Encoder
from ..writers.sinks import output_format, write_blocks
from .form import output_names
from .judging import Judge, block_rows
from .transform import announce_losses, as_frame, is_terminal

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

DEFAULT_TOP = 20
MAX_TOP = 1_000_000


class Suspect(NamedTuple):
    severity: float  # the larger of T2 and SPE, as a multiple of its limit
    row: int  # from 1
    t2: float
    spe: float
    causes: str
    carried: tuple[Any, ...]
    scores: list[float]  # the first two, for the report


@immutable
class Ranking:
    top: int
    suspects: list[Suspect] = field(default_factory=list)  # worst first
    n_beyond: int = 0

    def followed_by(self, later: "Ranking", rows_before: int) -> "Ranking":
        floor = self.suspects[-1].severity if len(self.suspects) == self.top else -1
        new = [s._replace(row=s.row + rows_before) for s in later.suspects if s.severity > floor]
        suspects = (
            sorted(self.suspects + new, key=lambda suspect: -suspect.severity)[: self.top] if new else self.suspects
        )
        return Ranking(self.top, suspects, self.n_beyond + later.n_beyond)


@immutable
class Ranker:
    judge: Judge
    top: int

    def __post_init__(self) -> None:
        check_count("top", self.top, 1, MAX_TOP)

    def __call__(self, screened: Screened, distances: Floats, scores: Floats | None = None) -> Ranking:
        severity = self.judge.severity(distances)
        floor = np.partition(severity, -self.top)[-self.top] if len(severity) > self.top else 0
        worst = np.flatnonzero(severity >= floor)
        worst = worst[np.argsort(-severity[worst], kind="stable")[: self.top]]
        rows, carried = block_rows(screened, worst), [plain_cells(cells) for cells in screened.block.carried]
        suspects = list(
            map(
                Suspect,
                severity[worst].tolist(),
                (screened.block.input_rows()[rows] + 1).tolist(),
                *distances[worst].T.tolist(),
                self.judge.causes(screened, distances, worst),
                [tuple(cells[row].as_py() for cells in carried) for row in rows.tolist()],
                [[]] * len(worst) if scores is None else scores[worst, :2].tolist(),
            )
        )
        return Ranking(self.top, suspects, int((severity > 1).sum()))


def rank_rows(model: Model, plan: Plan, limits: Limits, top: int, confidence: float, running: Running) -> Ranking:
    task = Map(plan.screen, model._distances.compute, Ranker(Judge(model._projector, plan.recipe.names, limits), top))
    ranking = Ranking(top)
    with Job(plan, running) as job:
        for part in job.answers(task, "outliers"):
            ranking = ranking.followed_by(part, job.tally.n_read)
    announce_count(job, ranking.n_beyond, limits, confidence)
    return ranking


def doubts_about_limits(model: Model, limits: Limits, from_theory: bool = True) -> Iterator[Notice]:
    fewer = (". To use it, keep fewer, as with ", Option("n_components", "auto"))
    if limits.spe == np.inf:
        yield Notice(Topic.RESULT, "the components fit the model's few rows exactly, so SPE has no limit", *fewer)
    elif model.n_components == len(model.columns) == model.rank:
        yield Notice(Topic.RESULT, "every component is kept, so SPE is 0", *fewer)
    if from_theory and model._recipe.fills_gaps and np.any(model._total.tally.gaps):
        words = "filled gaps make the limits flag more rows than stated. For outliers, take them from normal rows with "
        yield Notice(Topic.RESULT, words, Option("reference"))


def announce_count(job: Job, n_beyond: int, limits: Limits, confidence: float) -> None:
    announce_losses(job, "could not score")
    beyond = f"{n_beyond:,} of {job.tally.n_used:,} rows are beyond a {100 * confidence:g}% limit"
    log.info(Notice(Topic.RESULT, f"{beyond} (t2 {limits.t2:.4g}, spe {limits.spe:.4g})"))


def table_names(carried: Sequence[str]) -> list[str]:
    names = output_names(carried, ["row", "causes", "t2", "spe", "severity"])
    return ["row", *names[: len(carried)], *names[len(carried) + 1 :]]


def table_format(path: PathLike | None, plan: Plan) -> str:
    if (kind := output_format(path, plan.source.format)) == "npy":
        raise UsageError(".npy cannot hold ids and column names. Write .csv, .tsv, .jsonl or .parquet.")
    return kind


def labelled_frame(batch: "pa.RecordBatch", plan: Plan) -> "pd.DataFrame":
    frame = as_frame(batch)
    if plan.source.row_labels is not None:
        frame.index = plan.source.row_labels[frame["row"].to_numpy() - 1]
    return frame


def ranking_frame(ranking: Ranking, plan: Plan) -> "pd.DataFrame":
    encoder = Encoder("parquet", table_names(plan.wanted.carried))
    return labelled_frame(_encoded(ranking, len(plan.wanted.carried), encoder).payload, plan)


def write_ranking(ranking: Ranking, plan: Plan, path: PathLike | None, raw_text: bool) -> None:
    encoder = Encoder(table_format(path, plan), table_names(plan.wanted.carried), raw_text, is_terminal(path))
    write_blocks(path, encoder, [_encoded(ranking, len(plan.wanted.carried), encoder)])


def _encoded(ranking: Ranking, n_carried: int, encoder: Encoder) -> Encoded:
    import pyarrow as pa

    suspects = ranking.suspects
    columns = [pa.array([suspect.row for suspect in suspects], pa.int64())]
    for cells in ([suspect.carried[column] for suspect in suspects] for column in range(n_carried)):
        try:
            columns.append(pa.array(cells))
        except pa.ArrowException:  # the column's type changed along the way
            columns.append(pa.array([None if cell is None else str(cell) for cell in cells]))
    columns.append(pa.array([suspect.causes for suspect in suspects], pa.string()))
    return encoder(columns, np.array([(s.t2, s.spe, s.severity) for s in suspects]).reshape(-1, 3))
