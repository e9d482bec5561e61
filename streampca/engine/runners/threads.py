"""The local runner: a pool of threads, since the parser and BLAS both release the GIL."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from itertools import chain, islice
from typing import Any, TypeVar

from ...process.blas import one_blas_thread
from ...readers.source import Split
from ...recipe.tally import Partial
from ..protocols import Keeping, Splits, Step, Task

Item = TypeVar("Item")
Result = TypeVar("Result")


def run_split(task: Task[Result], split: Split, number: int) -> Result:
    # Workers already fill the cores, and one BLAS thread gives the same bits for any number of them.
    with one_blas_thread():
        return task(split.blocks(), number)


def in_order(
    start: Callable[[Item], Any], items: Iterable[Item], depth: int | Callable[[], int]
) -> Iterator[tuple[Item, Any]]:
    """Each item with the result of its future, with at most `depth` in flight. A function lets that number change."""
    pending: deque[tuple[Item, Any]] = deque()
    try:
        rest, failure = iter(items), None
        while True:
            try:
                has_room = len(pending) < (depth() if callable(depth) else depth)
                if failure is None and has_room and (item := next(rest, None)) is not None:
                    pending.append((item, start(item)))
                    continue
            except Exception as error:  # raised in its turn, so the first fault in the data is the one named
                failure = error
            if not pending:
                break
            yield pending[0][0], pending[0][1].result()
            pending.popleft()
        if failure is not None:
            raise failure
    finally:
        for _, future in pending:
            future.cancel()


class ThreadRunner:
    def __init__(self, workers: int, live: bool = False) -> None:
        self.workers = workers
        self.live = live

    def map(self, task: Task[Result], splits: Iterable[Split], skip: int = 0) -> Generator[Step[Result], None, None]:
        splits = iter(splits)
        first = [] if self.live else list(islice(splits, 2))
        if not self.live and len(first) < 2:  # no pool to start, and BLAS may use every core
            yield from (Step(task(split.blocks(), 0), 1, split.size) for split in first[skip:])
            return
        numbered = islice(enumerate(chain(_drained(first), splits)), skip, None)
        with ThreadPoolExecutor(self.workers, "streampca") as pool:
            results = (_as_they_arrive if self.live else in_order)(
                lambda item: pool.submit(run_split, task, item[1], item[0]),
                numbered,
                self.workers + max(1, self.workers // 2),
            )
            try:
                for (_, split), result in results:
                    yield Step(result, 1, split.size)
            finally:
                pool.shutdown(cancel_futures=True)

    def fold(self, task: Task[Partial], splits: Iterable[Split], skip: int = 0) -> Generator[Step[Partial], None, None]:
        return self.map(task, splits, skip)

    def kept(self, splits: Splits, keeping: Keeping) -> AbstractContextManager[Splits]:
        from ..keeping import KeptSplits

        return closing(KeptSplits(splits, keeping))


def _drained(items: list[Item]) -> Iterator[Item]:
    while items:
        yield items.pop(0)


def _as_they_arrive(
    start: Callable[[Item], Future[Any]], items: Iterable[Item], depth: int
) -> Iterator[tuple[Item, Any]]:
    """Like in_order, but waiting for the next item never holds back a finished result."""
    started: queue.Queue[Any] = queue.Queue(depth)

    def feed() -> None:
        try:
            for item in items:
                started.put((item, start(item)))
            started.put(None)
        except Exception as error:
            started.put(error)

    threading.Thread(target=feed, daemon=True).start()
    while (entry := started.get()) is not None:
        if isinstance(entry, Exception):
            raise entry
        yield entry[0], entry[1].result()
