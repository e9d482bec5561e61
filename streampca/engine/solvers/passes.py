"""What the solvers share: the first pass, which gives the means and the scale, and the count of passes."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.comoments import Comoments, Floats
from ...core.covariance import divisor, variances
from ...core.eigen import Eigenpairs
from ...core.report import SolverReport
from ...core.solution import Settings, Solution, assemble, column_scale, mean_row
from ...core.wide import Centring
from ...immutable import immutable
from ...recipe.losses import check_losses
from ...recipe.tally import Partial
from ..job import Job
from ..protocols import Reducer
from ..reducers import Profile, TakeProfile


class Solved(NamedTuple):
    solution: Solution
    report: SolverReport
    moments: Comoments | None = None  # if the solver keeps them


@immutable
class Columns:
    """The result of the first pass. The covariance is Z.T @ Z / divisor, for centred rows Z over `scale`."""

    state: Comoments  # means and variances only
    scale: Floats
    variances: Floats  # of the scaled columns
    mean_row: Floats
    divisor: float

    @property
    def diagonal(self) -> Floats:
        """Of the matrix that is decomposed."""
        return self.variances + np.square(self.mean_row)

    @cached_property
    def centring(self) -> Centring:
        return Centring.of(self.state)


class Passes:
    """One fit's passes. When a solver gives up, the next goes on from the same first pass."""

    first: Partial
    columns: Columns
    profile: Profile

    def __init__(self, job: Job, settings: Settings, n_later: int = 0) -> None:
        self.job, self.settings = job, settings
        self.n_later = n_later  # that the caller will run after the fit
        self.count = 0

    def next_label(self) -> str:
        self.count += 1
        return f"pass {self.count}"

    def fold(self, reducer: Reducer[Any]) -> Any:
        return self.job.fold(reducer, self.next_label()).value

    def start(self, reducer: Reducer[Any]) -> Any:
        """Run the first pass, with a reducer whose value holds the means and variances."""
        settings, recipe = self.settings, self.job.plan.recipe
        total = self.job.fold(reducer, self.next_label(), finds_extremes=True)
        check_losses(total.tally, recipe)
        self.first = Partial(total.value and reducer.moments_in(total.value), total.tally)
        state = self.first.comoments
        scale = column_scale(state, settings, False, recipe.names, recipe.column_weights)
        scaled = variances(state, settings.ddof, False, recipe.names) / scale / scale
        row = mean_row(state, settings, scale, recipe.names)
        self.columns = Columns(state, scale, scaled, row, float(divisor(state.totals, settings.ddof)))
        return total.value

    def start_with_profile(self) -> None:
        self.job.keep_parsed()
        self.profile = self.start(TakeProfile())

    def solved(self, pairs: Eigenpairs, solver: str, residual: float | None = None) -> Solved:
        columns = self.columns
        solution = assemble(columns.state, self.settings, columns.scale, columns.variances, columns.mean_row, pairs)
        return Solved(solution, SolverReport(solver, self.count, residual))
