"""Giving a scorer's results back in the data's own kind of container, with its labels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..core.comoments import Floats
from ..engine.job import Job
from ..engine.running import Running
from ..engine.tasks import Map, for_every_row
from ..errors import StreamPCAError, within
from ..process.lazy_polars import pl
from ..readers.adapters import is_a, is_dask
from ..readers.input import Input
from ..readers.objects.labelled import chosen_variable
from ..readers.objects.partitions import DaskCubeSource, DaskSource, Reader
from ..readers.objects.slabs import CubeSource
from ..readers.objects.turned import TurnedSource
from ..readers.options import ReadOptions
from ..readers.source import Context
from ..recipe.plan import Plan, plan_for
from ..recipe.screen import Screen, Screened
from ..recipe.tally import Tally
from .scorer import Scorer
from .shapes import with_sample_shape
from .tables import labelled

if TYPE_CHECKING:
    import pandas as pd

_PANDAS = ("pandas.DataFrame", "pandas.Series")
_SERIES = ("pandas.Series", "polars.Series", "dask.Series")
_POLARS = ("polars.DataFrame", "polars.Series", "polars.LazyFrame")
_ARROW = tuple(
    f"pyarrow.{name}"
    for name in ("Table", "RecordBatch", "RecordBatchReader", "Array", "ChunkedArray", "Dataset", "Scanner")
)


def like(scorer: Scorer, data: Any, running: Running | None = None) -> Any:
    """Array to array, frame to frame, and Dask to lazy Dask."""
    given = Input.of(data)
    if is_a(given.data, "xarray.Dataset"):
        array = chosen_variable(given.data, Context(given.options, dataset=scorer.recipe.quantity.name))
        given = given if array is None else replace(given, data=array)
    if is_a(given.data, "anndata.AnnData"):
        return _frame(scorer, plan_for(scorer.recipe, given), given.data.obs_names, running or Running())
    if hasattr(given.data, "dtype") and hasattr(given.data, "shape") and not is_a(given.data, *_SERIES):
        return _shaped(scorer, given, running or Running())
    if given.options.transpose:
        return _for_columns(scorer, given, running or Running())
    if is_dask(given.data):
        return _lazy(scorer, plan_for(scorer.recipe, given))
    if given.options.where and is_a(given.data, *_PANDAS):
        return _frame(scorer, plan_for(scorer.recipe, given), given.data.index, running or Running())
    return in_kind(given.data, scorer.array(data, running), scorer.names)


def _shaped(scorer: Scorer, given: Input, running: Running) -> Any:
    """With the array's own sample axes, unless a condition takes rows out of them."""
    plan = plan_for(scorer.recipe, given)
    if isinstance(plan.source, DaskSource):
        values = _lazy(scorer, plan)
    else:
        with Job(plan, running) as job:
            values = scorer.run(job)
    if not isinstance(plan.source, CubeSource | DaskCubeSource) or given.options.where:
        return values
    return with_sample_shape(values, plan.source.layout, given.data, scorer.dim, scorer.names)


def _for_columns(scorer: Scorer, given: Input, running: Running) -> Any:
    """A frame's column names become the index."""
    plan = plan_for(scorer.recipe, given)
    if isinstance(plan.source, TurnedSource) and is_a(given.data, *_PANDAS, "dask.DataFrame"):
        return _frame(scorer, plan, plan.source.samples, running)
    with Job(plan, running) as job:
        return in_kind(given.data, scorer.run(job), scorer.names)


def _frame(scorer: Scorer, plan: Plan, index: Any, running: Running) -> "pd.DataFrame":
    parts, rows = [], [np.arange(0)]
    with Job(plan, running) as job:
        if plan.screen.filter is None:
            return labelled(scorer.run(job), index, scorer.names)
        for part, passed in job.answers(Map(plan.screen, scorer.compute, _with_input_rows), "transform"):
            parts.append(part)
            rows.append(job.tally.n_read + passed)
    taken = np.concatenate(rows)
    return labelled(
        scorer.joined(parts), [index[at] for at in taken] if isinstance(index, list) else index[taken], scorer.names
    )


def _lazy(scorer: Scorer, plan: Plan) -> Any:
    source, given = plan.source, plan.input
    assert isinstance(source, DaskSource)
    collection = source.collection
    each: Callable[..., Any] = partial(_score_partition, scorer, given.options)
    if source.is_frame:
        return collection.map_partitions(each, meta=in_kind(collection._meta, scorer.empty(), scorer.names))
    if isinstance(source, DaskCubeSource):
        each = partial(_score_cube_partition, scorer, plan.screen, source.reader(plan.selection))
    heights = (np.nan,) * collection.numblocks[0] if given.options.where else collection.chunks[0]
    return collection.map_blocks(each, chunks=(heights, (len(scorer.names),)), meta=scorer.empty())


def _score_partition(scorer: Scorer, options: ReadOptions, partition: Any) -> Any:
    if not partition.shape[0]:
        return in_kind(partition, scorer.empty(), scorer.names)
    try:
        return like(scorer, Input(partition, options), Running(workers=1))
    except StreamPCAError as error:
        raise within("within one partition: ", error) from None


def _score_cube_partition(scorer: Scorer, screen: Screen, reader: Reader, partition: Any, block_info: Any) -> Floats:
    first_row = block_info[0]["array-location"][0][0]
    answers = Map(screen, scorer.compute, for_every_row)(reader.blocks(partition, first_row))
    sum((answer.tally for answer in answers), Tally(file="", extent=first_row)).stop_at_fault()
    return scorer.joined(answer.value for answer in answers)


def _with_input_rows(screened: Screened, result: Floats) -> tuple[Floats, NDArray[np.intp]]:
    return for_every_row(screened, result), screened.block.input_rows()


def in_kind(data: Any, values: Floats, names: Sequence[str]) -> Any:
    """The values in the kind of table that the data is, or else as an array."""
    if is_a(data, *_PANDAS):
        return labelled(values, data.index, names)
    if is_a(data, *_POLARS, *_ARROW):
        frame = pl.from_numpy(values, schema=list(names), orient="row").fill_nan(None)
        return frame.to_arrow() if is_a(data, *_ARROW) else frame.lazy() if is_a(data, "polars.LazyFrame") else frame
    return values
