"""Merging models into the model of all their rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..errors import StreamPCAError, within
from ..messages.message import Option
from ..messages.notices import DOUBTS, Notice, Topic
from ..messages.wording import printable
from ..model.model import Model
from ..model.moments import Moments
from ..recipe.holdings import HeldFile, digest
from ..recipe.overlaps import Overlap, overlaps


def merge_models(models: Sequence[tuple[str, Model]], n_components: Any, assume_new: bool) -> Model:
    """Each model comes with a label for messages. `n_components=...` keeps the first one's choice."""
    (first_label, first), total = models[0], Moments()
    shared = replace(first.settings, n_components=None)
    for number, (label, model) in enumerate(models):
        try:
            own = vars(replace(model.settings, n_components=None))
            if differing := [name for name, value in vars(shared).items() if own[name] != value]:
                raise StreamPCAError(f"they differ in {' and '.join(differing)}")
            _check_no_row_twice(list(overlaps(total._history.files, model._history.files)), assume_new)
            total += model.moments
        except StreamPCAError as error:
            raise within(f"cannot merge {f'{first_label} with ' if number else ''}{label}: ", error) from None
    notices = (Notice(Topic.INPUT, f"input: {len(models):,} merged models"), *total._history.about(*DOUBTS))
    total._history = replace(total._history, notices=notices)
    return Model._solved(total, first.settings if n_components is ... else replace(shared, n_components=n_components))


def _check_no_row_twice(found: Sequence[Overlap], assume_new: bool) -> None:
    if repeat := next((each.file for each in found if not each.doubt), None):
        rows = f"the rows of {printable(repeat.path)}" if repeat.path else "its rows"
        raise StreamPCAError(f"{rows} are in an earlier model already, and would count twice")
    if found and not assume_new:
        file, doubt = found[0]
        raise StreamPCAError(
            f"rows of {printable(file.path)} may count twice, since {doubt}. If the models share no row, pass ",
            Option("assume_new", True),
        )


def recognizable(model: Model) -> Model:
    """A saved model of a pipe or an array holds no file, so its moments stand for its rows."""
    if model._history.files:
        return model
    state = model._total.comoments
    rows = HeldFile("", model.n_rows, digest([state.anchor, state.column_squares.copy()]))
    return replace(model, _history=replace(model._history, files=(rows,)))
