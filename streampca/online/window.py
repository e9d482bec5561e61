"""The latest rows, exactly."""

from collections.abc import Sequence
from typing import Any

from ..core.panes import PaneQueue
from ..engine.reducers import moments_bytes
from ..errors import StreamPCAError, check_count
from ..immutable import immutable
from ..messages.wording import format_bytes, plural
from ..process.machine import fits_in_memory
from ..readers.block import Block
from ..readers.names import ColumnList
from ..readers.problems import Problem
from ..recipe.choice import Choice
from ..recipe.recipe import Recipe
from ..recipe.screen import Screen
from ..recipe.tally import Partial
from .forgetting import Forgetting, summarized

DEFAULT_PANES = 100
RUNS, MIN_RUN = 8, 8  # in the queue, and panes in each


def _piece(block: Block, start: int, stop: int) -> Block:
    def within(problems: dict[int, Problem]) -> dict[int, Problem]:
        return {row - start: problem for row, problem in problems.items() if start <= row < stop}

    return Block(block.values[start:stop], block.origin, bad=within(block.bad))


@immutable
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
        normalize: str | float | None = None,
        log1p: ColumnList | None = None,
    ) -> None:
        super().__init__(Choice(columns, exclude, missing, normalize=normalize, log1p=log1p), na)
        check_count("size", size, 2)
        step = max(1, size // DEFAULT_PANES) if step is None else step
        check_count("step", step, 1, size)
        self.size: int = int(size)
        self.step: int = int(step)
        self._state = _Panes(self._queue(), Partial(), 0)

    def _queue(self, runs: Sequence[Sequence[Partial]] = (), newer: Sequence[Partial] = ()) -> PaneQueue[Partial]:
        run_length = max(MIN_RUN, self.size // self.step // RUNS)
        return PaneQueue(Partial(), run_length, [[*run] for run in runs], [*newer])

    def _first_row(self, n_seen: int) -> int:
        return max(0, -((self.size - n_seen) // self.step) * self.step)

    @property
    def rows(self) -> range:
        """The rows covered now, numbered from 0 in order of arrival."""
        n_seen = self._state.n_seen + len(self._pending)
        return range(self._first_row(n_seen), n_seen)

    def _check_memory(self, recipe: Recipe) -> None:
        # An update keeps the panes that it replaces until all of its rows are accepted.
        n_panes = self.size // self.step
        if not fits_in_memory(needed := 2 * n_panes * (moments_bytes(recipe) + 2000)):
            raise StreamPCAError(
                f"{plural(n_panes, 'pane')} need about {format_bytes(needed)} of memory. Use a larger step."
            )

    def _advanced(self, state: _Panes, block: Block, screen: Screen) -> _Panes:
        end = state.n_seen + len(block)
        full, filling, row = state.full.copy(), state.filling, state.n_seen
        if (first := self._first_row(end)) >= row and first:  # nothing before it will stay
            full, filling, row = self._queue(), Partial(), first
        while row < end:
            stop = min(end, row - row % self.step + self.step)
            filling += summarized(_piece(block, row - state.n_seen, stop - state.n_seen), screen)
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
            "filling": state.filling,
            "newer": state.full.newer,
            "runs": state.full.runs,
        }

    def _restore_state(self, stored: dict[str, Any]) -> None:
        self._state = _Panes(self._queue(stored["runs"], stored["newer"]), stored["filling"], stored["n_seen"])

    def __repr__(self) -> str:
        return f"<Window of {self.size:,} rows in steps of {self.step:,}, covering {self.rows}>"
