"""The mask of an array: its cells that are missing in every row, such as the land in a map of the sea."""

from enum import Enum

import numpy as np

from ..core.comoments import some
from ..readers.schema import Selection
from ..readers.source import Source, probed_rows


class Masking(Enum):
    """Which arrays can have a mask, and how surely it is known before the first pass."""

    FIELDS = "only where a row has two dimensions or more"
    GUESS = "from the first rows, for a caller that can start again"
    SURE = "from all the rows"


def find_mask(source: Source, masking: Masking) -> tuple[str, ...]:
    """Data that comes once must go by its first rows. A later value in a masked cell then stops the pass."""
    grid, names = source.schema.grid, source.schema.names[: source.schema.n_cells]
    if not names or not ((grid and grid.is_field) or (source.repeatable and masking is not Masking.FIELDS)):
        return ()
    if (first := source.first_rows(1)) is None or not some(np.isnan(first)):
        return ()
    if (rows := source.first_rows(probed_rows(len(names)))) is None or not (empty := np.isnan(rows).all(axis=0)).any():
        return ()
    suspects = tuple(names[cell] for cell in np.flatnonzero(empty))
    if source.repeatable and (masking is not Masking.GUESS or empty.all()):
        return always_missing(source, suspects)
    return () if empty.all() else suspects


def always_missing(source: Source, cells: tuple[str, ...]) -> tuple[str, ...]:
    """Those of these cells that no row has. An array with no values at all has no mask."""
    empty = np.ones(len(cells), bool)
    for split in source.splits(Selection(cells)):
        for block in split.blocks():
            if not isinstance(block.values, np.ndarray):
                return ()
            empty &= np.isnan(block.values).all(axis=0)
            if not empty.any():
                return ()
    return () if empty.sum() == source.schema.n_cells else tuple(cells[at] for at in np.flatnonzero(empty))
