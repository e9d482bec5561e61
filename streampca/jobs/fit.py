"""A whole fit: choose the solver, and run its passes."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from ..core.few_rows import are_few
from ..core.solution import Settings
from ..engine.job import Job
from ..engine.reducers import Summarize
from ..engine.solvers.choice import wants_covariance
from ..messages.message import Option
from ..messages.notices import DOUBTS, Notice, announce
from ..model.history import History
from ..model.model import Model
from ..model.moments import Moments
from ..process.blas import one_blas_thread
from ..readers.source import SPLIT_CELLS
from ..recipe.plan import Plan
from ..recipe.tally import Partial

if TYPE_CHECKING:
    from ..engine.checkpoint import Checkpoint

SMALL_MATRIX = 256


def announced_hints(plan: Plan) -> tuple[Notice, ...]:
    """Doubts that the first rows raise are told before the pass, which may be long."""
    hints = plan.hints()
    announce([*(notice for notice in plan.source.notices if notice.topic in DOUBTS), *hints])
    return hints


def scan_job(
    job: Job, hints: Sequence[Notice] = (), checkpoint: "Checkpoint | None" = None, float32: bool = False
) -> Moments:
    plan, n_rows = job.plan, job.source.estimated_rows
    has_few_rows = n_rows is not None and not (checkpoint or float32) and are_few(n_rows, len(plan.recipe.names))
    total = job.fold(Summarize(plan.recipe, float32, has_few_rows), "fit", checkpoint, finds_extremes=True)
    return Moments._of(plan.recipe, total, History.of_pass(plan, total.tally, total.comoments, hints))


def fit_job(
    job: Job,
    settings: Settings,
    solver: str,
    hints: Sequence[Notice] = (),
    checkpoint: "Checkpoint | None" = None,
    later_passes: int = 0,
) -> Model:
    """`later_passes` says how many more the caller will run, so that the input is parsed once for all of them."""
    plan, must = job.plan, Option("checkpoint") if checkpoint else None
    if wants_covariance(solver, plan.recipe, settings, plan.source.estimated_rows, must):
        if later_passes:
            job.keep_parsed(1 + later_passes)
        moments, width = scan_job(job, hints, checkpoint, settings.float32), len(plan.recipe.names)
        # A small eigensolve gains nothing from BLAS threads, and leaves them spinning during the next pass.
        with one_blas_thread() if width <= SMALL_MATRIX and moments.n_rows * width > SPLIT_CELLS else nullcontext():
            return Model._solved(moments, settings)
    from ..engine.solvers.attempts import solve_in_passes
    from ..engine.solvers.passes import Passes

    passes = Passes(job, settings, later_passes)
    solution, report, kept = solve_in_passes(passes, solver)
    history = History.of_pass(plan, passes.first.tally, passes.first.comoments, hints)
    return Model(settings, solution, plan.recipe, Partial(kept, passes.first.tally.closed()), history, report)
