"""Saving a fit's progress, and resuming it only for the very same job."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from .. import __version__
from ..errors import StreamPCAError, UsageError
from ..messages.message import Option
from ..messages.notices import tell
from ..messages.wording import printable
from ..recipe.holdings import digest
from ..recipe.plan import Plan
from ..store import archive as store
from ..store.numbers import check_comoments
from ..writers.atomic import PathLike
from .protocols import State


class Checkpoint:
    def __init__(self, path: PathLike, every: float, job: Mapping[str, Any], width: int) -> None:
        """`job` holds all that decides the splits and their moments, each under a name for messages."""
        self.path, self.every, self.shown = os.path.expanduser(path), every, printable(os.fspath(path))
        # Another release may cut the input elsewhere.
        self.job = {name: digest(value) for name, value in {"another version of streampca": __version__, **job}.items()}
        self.start = self._load(width) if os.path.exists(self.path) else State()
        self._saved, self._saved_at = self.start, time.monotonic()

    def _load(self, width: int) -> State:
        with store.opened(self.path, "checkpoint") as content:
            if differences := [name for name, ours in self.job.items() if content["job"].get(name) != ours]:
                raise StreamPCAError(
                    f"the checkpoint {self.shown} was made for {differences[0]}, and is left as it is. "
                    "Delete it to start again, or name another."
                )
            check_comoments(content["total"].comoments, width)
            state = State(content["total"], content["n_splits"], content["size"])
        tell(f"resuming from {self.shown}, after {state.total.tally.n_read:,} rows")
        return state

    def save_if_due(self, state: State) -> None:
        if time.monotonic() - self._saved_at >= self.every:
            self.save(state)

    def save(self, state: State) -> None:
        if state is not self._saved:
            store.save(self.path, "checkpoint", {**state._asdict(), "job": self.job})
            self._saved, self._saved_at = state, time.monotonic()

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.path)


def checkpoint_for(plan: Plan, path: PathLike, every: float, float32: bool) -> Checkpoint:
    if (files := plan.source.files()) is None:
        raise UsageError(Option("checkpoint"), " needs input files: a pipe or an object cannot be recognized again")
    job = {
        "other input files": [file.path for file in files],
        "input that has changed since": [files, plan.source.size],
        "other reading options": plan.input.options,
        "other columns, weights or missing-value rules": [plan.recipe, plan.screen.weights],
        "another precision": float32,
        "other outputs, which cut the input elsewhere": [plan.wanted.carried, plan.wanted.n_scores],
    }
    return Checkpoint(path, every, job, len(plan.recipe.names))
