"""Turning data that comes column by column into blocks of rows, by way of scratch space."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...immutable import immutable
from ...process.scratch import Scratch, Stored
from ..grid import Positions


class Spill:
    """Each part has all the rows. It is cut where the blocks will be, so that every cell is read back once."""

    def __init__(self, n_rows: int, height: int) -> None:
        self._scratch = Scratch()
        self._spans = [slice(start, min(start + height, n_rows)) for start in range(0, n_rows, height)]
        self._pieces: list[list[Stored]] = [[] for _ in self._spans]

    def add(self, part: Any) -> None:
        for span, pieces in zip(self._spans, self._pieces, strict=True):
            pieces.append(self._scratch.write(part[span].copy()))

    def blocks(self, columns: Positions | None = None) -> list["SpilledRows"]:
        """`columns` says where each of the added columns belongs, if they did not come in order."""
        order = None if columns is None or (np.diff(columns) > 0).all() else np.argsort(columns)
        return [
            SpilledRows(pieces, order, span.stop - span.start)
            for span, pieces in zip(self._spans, self._pieces, strict=True)
        ]


@immutable
class SpilledRows:
    pieces: Sequence[Stored]
    order: Positions | None
    n_rows: int

    def read(self) -> Any:
        pieces = [piece.read() for piece in self.pieces]
        if hasattr(pieces[0], "tocsr"):
            from scipy.sparse import hstack

            return hstack(pieces, format="csr")
        rows = (np.ma if any(map(np.ma.is_masked, pieces)) else np).concatenate(pieces, axis=1)
        return rows if self.order is None else rows.take(self.order, axis=1)
