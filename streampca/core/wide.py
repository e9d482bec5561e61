"""Products with the covariance matrix that never form it."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import DTypeLike

from ..immutable import immutable
from .comoments import Comoments, Floats, Matrix, diagonal
from .rows import NotFiniteError, Rows, centred_tiles, dense, is_sparse, representable, sparse_tiles

TILE_ROWS = 256


@immutable
class Centring:
    """Takes a known mean off rows. A gap counts as that mean."""

    anchor: Floats
    residual: Floats
    spread: Floats

    @classmethod
    def of(cls, state: Comoments) -> "Centring":
        spread = np.sqrt(state.column_squares / state.totals[0])
        return cls(state.anchor, diagonal(state.residual), spread)

    def take(self, columns: slice) -> "Centring":
        return Centring(self.anchor[columns], self.residual[columns], self.spread[columns])

    def weighted_rows(self, rows: Rows) -> Floats:
        """Z, where Z.T @ Z is these rows' part of the co-moments."""
        centred = np.subtract(
            dense(rows.values) if is_sparse(rows.values) else rows.values, self._anchor(rows), dtype=float
        )
        centred -= self.residual
        if rows.has_gaps:
            np.putmask(centred, np.isnan(centred), 0.0)
        elif not np.isfinite(centred.sum()):
            raise NotFiniteError
        return centred if rows.weights is None else centred * np.sqrt(rows.weights)[:, None]

    def _anchor(self, rows: Rows) -> Floats:
        return self.anchor if rows.origin is None else self.anchor - rows.origin

    def _tiles(self, rows: Rows, dtype: DTypeLike) -> tuple[Iterable[tuple[slice, Matrix]], Floats]:
        """Tiles with the large means taken off, and the small means, which can wait until after a product."""
        anchor = self._anchor(rows)
        is_large = np.abs(self.anchor) > (100 if dtype == np.float64 else 1) * self.spread
        before = representable(np.where(is_large, anchor, 0.0), rows.values, dtype)
        after = (anchor - before) + self.residual
        if is_sparse(rows.values):
            return sparse_tiles(rows.values, before, dtype), after
        return centred_tiles(rows.values, before, TILE_ROWS, dtype), after

    def transposed_product(self, rows: Rows, vectors: Floats) -> Floats:
        """The centred rows, transposed, times these n x b vectors. The rows have no gaps."""
        tiles, after = self._tiles(rows, np.float64)
        return sum((tile.T @ vectors[span] for span, tile in tiles), -np.outer(after, vectors.sum(axis=0)))

    def multiply(self, rows: Rows, vectors: Floats, dtype: DTypeLike = np.float64) -> Floats:
        """vectors @ Z.T @ Z, for b x d vectors. The products are of type `dtype`."""
        if rows.has_gaps:
            pieces = map(self.weighted_rows, rows.pieces())
            return sum(((vectors @ piece.T) @ piece for piece in pieces), np.zeros_like(vectors))
        tiles, after = self._tiles(rows, dtype)
        product, score_sums, offsets = np.zeros(vectors.shape[::-1]), np.zeros(len(vectors)), vectors @ after
        columns = np.ascontiguousarray(vectors.T, dtype)
        with np.errstate(invalid="ignore"):
            for span, tile in tiles:
                scores = tile @ columns - offsets
                if not np.isfinite(scores).all():
                    raise NotFiniteError
                if rows.weights is not None:
                    scores *= rows.weights[span, None]
                score_sums += scores.sum(axis=0)
                product += tile.T @ scores.astype(dtype, copy=False)
        product -= after[:, None] * score_sums
        return product.T
