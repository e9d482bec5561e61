"""The two seams of the engine: what a pass computes, and where it runs."""

from collections.abc import Callable, Generator, Iterable
from contextlib import AbstractContextManager
from typing import Generic, NamedTuple, Protocol, TypeVar

from ..core.comoments import Comoments
from ..core.rows import Rows
from ..readers.block import Block
from ..readers.source import Split
from ..recipe.tally import NO_RESULT, Partial

Value = TypeVar("Value")
Result = TypeVar("Result")

# A task gets one split's blocks, and the split's number in the source. It must be picklable, and safe to run twice.
Task = Callable[[Iterable[Block], int], Result]
Splits = Callable[[], Iterable[Split]]  # called once for each pass


class Reducer(Protocol[Value]):
    """Turns rows into a value that adds up: `of(a) + of(b)` is the value of both. It must be picklable."""

    @property
    def result_bytes(self) -> float:
        """About how large one value is, which limits how many workers can run at once."""

    def of(self, rows: Rows) -> Value:
        """Raises NotFiniteError on NaN or infinity, unless the rows are marked as having gaps."""

    def moments_in(self, value: Value) -> Comoments | None:
        """The means and variances that a value holds, by which wild cells are found."""


class Step(NamedTuple, Generic[Result]):
    """The result of some consecutive splits."""

    result: Result
    n_splits: int
    size: int


class Runner(Protocol):
    """Runs a task on splits, a bounded number at a time, and gives the results in order."""

    def map(self, task: Task[Result], splits: Iterable[Split]) -> Generator[Step[Result], None, None]:
        """One step for each split."""

    def fold(self, task: Task[Partial], splits: Iterable[Split], skip: int = 0) -> Generator[Step[Partial], None, None]:
        """The same after the first `skip` splits, except that neighbours may come already added up."""

    def kept(self, splits: Splits, keeping: "Keeping") -> AbstractContextManager[Splits]:
        """The same splits for several passes, of which only the first parses them."""


class Keeping(NamedTuple):
    n_passes: float  # in all, or infinity if that is not known
    can_reread: bool  # so keeping is only a way to save time


class State(NamedTuple):
    """How far a fold has come. It is one value, so that an interrupt cannot come between the sum and its count."""

    total: Partial = NO_RESULT
    n_splits: int = 0
    size: int = 0
