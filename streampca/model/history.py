"""Where a model's rows came from, which `merge` and `update` go by."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any

from ..core.comoments import Comoments
from ..immutable import immutable
from ..messages.notices import DOUBTS, Notice, Topic, announce
from ..recipe.holdings import HeldFile, held_files
from ..recipe.plan import Plan
from ..recipe.tally import Tally

KEPT_DOUBTS = 20
# The recipe has `na`. The others are for one run, or may hold secrets.
_NOT_KEPT = ("na", "where", "storage_options", "remembered", "chunk_size")


@immutable
class History:
    notices: tuple[Notice, ...] = ()  # how the input was read, and doubts about it
    files: tuple[HeldFile, ...] = ()
    reading: Mapping[str, Any] = field(default_factory=dict)  # the options that were given
    weights: Mapping[str, str] = field(default_factory=dict)  # by option, the column, or "" for an array
    was_filtered: bool = False
    unlisted: tuple[str, ...] = ()  # for each fit that did not list its files, the first one's name as it was typed

    @classmethod
    def of_input(cls, plan: Plan, notices: tuple[Notice, ...] = ()) -> "History":
        options = plan.input.options
        weights = {name: getattr(plan.choice, name) for name in ("fweights", "aweights")}
        return cls(
            notices=notices,
            files=held_files(plan),
            reading={name: value for name, value in options.given.items() if name not in _NOT_KEPT},
            weights={name: each if isinstance(each, str) else "" for name, each in weights.items() if each is not None},
            was_filtered=options.where is not None,
        )

    @classmethod
    def of_pass(cls, plan: Plan, tally: Tally, state: Comoments, hints: Sequence[Notice] = ()) -> "History":
        """Tells the user what the pass itself found out. `state` holds the means and variances."""
        found = [*tally.notices, *(tally.extremes.hints(state, plan.recipe) if tally.extremes else ())]
        announce(notice for notice in found if notice.topic in DOUBTS)
        return cls.of_input(plan, (*plan.notices(), *hints, *found))

    def about(self, *topics: Topic) -> list[Notice]:
        return [notice for notice in self.notices if notice.topic in topics]

    def __add__(self, other: "History") -> "History":
        """How each part was read no longer says much, but a doubt about its rows still holds."""
        return History(
            tuple(dict.fromkeys(self.about(*DOUBTS) + other.about(*DOUBTS)))[:KEPT_DOUBTS],
            self.files + other.files,
            {name: value for name, value in self.reading.items() if other.reading.get(name) == value},
            {
                name: each if self.weights.get(name) == other.weights.get(name) else ""
                for name, each in {**self.weights, **other.weights}.items()
            },
            self.was_filtered or other.was_filtered,
            self.unlisted + other.unlisted,
        )
