"""The columns of records, as their first values show them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from ...immutable import immutable
from ..names import default_names, find_columns, unique_names
from ..schema import SAMPLE_ROWS, Kind, Schema
from ..source import Context
from .digits import EXACT_INTEGERS
from .samples import usual_length
from .style import NumberStyle
from .typed import Column, TypedColumns, text_column
from .values import Record, as_record, field_of, is_absent, is_number_list, is_real

if TYPE_CHECKING:
    import pyarrow as pa


def _describe(values: Sequence[Any], style: NumberStyle) -> Column:
    """`values` are those that are not absent."""
    kinds = set(map(type, values))
    if values and kinds <= {int, float}:
        return Column(Kind.NUMBER)
    if vectors := [value for value in values if is_number_list(value)]:
        length = usual_length(map(len, vectors)) if 2 * len(vectors) >= len(values) else 0
        return Column(Kind.NUMBER if length else Kind.TEXT if any(map(len, vectors)) else Kind.EMPTY, length)
    if values and all(isinstance(value, str) for value in values):
        return text_column(values, style)
    present = [value for value in values if not (isinstance(value, str) and value.strip().lower() in style.missing)]
    if not present:
        return Column(Kind.EMPTY)
    if 2 * sum(map(is_real, present)) >= len(present):
        return Column(Kind.NUMBER)
    return Column(Kind.BOOLEAN if kinds <= {bool, np.bool_} else Kind.TEXT)


@immutable
class RecordColumns:
    typed: TypedColumns
    keys: tuple[Any, ...]  # of the fields, as the records have them
    python_types: Mapping[str, type]  # of the fields whose sampled values share one
    has_large_integers: frozenset[str]

    @classmethod
    def of(
        cls, sample: Sequence[Record], context: Context, assumed: Sequence[str] = (), later: Iterable[Any] = ()
    ) -> "RecordColumns":
        """`assumed` names columns that count as numbers even if the sample lacks them.

        `later` holds all the records, if they can be looked at now. A field that is empty in the sample is then
        judged by its first values, wherever they are.
        """
        style, named = NumberStyle.given(context.options), not sample or isinstance(sample[0], Mapping)
        by_key: dict[Any, list[Any]] = {}
        for record in sample:
            for key, value in record.items() if isinstance(record, Mapping) else enumerate(record):
                by_key.setdefault(key, []).extend([] if is_absent(value) else [value])
        if not named:
            width = Counter(map(len, sample)).most_common(1)[0][0]
            by_key = {key: by_key[key] for key in range(width)}
        for key in (key for key, values in by_key.items() if not values):
            cells = (field_of(as_record(record) or (), key) for record in later)
            by_key[key] = list(islice((cell for cell in cells if not is_absent(cell)), SAMPLE_ROWS))
        names = list(unique_names(by_key) if named else default_names(len(by_key)))
        keys, samples = list(by_key), list(by_key.values())
        columns = [_describe(values, style) for values in samples]

        def build() -> TypedColumns:
            return TypedColumns.build(names, columns, style, lambda at: [*filter(is_real, samples[at])])

        # The sample's own lists may be missing, or of the wrong length.
        for name, length in context.vector_lengths.items():
            items = [f"{name}_{item}" for item in range(length)]
            if set(items).isdisjoint(assumed) or any(at is not None for at in find_columns(items, names)):
                continue
            if (at := find_columns([name], names)[0]) is None:
                at, names, keys, samples = len(names), [*names, name], [*keys, name], [*samples, []]
            columns[at : at + 1], samples[at] = [Column(Kind.NUMBER, length)], []
        typed = build()
        found = find_columns(assumed, typed.schema.names)
        if lacking := [name for name, position in zip(assumed, found, strict=True) if position is None]:
            names, keys, samples = names + lacking, keys + lacking, samples + [[]] * len(lacking)
            columns += [Column(Kind.NUMBER)] * len(lacking)
            typed = build()
        types, large = {}, set()
        for name, values in zip(names, samples, strict=True):
            if len(kinds := set(map(type, values))) == 1 or kinds == {int, float}:
                types[name] = float if len(kinds) == 2 else type(values[0])
            if kinds == {int} and abs(values[0]) > EXACT_INTEGERS:
                large.add(name)
        return cls(replace(typed, schema=replace(typed.schema, named=named)), tuple(keys), types, frozenset(large))

    @property
    def schema(self) -> Schema:
        return self.typed.schema

    @cached_property
    def types(self) -> "dict[str, pa.DataType]":
        import pyarrow as pa

        known = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
        return {name: known[kind] for name, kind in self.python_types.items() if kind in known}
