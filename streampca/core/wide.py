"""Products with the covariance matrix that never form it."""

from dataclasses import dataclass

import numpy as np

from .comoments import Comoments, Floats, diagonal
from .rows import NotFiniteError, Rows, centred_tiles, dense, is_sparse, subtract_sparse

TILE_ROWS = 256


@dataclass(frozen=True, eq=False)
class Centring:
    anchor: Floats
    residual: Floats
    far: Floats  # columns whose mean must come off before a product; the others lose under 2 digits after

    @classmethod
    def of(cls, state: Comoments) -> "Centring":
        spread = np.sqrt(diagonal(state.products) / state.totals[0])
        return cls(state.anchor, diagonal(state.residual), np.abs(state.anchor) > 100 * spread)

    def weighted_rows(self, rows: Rows) -> Floats:
        """Z, where Z.T @ Z is these rows' part of the co-moments."""
        centred = dense(rows.values) - self._anchor(rows)
        centred -= self.residual
        if rows.has_gaps:
            np.putmask(centred, np.isnan(centred), 0.0)
        elif not np.isfinite(centred.sum()):
            raise NotFiniteError
        return centred if rows.weights is None else centred * np.sqrt(rows.weights)[:, None]

    def _anchor(self, rows: Rows) -> Floats:
        return self.anchor if rows.origin is None else self.anchor - rows.origin

    def multiply(self, rows: Rows, vectors: Floats) -> Floats:
        """vectors @ Z.T @ Z, for b x d vectors."""
        if rows.has_gaps:
            pieces = map(self.weighted_rows, rows.pieces())
            return sum(((vectors @ piece.T) @ piece for piece in pieces), np.zeros_like(vectors))
        anchor = self._anchor(rows)
        before = np.where(self.far, anchor, 0.0)
        after = (anchor - before) + self.residual
        if is_sparse(rows.values):
            tiles = iter([(slice(None), subtract_sparse(rows.values, before))])
        else:
            tiles = centred_tiles(rows.values, before, TILE_ROWS)
        product, score_sums, offsets = np.zeros_like(vectors), np.zeros(len(vectors)), vectors @ after
        with np.errstate(invalid="ignore"):
            for span, tile in tiles:
                scores = tile @ vectors.T - offsets
                if not np.isfinite(scores).all():
                    raise NotFiniteError
                if rows.weights is not None:
                    scores *= rows.weights[span, None]
                score_sums += scores.sum(axis=0)
                product += scores.T @ tile
        product -= score_sums[:, None] * after
        return product
