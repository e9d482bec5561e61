"""The fitted model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.comoments import Floats, ratio
from ..core.limits import Limits, gaussian_limits
from ..core.noise import count_above, noise_threshold
from ..core.projection import Projector
from ..core.report import SolverReport
from ..core.rows import Rows
from ..core.solution import ComponentCount, Settings, Solution, solve
from ..core.subspaces import align_signs, principal_angles
from ..engine.running import Running
from ..errors import StreamPCAError, UsageError, check_type, require
from ..messages.message import Option
from ..messages.wording import plural
from ..readers.cells.packing import RecordPacker
from ..readers.grid import Grid
from ..readers.names import COMPONENT, component_names
from ..recipe.losses import check_losses
from ..recipe.plan import plan_for
from ..recipe.recipe import Recipe
from ..recipe.tally import Partial
from ..writers.atomic import PathLike
from . import tables
from .history import History
from .moments import Moments, column_order
from .reference import reference_limits
from .restoring import ScoresRecipe, restored
from .scorer import Scorer

if TYPE_CHECKING:
    import pandas as pd


class Diagnostics(NamedTuple):
    t2: Any
    spe: Any


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted PCA. It never changes, so threads can share it. Get one from `fit`, `load` or `from_moments`."""

    settings: Settings
    _solution: Solution
    _recipe: Recipe
    _total: Partial  # with no value if the solver kept no moments
    _history: History
    solver: SolverReport = field(default_factory=SolverReport)

    @classmethod
    def from_moments(
        cls,
        moments: Moments,
        n_components: ComponentCount = None,
        *,
        standardize: bool = False,
        whiten: bool = False,
        ddof: float = 1,
        scale_ddof: float = 0,
        center: bool = True,
    ) -> "Model":
        check_type("moments", moments, Moments, "a Moments")
        return cls._solved(moments, Settings(n_components, standardize, whiten, ddof, scale_ddof, center=center))

    @classmethod
    def _solved(cls, moments: Moments, settings: Settings) -> "Model":
        recipe, total = moments._recipe, moments._total
        if recipe is None:
            raise StreamPCAError("too few rows: PCA needs at least 2, and has 0 usable rows")
        check_losses(total.tally, recipe)
        solution = solve(total.comoments, settings, recipe.missing == "pairwise", recipe.names, recipe.column_weights)
        settings = replace(settings, float32=True) if total.comoments.float32 else settings
        return cls(settings, solution, recipe, total, moments._history)

    def with_components(self, n_components: ComponentCount) -> "Model":
        """The same fit with another k, without reading the data again."""
        settings, solution = replace(self.settings, n_components=n_components), self._solution
        count = settings.count
        if isinstance(n_components, float) and self.cumulative_variance_ratio[-1] >= n_components:
            count = 1 + int(np.searchsorted(self.cumulative_variance_ratio, n_components * (1 - 1e-14)))
        if settings.n_components == "auto":
            if self.noise_threshold is None:
                raise StreamPCAError(
                    f"the noise is measured from all the eigenvalues, and the {self.solver.solver} solver found only "
                    f"the first {self.n_components:,}. Fit again with ",
                    Option("n_components", "auto"),
                )
            count = max(1, count_above(self.eigenvalues, self.noise_threshold))
        if count is not None and count <= self.n_components:
            return replace(self, settings=settings, _solution=replace(solution, vectors=solution.vectors[:, :count]))
        if self._total.value is None:
            raise StreamPCAError(
                f"the {self.solver.solver} solver found only {plural(self.n_components, 'component')}, and keeps no "
                "moments to find more from. Fit again with a larger ",
                Option("n_components"),
            )
        return self._solved(self.moments, settings).aligned_with(self)

    def aligned_with(self, other: "Model") -> "Model":
        """The same model, with each component's sign chosen to agree with `other`."""
        vectors = align_signs(self._solution.vectors, self._in_our_order(other))
        return replace(self, _solution=replace(self._solution, vectors=vectors))

    def principal_angles(self, other: "Model") -> Floats:
        """The angles between the two models' subspaces, in degrees, largest first. 0 is no drift."""
        theirs = self._in_our_order(other)
        if max(self.n_components, other.n_components) == len(theirs):
            raise UsageError(
                "a model that keeps every component spans the whole space, so its angles are always 0. "
                "Compare the leading ones, as in a.with_components(2).principal_angles(b.with_components(2))."
            )
        return principal_angles(self.W, theirs)

    def _in_our_order(self, other: "Model") -> Floats:
        check_type("other", other, Model, "a Model")
        return other.W[column_order(self._recipe, other._recipe)]

    @property
    def moments(self) -> Moments:
        if self._total.value is None:
            raise StreamPCAError(
                f"this model came from the {self.solver.solver} solver, which keeps no moments, so it cannot be "
                "merged or updated. If you need that, fit again with ",
                Option("solver", "covariance"),
            )
        return Moments._of(self._recipe, self._total, self._history)

    @property
    def notes(self) -> tuple[str, ...]:
        """How the input was read, and any doubts about it."""
        return tuple(map(str, self._history.notices))

    @property
    def columns(self) -> list[str]:
        return list(self._recipe.names)

    @property
    def n_components(self) -> int:
        return self._solution.count

    @property
    def n_rows(self) -> int:
        return self._total.tally.n_used

    @property
    def n_rows_read(self) -> int:
        return self._total.tally.n_read

    @property
    def n_rows_dropped(self) -> int:
        return self._total.tally.n_dropped

    @property
    def mean(self) -> Floats:
        return self._solution.anchor + self._solution.residual

    @property
    def scale(self) -> Floats:
        return self._solution.scale.copy()

    @property
    def W(self) -> Floats:
        return self._solution.vectors.copy()

    @property
    def components(self) -> Floats:
        return self._solution.vectors.T.copy()

    def maps(self) -> Any:
        """The components in the shape of one input row, with its coordinates if it had any. Masked cells are NaN."""
        from .shapes import as_maps

        return as_maps(self.components, self._recipe)

    @property
    def explained_variance(self) -> Floats:
        return self._solution.eigenvalues[: self.n_components].copy()

    @property
    def total_variance(self) -> float:
        return self._solution.total_variance

    @property
    def explained_variance_ratio(self) -> Floats:
        return ratio(self.explained_variance, np.float64(self.total_variance))

    @property
    def cumulative_variance_ratio(self) -> Floats:
        return np.cumsum(self.explained_variance_ratio)

    @cached_property
    def _spectrum(self) -> Floats | None:
        if self._solution.whole:
            return self._solution.eigenvalues
        return None if self._total.value is None else self.with_components(None)._solution.eigenvalues

    @property
    def eigenvalues(self) -> Floats:
        """Those of the components that were not kept too, if the solver can tell."""
        return (self._solution.eigenvalues if self._spectrum is None else self._spectrum).copy()

    @property
    def rank(self) -> int | None:
        """The numerical rank, or None if the solver or its precision cannot tell."""
        if self._spectrum is None:
            return None
        rank = int(np.count_nonzero(self._spectrum))
        full = min(int(np.count_nonzero(self._solution.variances)), self.settings.max_rank(self.n_rows))
        # What is zero in float32 may only be small.
        is_coarse = self.settings.float32 and self.solver.solver not in ("qr", "rows")
        return None if is_coarse and rank < full else rank

    @property
    def noise_threshold(self) -> float | None:
        """The variance that a component must pass to stand above the noise, or None if the solver cannot tell."""
        if self._spectrum is None:
            return None
        return noise_threshold(self._spectrum, self._solution.variances, self._solution.sample_size)

    @property
    def constant_columns(self) -> list[str]:
        is_constant = (self._solution.variances == 0) & np.isfinite(self._solution.scale)
        return [self._recipe.names[column] for column in np.flatnonzero(is_constant)]

    @cached_property
    def _projector(self) -> Projector:
        return Projector(self._solution, self.settings.whiten, self.settings.float32)

    def _scorer(self, function: Callable[[Rows], Floats], names: Sequence[str]) -> Scorer:
        return Scorer(self._recipe.for_scoring(), function, names)

    @cached_property
    def _scores(self) -> Scorer:
        scorer = self._scorer(self._projector.scores, component_names(self.n_components))
        return replace(scorer, takes_out=True, dtype=self._projector.dtype, dim=COMPONENT)

    @cached_property
    def _distances(self) -> Scorer:
        return self._scorer(self._projector.distances, Diagnostics._fields)

    @staticmethod
    def _answer(scorer: Scorer, data: Any, running: Running | None = None) -> Any:
        if type(data) is np.ndarray and data.ndim == 2 and scorer.recipe.grid is None:
            return scorer.array(data, running)
        from .containers import like

        return like(scorer, data, running)

    def transform(self, data: Any, *, workers: int | None = None) -> Any:
        """Scores, in the kind of container that the data came in. A row that cannot be scored gets NaN."""
        return self._answer(self._scores, data, None if workers is None else Running(workers))

    @cached_property
    def _restorer(self) -> Scorer:
        names = tuple(component_names(self.n_components))
        return Scorer(
            ScoresRecipe(names, False, len(names), "drop", grid=Grid((len(names),), (COMPONENT,))),
            partial(restored, self._projector, self._recipe.steps),
            self._recipe.names,
            takes_out=True,
        )

    def inverse_transform(self, scores: Any) -> Any:
        """The rows in the input's units, or after `normalize`, since scores do not tell how large a row was."""
        from .shapes import as_fitted

        return as_fitted(self._answer(self._restorer, scores), self._recipe)

    @cached_property
    def _one_record(self) -> tuple[RecordPacker, Floats, Floats, Floats]:
        return self._recipe.packer, self._solution.anchor, self._projector.matrix, self._projector.offset

    def transform_one(self, record: Any) -> Floats:
        """The scores of one mapping or sequence. A missing or non-numeric field is an error."""
        packer, anchor, matrix, offset = self._one_record
        if (packed := packer.pack(record)) is not None:
            scores = (np.frombuffer(packed) - anchor).dot(matrix) - offset
            return scores.astype(np.float32) if self.settings.float32 else scores
        return self._scores.record(record)

    def diagnostics(self, data: Any) -> Diagnostics:
        """Hotelling's T2 (distance within the model) and SPE (squared distance from it), for each row."""
        table = self._answer(self._distances, data)
        if hasattr(table, "collect"):
            table = table.collect()
        return Diagnostics(
            *(table[..., i] if hasattr(table, "dtype") else table[n] for i, n in enumerate(Diagnostics._fields))
        )

    def contributions(self, data: Any) -> Diagnostics:
        """Each column's share of each row's T2 and SPE, as two tables of rows by columns."""
        names = self._recipe.names
        both = self._scorer(self._projector.contributions, names * 2).array(data)
        parts = np.hsplit(both, 2)
        return Diagnostics(*(tables.labelled(part, getattr(data, "index", None), names) for part in parts))

    def limits(self, confidence: float = 0.99, reference: Any = None) -> Limits:
        """Control limits for T2 and SPE: from Gaussian theory, or as quantiles of the `reference` rows."""
        if reference is not None:
            return reference_limits(self._distances, plan_for(self._distances.recipe, reference), confidence, Running())
        return gaussian_limits(self._solution, self._spectrum, self.settings, confidence)

    def summary(self) -> "pd.DataFrame":
        """Each component's variance, standard deviation, and share of the total."""
        return tables.variance_table(self.explained_variance, self.explained_variance_ratio)

    def loadings(self, kind: str = "vectors") -> "pd.DataFrame":
        """W with labels, or with `kind="correlations"` each column's correlation with each component."""
        return tables.loadings_table(self._solution, self._recipe.names, kind)

    def to_sklearn(self) -> Any:
        """A fitted scikit-learn Pipeline that gives the same scores, and does not need streampca."""
        require("sklearn", "sklearn")
        from .export import as_pipeline

        return as_pipeline(self._recipe, self._solution, self.settings.whiten)

    def save(self, path: PathLike) -> None:
        from .storing import save_model

        save_model(self, path)

    def __repr__(self) -> str:
        return f"<Model: {self._headline()}>"

    def _headline(self) -> str:
        kind = "standardized columns" if self.settings.standardize else "columns"
        dropped = f" ({self.n_rows_dropped:,} dropped)" if self.n_rows_dropped else ""
        return (
            f"{plural(self.n_components, 'component')} of {len(self._recipe.names):,} "
            f"{kind}, {self.cumulative_variance_ratio[-1]:.1%} of "
            f"the variance, {plural(self.n_rows, 'row')}{dropped}"
        )

    def _repr_html_(self) -> str:
        return tables.as_html(f"PCA: {self._headline()}", self.summary(), self.loadings())
