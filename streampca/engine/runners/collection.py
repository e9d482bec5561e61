"""The runner for Dask arrays and frames: one graph, so that each partition is computed once."""

import uuid
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import dask
from dask.callbacks import Callback
from dask.core import flatten
from dask.task_spec import DataNode, TaskRef
from dask.task_spec import Task as DaskTask

from ...immutable import immutable
from ...process.blas import one_blas_thread
from ...readers.objects.partitions import DaskSource, PartitionSplit, Reader
from ...readers.schema import Selection
from ...readers.source import Source, Split
from ...recipe.tally import Partial, add_all
from ..protocols import Keeping, Result, Splits, Step, Task
from .cluster import merge_tree
from .connection import RETRIES, Cluster
from .threads import ThreadRunner


def _reduce_partition(
    partition: Any, number: int, first_row: int | None, shared: tuple[Task[Partial], Reader]
) -> Partial:
    task, reader = shared
    with one_blas_thread():
        return task(reader.blocks(partition, first_row), number)


def _count(_: Partial, n_partitions: int) -> int:
    return n_partitions


@immutable
class _Submitted:
    """A partition that the cluster computes, which need not be the one that Dask would choose by itself."""

    partition: Any
    cluster: Cluster

    def compute(self) -> Any:
        with self.cluster.explained_failures():
            return self.cluster.result(self.cluster.client.compute(self.partition, retries=RETRIES))


class CollectionRunner(ThreadRunner):
    """Ordered passes compute one partition at a time, and finish it on a thread."""

    def __init__(
        self, source: Source, wanted: Selection[str], client: Any, workers: int, advance: Callable[[int], Any] | None
    ) -> None:
        assert isinstance(source, DaskSource)
        super().__init__(workers)
        self.source, self.reader, self.advance = source, source.reader(wanted), advance
        self.get = client.get if client else dask.base.get_scheduler(collections=[source.collection])
        client = getattr(self.get, "__self__", None)
        self.cluster = None if client is None else Cluster(client)

    def _placed(self, splits: Iterable[Split]) -> Iterator[Split]:
        for split in splits:
            if self.cluster and isinstance(split, PartitionSplit) and not isinstance(split.partition, _Submitted):
                yield replace(split, partition=_Submitted(split.partition, self.cluster))
            else:
                yield split

    def map(self, task: Task[Result], splits: Iterable[Split], skip: int = 0) -> Generator[Step[Result], None, None]:
        return super().map(task, self._placed(splits), skip)

    def kept(self, splits: Splits, keeping: Keeping) -> AbstractContextManager[Splits]:
        return super().kept(lambda: self._placed(splits()), keeping)

    def fold(self, task: Task[Partial], splits: Iterable[Split], skip: int = 0) -> Generator[Step[Partial], None, None]:
        collection = self.source.collection
        collection = collection.optimize() if self.source.is_frame else dask.base.optimize(collection)[0]
        graph = dict(collection.__dask_graph__())
        token = uuid.uuid4().hex
        shared = f"streampca-task-{token}"
        graph[shared] = DataNode(shared, (task, self.reader))

        def add(name: str, function: Callable[..., Any], *arguments: Any) -> TaskRef:
            key = (f"{name}-{token}", len(graph))
            graph[key] = DaskTask(key, function, *arguments)
            return TaskRef(key)

        keys = list(flatten(collection.__dask_keys__()))
        # The optimizer may have joined partitions, which only frames allow, and those have no row numbers.
        first_rows = self.source.starts if len(keys) == self.source.size else [None] * len(keys)
        leaves = [
            add("moments", _reduce_partition, TaskRef(k), number, row, TaskRef(shared))
            for number, (k, row) in enumerate(zip(keys, first_rows, strict=True))
        ]
        root = merge_tree(leaves, lambda group: add("merge", add_all, *group))
        step = max(1, len(leaves) // 200)
        milestones = [add("progress", _count, leaf, step) for leaf in leaves[step - 1 :: step]] if self.advance else []
        result = self._compute(graph, [root.key, *(milestone.key for milestone in milestones)])
        yield Step(result, len(leaves), (self.source.size or 0) - step * len(milestones))

    def _compute(self, graph: dict[Any, Any], keys: Sequence[Any]) -> Partial:
        advance = self.advance or (lambda _: None)
        if self.cluster is None:
            milestones = set(keys[1:])
            watch = Callback(posttask=lambda key, result, *_: key in milestones and advance(result))
            with watch if milestones else nullcontext():
                return self.get(graph, keys, num_workers=self.workers)[0]
        with self.cluster.explained_failures():
            root, *futures = self.cluster.client.get(graph, keys, sync=False, retries=RETRIES)
            for future in futures:
                advance(self.cluster.result(future))
            return self.cluster.result(root)
