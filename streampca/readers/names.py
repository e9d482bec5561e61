"""Naming columns, choosing them from a user's list, and matching them between tables."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import Any

import numpy as np

from ..errors import StreamPCAError, UsageError, wrong_argument
from ..messages.wording import listing, quote

MAX_COLUMNS = 5_000_000  # a global grid of an eighth of a degree has 4,150,080 cells

COMPONENT = "component"  # what xarray calls the axis of scores
ColumnList = str | int | Iterable[str | int]  # names, first:last ranges and * patterns, or one boolean for each column


class Mention(IntEnum):
    """How plainly a list of columns asks for one."""

    COVERED = 0  # by a range or a pattern
    END = 1  # of a range
    NAMED = 2


class LabelledMask(tuple[bool, ...]):
    """From a pandas Series, whose index may be in another order than the columns."""

    labels: tuple[str, ...]


def as_column_list(option: str, given: object) -> tuple[str, ...] | tuple[bool, ...]:
    """In a form that can be used any number of times, and stored."""
    if isinstance(given, LabelledMask):
        return given
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    flags = [isinstance(item, bool | np.bool_) for item in items]
    if all(flags) and isinstance(given, Iterable):
        index: Any = getattr(given, "index", None)
        if not hasattr(index, "is_unique") or type(index).__name__ == "RangeIndex":
            return tuple(map(bool, items))
        mask = LabelledMask(map(bool, items))
        mask.labels = unique_names(index)
        return mask
    if any(flags) or any(item is None or isinstance(item, bytes | list | dict | np.ndarray) for item in items):
        raise wrong_argument(option, "column names, or one True or False for each column", given)
    return tuple(map(str, items))


def check_width(count: int, place: str) -> None:
    if count > MAX_COLUMNS:
        raise StreamPCAError(
            f"{place} has {count:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Rows are observations: is the table transposed?"
        )


@lru_cache(maxsize=8)
def default_names(count: int) -> tuple[str, ...]:
    check_width(count, "the input")
    return tuple(f"x{index}" for index in range(count))


def component_names(count: int) -> list[str]:
    return [f"PC{index + 1}" for index in range(count)]


def unique_names(labels: Iterable[object]) -> tuple[str, ...]:
    """Names for a header: a blank becomes x0, x1, ... by position, and repeats of `a` become a.1, a.2, ..."""
    given = [str(label) for label in labels]
    reserved = set(given)
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for position, label in enumerate(given):
        name = stem = label or f"x{position}"
        while name in names or (name != label and name in reserved):
            repeats[stem] = repeats.get(stem, 0) + 1
            name = f"{stem}.{repeats[stem]}"
        names[name] = None
    return tuple(names)


def loose(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def _likeness(name: str) -> str:
    """A frame's label 3 and the default name x3 are the same column."""
    name = loose(name)
    return name[1:] if name[:1] == "x" and name[1:].isdigit() else name


def find_columns(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Where each wanted name is. An exact match wins; else case and outer spaces are ignored."""
    if not wanted:
        return []
    exact = dict(zip(names, range(len(names)), strict=True))
    found = [exact.get(name) for name in wanted]
    if None not in found:
        return found
    taken = set(found)
    similar: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        if position not in taken:
            similar.setdefault(_likeness(name), []).append(position)
    for index, name in enumerate(wanted):
        if found[index] is None and len(matches := similar.pop(_likeness(name), [])) == 1:
            found[index] = matches[0]
    return found


def match_columns(wanted: Sequence[str], names: Sequence[str], place: str) -> list[int]:
    found = find_columns(wanted, names)
    if absent := [name for name, position in zip(wanted, found, strict=True) if position is None]:
        raise StreamPCAError(f"{place} has no column {listing(absent)}. Its columns are {listing(names)}.")
    return [position for position in found if position is not None]


def choose_columns(
    choice: ColumnList, names: Sequence[str], groups: Mapping[str, Sequence[str]], strict: bool = True
) -> dict[str, Mention]:
    """The columns in a user's list, in its order, each with how it was asked for."""
    known = set(names)

    def find(item: str) -> int | None:
        return find_columns([item], names)[0]

    def expand(item: str) -> Iterable[tuple[str, Mention]]:
        if item in known:
            return [(item, Mention.NAMED)]
        if (position := find(item)) is not None:
            return [(names[position], Mention.NAMED)]
        if item in groups:
            return [(name, Mention.NAMED) for name in groups[item]]
        if "," in item:
            return [pair for part in item.split(",") if part.strip() for pair in expand(part.strip())]
        for colon in re.finditer(":", item):
            left, right = item[: colon.start()], item[colon.end() :]
            first, last = find(left) if left else 0, find(right) if right else len(names) - 1
            if first is not None and last is not None:
                ends = {names[at] for at, side in ((first, left), (last, right)) if side}
                covered = names[min(first, last) : max(first, last) + 1]
                return [(name, Mention.END if name in ends else Mention.COVERED) for name in covered]
        if "*" in item:
            from fnmatch import fnmatchcase

            pattern = re.sub(r"([\[?])", r"[\1]", loose(item))
            if matches := [(name, Mention.COVERED) for name in names if fnmatchcase(loose(name), pattern)]:
                return matches
        if not strict:
            return []
        raise UsageError(f"no column matches {quote(item)}. The columns are {listing(names, 20)}.")

    chosen: dict[str, Mention] = {}
    for item in [choice] if isinstance(choice, str | int) else choice:
        for name, mention in expand(str(item)):
            chosen[name] = max(mention, chosen.get(name, mention))
    return chosen
