"""Accumulators that take blocks and single records."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ..core.comoments import Comoments, Floats
from ..core.covariance import check_range, covariance, variances
from ..core.gaps import pairwise_correlation
from ..core.rows import Rows
from ..core.summarize import summarize
from ..engine.job import Job
from ..engine.reducers import Summarize
from ..engine.running import Running
from ..engine.solvers.choice import check_covariance_fits
from ..errors import StreamPCAError, check_amount
from ..messages.message import Option
from ..messages.notices import announce
from ..messages.wording import listing, plural
from ..readers.adapters import is_path
from ..readers.cells.values import as_record
from ..readers.input import Input
from ..readers.names import ColumnList, find_columns
from ..readers.options import as_strings
from ..readers.schema import Kind
from ..recipe.choice import Choice
from ..recipe.plan import Plan, plan_fit, plan_for
from ..recipe.recipe import Recipe
from ..recipe.tally import NO_RESULT, Partial, Tally
from .history import History

PENDING_ROWS = 1024
NO_HISTORY = History()


class Accumulator(ABC):
    """The first update settles the columns. Single records wait in a buffer, and count all the same."""

    def __init__(self, choice: Choice, na: Any) -> None:
        self._choice = choice
        self._na = as_strings(na)
        self._recipe: Recipe | None = None
        self._pending: list[bytes] = []
        # The features and the keys known to be left out, unless the features were settled elsewhere.
        self._accounted: frozenset[str] | None = None if choice.columns is not None else frozenset()

    @property
    def columns(self) -> list[str]:
        return list(self._recipe.names) if self._recipe else []

    def _buffered(self, data: Any) -> bool:
        if self._recipe is None or (packed := self._recipe.packer.pack(data)) is None:
            return False
        if type(data) is dict and len(data) > len(self._recipe.names) and self._has_new_number(data):
            return False
        if len(self._pending) >= PENDING_ROWS:
            self._flush()
        self._pending.append(packed)
        return True

    def _has_new_number(self, record: dict[str, Any]) -> bool:
        return self._accounted is not None and any(
            isinstance(record[key], int | float) for key in record.keys() - self._accounted
        )

    def _pending_rows(self) -> Rows:
        return Rows(np.frombuffer(b"".join(self._pending)).reshape(len(self._pending), -1))

    @abstractmethod
    def _flush(self) -> None: ...

    def _plan(self, data: Any, choice: Choice) -> Plan:
        record = None if isinstance(data, dict) else as_record(data)
        if record is not None and (isinstance(record, Mapping) or not all(map(is_path, record))):
            data = [record]
        if self._recipe is not None:
            plan = plan_for(self._recipe, data, choice, lenient=True)
            if self._accounted is not None:
                choice.check_none_unused(plan.source, plan.wanted, self._accounted)
        else:
            plan = plan_fit(Input.of(data, self._na), choice, use_empty=True)
            check_covariance_fits(plan.recipe)
            announce(plan.hints())
        if self._accounted is not None:
            schema = plan.source.schema
            flags = (name for name, kind in schema.others.items() if kind is Kind.BOOLEAN)
            earlier = self._accounted if self._recipe else ()
            self._accounted = frozenset((*earlier, *plan.recipe.names, *schema.numeric, *flags))
        return plan


def is_nothing(data: Any) -> bool:
    """An empty batch is welcome, whatever columns it claims to have."""
    return (isinstance(data, list | tuple) and not data) or (isinstance(data, np.ndarray) and data.shape[:1] == (0,))


class Moments(Accumulator):
    """The count, means and co-moments of all the rows seen. `a + b` merges two and changes neither.

    >>> moments = Moments().update([[12, 20], [8, 20]]) + Moments().update([[10, 21], [10, 19]])
    >>> moments.n_rows, moments.mean.tolist()
    (4, [10.0, 20.0])
    """

    def __init__(
        self,
        *,
        columns: ColumnList | None = None,
        exclude: ColumnList | None = None,
        missing: str | None = None,
        na: Any = None,
        normalize: str | float | None = None,
        log1p: ColumnList | None = None,
    ) -> None:
        super().__init__(Choice(columns, exclude, missing, normalize=normalize, log1p=log1p), na)
        self._merged, self._history = NO_RESULT, NO_HISTORY

    @classmethod
    def _of(cls, recipe: Recipe | None, total: Partial = NO_RESULT, history: History = NO_HISTORY) -> Self:
        moments = cls(missing=recipe.missing if recipe else None)
        moments._recipe = recipe
        moments._accounted = None if recipe else moments._accounted
        moments._merged, moments._history = total.closed(), history
        return moments

    def update(self, data: Any, fweights: Any = None, aweights: Any = None) -> Self:
        """Add one record, or any source of rows. If any of it is refused, nothing is added."""
        if fweights is None and aweights is None and self._buffered(data):
            return self
        return self._add(data, replace(self._choice, fweights=fweights, aweights=aweights), Running())

    def _add(self, data: Any, choice: Choice, running: Running, float32: bool = False) -> Self:
        return self if is_nothing(data) else self._add_plan(self._plan(data, choice), running, float32)

    def _add_plan(self, plan: Plan, running: Running, float32: bool = False) -> Self:
        with Job(plan, running) as job:
            added = job.fold(Summarize(plan.recipe, float32), "scan")
        merged = self._total + added.closed()
        check_range(merged.comoments, plan.recipe.names, is_start=not self.n_rows)
        if self._recipe is None:
            self._recipe = plan.recipe
        if plan.source.is_files:
            self._history = self._history + History.of_input(plan) if self.n_rows else History.of_input(plan)
        self._merged, self._pending = merged, []
        return self

    @property
    def _total(self) -> Partial:
        if not self._pending:
            return self._merged
        return self._merged + Partial(summarize(self._pending_rows()), Tally(len(self._pending)))

    def _flush(self) -> None:
        self._merged, self._pending = self._total, []

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _pending=[*self._pending])
        return twin

    def __add__(self, other: "Moments") -> "Moments":
        if not isinstance(other, Moments):
            return NotImplemented
        ours, theirs = self._recipe, other._recipe
        if ours is None or theirs is None:
            return copy(self if ours else other)
        ours.quantity.check_same(theirs.quantity, "the second")
        order = column_order(ours, theirs)
        if ours.steps != theirs.steps.reordered(order):
            first, second = (" and ".join(each.steps.describe(each.names)) or "no steps" for each in (ours, theirs))
            raise StreamPCAError(f"the rows were prepared in different ways: {first}, against {second}")
        _check_same_weights(ours, theirs, order)
        total = self._total + other._total.reordered(order)
        check_range(total.comoments, ours.names)
        missing = ours.missing if ours.missing == theirs.missing else _merged_mode(self, other)
        return self._of(
            replace(ours, missing=missing, na=as_strings((*ours.na, *theirs.na))), total, self._history + other._history
        )

    def __radd__(self, other: object) -> "Moments":
        return copy(self) if other == 0 else NotImplemented  # so that sum() works

    @property
    def n_rows(self) -> int:
        return self._merged.tally.n_used + len(self._pending)

    @property
    def n_rows_dropped(self) -> int:
        return self._merged.tally.n_dropped

    @property
    def mean(self) -> Floats:
        if not (state := self._total.comoments).n_rows:
            raise StreamPCAError("too few rows: there is no mean of 0 usable rows")
        return np.where(state.observed > 0, state.mean, np.nan)

    def _arguments(self, ddof: float) -> tuple[Comoments, float, bool, list[str]]:
        check_amount("ddof", ddof)
        return self._total.comoments, ddof, self._choice.missing == "pairwise", self.columns

    def variance(self, ddof: float = 1) -> Floats:
        return variances(*self._arguments(ddof))

    def covariance(self, ddof: float = 1) -> Floats:
        return covariance(*self._arguments(ddof))

    def correlation(self) -> Floats:
        """The covariance scaled to a unit diagonal. A constant column has zeros.

        With `missing="pairwise"` it is that of pandas: each pair has its own rows, and NaN if it is constant there.
        """
        if self._choice.missing == "pairwise":
            self.variance(0)  # which refuses moments of no rows
            return pairwise_correlation(self._total.comoments)
        matrix = self.covariance(0)
        spread = np.sqrt(matrix.diagonal())
        spread = np.where(spread > 0, spread, np.inf)
        return matrix / spread / spread[:, None]

    def __repr__(self) -> str:
        return f"<Moments of {plural(self.n_rows, 'row')} and {plural(len(self.columns), 'column')}>"


def column_order(ours: Recipe, theirs: Recipe) -> list[int]:
    """Where each of our columns is among theirs."""
    found = _on_the_same_grid(ours, theirs) or find_columns(ours.names, theirs.names)
    order = [position for position in found if position is not None]
    if len(order) == len(ours.names) == len(theirs.names):
        return order
    if ours.named != theirs.named and not (ours.grid and theirs.grid) and len(ours.names) == len(theirs.names):
        return list(range(len(found)))
    only_ours = [name for name, position in zip(ours.names, found, strict=True) if position is None]
    only_theirs = [theirs.names[position] for position in sorted(set(range(len(theirs.names))).difference(order))]
    sides = (("first", only_ours), ("second", only_theirs))
    raise StreamPCAError(
        "the columns differ: "
        + ", and ".join(f"only the {side} has {listing(names)}" for side, names in sides if names)
    )


def _on_the_same_grid(ours: Recipe, theirs: Recipe) -> list[int | None]:
    if not ours.grid or not theirs.grid or (cells := ours.grid.cells_in(theirs.grid, "the second")) is None:
        return []
    columns = {cell: column for column, cell in enumerate(theirs.positions or range(len(cells)))}
    return [columns.get(cell) for cell in cells[list(ours.positions or range(len(cells)))].tolist()]


def _check_same_weights(ours: Recipe, theirs: Recipe, order: list[int]) -> None:
    first, second = (np.array(each.column_weights or np.ones(len(order))) for each in (ours, theirs))
    if not np.allclose(first, second[order], rtol=1e-6, atol=0):  # which allows for latitudes in float32
        raise StreamPCAError("they differ in ", Option("column_weights"))


def _merged_mode(first: Moments, second: Moments) -> str | None:
    """Rules for missing values may differ as long as they have made no difference."""
    modes = [(each._choice.missing, bool(np.any(each._merged.tally.gaps))) for each in (first, second)]
    applied = {mode or "drop" for mode, had_gaps in modes if had_gaps}
    if len(applied) > 1:
        raise StreamPCAError(f"missing values were handled in different ways: {listing(sorted(applied))}")
    return applied.pop() if applied else modes[0][0]
