"""The block: consecutive rows as numbers, which is all that the engine sees of any source."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..messages.notices import Notice
from .ledger import Ledger
from .problems import Problem

if TYPE_CHECKING:
    import pyarrow as pa

Floats = NDArray[np.float64]


class Habit(NamedTuple):
    """A way of writing that must be the same in the whole source, such as whether a column has percent signs."""

    value: object
    row: int  # the first that shows it
    problem: Problem  # what to say if earlier rows had another value


@dataclass(eq=False)
class Block:
    values: Any  # rows x wanted numbers, NaN where missing; a NumPy array of any real type, or a sparse matrix
    origin: Floats | None = None  # already taken off numbers whose digits float64 cannot hold
    carried: "list[pa.Array]" = field(default_factory=list)
    bad: dict[int, Problem] = field(default_factory=dict)  # by row
    fatal: dict[int, Problem] = field(default_factory=dict)  # the same, where skipping is no cure
    habits: dict[str, Habit] = field(default_factory=dict)  # by what they are about
    first_row: int | None = None  # in the whole source, if the reader can know
    # Places count from the block's own start. The engine adds up `extent` to get the true ones.
    file: str = ""
    unit: str = "row"
    extent: int | None = None  # lines or rows consumed, if not one for each row
    places: NDArray[np.int64] | None = None  # of each row, from 0, if not consecutive
    lead: int = 0  # lines before the first place, such as the header
    joined: Sequence[tuple[int, str]] = ()  # whole files that were parsed as one, by their first place
    n_ignored: int = 0  # lines with content that are not rows
    notices: tuple[Notice, ...] = ()  # about the input, where opening it could not tell
    ledger: Ledger | None = None  # to tell a row that is the sum of other blocks' rows
    # If a condition has taken rows out: how many, and where each remaining row was in the block as it was read.
    n_filtered: int = 0
    rows_as_read: NDArray[np.intp] | None = None

    def __len__(self) -> int:
        return self.values.shape[0]

    def head(self, count: int) -> "Block":
        """The first rows, without their problems."""
        carried = [cells[:count] for cells in self.carried]
        return replace(
            self,
            values=self.values[:count],
            carried=carried,
            bad={},
            fatal={},
            ledger=None,
            habits={},
            rows_as_read=None if self.rows_as_read is None else self.rows_as_read[:count],
        )

    def filtered(self, passing: NDArray[np.bool_]) -> "Block":
        """With only these rows, each of which keeps its place in the input."""
        rows = np.flatnonzero(passing)
        if len(rows) == len(self):
            return self

        def renumbered(problems: dict[int, Problem]) -> dict[int, Problem]:
            return {int(np.searchsorted(rows, row)): each for row, each in problems.items() if passing[row]}

        return replace(
            self,
            values=rows_of(self.values, rows),
            carried=[take_rows(cells, rows) for cells in self.carried],
            bad=renumbered(self.bad),
            fatal=renumbered(self.fatal),
            habits={},
            extent=len(self) if self.extent is None else self.extent,
            places=rows if self.places is None else self.places[rows],
            ledger=self.ledger and self.ledger.only(passing),
            n_filtered=len(self) - len(rows),
            rows_as_read=rows,
        )

    def input_rows(self, rows: Any = slice(None)) -> NDArray[np.intp]:
        """Where these rows were in the block as it was read."""
        return (np.arange(len(self)) if self.rows_as_read is None else self.rows_as_read)[rows]

    def locate(self, row: int) -> tuple[str, int]:
        """The row's file, and its place counted from 1."""
        files, places = self.locate_all(np.array([row]))
        return files[0], int(places[0])

    def locate_all(self, rows: NDArray[np.intp]) -> tuple[NDArray[np.object_], NDArray[np.int64]]:
        places = rows if self.places is None else self.places[rows]
        starts, files = zip((0, self.file), *self.joined, strict=True)
        which = np.searchsorted(starts, places, side="right") - 1
        return np.array(files, object)[which], 1 + self.lead + places - np.array(starts)[which]

    def set_origin(self, column: int, origin: float) -> None:
        if origin:
            self.origin = np.zeros(self.values.shape[1]) if self.origin is None else self.origin
            self.origin[column] = origin


def rows_of(values: Any, rows: NDArray[np.intp]) -> Any:
    """A frame's cells lie column by column, and are gathered several times more quickly that way."""
    if not isinstance(values, np.ndarray):
        return values[rows]
    return values.T.take(rows, axis=1).T if values.strides[0] < values.strides[1] else values.take(rows, axis=0)


def has_empty_row(values: Floats) -> bool:
    suspects = np.isnan(values[:, 0])
    return bool(suspects.any() and np.isnan(values[suspects]).all(axis=1).any())


def take_rows(cells: "pa.Array", rows: NDArray[np.intp]) -> "pa.Array":
    import pyarrow as pa

    if cells.type in (pa.string_view(), pa.binary_view()):  # which Arrow cannot take from
        cells = cells.cast(pa.large_string() if cells.type == pa.string_view() else pa.large_binary())
    try:
        # From the buffer, since pa.array would import pandas.
        return cells.take(pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(rows.astype(np.int64))]))
    except pa.ArrowNotImplementedError:  # runs, or views within a list
        return pa.concat_arrays([cells[:0], *(cells[row : row + 1] for row in rows.tolist())])
