"""The recipe: what a model keeps, so that it can find and prepare its features in any new data."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property

import numpy as np

from ..errors import StreamPCAError
from ..immutable import immutable
from ..messages.wording import listing, plural
from ..readers.cells.codes import Codes
from ..readers.cells.packing import RecordPacker
from ..readers.grid import Grid
from ..readers.names import find_columns, match_columns
from ..readers.quantity import ANY_QUANTITY, Quantity
from ..readers.schema import Kind
from ..readers.source import Source
from .steps import NO_STEPS, PreparingPacker, Steps

MISSING_MODES = ("drop", "error", "mean", "pairwise")
TEXT_FORMATS = ("csv", "tsv", "jsonl")


@immutable
class Recipe:
    names: tuple[str, ...]  # of the features
    named: bool  # False for x0, x1, ...
    input_width: int  # of the table that they were chosen from
    missing: str | None = None
    na: tuple[str, ...] = ()
    positions: tuple[int, ...] | None = None  # in that table, unless they were all of its columns in order
    decimal: str | None = None  # the number style, if the user gave one
    thousands: str | None = None
    steps: Steps = NO_STEPS
    grid: Grid | None = None  # the shape of one row of the fitted array, whose cells `positions` then counts
    masked: tuple[int, ...] = ()  # its cells that were missing in every row
    column_weights: tuple[float, ...] | None = None
    vector_lengths: Mapping[str, int] = field(default_factory=dict, compare=False)  # of those among the features
    quantity: Quantity = ANY_QUANTITY

    @property
    def fills_gaps(self) -> bool:
        return self.missing in ("mean", "pairwise")

    def for_scoring(self) -> "Recipe":
        """A row that cannot be scored gets empty scores, even where a fit would have stopped at it."""
        return self if self.fills_gaps else replace(self, missing="drop")

    def narrowed(self, order: Sequence[int]) -> "Recipe":
        """For these of the features, in this order."""
        positions = self.positions or (range(self.input_width) if self.input_width == len(self.names) else None)
        return replace(
            self,
            names=tuple(self.names[at] for at in order),
            positions=(positions and tuple(positions[at] for at in order)) or None,
            steps=self.steps.reordered(order),
            column_weights=self.column_weights and tuple(self.column_weights[at] for at in order),
        )

    def for_prepared_rows(self) -> "Recipe":
        """For rows that have been through the steps, and have no missing codes left."""
        return replace(self, steps=NO_STEPS, na=())

    @cached_property
    def packer(self) -> RecordPacker:
        """The quick way in for one record. Any record that it passes over takes the usual way."""
        codes = Codes.of(self.na)
        return PreparingPacker(self.names, codes, self.steps) if self.steps else RecordPacker(self.names, codes)

    def takes_as_it_is(self, data: object) -> bool:
        """Whether this is an array of just the features, in which only a NaN or an infinity could need attention."""
        return (
            type(data) is np.ndarray
            and data.dtype.kind == "f"
            and data.shape[1:] == (len(self.names),)
            and not self.na
            and not self.steps
        )

    def _cells_in(self, source: Source) -> list[str] | None:
        """The source's name for each cell of the grid, or None if the two are matched as tables."""
        grid, schema = self.grid, source.schema
        if grid is None:
            return None
        if schema.grid and (cells := grid.cells_in(schema.grid, source.label)) is not None:
            return [schema.names[at] for at in cells.tolist()]
        flat = schema.names[: schema.n_cells] or schema.numeric
        return list(flat) if len(flat) == grid.size and not (self.named and schema.named) else None

    def find_masked(self, source: Source) -> tuple[str, ...]:
        if not self.masked or self.grid is None:
            return ()
        if (cells := self._cells_in(source)) is not None:
            return tuple(cells[at] for at in self.masked)
        names = self.grid.cell_names()
        return tuple(names[at] for at in self.masked) if names else ()

    def find(self, source: Source) -> tuple[str, ...]:
        """The features by the source's own names. Without names on both sides, they go by position."""
        schema = source.schema
        schema.refuse_longer_vectors(self.vector_lengths, source.label)
        if (cells := self._cells_in(source)) is not None:
            return tuple(cells if self.positions is None else (cells[at] for at in self.positions))
        if schema.names == self.names:
            return self.names
        by_name = None not in find_columns(self.names, schema.names)
        if not schema.named:
            by_name &= schema.numbered if self.named else (schema.n_cells or len(schema.names)) == self.input_width
        if by_name or (schema.named and self.named):
            return tuple(schema.names[at] for at in match_columns(self.names, schema.names, source.label))
        usable = [name for name in schema.names if schema.others.get(name) in (None, Kind.EMPTY)]
        # Text is laid out like the fitted file. An array is laid out like W.
        positions = self.positions if source.format in TEXT_FORMATS else None
        if positions and len(schema.names) == self.input_width:
            alike = tuple(schema.names[at] for at in positions)
            if set(alike) <= set(usable):
                return alike
        unmarked = [name for name in schema.numeric if name not in schema.aside]
        for candidates in (schema.numeric, usable, schema.names, unmarked):
            if len(candidates) == len(self.names):
                return tuple(candidates[at] for at in np.argsort(np.argsort(positions or range(len(candidates)))))
        raise StreamPCAError(
            f"{source.label} has {plural(len(schema.numeric), 'numeric column')}, and there are no names to match them "
            f"with the {len(self.names):,} features ({listing(self.names)}). Give exactly those, in order."
        )
