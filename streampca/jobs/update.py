"""Changing a model without starting again: more rows, fewer columns, or other settings."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from ..core.solution import Settings
from ..core.subspaces import align_signs
from ..engine.checkpoint import Checkpoint
from ..engine.job import Job
from ..engine.reducers import Summarize
from ..engine.running import Running
from ..errors import StreamPCAError, UsageError
from ..messages.message import Option
from ..messages.notices import DOUBTS, Notice, Topic, announce, tell
from ..messages.wording import plural, printable
from ..model.history import KEPT_DOUBTS, History
from ..model.model import Model
from ..model.moments import Moments
from ..readers.adapters import are_paths, is_path
from ..readers.files.file import DataFile
from ..readers.files.source import FileSource
from ..readers.input import Input
from ..readers.names import match_columns
from ..readers.options import ReadOptions, as_strings
from ..readers.text.chunks import lines_before
from ..recipe.choice import Choice
from ..recipe.faults import RowError
from ..recipe.holdings import HeldFile, held_files, part_read
from ..recipe.losses import losses
from ..recipe.news import News, find_news
from ..recipe.overlaps import overlaps
from ..recipe.plan import Plan, plan_for
from ..recipe.tally import Partial, Tally

# The other reading options describe a file, so they are not applied to data in memory.
_FOR_ANY_SOURCE = ("decimal", "thousands", "on_bad_rows")


def plan_update(moments: Moments, given: Input, weights: Mapping[str, Any], ignored: str | None) -> Plan:
    """Under the model's own recipe, reading options and weights, unless others are given."""
    recipe, history = moments._recipe, moments._history
    assert recipe is not None
    if history.was_filtered and given.options.where is None:
        raise UsageError(
            "the model's rows were chosen by a condition, which a model does not keep. Give it again with ",
            Option("where"),
            ", or take every row with ",
            Option("where", "true"),
        )
    data = given.data
    is_files = are_paths(list(data) if isinstance(data, set) else data)
    kept = {name: value for name, value in history.reading.items() if is_files or name in _FOR_ANY_SOURCE}
    options = ReadOptions(**{**kept, **given.options.given})
    if options.last_line and given.options.lines is None:
        raise UsageError(
            "the model's rows were read with ",
            Option("lines", options.lines),
            ", which would cut the new ones short. Give their lines, or all of them with ",
            Option("lines", ":"),
        )
    choice = Choice(**_weights(moments, weights))
    plan = plan_for(
        replace(recipe, na=as_strings((*recipe.na, *options.na))), Input(data, options), choice, ignored=ignored
    )
    # A renamed column would cost all of a file's rows, and the file would still count as held.
    return replace(plan, wanted=replace(plan.wanted, in_every_file=recipe.missing in (None, "error")))


def _weights(moments: Moments, given: Mapping[str, Any]) -> dict[str, Any]:
    if weights := {name: each for name, each in given.items() if each is not None}:
        return weights
    state, columns = moments._total.comoments, moments._history.weights
    if not all(columns.values()) or (not columns and state.totals[0] != state.n_rows):
        raise UsageError(
            "the model's rows have weights, so give the new ones theirs, with ",
            Option("fweights"),
            " or ",
            Option("aweights"),
        )
    return dict(columns)


