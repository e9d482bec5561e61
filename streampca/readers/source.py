"""The contract between readers and the engine: a source yields splits, and a split yields blocks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ..immutable import immutable
from ..messages.notices import Notice
from .block import Block
from .grid import Grid
from .options import ReadOptions
from .quantity import ANY_QUANTITY, Quantity
from .schema import SAMPLE_ROWS, Schema, Selection

if TYPE_CHECKING:
    import pandas as pd

    from .files.table import Template

SPLIT_CELLS = 1 << 21
MIN_SPLIT_ROWS = 4096
CARRIED_BYTES = 3 << 20  # in one block, beside its numbers


@immutable
class Context:
    """All that a reader is told. Every kind of source gets the same."""

    options: ReadOptions
    expected: Sequence[str] = ()  # a model's columns, which help to recognize a header
    live: bool = False  # answer a pipe's rows as they arrive
    template: "Template | None" = None  # what the first of several files settled
    assumed: Sequence[str] = ()  # columns that records need not all have
    vector_lengths: Mapping[str, int] = field(default_factory=dict)  # of the lists that some of those are items of
    named: Sequence[str] = ()  # the user's lists of columns, which may name some that only later files have
    several: bool = False  # the input has more files than the one at hand
    may_prune: bool = True  # False where rows are matched to something by position, so that all must be counted
    grid: Grid | None = None  # the shape that one row of an array must have
    quantity: Quantity = ANY_QUANTITY  # what an array must measure
    dataset: str | None = None  # the array of a model or an earlier file, which is read unless the user names one
    ignored: str | None = None  # a file of our own, such as a checkpoint, that a listing must pass over


class FileState(NamedTuple):
    """One input file as it was read. It is stored, so it holds no secret."""

    path: str  # with links resolved, or a URL without its user and query
    size: int
    version: str  # the time of its last change, or the server's tag
    deleted: str = ""  # a checksum of the rows that a Delta table has marked as deleted


class Split(Protocol):
    """A piece of work that can be pickled, and done anywhere, any number of times.

    One that holds its data, and does not just say where it is, also has `bytes_held`. If it took time to decode
    that data, it has `seconds_spent`.
    """

    @property
    def size(self) -> int:
        """Its share of `Source.size`."""

    def blocks(self) -> Iterable[Block]: ...


@immutable
class ReadySplit:
    """Blocks that are already in memory."""

    ready: Sequence[Block]
    size: int

    @property
    def bytes_held(self) -> int:
        return sum(8 * block.values.size for block in self.ready)

    def blocks(self) -> Iterable[Block]:
        return self.ready


class Source(ABC):
    schema: Schema
    label = "the input"
    format = "memory"
    is_files = False
    is_dask = False
    paths: Sequence[str] = ()  # local files, which no output may replace
    notices: Sequence[Notice] = ()  # how the input was read
    size: int | None = None
    size_unit = "rows"
    estimated_rows: int | None = None
    repeatable = True  # splits() can be called again
    thread_safe = True  # if not, only the thread that calls splits() may touch the user's object
    in_memory = False  # blocks are views of the user's own data, which cost nothing to hold
    parsed = False  # reading costs enough that several passes should share one parse
    waits_for_parser = False  # which has threads of its own
    numbers_rows = True  # blocks know their `first_row`
    row_labels: "pd.Index | None" = None  # a frame's index, if no carried column holds it
    live = False  # splits come as the data arrives

    @abstractmethod
    def splits(self, wanted: Selection[str]) -> Iterator[Split]: ...

    def first_rows(self, count: int) -> Any:
        """Up to so many rows of all the cells of a dense array, with NaN where missing. None for any other source."""
        return None

    def files(self) -> Sequence[FileState] | None:
        """What recognizes this input again, or None if nothing can."""
        return None

    def check_unchanged(self) -> None:  # noqa: B027 (most sources cannot tell)
        """Raise if the data is no longer what it was when the source was opened."""


def split_height(width: int, n_rows: int | None = None) -> int:
    """Rows in a split of binary data: enough to repay a task and a d x d merge, in bounded memory."""
    height = max(SPLIT_CELLS // max(width, 1), min(MIN_SPLIT_ROWS, 8 * SPLIT_CELLS // max(width, 1)), 1)
    if n_rows is None or n_rows <= height:
        return height
    return -(-n_rows // (2 * -(-n_rows // (2 * height))))  # an even number of equal splits


def probed_rows(width: int) -> int:
    """How many of an array's first rows are looked at for a mask."""
    return min(SAMPLE_ROWS, split_height(width))
