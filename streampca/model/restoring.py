"""From scores back to the input's units."""

import re

from ..core.comoments import Floats
from ..core.projection import Projector
from ..core.rows import Rows, dense
from ..readers.names import match_columns
from ..readers.source import Source
from ..recipe.recipe import Recipe
from ..recipe.screen import Screened
from ..recipe.steps import Steps


class ScoresRecipe(Recipe):
    """Scores go by position, unless they are named as components."""

    def find(self, source: Source) -> tuple[str, ...]:
        names = source.schema.names
        if source.schema.named and any(re.fullmatch(r"PC[0-9]+", name) for name in names):
            return tuple(names[at] for at in match_columns(self.names, names, source.label))
        return super().find(source)


def restored(projector: Projector, steps: Steps, scores: Rows, out: Floats | None = None) -> Floats:
    return steps.undo_log(projector.restore(scores, out))


def reconstructed(projector: Projector, steps: Steps, screened: Screened, scores: Floats) -> Floats:
    """The rows that were scored, as the components rebuild them, and each as large as it was."""
    rows = restored(projector, steps, Rows(scores))
    if steps.normalize is not None:
        block, width = screened.block, rows.shape[1]
        given = (block.values if screened.kept is None else block.values[screened.kept])[:, :width]
        rows *= steps.row_sizes(given if block.origin is None else dense(given) + block.origin[:width])[:, None]
    return rows
