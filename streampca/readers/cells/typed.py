"""What sources with types of their own share: Arrow, pandas, records and structured arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from ...immutable import immutable
from ...process.lazy_polars import pl
from ..block import Block, Floats, Habit
from ..names import unique_names
from ..schema import Kind, Schema
from .ids import find_ids
from .samples import ColumnSample, proven_mark
from .style import NumberStyle, unclear_scale

SAMPLED_TEXTS = 200


class Column(NamedTuple):
    """One field of such a source, as its first values show it."""

    kind: Kind
    length: int = 0  # of a vector
    texts: ColumnSample | None = None  # if its values are strings
    is_float32: bool = False


def text_column(cells: Sequence[str], style: NumberStyle) -> Column:
    """Strings are text even if they hold digits, unless an odd cell is what kept them from being numbers."""
    texts = ColumnSample(cells[:SAMPLED_TEXTS], style.missing)
    if texts.kind is not Kind.NUMBER:
        return Column(texts.kind, texts=texts)
    has_odd_cell = bool(texts.words or texts.missing_spellings)
    has_given_mark = style.settled and any(mark in texts.text for mark in ",." + (style.thousands or ""))
    return Column(Kind.NUMBER if has_odd_cell or has_given_mark else Kind.NUMERALS, texts=texts)


@immutable
class TypedColumns:
    """A source's fields as columns, where a vector counts as one column for each item."""

    schema: Schema
    fields: tuple[str, ...]
    origins: tuple[tuple[int, int | None], ...]  # for each column: its field, and its item in a vector
    lengths: Mapping[int, int]  # of the vectors, by field
    style: NumberStyle
    percent: frozenset[int] = frozenset()  # the fields whose text has percent signs

    @classmethod
    def build(
        cls,
        fields: Sequence[str],
        columns: Sequence[Column],
        style: NumberStyle,
        sample_of: Callable[[int], Sequence[float]],
    ) -> Self:
        """`sample_of` gives the first values of a field of numbers."""
        names: list[str] = []
        origins: list[tuple[int, int | None]] = []
        for position, (name, column) in enumerate(zip(fields, columns, strict=True)):
            names += [f"{name}_{item}" for item in range(column.length)] or [name]
            origins += [(position, item) for item in range(column.length)] or [(position, None)]
        unique = unique_names(names)
        texts = [column.texts for column in columns if column.texts and column.texts.kind is Kind.NUMBER]
        if (remembered := style.as_remembered()) and proven_mark(texts) in (None, remembered.decimal):
            style = remembered
        truths = (name for name, (at, _) in zip(unique, origins, strict=True) if columns[at].kind is Kind.BOOLEAN)
        style = replace(style, booleans=frozenset(truths))
        # Where every value is a string, as from csv.DictReader, the table is read as its CSV would be.
        is_all_text = all(column.texts or column.kind is not Kind.NUMBER for column in columns)
        numeric = (Kind.NUMBER, Kind.NUMERALS) if is_all_text else (Kind.NUMBER,)
        others: dict[str, Kind] = {}
        groups: dict[str, list[str]] = {}
        for name, (position, item) in zip(unique, origins, strict=True):
            if item is not None:
                groups.setdefault(fields[position], []).append(name)
            elif columns[position].kind not in numeric:
                others[name] = columns[position].kind

        def first_values(index: int) -> Sequence[float]:
            position, item = origins[index]
            if item is not None or unique[index] in others:
                return ()
            return own.values(style) if (own := columns[position].texts) else sample_of(position)

        narrow = frozenset(name for name, (at, _) in zip(unique, origins, strict=True) if columns[at].is_float32)
        return cls(
            Schema(unique, others, groups=groups, aside=find_ids(unique, first_values), float32=narrow),
            tuple(fields),
            tuple(origins),
            {position: column.length for position, column in enumerate(columns) if column.length},
            style,
            frozenset(at for at, column in enumerate(columns) if column.texts and column.texts.is_percent),
        )

    def read_text(self, cells: "pl.Series", column: int, block: Block) -> Floats:
        """A column of strings as numbers, with nulls as NaN."""
        name, is_percent = self.schema.names[column], self.origins[column][0] in self.percent
        values = self.style.read(cells, [name], [is_percent], block.bad)[:, 0]
        # Each block or partition has a sample of its own, and they must agree.
        for row in np.flatnonzero(np.nan_to_num(values))[:1].tolist():
            block.habits[f"percent signs in {name}"] = Habit(is_percent, row, unclear_scale(name, cells[row]))
        return values
