"""The one driver: it picks a runner, takes results in order, and stops at the first fault."""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ..errors import StreamPCAError
from ..messages.notices import tell
from ..process.signals import terminate_as_interrupt
from ..readers.block import Block
from ..readers.source import ReadySplit, Split
from ..recipe.plan import Plan
from ..recipe.screen import Screened
from ..recipe.tally import NO_ROWS, Partial, Tally
from .progress import Advance, progress_bar
from .protocols import Keeping, Reducer, Runner, Splits, State, Task
from .runners.threads import ThreadRunner
from .running import Running
from .tasks import Answer, Map, Reduce, check_finite, just_rows

if TYPE_CHECKING:
    from .checkpoint import Checkpoint

Result = TypeVar("Result")


class Job:
    """Passes over the source of one plan. Use it in a `with` block."""

    def __init__(self, plan: Plan, running: Running) -> None:
        self.plan, self.source, self.running = plan, plan.source, running
        self.tally = NO_ROWS  # of the latest ordered pass, so far
        self._needs_numbering = bool(plan.screen.weights.arrays) and not self.source.numbers_rows
        self._splits: Splits = self._numbered if self._needs_numbering else plan.splits
        self._is_kept = False
        self._started: Iterable[Split] | None = None  # the next pass, if `first_block` has looked into it
        self._resources = ExitStack()
        self._advance: Advance | None = None
        self._client: Any = None
        self._cluster: Runner | None = None

    def __enter__(self) -> Self:
        if self.running.client is not None:
            from .runners.connection import connected

            self._client = self._resources.enter_context(connected(self.running.client))
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def runner(self, result_bytes: float = 0) -> Runner:
        """For any splits: on the user's cluster, or else on threads."""
        if self._client is None:
            return ThreadRunner(self.running.threads(self.source, result_bytes), self.source.live)
        from .runners.cluster import ClusterRunner

        self._cluster = self._cluster or ClusterRunner(self._client)
        return self._cluster

    def _source_runner(self, result_bytes: float = 0) -> Runner:
        if not self.source.is_dask or self._needs_numbering:
            return self.runner(result_bytes)
        from .runners.collection import CollectionRunner

        threads = self.running.threads(self.source, result_bytes)
        return CollectionRunner(self.source, self.plan.selection, self._client, threads, self._advance)

    def _numbered(self) -> Iterator[Split]:
        """An array of weights needs row numbers, which are known only once the rows before are parsed."""
        start = 0
        for step in ThreadRunner(self.running.threads(self.source)).map(_all_blocks, self.plan.splits()):
            for block in step.result:
                block.first_row, start = start, start + len(block)
            yield ReadySplit(step.result, step.size)

    def keep_parsed(self, n_passes: float = math.inf) -> None:
        """Before several passes: have the first one keep what cannot be read again, or not cheaply."""
        if not self._is_kept and (self.source.parsed or not self.source.repeatable):
            kept = self._source_runner().kept(self._splits, Keeping(n_passes, self.source.repeatable))
            self._splits, self._is_kept = self._resources.enter_context(kept), True

    def first_block(self) -> Block | None:
        """A look at how the next pass will start."""
        splits = iter(self._next_pass())
        head = list(islice(splits, 1))
        self._started = chain(head, splits)
        with closing(self._source_runner().map(_first_block, head)) as steps:
            return next((step.result for step in steps), None)

    def _next_pass(self) -> Iterable[Split]:
        started, self._started = self._started, None
        return started or self._splits()

    @contextmanager
    def _pass(self, label: str) -> Iterator[Advance]:
        with progress_bar(self.source, label, self.running.progress) as self._advance:
            try:
                yield self._advance or (lambda _: None)
            except StreamPCAError:
                self.source.check_unchanged()  # which would be the real cause
                raise
            self.source.check_unchanged()

    def fold(
        self, reducer: Reducer[Any], label: str, checkpoint: "Checkpoint | None" = None, finds_extremes: bool = False
    ) -> Partial:
        """The sum of the reducer's values over all the rows."""
        state, task = checkpoint.start if checkpoint else State(), Reduce(self.plan.screen, reducer, finds_extremes)
        with self._pass(label) as advance, ExitStack() as stack:
            advance(state.size)
            if checkpoint:
                stack.enter_context(terminate_as_interrupt())
            steps = self._source_runner(reducer.result_bytes).fold(task, self._next_pass(), state.n_splits)
            try:
                for step in stack.enter_context(closing(steps)):
                    total = state.total + step.result
                    total.tally.stop_at_fault()
                    state = State(total, state.n_splits + step.n_splits, state.size + step.size)
                    advance(step.size)
                    if checkpoint:
                        checkpoint.save_if_due(state)
            except KeyboardInterrupt:
                if checkpoint:
                    checkpoint.save(state)
                raise
        if checkpoint:
            checkpoint.save(state)  # so that a failure to save the result does not cost the pass
        self._check_weights(state.total.tally)
        return state.total

    def _check_weights(self, tally: Tally) -> None:
        for weights in self.plan.screen.weights.arrays:
            if len(weights) != tally.n_read:
                raise StreamPCAError(f"there are {len(weights):,} weights for {tally.n_read:,} rows")

    def answers(self, task: Task[list[Answer[Result]]], label: str) -> Iterator[Result]:
        """Each block's answer, in order. While one is being handled, `tally` covers the blocks before it."""
        self.tally = NO_ROWS
        with self._pass(label) as advance, closing(self._source_runner().map(task, self._next_pass())) as steps:
            for step in steps:
                for value, tally in step.result:
                    after = self.tally + tally
                    if after.fatal and after.fatal != (tally.fatal and self.tally.locate(tally.fatal)):
                        after.stop_at_fault()  # the block breaks a habit, so its answer may be wrong
                    yield value
                    for fault in tally.faults if self.plan.screen.report_each else ():
                        if not tally.fatal or fault.place < tally.fatal.place:
                            tell("no scores for ", self.tally.locate(fault).words)
                    self.tally = after
                    after.stop_at_fault()
                advance(step.size)

    def screened(self, label: str) -> Iterator[Screened]:
        """Each block with the verdict on its rows, in order, for a caller that keeps state between them."""
        yield from self.answers(Map(self.plan.screen, check_finite, just_rows), label)
        self._check_weights(self.tally)


def _all_blocks(blocks: Iterable[Block], _number: int) -> list[Block]:
    return list(blocks)


def _first_block(blocks: Iterable[Block], _number: int) -> Block | None:
    return next(iter(blocks), None)
