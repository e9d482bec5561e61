"""Iterables of blocks, each of which is a source of its own."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from ...errors import StreamPCAError
from ..names import find_columns
from ..schema import Schema, Selection
from ..source import ReadySplit, Source, Split

OpenBlock = Callable[[Any], Source]


class BlockSource(Source):
    def __init__(self, items: Iterable[Any], open_block: OpenBlock) -> None:
        self._items, self._open_block = items, open_block
        parts = map(open_block, items)
        first = next(parts)
        # An empty block may not know its types, so the first with rows settles the columns.
        first = first if first.size != 0 else next((part for part in parts if part.size != 0), first)
        self.schema = first.schema
        self._first: Source | None = first
        self._unread: Iterator[Source] | None = chain([first], parts)

    def first_rows(self, count: int) -> Any:
        return self._first and self._first.first_rows(count)

    def splits(self, wanted: Selection[str]) -> Iterator[Split]:
        parts, self._unread, start = self._unread or map(self._open_block, self._items), None, 0
        self._first = None
        for number, part in enumerate(parts, 1):
            for split in aligned(part, self.schema, wanted, f"block {number}"):
                blocks = list(split.blocks())
                for block in blocks:
                    # The producer may fill the same buffer again while this one waits its turn.
                    is_dense = isinstance(block.values, np.ndarray)
                    block.values = block.values.copy("K") if is_dense else block.values.copy()
                    block.first_row = start
                    start += len(block)
                yield ReadySplit(blocks, sum(map(len, blocks)))


def aligned(part: Source, whole: Schema, wanted: Selection[str], place: str) -> Iterator[Split]:
    """The splits of one block or partition, whose columns must agree with those of the whole."""
    if part.size == 0:
        return iter(())
    part.label = place
    if whole.quantity is not part.schema.quantity:
        whole.quantity.check_same(part.schema.quantity, place)
    if whole.grid and part.schema.grid:
        whole.grid.cells_in(part.schema.grid, place)
    ours, theirs = whole.names, part.schema.names
    is_labelled = part.schema.named or part.schema.numbered
    by_name = (
        ours == theirs
        or (part.schema.named and whole.named)
        or (is_labelled and None not in find_columns(ours, theirs))
    )
    if not by_name:
        if len(ours) != len(theirs):
            raise StreamPCAError(f"{place} has {len(theirs)} columns, where the first has {len(ours)}")
        rename = dict(zip(ours, theirs, strict=True)).__getitem__
        numbers, carried = tuple(map(rename, wanted.numbers)), tuple(map(rename, wanted.carried))
        masked = tuple(map(rename, wanted.watched)) if whole.n_cells and part.schema.n_cells else ()
        wanted = replace(wanted, numbers=numbers, carried=carried, watched=masked, known=None)
    return part.splits(wanted)
