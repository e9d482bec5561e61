"""Telling the user which columns are not features, and which features look as if they should not be."""

import re
from collections.abc import Collection, Iterator, Sequence

from ..messages.message import Message, Option
from ..messages.notices import Notice, Topic
from ..messages.wording import listing
from ..readers.cells.ids import looks_like
from ..readers.schema import Aside, Hint, Kind, Schema
from .choice import Choice
from .recipe import Recipe

_REASONS: dict[Kind | None, str] = {Kind.TEXT: "not numbers", Kind.INDEX: "row names", None: "left out"}
_NEARLY_NUMBERS = {Kind.NUMERALS: "numbers stored as text", Kind.BOOLEAN: "true and false"}
_NOT_MEASUREMENTS = {
    "an id": re.compile(
        r"(?i:(.*[ _.-])?(id|key|uuid|idx)|index|row|(row|sample|record|serial|case)[ _.-]?(number|num|no)\.?)"
        r"|.*[a-z]I[dD]"
    ),
    "a date or time": re.compile(r"(?i)(.*[ _.-])?(date|datetime|timestamp)|date[ _.-].*|time|ts|year|epoch|datum"),
}


def describe_columns(schema: Schema, used: Collection[str], choice: Choice) -> Iterator[Notice]:
    if len(used) >= len(schema.names):
        return
    used, aside, excluded = set(used), choice.set_aside(schema), choice.excluded(schema, strict=False)
    unused: dict[Kind | Aside | None, list[str]] = {}
    for name in schema.names:
        if name not in used:
            reason = schema.others.get(name) or (None if name in excluded else aside.get(name))
            unused.setdefault(reason, []).append(name)
    for reason, names in unused.items():
        if isinstance(reason, Aside):
            words = f"{reason.value}, so carried: {listing(names)} ("
            yield Notice(Topic.READING, words, Option("columns"), " makes them features)")
        else:
            yield Notice(Topic.READING, f"{_REASONS.get(reason) or (reason and reason.value)}: {listing(names)}")


def column_hints(schema: Schema, features: Sequence[str], choice: Choice) -> Iterator[Notice]:
    """Doubts about the columns. Those about the choice of features are dropped once the user has made it."""
    if not (schema.named or schema.hints or schema.others):
        return iter(())
    used = set(features) if schema.hints or schema.others else set()
    hints = {name: hint for name, hint in schema.hints.items() if name in used or name in schema.others}
    for name, kind in schema.others.items():
        if kind in _NEARLY_NUMBERS and name not in used:
            words = f"holds {_NEARLY_NUMBERS[kind]}, and was not used. To use it, name it in "
            hints[name] = Hint(Message(words, Option("columns")), about_choice=True)
    for noun, pattern in _NOT_MEASUREMENTS.items() if schema.named else ():
        hints |= {name: looks_like(noun) for name in features[:1000] if pattern.fullmatch(name)}
    excluded = choice.excluded(schema, strict=False) if hints else ()
    by_hint: dict[Message, list[str]] = {}
    for name, hint in hints.items():
        if name not in excluded and (choice.columns is None or not hint.about_choice):
            by_hint.setdefault(hint.message, []).append(name)
    return (Notice(Topic.HINT, f"{listing(names)} ", message) for message, names in by_hint.items())


def total_hints(schema: Schema, recipe: Recipe, choice: Choice) -> Iterator[Notice]:
    """Counts are often normalized over all genes, and only then narrowed to some."""
    is_narrowed = choice.columns is not None and len(recipe.names) + len(recipe.masked) < schema.n_cells
    if is_narrowed and recipe.steps.normalize is not None and not isinstance(recipe.steps.normalize, str):
        yield Notice(
            Topic.HINT,
            f"each row's total is over the {len(recipe.names):,} chosen columns. To take it over all "
            f"{schema.n_cells:,}, choose them with ",
            Option("column_weights"),
            " of 1 and 0.",
        )
