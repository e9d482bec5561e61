"""Input whose columns are the observations, as expression and variant files come.

An array only changes its sample axes. A table's rows are read once, and turned around in scratch space.
"""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..core.integers import narrowest
from ..core.rows import Rows, dense
from ..errors import StreamPCAError, UsageError
from ..messages.message import Option
from ..messages.notices import Notice, Topic
from ..messages.wording import listing, plural, quote
from ..process.machine import usable_cores
from ..readers.adapters import is_a, open_source
from ..readers.block import take_rows
from ..readers.cells.carried import plain_cells
from ..readers.files.source import FileSource
from ..readers.input import Input
from ..readers.names import MAX_COLUMNS, as_column_list, find_columns, unique_names
from ..readers.objects.blocks import BlockSource
from ..readers.objects.spill import Spill
from ..readers.objects.turned import TurnedSource
from ..readers.schema import Aside, Kind, Schema
from ..readers.source import Context, Source, Split, split_height
from .choice import Choice
from .columns import describe_columns
from .filter import RowFilter
from .losses import losses
from .screen import Screen, Screened
from .tally import Tally

FEWEST_TICKS = 16  # a sample of fewer values could be in order by chance
_NAMES_FEATURES = re.compile(
    r"(gene|entrez|probe|feature|marker|snp|variant|otu)([ _.-]?(gene[ _.-]?)?(id|name)s?)?"
    r"|wave[ _]?(length|number)s?(\W.*|_.*)?|nm|m/?z|cm\^?-1|1/cm|ppm|2[ _-]?theta|rt"
    r"|(frequency|energy|time|(raman|chemical)[ _]?shift|retention[ _]?time)( ?[(\[].*|_[a-z]{1,3})?",
    re.I,
)
_DESCRIBES_FEATURES = re.compile(
    r"#?chr(om(osome)?)?|pos(ition)?|bp|start|end|stop|strand|(gene[ _.]?)?length|\(?c\)?m|qual"
    r"|maf|base[ _.]?mean|log2?[ _.]?(fc|fold[ _.]?change)|p[ _.-]?val(ue)?|p[ _.]?adj|fdr",
    re.I,
)


class Opened(NamedTuple):
    """With what is left of the user's condition and choice, for the rows as they now are."""

    given: Input
    source: Source
    choice: Choice


def open_transposed(given: Input, choice: Choice, context: Context) -> Opened:
    if is_a(given.data, "anndata.AnnData"):
        raise UsageError(Option("transpose"), " does not apply to an AnnData. Pass data.T.")
    options = replace(given.options, transpose=False)
    upright = Context(given.options, ignored=context.ignored, may_prune=False)
    source = open_source(given.data, upright)
    if not _is_one_array(source):
        return _turned(given, source, choice)
    grid = source.schema.grid
    if not (grid and grid.dims and context.grid and context.grid.dims):  # or else the model knows its axes by name
        samples, n_features = (grid.sample_axes, len(grid.shape)) if grid else ((0,), 1)
        options = replace(options, sample_dims=tuple({*range(len(samples) + n_features)}.difference(samples)))
    return Opened(given, open_source(given.data, replace(context, options=options)), choice)


def _is_one_array(source: Source) -> bool:
    """Of several, the later ones hold more features."""
    is_several = isinstance(source, BlockSource) or (isinstance(source, FileSource) and len(source.all_files) > 1)
    schema = source.schema
    return bool(schema.n_cells) and bool(schema.grid or not schema.named) and source.repeatable and not is_several


def _shared_out(option: str, given: Any, schema: Schema) -> tuple[list[str] | None, Any]:
    """The items of a list that mean columns of the input, and the others, which mean features."""
    items = () if given is None else as_column_list(option, given)
    if not items or isinstance(items[0], bool):
        return None, given
    parts = [part.strip() for item in map(str, items) for part in ([item] if item in schema.names else item.split(","))]
    is_column = {part: bool(schema.choose(option, part, strict=False)) for part in parts if part}
    return [part for part in is_column if is_column[part]] or None, [p for p in is_column if not is_column[p]] or None


def _naming_column(schema: Schema) -> str | None:
    """The first that holds text, or numbers under a heading such as gene_id. The chromosome is a last resort."""
    candidates = [
        name
        for position, name in enumerate(schema.names)
        if schema.others.get(name) in (Kind.TEXT, Kind.INDEX)
        or (position == 0 and (schema.aside.get(name) is Aside.ID or _NAMES_FEATURES.fullmatch(name)))
    ]
    return min(candidates, key=lambda name: bool(_DESCRIBES_FEATURES.fullmatch(name)), default=None)


