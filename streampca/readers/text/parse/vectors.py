"""Vectors that are written in one cell, as [0.1, 0.2]. Each item is a column."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ....immutable import immutable
from ....messages.wording import quote
from ....process.lazy_polars import pl
from ...block import Block, Floats
from ...cells.style import NumberStyle
from ...names import unique_names
from ...problems import Problem, problem, wrong_length
from ...schema import ABSENT, Schema, Selection
from ..chunks import Chunk, Parse
from .text_columns import as_series

if TYPE_CHECKING:
    import pyarrow as pa


@immutable
class VectorColumns:
    fields: Schema
    lengths: Mapping[int, int]  # by field

    @cached_property
    def origins(self) -> list[tuple[int, int | None]]:
        """For each column: its field, and its item in a vector."""
        items = {field: list[int | None](range(length)) for field, length in self.lengths.items()}
        return [(field, item) for field in range(len(self.fields.names)) for item in items.get(field, [None])]

    @cached_property
    def schema(self) -> Schema:
        fields = self.fields.names
        names = unique_names(
            fields[field] if item is None else f"{fields[field]}_{item}" for field, item in self.origins
        )
        groups: dict[str, list[str]] = {fields[field]: [] for field in self.lengths}
        for name, (field, item) in zip(names, self.origins, strict=True):
            if item is not None:
                groups[fields[field]].append(name)
        others = {name: kind for name, kind in self.fields.others.items() if name not in groups}
        return replace(self.fields, names=names, others=others, groups=groups)

    def in_fields(self, positions: Selection[int]) -> Selection[int]:
        """What to read for these columns. The vectors come as text, after the other carried fields."""

        def scalars(columns: Sequence[int]) -> list[int]:
            origins = ((ABSENT, None) if column == ABSENT else self.origins[column] for column in columns)
            return [field for field, item in origins if item is None]

        needed = {self.origins[column][0] for column in positions.needed}
        carried = [*scalars(positions.carried), *(field for field in self.lengths if field in needed)]
        return Selection(scalars(positions.numbers), carried, scalars(positions.watched))


@immutable
class VectorParser:
    columns: VectorColumns
    positions: Selection[int]
    style: NumberStyle
    parse_fields: Parse

    def __call__(self, chunk: Chunk) -> Block:
        block, columns, positions = self.parse_fields(chunk), self.columns, self.positions
        texts = dict(zip(columns.in_fields(positions).carried, block.carried, strict=True))
        features = {columns.origins[column][0] for column in positions.numbers}
        vectors = {
            field: self._vectors(field, as_series(texts[field]), block.bad if field in features else {})
            for field in columns.lengths.keys() & texts.keys()
        }
        values, origin = np.empty((len(block), len(positions.numbers))), np.zeros(len(positions.numbers))
        origins = [columns.origins[column] for column in positions.numbers]
        scalars = [slot for slot, (_, item) in enumerate(origins) if item is None]
        values[:, scalars], origin[scalars] = block.values, 0 if block.origin is None else block.origin
        for field in features & vectors.keys():
            slots = [slot for slot, (own, _) in enumerate(origins) if own == field]
            values[:, slots] = vectors[field][:, [origins[slot][1] or 0 for slot in slots]]

        def carried(column: int) -> "pa.Array":
            field, item = (ABSENT, None) if column == ABSENT else columns.origins[column]
            return texts[field] if item is None else pl.Series(vectors[field][:, item], nan_to_null=True).to_arrow()

        block.carried, block.bad = list(map(carried, positions.carried)), dict(sorted(block.bad.items()))
        block.values, block.origin = values, origin if origin.any() else None
        return block

    def _vectors(self, field: int, cells: "pl.Series", bad: dict[int, Problem]) -> Floats:
        name, length = self.columns.fields.names[field], self.columns.lengths[field]
        cells = cells.str.strip_chars()
        inner = cells.str.strip_prefix("[").str.strip_suffix("]").str.strip_chars()
        if not inner.str.contains(",", literal=True).all():  # as NumPy prints them
            inner = inner.str.replace_all(r"\s*,\s*|\s+", ",")
        items = inner.str.split(",")
        counts, is_list = (
            items.list.len().to_numpy(),
            (cells.str.starts_with("[") & cells.str.ends_with("]")).to_numpy(),
        )
        whole = is_list & (counts == length)
        for row in np.flatnonzero(~whole).tolist():
            if cells[row].lower() not in self.style.missing and cells[row] != "[]":
                not_a_list = problem(f"{quote(cells[row])} is not a list of {length} numbers", column=name)
                bad.setdefault(row, wrong_length(name, int(counts[row]), length) if is_list[row] else not_a_list)
        values, rows, bad_items = np.full((len(cells), length), np.nan), np.flatnonzero(whole), dict[int, Problem]()
        if len(rows):
            flat = items.filter(pl.Series(whole)).explode().str.strip_chars()
            values[rows] = NumberStyle(na=self.style.na).read(flat, [name] * length, [False] * length, bad_items)
        bad |= {int(rows[row]): each for row, each in bad_items.items() if rows[row] not in bad}
        return values