def add_rows(
    moments: Moments,
    plan: Plan,
    float32: bool,
    running: Running,
    checkpoint: Callable[[Plan], Checkpoint | None],
    assume_new: bool,
) -> Moments:
    """With the rows of the plan's source that the moments do not hold yet."""
    history, source = moments._history, plan.source
    news, files = News({}, history.files, 0), {}
    if isinstance(source, FileSource) and (listed := source.files()) is not None:
        _check_delta_tables(source, history.files)
        roots = [data] if is_path(data := plan.input.data) else data
        news = find_news(history.files, listed, part_read(plan.input.options), list(map(str, roots)), assume_new)
        if news.n_passed_over and plan.screen.weights.arrays:
            raise UsageError(
                "the model holds some of these files, so an array of weights would not line up. Name a column."
            )
        if not news.starts:
            announce([Notice(Topic.SKIPPED, f"nothing is new: the model holds {_these(news.n_passed_over)}")])
            return moments
        _check_unlisted(history, news.starts)
        files = source.read_only(news.starts)
    elif repeat := next(
        (each.file for each in overlaps(history.files, held_files(plan)) if not (each.doubt and assume_new)), None
    ):
        raise StreamPCAError(f"the model holds the samples of {printable(repeat.path)}, which would count twice")
    try:
        with Job(plan, running) as job:
            added = job.fold(Summarize(plan.recipe, float32), "update", checkpoint(plan), finds_extremes=True)
    except RowError as error:
        raise RowError(_from_the_top(Tally(faults=(error.fault,)), files).faults[0]) from None
    state, tally = (moments._total + added.closed()).comoments, added.tally
    if tally.faults or (tally.extremes and any(tally.extremes.hints(state, plan.recipe))):
        tally = _from_the_top(tally, files)
    announce(notice for notice in source.notices if notice.topic in DOUBTS)
    announce(losses(tally, plan.recipe.names, "dropped"))
    latest = History.of_pass(plan, tally, state)
    passed = f", and passed over {plural(news.n_passed_over, 'file')} that it held" if news.n_passed_over else ""
    notice = Notice(Topic.READING, f"update: added {plural(tally.n_used, 'row')} to {moments.n_rows:,}{passed}")
    notices = dict.fromkeys([*latest.notices, notice, *history.about(*DOUBTS)[:KEPT_DOUBTS]])
    history = replace(
        history,
        notices=tuple(notices),
        files=news.still_held + latest.files,
        was_filtered=history.was_filtered or latest.was_filtered,
    )
    return Moments._of(plan.recipe, moments._total + Partial(added.value, tally.closed()), history)


def _these(count: int) -> str:
    return "this file" if count == 1 else f"all {count:,} files"


def _check_unlisted(history: History, new_paths: Iterable[str]) -> None:
    if not history.unlisted:
        return
    endings = tuple(f"/{'/'.join(PurePath(name).parts[-2:]).lstrip('./')}" for name in history.unlisted)
    if repeat := next((path for path in new_paths if path.replace(os.sep, "/").endswith(endings)), None):
        raise StreamPCAError(
            f"the model seems to hold {printable(repeat)} already, and it was saved in format 1, which does not list "
            "the files. Name only files that it does not hold, or fit again once to have them listed."
        )
    tell("some of the model's files were never listed, so a repeat of one of those cannot be noticed")


def _check_delta_tables(source: FileSource, held: Sequence[HeldFile]) -> None:
    """A rewrite moves rows that the model holds into files that look new."""
    for table in source.delta_tables:
        if any(table.has_retired(file.path) for file in held):
            raise StreamPCAError(
                f"the Delta table {table.label} has deleted or rewritten rows that the model holds. "
                "A model cannot give rows back, so fit again."
            )


def _from_the_top(tally: Tally, files: Mapping[str, DataFile]) -> Tally:
    """Lines of a grown file are counted from its first new one. Only a message is worth reading the rest for."""
    named = {fault.file for fault in tally.faults} | set(tally.extremes.files.ravel() if tally.extremes else ())
    for file in (files[label] for label in named if label in files and files[label].first_new_byte):
        before = Tally(file=file.label, extent=lines_before(file, file.first_new_byte))
        extremes = tally.extremes and tally.extremes.moved(before.file, before.extent)
        tally = replace(tally, faults=tuple(map(before.locate, tally.faults)), extremes=extremes)
    return tally


def solved_again(model: Model, moments: Moments | None, settings: Settings) -> Model:
    """With the signs that the model had. `moments` is None if they have not changed."""
    if moments is None and replace(settings, n_components=None, whiten=False) == replace(
        model.settings, n_components=None, whiten=False
    ):
        same = (
            model
            if settings.n_components == model.settings.n_components
            else model.with_components(settings.n_components)
        )
        return replace(same, settings=settings)
    solved = Model._solved(model.moments if moments is None else moments, settings)
    earlier = model.W[match_columns(solved.columns, model.columns, "the model")]
    return replace(solved, _solution=replace(solved._solution, vectors=align_signs(solved.W, earlier)))
