"""Accumulators that forget: the latest rows exactly, or all rows with fading weights."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np

from . import store
from .columns import ColumnList
from .core.comoments import Floats
from .core.covariance import check_range
from .core.panes import PaneQueue
from .core.solution import ComponentCount, Settings
from .core.subspaces import align_signs
from .core.summarize import summarize
from .engine.features import Features
from .engine.screening import Rules, screened_result
from .engine.solvers import moments_bytes
from .engine.tally import Partial, Tally
from .engine.tasks import check_finite
from .errors import StreamPCAError, UsageError, format_bytes, plural
from .machine import fits_in_memory
from .model import Model
from .moments import Accumulator, Moments, is_nothing
from .readers.base import Block
from .writers.atomic import PathLike

DEFAULT_PANES = 100
State = TypeVar("State")


def _piece(block: Block, start: int, stop: int) -> Block:
    def within(problems: dict[int, str]) -> dict[int, str]:
        return {row - start: problem for row, problem in problems.items() if start <= row < stop}

    return Block(block.values[start:stop], block.origin, bad=within(block.bad))


def _summarized(block: Block, rules: Rules) -> Partial:
    state, screened = screened_result(block, rules, summarize)
    return Partial(state, replace(screened.tally, faults=()).closed())


class Forgetting(Accumulator, Generic[State]):
    """Time is counted in rows as they arrive, and a dropped row takes its turn too."""

    _state: State

    def __init__(self, columns: ColumnList | None, exclude: ColumnList | None, missing: str | None, na: Any) -> None:
        super().__init__(columns, exclude, missing, na)
        self._signs: Floats | None = None  # W of the latest model

    @abstractmethod
    def _advanced(self, state: State, block: Block, rules: Rules) -> State:
        """The state after the block. The given one must stay as it is."""

    @abstractmethod
    def _total_of(self, state: State) -> Partial: ...

    @abstractmethod
    def _stored(self, state: State) -> dict[str, Any]: ...

    @abstractmethod
    def _restore_state(self, stored: dict[str, Any], width: int) -> None: ...

    def _check_memory(self, features: Features) -> None:
        """The general check on d x d is enough, unless many such matrices are kept."""

    def update(self, data: Any) -> Self:
        """Add one record, or any source of rows. If any of it is refused, nothing is added."""
        if self._buffered(data) or is_nothing(data):
            return self
        plan, state, tally = self._plan(data, self._choice), self._current, Tally()
        if self._features is None:
            self._check_memory(plan.features)
        for split in plan.source.splits(plan.request):
            for block in split.blocks():
                # The whole block is judged first, even rows that are forgotten at once.
                tally += screened_result(block, plan.rules, check_finite)[1].tally
                tally.stop_at_fault()
                state = self._advanced(state, block, plan.rules)
        check_range(self._total_of(state).comoments, plan.features.names)
        if self._features is None:
            self._settle(plan.features)
        self._state, self._pending = state, []
        return self

    @property
    def _current(self) -> State:
        if not self._pending:
            return self._state
        return self._advanced(self._state, Block(self._pending_rows().values), Rules(tuple(self.columns)))

    def _flush(self) -> None:
        self._state, self._pending = self._current, []

    @property
    def moments(self) -> Moments:
        return Moments._of(self._features, self._total_of(self._current))

    def model(
        self,
        n_components: ComponentCount = None,
        *,
        standardize: bool = False,
        whiten: bool = False,
        ddof: float = 1,
        scale_ddof: float = 0,
    ) -> Model:
        """The PCA as of now. Its components keep the signs that they had in the previous call."""
        self._flush()
        model = Model._solved(self.moments, Settings(n_components, standardize, whiten, ddof, scale_ddof))
        vectors = model.W if self._signs is None else align_signs(model.W, self._signs)
        self._signs = vectors if self._signs is None else np.hstack([vectors, self._signs[:, vectors.shape[1] :]])
        return replace(model, _solution=replace(model._solution, vectors=vectors))

    def save(self, path: PathLike) -> None:
        choice = {name: getattr(self._choice, name) for name in ("columns", "exclude")}
        options = {name: v if isinstance(v, str | int | None) else list(v) for name, v in choice.items()}
        content = {
            "options": {**options, "missing": self._choice.missing, "na": self._na},
            "features": self._features and vars(self._features),
            "signs": self._signs,
        }
        store.save(path, type(self).__name__.lower(), {**content, **self._stored(self._current)})

    @classmethod
    def load(cls, path: PathLike) -> Self:
        with store.opened(path, cls.__name__.lower()) as (_, content):
            return cls._restore(content)

    @classmethod
    def _restore(cls, content: dict[str, Any]) -> Self:
        restored = cls(**content["shape"], **content["options"])
        restored._settle(content["features"] and Features.restore(content["features"]))
        restored._signs = content["signs"]
        restored._restore_state(content, len(restored.columns))
        return restored


@dataclass(frozen=True, eq=False)
class _Panes:
    full: PaneQueue[Partial]
    filling: Partial
    n_seen: int


class Window(Forgetting[_Panes]):
    """The exact moments of the latest `size` rows, kept as panes of `step` rows.

    A pane leaves whole, as soon as its first row is over `size` rows old. So when `size` is a multiple of
    `step`, the window holds exactly `size` rows at each step, and at least `size - step + 1` in between.
    """

    def __init__(
        self,
        size: int,
        step: int | None = None,
        *,
        columns: ColumnList | None = None,
        exclude: ColumnList | None = None,
        missing: str | None = None,
        na: Any = None,
    ) -> None:
        super().__init__(columns, exclude, missing, na)
        if not isinstance(size, int | np.integer) or size < 2:
            raise UsageError(f"size is a number of rows from 2, not {size!r}")
        step = max(1, size // DEFAULT_PANES) if step is None else step
        if not isinstance(step, int | np.integer) or not 1 <= step <= size:
            raise UsageError(f"step is a number of rows from 1 to size, not {step!r}")
        self.size: int = int(size)
        self.step: int = int(step)
        self._state = _Panes(PaneQueue(Partial(), Partial()), Partial(), 0)

    def _first_row(self, n_seen: int) -> int:
        return max(0, -((self.size - n_seen) // self.step) * self.step)

    @property
    def rows(self) -> range:
        """The rows covered now, numbered from 0 in order of arrival."""
        n_seen = self._state.n_seen + len(self._pending)
        return range(self._first_row(n_seen), n_seen)

    def _check_memory(self, features: Features) -> None:
        n_panes = self.size // self.step
        if not fits_in_memory(needed := n_panes * (moments_bytes(features) + 2000)):
            raise StreamPCAError(
                f"{plural(n_panes, 'pane')} need about {format_bytes(needed)} of memory. Use a larger step."
            )

    def _advanced(self, state: _Panes, block: Block, rules: Rules) -> _Panes:
        end = state.n_seen + len(block)
        full, filling, row = state.full.copy(), state.filling, state.n_seen
        if (first := self._first_row(end)) >= row and first:  # nothing before it will stay
            full, filling, row = PaneQueue(Partial(), Partial()), Partial(), first
        while row < end:
            stop = min(end, row - row % self.step + self.step)
            filling += _summarized(_piece(block, row - state.n_seen, stop - state.n_seen), rules)
            if not stop % self.step:
                full.push(filling)
                filling = Partial()
            row = stop
        while len(full) > end // self.step - first // self.step:
            full.drop_oldest()
        return _Panes(full, filling, end)

    def _total_of(self, state: _Panes) -> Partial:
        return state.full.total + state.filling

    def _stored(self, state: _Panes) -> dict[str, Any]:
        return {
            "shape": {"size": self.size, "step": self.step},
            "n_seen": state.n_seen,
            "filling": state.filling.stored(),
            "newer": [pane.stored() for pane in state.full.newer],
            "older": [pane.stored() for pane in state.full.older],
        }

    def _restore_state(self, stored: dict[str, Any], width: int) -> None:
        full = PaneQueue(Partial(), Partial(), older=[Partial.restore(pane, width) for pane in stored["older"]])
        for pane in stored["newer"]:
            full.push(Partial.restore(pane, width))
        self._state = _Panes(full, Partial.restore(stored["filling"], width), stored["n_seen"])

    def __repr__(self) -> str:
        return f"<Window of {self.size:,} rows in steps of {self.step:,}, covering {self.rows}>"


class Decay(Forgetting[Partial]):
    """Moments in which a row's weight halves with every `half_life` rows that arrive after it.

    The weights are `aweights` in the sense of np.cov.
    """

    def __init__(
        self,
        half_life: float,
        *,
        columns: ColumnList | None = None,
        exclude: ColumnList | None = None,
        missing: str | None = None,
        na: Any = None,
    ) -> None:
        super().__init__(columns, exclude, missing, na)
        if not isinstance(half_life, int | float | np.number) or not 0 < half_life < math.inf:
            raise UsageError(f"half_life is a positive number of rows, not {half_life!r}")
        self.half_life: float = float(half_life)
        self._state = Partial()

    def _advanced(self, state: Partial, block: Block, rules: Rules) -> Partial:
        with np.errstate(under="ignore"):
            weights = np.exp2(np.arange(1 - len(block), 1) / self.half_life)
        weights[weights < 1e-150] = 0  # whose squares would be slow subnormals
        latest = _summarized(replace(block, first_row=0), replace(rules, aweights=weights))
        return Partial(state.comoments.faded(0.5 ** (len(block) / self.half_life)), state.tally) + latest

    def _total_of(self, state: Partial) -> Partial:
        return state

    def _stored(self, state: Partial) -> dict[str, Any]:
        return {"shape": {"half_life": self.half_life}, "total": state.stored()}

    def _restore_state(self, stored: dict[str, Any], width: int) -> None:
        self._state = Partial.restore(stored["total"], width)

    def __repr__(self) -> str:
        return f"<Decay with half-life {self.half_life:,g}, after {plural(self._current.tally.n_read, 'row')}>"
