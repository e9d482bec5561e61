"""The account of every row, which travels with each result because Dask may run a task twice."""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any, NamedTuple

import numpy as np

from ..core.comoments import EMPTY, Comoments
from ..immutable import immutable
from ..messages.notices import Notice
from ..readers.ledger import Ledger, join_ledgers
from .extremes import Extremes
from .faults import Fault, RowError

SHOWN_FAULTS = 5
SHOWN_NOTICES = 20


class SeenHabit(NamedTuple):
    value: str
    fault: Fault | None = None  # where it first shows, for the case that earlier rows had another


@immutable
class Tally:
    n_used: int = 0
    n_incomplete: int = 0  # dropped for a missing value
    n_bad: int = 0
    n_ignored: int = 0  # lines that are not rows
    n_filtered: int = 0  # rows that the user's condition leaves out
    gaps: Any = 0  # missing values in each column, or 0 for none
    faults: tuple[Fault, ...] = ()  # the first few skipped rows
    fatal: Fault | None = None
    # How far into which file these rows reach. Adding tallies in order thus turns a split's own line
    # numbers into the file's, with no second look at the file.
    file: str | None = None
    extent: int = 0
    # What only matters while the pass lasts.
    habits: Mapping[str, SeenHabit] = field(default_factory=dict)
    notices: tuple[Notice, ...] = ()
    extremes: Extremes | None = None
    ledgers: tuple[Ledger, ...] = ()  # of the files that these rows start or end within

    @property
    def n_dropped(self) -> int:
        return self.n_incomplete + self.n_bad

    @property
    def n_read(self) -> int:
        return self.n_used + self.n_dropped + self.n_filtered

    def locate(self, later: Fault) -> Fault:
        return later._replace(place=later.place + self.extent) if later.file == self.file else later

    def first_stop(self, later: "Tally") -> Fault | None:
        """Among the rows that follow: a fatal one, or one that breaks with a habit of these."""
        stops = [
            seen.fault
            for about, seen in later.habits.items()
            if seen.fault and self.habits.get(about, seen).value != seen.value
        ]
        if later.fatal and (not stops or stops[0].file == later.fatal.file):
            stops.append(later.fatal)
        return self.locate(min(stops, key=lambda fault: fault.place)) if stops else None

    def __add__(self, later: "Tally") -> "Tally":
        if self is NO_ROWS or later is NO_ROWS:
            return later if self is NO_ROWS else self
        reach = self if later.file is None else later
        habits = {
            about: SeenHabit(seen.value, seen.fault and self.locate(seen.fault))
            for about, seen in later.habits.items()
            if about not in self.habits
        }
        extremes = later.extremes and later.extremes.moved(self.file, self.extent)
        ledgers, sum_row = join_ledgers(self.ledgers, later.ledgers)
        return Tally(
            self.n_used + later.n_used,
            self.n_incomplete + later.n_incomplete,
            self.n_bad + later.n_bad,
            self.n_ignored + later.n_ignored,
            self.n_filtered + later.n_filtered,
            self.gaps + later.gaps,
            (*self.faults, *map(self.locate, later.faults))[:SHOWN_FAULTS],
            self.fatal
            or self.first_stop(later)
            or (sum_row and Fault(sum_row.file, "line", sum_row.line, sum_row.problem)),
            reach.file,
            reach.extent + (self.extent if later.file == self.file else 0),
            {**self.habits, **habits} if habits else self.habits,
            tuple(dict.fromkeys(self.notices + later.notices))[:SHOWN_NOTICES],
            self.extremes + extremes if self.extremes and extremes else self.extremes or extremes,
            ledgers,
        )

    def stop_at_fault(self) -> None:
        if self.fatal:
            raise RowError(self.fatal)

    def closed(self) -> "Tally":
        """As it stands after its pass, with its places final whatever is added to it later."""
        counts = (self.n_used, self.n_incomplete, self.n_bad, self.n_ignored, self.n_filtered)
        return Tally(*counts, self.gaps, self.faults, self.fatal)


NO_ROWS = Tally()


@immutable
class Partial:
    """The result of some consecutive splits. `value` is anything that adds up, or None before any rows."""

    value: Any = None
    tally: Tally = NO_ROWS

    def __add__(self, later: "Partial") -> "Partial":
        if self is NO_RESULT:
            return later
        if self.value is None or later.value is None:
            return Partial(later.value if self.value is None else self.value, self.tally + later.tally)
        return Partial(self.value + later.value, self.tally + later.tally)

    @property
    def comoments(self) -> Comoments:
        return EMPTY if self.value is None else self.value

    def reordered(self, order: list[int]) -> "Partial":
        gaps = self.tally.gaps[order] if np.ndim(self.tally.gaps) else 0
        return Partial(self.comoments.reordered(order), replace(self.tally, gaps=gaps))

    def closed(self) -> "Partial":
        return Partial(self.value, self.tally.closed())


NO_RESULT = Partial()


def add_all(*partials: Partial) -> Partial:
    return sum(partials, NO_RESULT)
