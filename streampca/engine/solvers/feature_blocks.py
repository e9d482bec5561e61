"""Rows that arrive in order, cut the other way: into blocks that hold some features of every row."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.comoments import Floats, Matrix
from ...core.integers import narrowest
from ...core.rows import Rows, dense, is_sparse
from ...immutable import immutable
from ...process.scratch import Scratch, Stored
from ...readers.block import Block
from ...readers.source import ReadySplit
from ..job import Job
from ..tasks import Map, check_finite, just_value

BLOCK_CELLS = 1 << 22
MIN_BLOCK_WIDTH = 2048  # to repay the n x n addition that follows each block
BAND_BYTES = 32 << 20  # of rows that are cut together, so that the tiles stay few
HELD_BYTES = 64 << 20  # stay in memory before scratch space is used


@immutable
class FeatureSplit:
    """Some consecutive features, as one tile from each band of rows. Its block's `first_row` is the first feature."""

    span: slice
    tiles: list[Matrix | Stored]
    n_rows: int

    @property
    def size(self) -> int:
        return self.span.stop - self.span.start

    @property
    def bytes_held(self) -> int:
        return 8 * self.n_rows * self.size

    def blocks(self) -> Iterable[Block]:
        tiles = [tile.read() if isinstance(tile, Stored) else tile for tile in self.tiles]
        return [Block(np.vstack([_as_array(tile) for tile in tiles]), first_row=self.span.start)]

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's workers cannot see this machine's scratch space, so the cells travel."""
        return ReadySplit, (self.blocks(), self.size)


class FeatureBlocks:
    """The job's usable rows, read in one pass. Close it to free the scratch space."""

    def __init__(self, n_rows: int, origin: Floats) -> None:
        width = len(origin)
        step = max(MIN_BLOCK_WIDTH, BLOCK_CELLS // n_rows)
        step = -(-width // -(-width // step))
        self.splits = [FeatureSplit(slice(at, min(at + step, width)), [], n_rows) for at in range(0, width, step)]
        self.weights = np.ones(n_rows)
        self.has_gaps = False
        self.origin = origin  # which comes off every row, in place of the blocks' own
        self._scratch = Scratch()
        self._room = HELD_BYTES

    def read(self, job: Job, label: str) -> None:
        has_views = job.source.in_memory and job.running.client is None
        task = Map(job.plan.screen, _Prepare(self.origin, has_views), just_value)
        band: list[Matrix] = []
        for values in self._noting_weights(job.answers(task, label)):
            band.append(values)
            is_view = has_views and len(band) == 1 and _is_view(values)
            if is_view or sum(map(_n_bytes, band)) >= BAND_BYTES:
                self._cut(band, is_view)
        if band:
            self._cut(band, False)

    def _noting_weights(self, parts: Iterable[Rows]) -> Iterator[Matrix]:
        start = 0
        for rows in filter(len, parts):
            if rows.weights is not None:
                self.weights[start : start + len(rows)] = rows.weights
            start += len(rows)
            self.has_gaps |= rows.has_gaps
            yield rows.values

    def _cut(self, band: list[Matrix], is_view: bool) -> None:
        """Empties the band."""
        values = _stacked(band)
        band.clear()
        self._room -= 0 if is_view else _n_bytes(values)
        for split in self.splits:
            tile = values[:, split.span]
            split.tiles.append(tile if is_view or self._room >= 0 else self._scratch.write(tile.copy()))

    def close(self) -> None:
        self._scratch.close()


@immutable
class _Prepare:
    """Takes one origin off all rows, and narrows their type, which also reveals small integers in any format."""

    origin: Floats
    has_views: bool

    def __call__(self, rows: Rows) -> Rows:
        check_finite(rows)
        values, shift = rows.values, -self.origin if rows.origin is None else rows.origin - self.origin
        if shift.any():
            values = dense(values) + shift
        if not is_sparse(values) and not (self.has_views and _is_view(values)):
            values = narrowest(values)
        return replace(rows, values=values)


def _is_view(values: Matrix) -> bool:
    return not is_sparse(values) and values.base is not None


def _n_bytes(values: Matrix) -> int:
    return int(values.nnz * (values.dtype.itemsize + 4) if is_sparse(values) else values.nbytes)


def _as_array(values: Matrix) -> Matrix:
    return values.toarray() if is_sparse(values) else values


def _stacked(band: Sequence[Matrix]) -> Matrix:
    if all(map(is_sparse, band)):
        from scipy import sparse

        return sparse.vstack(band).tocsc()
    return _as_array(band[0]) if len(band) == 1 else np.vstack([_as_array(values) for values in band])
