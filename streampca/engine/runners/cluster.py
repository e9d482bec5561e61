"""The runner for a distributed cluster, whose workers read their own splits.

Splits are added up in a tree whose shape depends only on the splits. A task may work out a large branch of it or a
single leaf, as suits the number of workers, and the sum has the same bits either way.
"""

import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from ...errors import StreamPCAError
from ...immutable import immutable
from ...readers.block import Block
from ...readers.files.file import UnreadableError
from ...readers.source import ReadySplit, Split
from ...recipe.tally import Partial, add_all
from ..protocols import Keeping, Splits, Step, Task
from .connection import RETRIES, Cluster
from .threads import in_order, run_split

FAN_IN = 4
WAVE_SPLITS = FAN_IN**3  # whose sum the client gets as one
TASK_SPLITS = FAN_IN**2  # at most
TASK_BYTES = 512 << 20  # of input, at most, unless one split has more
TASKS_A_THREAD = 4  # that must be left, for tasks to be large. So the last ones end at about the same time.
WAVES_A_THREAD = 8  # in flight, which shows an adaptive cluster that there is work for more
HELD_BYTES = 128 << 20  # in a wave, of data that only the client could read
ANSWER_BYTES = 32 << 20  # from one task

Node = TypeVar("Node")
Result = TypeVar("Result")


def branches(leaves: Sequence[Node]) -> Iterator[Sequence[Node]]:
    """Neighbours only, so that rows stay in order."""
    length = 1
    while length * FAN_IN < len(leaves):
        length *= FAN_IN
    return (leaves[start : start + length] for start in range(0, len(leaves), length))


def merge_tree(leaves: Sequence[Node], merge: Callable[[Sequence[Node]], Node]) -> Node:
    return leaves[0] if len(leaves) == 1 else merge([merge_tree(branch, merge) for branch in branches(leaves)])


@immutable
class _Parcel:
    """Keeps Dask from searching through splits for futures, and from logging them."""

    splits: Sequence[Split]


def _run(task: Task[Result], split: Split, number: int) -> Result:
    try:
        return run_split(task, split, number)
    except UnreadableError as error:
        advice = "" if error.is_remote else ". Every worker must see the input under the same path, or use a URL."
        raise StreamPCAError(f"a worker {error}{advice}") from None


def _sum(task: Task[Partial], splits: Sequence[Split], first: int) -> Partial:
    if len(splits) == 1:
        return _run(task, splits[0], first)
    total = Partial()
    for branch in branches(splits):
        if not total.tally.fatal:
            total, first = total + _sum(task, branch, first), first + len(branch)
    return total


def _each(task: Task[Result], splits: Sequence[Split], first: int) -> list[Result]:
    return [_run(task, split, number) for number, split in enumerate(splits, first)]


def _only(task: Task[Result], splits: Sequence[Split], first: int) -> Result:
    return _run(task, splits[0], first)


def _on_worker(
    work: Callable[..., Result], task: Callable[[], Task[Any]], given: _Parcel | Split, first: int
) -> Result:
    return work(task(), given.splits if isinstance(given, _Parcel) else [given], first)


def _identity(value: Any) -> Any:
    return value


def _load(blocks: Iterable[Block], _number: int) -> ReadySplit:
    return ReadySplit(list(blocks), 0)


class KeptSplit(NamedTuple):
    future: Any
    size: int

    def blocks(self) -> Iterable[Block]:
        return self.future.result().blocks()


def _held(splits: Iterable[Split]) -> int:
    return sum(getattr(split, "bytes_held", 0) for split in splits)


class _Queue:
    """The splits that are still to be sent, with a look at how many there are."""

    def __init__(self, splits: Iterable[Split], skip: int = 0) -> None:
        self._rest, self._ahead = islice(splits, skip, None), deque[Split]()
        self._n_taken, self._held_ahead = skip, 0
        self._failure: Exception | None = None

    def count(self, up_to: int) -> int:
        try:
            while len(self._ahead) < up_to and self._held_ahead < HELD_BYTES and (more := list(islice(self._rest, 1))):
                self._ahead += more
                self._held_ahead += _held(more)
        except Exception as error:  # raised in its turn, so the first fault in the data is the one named
            self._failure, self._rest = error, islice((), 0)
        return min(len(self._ahead), up_to)

    def runs(self, length: Callable[[], int]) -> Iterator["_Run"]:
        while self.count(1):
            splits, held, most = list[Split](), 0, length()
            while len(splits) < most and held < HELD_BYTES and self.count(1):
                splits.append(self._ahead.popleft())
                held += (size := _held(splits[-1:]))
                self._held_ahead -= size
            self._n_taken += len(splits)
            yield _Run(self._n_taken - len(splits), splits, [split.size for split in splits], held > 0)
        if self._failure is not None:
            raise self._failure


