"""What a model makes of a source: its outliers, and the report."""

from typing import TYPE_CHECKING, Any

from ..core.solution import ComponentCount
from ..engine.job import Job
from ..engine.progress import Advance
from ..engine.running import Running
from ..errors import UsageError, check_paths, check_switches
from ..jobs.transform import plan_scoring
from ..messages.message import Option
from ..messages.notices import announce
from ..model.model import Model
from ..model.reference import reference_limits
from ..readers.input import Input
from ..readers.names import ColumnList
from ..recipe.plan import plan_for
from ..writers.atomic import STDOUT, PathLike, check_outputs, check_standard_output
from .arguments import file_or_stdout, given_model
from .reading import with_options

if TYPE_CHECKING:
    import pandas as pd


def outliers(
    model: Model | PathLike,
    source: Any,
    *,
    n_components: ComponentCount = None,
    top: int | None = None,
    all: bool = False,
    confidence: float = 0.99,
    reference: Any = None,
    keep: ColumnList | None = None,
    output: PathLike | None = None,
    raw_text: bool = False,
    workers: int | None = None,
    client: Any = None,
    progress: bool | Advance = False,
    **reading: Any,
) -> "pd.DataFrame | None":
    """The `top` rows (20 by default) that lie furthest out, worst first, with the columns responsible.

    `all=True` gives every row beyond a control limit, in input order. With an `output`, they are written there
    instead, and to `"-"` as they arrive.
    """
    from ..jobs.alarms import Watch
    from ..jobs.outliers import DEFAULT_TOP, doubts_about_limits, rank_rows, ranking_frame, table_format, write_ranking

    check_switches(all=all, raw_text=raw_text)
    if all and top is not None:
        raise UsageError(Option("all", True), " lists every row beyond a limit, so it takes no ", Option("top"))
    (model, taken), running = given_model(model, n_components), Running(workers, client, progress)
    live = all and output == STDOUT and client is None
    plan = plan_scoring(model, given := with_options(source, reading), keep, live=live)
    if reference is not None and not isinstance(reference, Input):
        reference = Input(reference, given.options)
    normal = None if reference is None else plan_for(model._distances.recipe, reference)
    path = None if output is None else file_or_stdout(output)
    if path is not None:
        table_format(path, plan)
        check_outputs([path], [*taken, *plan.source.paths, *(normal.source.paths if normal else ())])
    elif output is not None:
        check_standard_output(plan.source.paths)
    limits = (
        model.limits(confidence) if normal is None else reference_limits(model._distances, normal, confidence, running)
    )
    announce(doubts_about_limits(model, limits, from_theory=normal is None))
    if all:
        watch = Watch(model, plan, limits, confidence, running)
        if output is None:
            return watch.frame()
        watch.write(path, raw_text)
        return None
    ranking = rank_rows(model, plan, limits, DEFAULT_TOP if top is None else top, confidence, running)
    if output is None:
        return ranking_frame(ranking, plan)
    write_ranking(ranking, plan, path, raw_text)
    return None


def write_report(
    model: Model | PathLike,
    source: Any,
    output: PathLike,
    *,
    n_components: ComponentCount = None,
    label: str | None = None,
    workers: int | None = None,
    client: Any = None,
    progress: bool | Advance = False,
    **reading: Any,
) -> None:
    """One offline HTML page. With `source=None` it shows what the model alone can."""
    from ..jobs.survey import with_label
    from ..report import writing as reporting

    check_paths(output=output or "")
    reporting.preload_matplotlib()
    model, taken = given_model(model, n_components)
    if source is None:
        if label is not None:
            raise UsageError(Option("label"), " needs an input to take the classes from")
        check_outputs([output], taken)
        return reporting.finish_report(model, None, output)
    plan, label = with_label(plan_scoring(model, with_options(source, reading), None), label)
    check_outputs([output], [*taken, *plan.source.paths])
    with Job(plan, Running(workers, client, progress)) as job:
        return reporting.finish_report(model, reporting.report_surveyor(model, job, label).run(), output)
