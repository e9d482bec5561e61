"""A queue of moments whose total is always at hand, without ever subtracting."""

from dataclasses import dataclass, field
from typing import Generic, Protocol, Self, TypeVar


class Mergeable(Protocol):
    def __add__(self, other: Self, /) -> Self: ...


Pane = TypeVar("Pane", bound=Mergeable)


@dataclass
class PaneQueue(Generic[Pane]):
    """Two stacks, so each pane is merged twice in its life. Subtracting would leave a spike's rounding behind."""

    empty: Pane
    newer_total: Pane
    newer: list[Pane] = field(default_factory=list)  # oldest first
    older: list[Pane] = field(default_factory=list)  # running totals from its newest pane; the last has all

    def __len__(self) -> int:
        return len(self.newer) + len(self.older)

    def copy(self) -> "PaneQueue[Pane]":
        return PaneQueue(self.empty, self.newer_total, [*self.newer], [*self.older])

    def push(self, pane: Pane) -> None:
        self.newer_total = self.newer_total + pane
        self.newer.append(pane)

    def drop_oldest(self) -> None:
        if not self.older:
            running = self.newer_total = self.empty
            while self.newer:
                running = self.newer.pop() + running
                self.older.append(running)
        self.older.pop()

    @property
    def total(self) -> Pane:
        return self.older[-1] + self.newer_total if self.older else self.newer_total
