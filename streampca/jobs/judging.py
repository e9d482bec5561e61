"""How far each row is beyond the control limits, and which columns put it there."""

import numpy as np

from ..core.comoments import Floats, ratio
from ..core.limits import Limits
from ..core.projection import Projector
from ..immutable import immutable
from ..readers.grid import Positions
from ..recipe.screen import Screened

BLAMED_COLUMNS = 3
BLAMED_SHARE = 0.1


@immutable
class Judge:
    projector: Projector
    names: tuple[str, ...]
    limits: Limits

    def _multiples(self, distances: Floats) -> tuple[Floats, Floats]:
        t2, spe = (ratio(values, np.float64(limit)) for values, limit in zip(distances.T, self.limits, strict=True))
        return t2, spe

    def severity(self, distances: Floats) -> Floats:
        """The larger of T2 and SPE, as a multiple of its limit."""
        return np.maximum(*self._multiples(distances))

    def causes(self, screened: Screened, distances: Floats, chosen: Positions) -> list[str]:
        """For each chosen row, the columns with the largest shares of whichever score is worse."""
        by_t2, causes = np.greater(*self._multiples(distances[chosen])), list[str]()
        for piece in screened.rows.take(chosen).pieces():
            parts = np.hsplit(self.projector.contributions(piece), 2)
            shares = np.where(by_t2[len(causes) :][: len(piece), None], *parts)
            shares = ratio(shares, shares.sum(axis=1, keepdims=True))
            columns = np.argsort(-shares, axis=1, kind="stable")[:, :BLAMED_COLUMNS]
            causes += map(self._worded, columns.tolist(), np.take_along_axis(shares, columns, 1).tolist())
        return causes

    def _worded(self, columns: list[int], shares: list[float]) -> str:
        return "; ".join(
            f"{self.names[column]} ({share:.0%})"
            for column, share in zip(columns, shares, strict=True)
            if column == columns[0] or share >= BLAMED_SHARE
        )


def block_rows(screened: Screened, chosen: Positions) -> Positions:
    """Where some of the usable rows are in their block."""
    return chosen if screened.kept is None else np.flatnonzero(screened.kept)[chosen]
