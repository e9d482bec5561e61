"""What columns a source has, and which of them a pass wants."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from enum import Enum
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from ..errors import StreamPCAError, UsageError
from ..immutable import immutable
from ..messages.message import Message, Option
from ..messages.wording import listing, quote
from .grid import Grid
from .names import (
    ColumnList,
    LabelledMask,
    Mention,
    as_column_list,
    check_width,
    choose_columns,
    find_columns,
    match_columns,
)
from .quantity import ANY_QUANTITY, Quantity

SAMPLE_ROWS = 1000

Key = TypeVar("Key", bound=str | int)


class Kind(Enum):
    NUMBER = "number"
    TEXT = "text"
    NUMERALS = "numerals"  # numbers that a typed source stores as text
    BOOLEAN = "boolean"
    EMPTY = "empty"  # in the sample
    PLACEHOLDERS = "placeholders"  # only words such as OFF and ERR, in the sample
    INDEX = "index"  # row names, or a saved pandas index


class Aside(Enum):
    """Why a column of numbers is carried, and is a feature only if the user names it."""

    ID = "ids"
    TIME = "Unix times"
    DATE = "dates"
    PARTITION_KEY = "partition keys"
    BESIDE_VECTOR = "beside a vector"


class Hint(NamedTuple):
    """A doubt about a column. Its words follow the column's name."""

    message: Message
    about_choice: bool = False  # so it is settled once the user chooses the columns


@immutable
class Schema:
    names: tuple[str, ...]
    others: Mapping[str, Kind] = field(default_factory=dict)  # the columns that are not numbers
    named: bool = True  # False for x0, x1, ...
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)  # each vector column's items
    hints: Mapping[str, Hint] = field(default_factory=dict)
    numbered: bool = False  # not named, but a frame whose own labels are 0, 1, ...
    aside: Mapping[str, Aside] = field(default_factory=dict)
    wordy: frozenset[str] = frozenset()  # text in the sample, where no type rules out that numbers follow
    float32: frozenset[str] = frozenset()  # stored so, whatever type a block gives them
    n_cells: int = 0  # of an array: so many columns are its cells, and any after them label its rows
    grid: Grid | None = None  # the shape of those cells, unless the array is a plain matrix
    quantity: Quantity = ANY_QUANTITY

    def __post_init__(self) -> None:
        check_width(len(self.names), "the input")

    @cached_property
    def numeric(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if name not in self.others) if self.others else self.names

    @property
    def has_values(self) -> bool:
        return any(self.others.get(name) is not Kind.EMPTY for name in self.names)

    def choose(self, option: str, given: ColumnList, strict: bool = True) -> dict[str, Mention]:
        """The columns that the user's list for this option asks for."""
        items = as_column_list(option, given)
        if not items or not isinstance(items[0], bool):
            return choose_columns(items, self.names, self.groups, strict)
        if isinstance(items, LabelledMask) and self.named and not set(items.labels).isdisjoint(self.names):
            labels = [label for label, is_chosen in zip(items.labels, items, strict=True) if is_chosen]
            found = match_columns(labels, self.names, "the input") if strict else find_columns(labels, self.names)
            return {self.names[at]: Mention.NAMED for at in sorted(at for at in found if at is not None)}
        names = [name for name in self.names if self.others.get(name) is not Kind.INDEX]
        if len(items) != len(names):
            raise UsageError(Option(option), f" is a mask of {len(items):,} values, for {len(names):,} columns")
        return {name: Mention.NAMED for name, is_chosen in zip(names, items, strict=True) if is_chosen}

    def refuse_longer_vectors(self, lengths: Mapping[str, int], place: str) -> None:
        """The first items of a longer vector have the same names, but are those of some other embedding."""
        for (name, length), at in zip(lengths.items(), find_columns(list(lengths), list(self.groups)), strict=True):
            if at is not None and (found := len(list(self.groups.values())[at])) > length:
                raise StreamPCAError(f"{place} has {found:,} numbers in {quote(name)}, where {length:,} are expected")

    def is_just(self, wanted: "Selection[str]") -> bool:
        """Whether a pass wants every column, in order and as numbers."""
        return wanted.numbers == self.names and not wanted.carried and not wanted.watched

    def locate(self, wanted: "Selection[str]", place: str) -> "Selection[int]":
        """Where the wanted columns are in this file or block, which may order them in its own way."""
        names = self.names
        if self.is_just(wanted):
            return Selection(range(len(names)))
        numbers = match_columns(wanted.numbers, names, place)
        if wanted.known is not None and (new := [name for name in self.numeric if name not in wanted.known]):
            found = find_columns(new, list(wanted.known))
            if new := [name for name, position in zip(new, found, strict=True) if position is None]:
                raise StreamPCAError(
                    f"{place} has the numeric column {listing(new)}, which the input before it lacks. ",
                    "Choose the features with ",
                    Option("columns"),
                )
        watched = [position for position in find_columns(wanted.watched, names) if position is not None]
        carried = [ABSENT if position is None else position for position in find_columns(wanted.carried, names)]
        return Selection(numbers, carried, watched)


ABSENT = -1  # the position of a carried column that this file or block lacks


@immutable
class Selection(Generic[Key]):
    """The columns that a pass wants: by the source's own names, or by their positions in one file or block."""

    numbers: Sequence[Key]
    carried: Sequence[Key] = ()
    watched: Sequence[Key] = ()  # set aside as empty, so a number in one is an error
    known: frozenset[Key] | None = None  # if given, any other numeric column is an error
    n_scores: int = 0  # for each row, in a pass that answers rows
    in_every_file: bool = False  # whether a file that lacks one of the numbers is an error, as it also is with `known`

    @property
    def small_splits(self) -> bool:
        """A split's answers are held whole, so it must be bounded."""
        return self.n_scores > 0

    @property
    def needed(self) -> list[Key]:
        """Every column that must be read."""
        return [*self.numbers, *self.watched, *(column for column in self.carried if column != ABSENT)]