def _turned(given: Input, source: Source, choice: Choice) -> Opened:
    schema, options = source.schema, given.options
    (columns, features), (exclude, other_features) = (
        _shared_out(option, getattr(choice, option), schema) for option in ("columns", "exclude")
    )
    naming, named = _naming_column(schema), {*(columns or ())}
    describing = [
        name
        for name in schema.numeric
        if name not in named
        and (name == naming or _NAMES_FEATURES.fullmatch(name) or _DESCRIBES_FEATURES.fullmatch(name))
    ]
    samples = Choice(columns, [*(exclude or ()), *describing] or None, "mean")
    recipe, wanted = samples.select(source, options)
    wanted = replace(wanted, carried=() if naming is None else (naming,), n_scores=1)
    screen, condition = Screen(recipe, skip_bad=options.on_bad_rows == "skip"), options.condition
    if condition is not None and None not in find_columns(condition.columns, schema.names):
        row_filter, wanted = RowFilter.plan(condition, source, wanted)
        screen, given = replace(screen, filter=row_filter), replace(given, options=replace(options, where=None))
    n_samples = len(recipe.names)
    spill = Spill(n_samples, split_height(source.estimated_rows or min(MAX_COLUMNS, 2**30 // n_samples), n_samples))
    labels, tally, first_two = _fill(spill, source, source.splits(wanted), screen)
    if naming is None and columns is None and recipe.names[0] == schema.names[0]:
        _refuse_axis(first_two, recipe.names[0], source.label)
    turned = TurnedSource(spill.blocks(), tally.n_used, unique_names(labels) if naming else None, recipe.names, source)
    by = "" if naming is None else f", named by {quote(naming)}"
    notices = [
        Notice(
            Topic.READING,
            f"transposed: {plural(n_samples, 'column')} as rows, and {plural(tally.n_used, 'row')} as features{by}",
        ),
        *(
            Notice(Topic.READING, "not samples, ", each.message)
            for each in describe_columns(schema, [*recipe.names, *describing, *wanted.carried], samples)
        ),
        *(
            Notice(Topic.SKIPPED, "before transposing: ", each.message)
            for each in losses(tally, recipe.names, "dropped")
        ),
    ]
    if unused := [name for name in describing if name != naming and name not in (exclude or ())]:
        words = f"took {listing(unused)} to describe the features. If it is a sample, name it in "
        notices.append(Notice(Topic.SKIPPED, words, Option("columns")))
    if n_repeats := len(labels) - len(set(labels)):
        words = (
            f"{quote(naming)} repeats a name in {plural(n_repeats, 'row')}. Those are matched in order: a, a.1, a.2."
        )
        notices.append(Notice(Topic.HINT, words))
    turned.notices = [*source.notices, *tally.notices, *notices]
    return Opened(given, turned, replace(choice, columns=features, exclude=other_features))


def _refuse_axis(first_two: Any, name: str, label: str) -> None:
    """Wavelengths or times under any heading, or under none."""
    steps = np.diff(first_two.astype(np.float64))
    is_ordered = (steps > 0).all(axis=1) | (steps < 0).all(axis=1)
    if steps.shape[1] + 1 >= FEWEST_TICKS and is_ordered.tolist() == [True, False]:
        raise StreamPCAError(
            f"{label} has numbers in strict order in its first column, {quote(name)}, as an axis has. "
            "If it is a sample, choose the samples with ",
            Option("columns", f"{name}:"),
            advice=[Option("exclude", name)],
        )


def _fill(spill: Spill, source: Source, splits: Iterator[Split], screen: Screen) -> tuple[list[str], Tally, Any]:
    """The name of each row that was added, the account of them all, and the first two samples."""
    labels: list[str] = []
    tally, first_two = Tally(), []

    def parsed(split: Split) -> list[tuple[Any, Screened]]:
        return [screen.apply(block, _as_columns) for block in split.blocks()]

    for part, screened in (each for blocks in _in_groups(parsed, splits) for each in blocks):
        tally += screened.tally
        tally.stop_at_fault()
        if tally.n_used > MAX_COLUMNS:
            raise StreamPCAError(
                f"{source.label} has over {MAX_COLUMNS:,} rows, which is the limit for features. Choose fewer with ",
                Option("where"),
            )
        spill.add(part)
        first_two.append(part[:2].copy())
        for cells in screened.block.carried:
            cells = cells if screened.kept is None else take_rows(cells, np.flatnonzero(screened.kept))
            labels += ("" if cell is None else str(cell).strip() for cell in plain_cells(cells).to_pylist())
    source.check_unchanged()
    if not tally.n_used:
        raise StreamPCAError(f"{source.label} has no row to make a feature of")
    return labels, tally, np.hstack(first_two)


def _in_groups(work: Callable[[Split], Any], splits: Iterator[Split]) -> Iterator[Any]:
    """In order, with few splits in memory at a time."""
    with ThreadPoolExecutor(n_threads := usable_cores()) as pool:
        while group := list(islice(splits, n_threads)):
            yield from pool.map(work, group)


def _as_columns(rows: Rows) -> Any:
    return narrowest(dense(rows.values) if rows.origin is None else dense(rows.values) + rows.origin).T