class _Run(NamedTuple):
    """Consecutive splits."""

    first: int
    splits: list[Split]  # emptied once they have been sent
    sizes: list[int]
    holds_data: bool


class _Pending(NamedTuple):
    cluster: Cluster
    future: Any

    def result(self) -> Any:
        return self.cluster.result(self.future)

    def cancel(self) -> None:
        self.future.release()


class ClusterRunner:
    def __init__(self, client: Any) -> None:
        self.client, self.cluster = client, Cluster(client)

    def _submit(self, work: Callable[..., Any], shared: Any, splits: Sequence[Split], first: int) -> Any:
        given = splits[0].future if isinstance(splits[0], KeptSplit) else _Parcel(list(splits))
        with _large_graphs_allowed():
            return self.client.submit(_on_worker, work, shared, given, first, pure=False, retries=RETRIES)

    def _share(self, task: Task[Any]) -> Any:
        """Sent once as a task of its own, which unlike scattered data survives the loss of a worker."""
        with _large_graphs_allowed():
            return self.client.submit(_identity, partial(_identity, task), pure=False)

    def _task_length(self, queue: _Queue, in_hand: int = 0) -> int:
        n_tasks = TASKS_A_THREAD * self.cluster.threads
        return min(TASK_SPLITS, max(1, (in_hand + queue.count(n_tasks * TASK_SPLITS)) // n_tasks))

    def _tree(self, shared: Any, splits: Sequence[Split], first: int, task_length: int) -> Any:
        is_small = len(splits) <= task_length and sum(split.size for split in splits) <= TASK_BYTES
        if len(splits) == 1 or (is_small and not any(isinstance(split, KeptSplit) for split in splits)):
            return self._submit(_sum, shared, splits, first)
        sums = []
        for branch in branches(splits):
            sums.append(self._tree(shared, branch, first, task_length))
            first += len(branch)
        return self.client.submit(add_all, *sums, pure=False)

    def fold(self, task: Task[Partial], splits: Iterable[Split], skip: int = 0) -> Generator[Step[Partial], None, None]:
        queue, holds_data = _Queue(splits, skip), False

        def start(wave: _Run) -> _Pending:
            nonlocal holds_data
            holds_data = wave.holds_data
            future = self._tree(
                shared, wave.splits, wave.first, 1 if holds_data else self._task_length(queue, len(wave.splits))
            )
            wave.splits.clear()
            return _Pending(self.cluster, future)

        def depth() -> int:
            return 2 if holds_data else WAVES_A_THREAD * self.cluster.threads

        with self.cluster.explained_failures():
            shared = self._share(task)
            for wave, result in in_order(start, queue.runs(lambda: WAVE_SPLITS), depth):
                yield Step(result, len(wave.sizes), sum(wave.sizes))

    def map(self, task: Task[Result], splits: Iterable[Split]) -> Generator[Step[Result], None, None]:
        queue, most_splits, may_join = _Queue(splits), 1, True

        def start(run: _Run) -> _Pending:
            nonlocal may_join
            may_join = not run.holds_data and not isinstance(run.splits[0], KeptSplit)
            future = self._submit(_each, shared, run.splits, run.first)
            run.splits.clear()
            return _Pending(self.cluster, future)

        def length() -> int:
            return min(most_splits, self._task_length(queue)) if may_join and most_splits > 1 else 1

        with self.cluster.explained_failures():
            shared, largest = self._share(task), 1
            for run, results in in_order(start, queue.runs(length), lambda: 3 * self.cluster.threads):
                if run.first < TASK_SPLITS:  # the first answers show how many fit in a task
                    largest = max(largest, len(pickle.dumps(results[0])))
                    most_splits = max(1, ANSWER_BYTES // largest)
                yield from (Step(result, 1, size) for result, size in zip(results, run.sizes, strict=True))

    @contextmanager
    def kept(self, splits: Splits, keeping: Keeping) -> Iterator[Splits]:
        """Parsed blocks stay on the workers, where Dask spills them to disk and frees them afterwards."""
        if keeping.can_reread and keeping.n_passes <= 2:  # not worth the risk of filling the workers' disks
            yield splits
            return
        with self.cluster.explained_failures():
            load = self._share(_load)
            held = [KeptSplit(self._submit(_only, load, [split], 0), split.size) for split in splits()]
        try:
            yield lambda: held
        finally:
            for split in held:
                split.future.release()


@contextmanager
def _large_graphs_allowed() -> Iterator[None]:
    """Waves are bounded here, so Dask's warning about their size would only alarm."""
    import dask

    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        yield
