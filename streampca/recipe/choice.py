"""What the user asked for, and which of a source's columns that makes the features."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

from ..errors import StreamPCAError, UsageError, check_one_of
from ..immutable import immutable
from ..messages.message import Message, Option
from ..messages.wording import listing
from ..readers.grid import Grid
from ..readers.names import ColumnList, Mention, as_column_list, match_columns
from ..readers.options import ReadOptions
from ..readers.schema import Aside, Kind, Schema, Selection
from ..readers.source import Source
from .column_weights import weights_for
from .recipe import MISSING_MODES, Recipe
from .steps import Steps, checked_normalize

LONG_VECTOR = 16  # items, from which a vector is an embedding and the numbers beside it only describe it
_LATE = (Kind.EMPTY, Kind.PLACEHOLDERS)  # in the sample, though numbers may follow
_IF_MISREAD = {
    "csv": Message(
        " If it was misread, pass ", Option("delimiter"), ", ", Option("decimal"), " or ", Option("skip_rows")
    ),
    "jsonl": Message(" Nested objects are not read."),
}


@immutable
class Choice:
    """A weight is a column's name or an array."""

    columns: ColumnList | None = None
    exclude: ColumnList | None = None
    missing: str | None = None
    fweights: Any = None
    aweights: Any = None
    fractional_frequencies: bool = False  # as scikit-learn's sample_weight allows
    every_number: bool = False  # ids too, which is scikit-learn's rule
    normalize: str | float | None = None
    log1p: ColumnList | None = None
    column_weights: Any = None

    def __post_init__(self) -> None:
        if self.missing is not None:
            check_one_of("missing", self.missing, MISSING_MODES)
        for option in ("columns", "exclude", "log1p"):
            if (given := getattr(self, option)) is not None:
                object.__setattr__(self, option, as_column_list(option, given))

        object.__setattr__(self, "normalize", checked_normalize(self.normalize))

    def weight_columns(self, source: Source) -> tuple[str, ...]:
        wanted = [weights for weights in (self.fweights, self.aweights) if isinstance(weights, str)]
        names = source.schema.names
        return tuple(names[match_columns([name], names, source.label)[0]] for name in wanted)

    def excluded(self, schema: Schema, strict: bool = True) -> Collection[str]:
        return () if self.exclude is None else schema.choose("exclude", self.exclude, strict)

    def set_aside(self, schema: Schema) -> Mapping[str, Aside]:
        """The columns of numbers that are features only if the user names them, and why."""
        if self.every_number:
            return {}
        if self.columns is not None or not schema.groups:
            return schema.aside
        excluded = self.excluded(schema, strict=False)
        long = {n for items in schema.groups.values() if len(items) >= LONG_VECTOR for n in items if n not in excluded}
        beside = {name: Aside.BESIDE_VECTOR for name in schema.numeric if name not in long} if long else {}
        return {**beside, **schema.aside}

    def select(
        self, source: Source, options: ReadOptions, use_empty: bool = False, mask: Collection[str] = ()
    ) -> tuple[Recipe, Selection[str]]:
        """`use_empty` is for a first batch too small to show that a column is empty."""
        schema, weights = source.schema, self.weight_columns(source)
        chosen = self._chosen(schema, {*weights, *self.excluded(schema)})
        masked = tuple(name for name in mask if name in chosen)
        masked = masked if len(masked) < len(chosen) else ()  # else the screen says that every row lacks a value
        for name in masked:
            del chosen[name]
        names = self._features(schema, chosen, use_empty)
        if not names:
            raise self._no_features(source, chosen)
        used = set(names)
        late = (name for name, kind in schema.others.items() if kind in _LATE or name in schema.wordy)
        watched = tuple(name for name in late if name in chosen and name not in used)
        known = frozenset(schema.names) if self.columns is None else None
        positions = None if names == schema.names else tuple(match_columns(names, schema.names, source.label))
        recipe = Recipe(
            names,
            schema.named,
            len(schema.names),
            self.missing,
            options.na,
            positions,
            options.decimal,
            options.thousands,
            quantity=schema.quantity,
        )
        if lengths := {name: len(items) for name, items in schema.groups.items() if not used.isdisjoint(items)}:
            recipe = replace(recipe, vector_lengths=lengths)
        if steps := self._steps(schema, names):
            recipe = replace(recipe, steps=steps)
        if self.column_weights is not None:
            recipe = replace(recipe, column_weights=weights_for(self.column_weights, schema, names))
        if masked or schema.grid or schema.others:
            recipe = _on_grid(recipe, schema, masked)
        return recipe, Selection((*names, *weights), watched=(*watched, *masked), known=known)

    def _steps(self, schema: Schema, features: Sequence[str]) -> Steps:
        if self.log1p is None:
            return Steps(self.normalize)
        chosen = schema.choose("log1p", self.log1p)
        logged = tuple(at for at, name in enumerate(features) if name in chosen)
        others = set(chosen).difference(features)
        if strays := [n for n in chosen if n in others and (chosen[n] is Mention.NAMED or not logged)]:
            raise UsageError(Option("log1p"), f" has {listing(strays)}, which is not among the features")
        return Steps(self.normalize, logged)

    def _chosen(self, schema: Schema, left_out: Set[str]) -> dict[str, Mention]:
        if self.columns is None:
            chosen = dict.fromkeys(schema.names, Mention.COVERED)
        else:
            chosen = schema.choose("columns", self.columns)
            if not schema.named and len(chosen) == len(schema.names) and tuple(chosen) != schema.names:
                raise UsageError("columns without names cannot all be reordered: later rows could be in either order")
        return {name: mention for name, mention in chosen.items() if name not in left_out} if left_out else chosen

    def _features(self, schema: Schema, chosen: Mapping[str, Mention], use_empty: bool) -> tuple[str, ...]:
        if not (schema.others or schema.aside or schema.groups):
            return tuple(chosen)
        usable: set[Kind | None] = {None}
        if self.columns is not None:  # a range or a pattern also means the columns whose numbers start late
            usable.update(_LATE)
        if use_empty:
            usable.add(Kind.EMPTY)
        if not schema.numeric:  # every value is a string, as from csv.DictReader
            usable.add(Kind.NUMERALS)
        names = tuple(n for n, mention in chosen.items() if mention is Mention.NAMED or schema.others.get(n) in usable)
        if not (aside := self.set_aside(schema)):
            return names
        measured = tuple(name for name in names if name not in aside or chosen[name] is not Mention.COVERED)
        return measured or (() if self.columns is None else names)  # a pattern that matches only ids means them

    def _no_features(self, source: Source, chosen: Collection[str]) -> StreamPCAError:
        schema = source.schema
        if not schema.has_values:
            return StreamPCAError(f"too few rows: {source.label} has no rows with values")
        way_out = _IF_MISREAD.get(source.format, Message())
        if ids := [name for name in schema.aside if name in chosen]:
            way_out = Message(f" To use {listing(ids)}, name it in ", Option("columns"), ".")
        return StreamPCAError(f"{source.label} has no numeric column to use, among {listing(schema.names)}.", way_out)

    def check_none_unused(self, source: Source, wanted: Selection[str], known: Set[str]) -> None:
        """For a later batch: its numbers must not be passed over because the first batch lacked them."""
        schema = source.schema
        if self.columns is None and schema.numeric != wanted.numbers:
            accounted = {
                *wanted.numbers,
                *wanted.watched,
                *self.excluded(schema, strict=False),
                *self.set_aside(schema),
                *known,
            }
            if unused := [name for name in schema.numeric if name not in accounted]:
                raise StreamPCAError(
                    f"{source.label} has numbers in {listing(unused)}, where the first update had none. "
                    "Choose the features with ",
                    Option("columns"),
                    " or ",
                    Option("exclude"),
                )


def _on_grid(recipe: Recipe, schema: Schema, masked: Sequence[str]) -> Recipe:
    """With the shape of an array's rows, unless a feature lies outside of it. Their labels are no part of it."""
    n_cells, positions = schema.n_cells, recipe.positions
    if not n_cells or (positions is None and n_cells < len(schema.names)) or (positions and max(positions) >= n_cells):
        return recipe
    return replace(
        recipe,
        input_width=n_cells,
        positions=None if positions == tuple(range(n_cells)) else positions,
        grid=schema.grid or (Grid((n_cells,)) if masked else None),
        masked=tuple(match_columns(masked, schema.names, "")) if masked else (),
    )
