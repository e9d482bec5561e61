"""What is written for each row: which numbers, under which names, in which order."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..core.comoments import Floats
from ..core.projection import Projector
from ..core.rows import Rows
from ..engine.tasks import for_every_row
from ..errors import check_switches, wrong_argument
from ..immutable import immutable
from ..model.model import Diagnostics, Model
from ..model.restoring import reconstructed
from ..model.scorer import Scorer
from ..readers.names import component_names, unique_names
from ..recipe.plan import Plan
from ..recipe.screen import Screened
from ..recipe.steps import Steps
from ..writers.encoders import Encoder


@immutable
class Form:
    """What the user asked for."""

    diagnostics: bool = False
    vector: str | None = None
    reconstruct: bool = False

    def __post_init__(self) -> None:
        check_switches(diagnostics=self.diagnostics, reconstruct=self.reconstruct)
        vector = self.vector
        is_name = isinstance(vector, str) and vector and not (self.diagnostics and vector in Diagnostics._fields)
        if vector is not None and not is_name:
            raise wrong_argument("vector", "a name of its own for the column", vector)

    def width(self, model: Model) -> int:
        """How many numbers a row gets, without the diagnostics."""
        return len(model._recipe.names) if self.reconstruct else model.n_components

    def scorer(self, model: Model) -> Scorer:
        if not self.diagnostics:
            return model._scores
        names = [*component_names(model.n_components), *Diagnostics._fields]
        return replace(
            model._scores, function=partial(_scores_and_distances, model._projector), names=names, takes_out=False
        )

    def finish(self, model: Model) -> Callable[[Screened, Floats], Floats]:
        """From what the scorer gives for a block's usable rows, to the numbers of all of its rows."""
        return partial(_rebuilt, model._projector, model._recipe.steps) if self.reconstruct else for_every_row

    def encoder(self, model: Model, plan: Plan) -> Encoder:
        """For Parquet, until it is given another format."""
        schema, vector, width = plan.source.schema, self.vector, self.width(model)
        computed = list(plan.wanted.numbers[:width]) if self.reconstruct else component_names(width)
        first = computed[0]
        if self.reconstruct and vector is None:  # an embedding comes back as one
            vector = next((name for name, items in schema.groups.items() if list(items) == computed), None)
        leading = computed if vector is None else [vector]
        names = output_names(plan.wanted.carried, [*leading, *Diagnostics._fields * self.diagnostics])
        order: list[int] = []
        if self.reconstruct:
            places = {name: at for at, name in enumerate(schema.names)}
            as_read = [places[name] for name in (*plan.wanted.carried, *(computed if vector is None else [first]))]
            order = [*np.argsort(as_read, kind="stable").tolist(), *range(len(as_read), len(names))]
        return Encoder("parquet", names, vector_length=0 if vector is None else width, order=order)


SCORES = Form()


def output_names(carried: Sequence[str], computed: Sequence[str]) -> tuple[str, ...]:
    """A carried column gives way if its name is taken, as when scores are projected again."""
    names = unique_names([*computed, *carried])
    return (*names[len(computed) :], *computed)


def _scores_and_distances(projector: Projector, rows: Rows) -> Floats:
    distances = np.minimum(projector.distances(rows), np.finfo(projector.dtype).max)
    return np.hstack([projector.scores(rows), distances], dtype=projector.dtype)


def _rebuilt(projector: Projector, steps: Steps, screened: Screened, result: Floats) -> Floats:
    count = projector.solution.count
    rows = reconstructed(projector, steps, screened, result[:, :count])
    return for_every_row(screened, np.hstack([rows, result[:, count:]]) if result.shape[1] > count else rows)
