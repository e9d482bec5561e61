"""Applying the user's condition to a block, before anything else sees its rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.rows import dense, is_sparse
from ..immutable import immutable
from ..messages.wording import listing, quote
from ..process.lazy_polars import pl
from ..readers.block import Block
from ..readers.cells.carried import plain_cells
from ..readers.names import find_columns
from ..readers.schema import Kind, Selection
from ..readers.source import Source
from ..readers.where import Condition


class Term(NamedTuple):
    """A column that the condition uses, and where a block holds it."""

    spelling: str  # in the condition
    column: str
    slot: int
    is_carried: bool  # or else among the numbers
    kind: Kind | None  # None for numbers
    is_float32: bool


@immutable
class RowFilter:
    condition: Condition
    terms: tuple[Term, ...]
    n_numbers: int  # that the pass itself wants. The condition's own columns come after them.
    n_carried: int

    @classmethod
    def plan(cls, condition: Condition, source: Source, wanted: Selection[str]) -> tuple["RowFilter", Selection[str]]:
        """The filter, and what must be read for it and for the pass."""
        schema, numbers, carried, terms = source.schema, list(wanted.numbers), list(wanted.carried), []
        for spelling, at in zip(condition.columns, find_columns(condition.columns, schema.names), strict=True):
            if at is None:
                raise condition.refused(
                    f"{source.label} has no column {quote(spelling)}. Its columns are {listing(schema.names)}. "
                    "Text goes in single quotes, and a name with spaces in double quotes"
                )
            name = schema.names[at]
            kind = schema.others.get(name)
            # Ids are compared as they are written, since float64 would round long ones.
            is_carried = name not in numbers and (
                name in schema.aside or (kind is not None and not _wants_number(condition, spelling, kind))
            )
            among = carried if is_carried else numbers
            among += [] if name in among else [name]
            terms.append(Term(spelling, name, among.index(name), is_carried, kind, name in schema.float32))
        watched = tuple(name for name in wanted.watched if name not in numbers)
        extended = replace(wanted, numbers=tuple(numbers), carried=tuple(carried), watched=watched)
        return cls(condition, tuple(terms), len(wanted.numbers), len(wanted.carried)), extended

    def __call__(self, block: Block) -> Block:
        columns = [self._column(term, block).alias(term.spelling) for term in self.terms]
        verdicts = self.condition.verdicts(pl.DataFrame(columns or [pl.zeros(len(block), eager=True)]))
        passing = verdicts.fill_null(False).to_numpy(writable=True)
        # A bad row is left out in silence only if the cells that could be read rule it out.
        used = {term.column for term in self.terms}
        for row, problem in block.bad.items():
            passing[row] |= problem.column is None or (problem.column in used and verdicts[row] is None)
        passing[[row for row, problem in block.fatal.items() if not problem.is_sum]] = True
        values, origin = block.values, block.origin
        if values.shape[1] > self.n_numbers:
            values, origin = values[:, : self.n_numbers], None if origin is None else origin[: self.n_numbers]
        return replace(block, values=values, origin=origin, carried=block.carried[: self.n_carried]).filtered(passing)

    def _column(self, term: Term, block: Block) -> "pl.Series":
        if term.is_carried:
            return _typed(pl.Series(plain_cells(block.carried[term.slot])), term.kind)
        cells = block.values[:, [term.slot]]
        # A float32 stays one, so that it equals the literal that it was written from.
        is_float32 = cells.dtype == np.float32 and not is_sparse(cells)
        column = pl.Series(np.ravel(cells if is_float32 else dense(cells)), nan_to_null=True)
        if term.is_float32 and (column.cast(pl.Float32) == column).all():  # a later file may hold float64
            column = column.cast(pl.Float32)
        if block.origin is None or not (origin := block.origin[term.slot]):
            return column
        is_whole = (column == column.floor()).all()
        return (
            column.cast(pl.Int128) + pl.Series([int(origin)], dtype=pl.Int128)
            if is_whole
            else column.cast(pl.Float64) + origin
        )


def _wants_number(condition: Condition, spelling: str, kind: Kind) -> bool:
    """A column that starts without values may hold anything, so the condition's use of it decides."""
    if kind not in (Kind.EMPTY, Kind.PLACEHOLDERS):
        return False
    return condition.compares_with_number(spelling)


def _typed(column: "pl.Series", kind: Kind | None) -> "pl.Series":
    """Text files carry every cell as text."""
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return column
    text = column.cast(pl.String).str.strip_chars().replace("", None)
    if kind is Kind.BOOLEAN:
        return text.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
    if kind is not None:
        return text
    whole, real = text.cast(pl.Int128, strict=False), text.cast(pl.Float64, strict=False)
    return whole if whole.null_count() == real.null_count() else real.fill_nan(None)
