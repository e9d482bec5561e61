"""From a source to a model, or to its moments."""

from typing import Any

from ..core.solution import ComponentCount, Settings
from ..engine.job import Job
from ..engine.progress import Advance
from ..engine.running import Running
from ..engine.solvers.choice import check_covariance_fits
from ..errors import UsageError, check_amount, check_paths, check_switches
from ..jobs.fit import announced_hints, fit_job, scan_job
from ..messages.message import Option
from ..messages.notices import announce
from ..model.model import Model
from ..model.moments import Moments
from ..model.summary import cautions
from ..readers.names import ColumnList
from ..recipe.choice import Choice
from ..recipe.losses import losses
from ..recipe.masks import Masking
from ..recipe.plan import Plan, plan_fit, with_true_mask
from ..writers.atomic import PathLike, check_outputs, resolve
from .reading import with_options


def fit(
    source: Any,
    n_components: ComponentCount = None,
    *,
    center: bool = True,
    standardize: bool = False,
    whiten: bool = False,
    ddof: float = 1,
    scale_ddof: float = 0,
    columns: ColumnList | None = None,
    exclude: ColumnList | None = None,
    missing: str | None = None,
    normalize: str | float | None = None,
    log1p: ColumnList | None = None,
    fweights: Any = None,
    aweights: Any = None,
    column_weights: Any = None,
    solver: str = "auto",
    float32: bool = False,
    output: PathLike | None = None,
    scores: PathLike | None = None,
    vector: str | None = None,
    report: PathLike | None = None,
    raw_text: bool = False,
    checkpoint: PathLike | None = None,
    checkpoint_every: float = 30,
    workers: int | None = None,
    client: Any = None,
    progress: bool | Advance = False,
    **reading: Any,
) -> Model:
    """The exact PCA of files, arrays, frames, Dask collections, or iterables of blocks or records.

    `n_components` is a count, a fraction of the variance, "auto" for those above the noise, or None for all.
    Other keywords go to `read`.

    >>> fit([[12, 20], [8, 20], [10, 21], [10, 19]], n_components=1).components.tolist()
    [[1.0, 0.0]]
    """
    settings = Settings(n_components, standardize, whiten, ddof, scale_ddof, float32, center)
    choice = Choice(
        columns, exclude, missing, fweights, aweights, normalize=normalize, log1p=log1p, column_weights=column_weights
    )
    running = Running(workers, client, progress)
    check_paths(output=output, scores=scores, report=report, checkpoint=checkpoint)
    check_amount("checkpoint_every", checkpoint_every)
    check_switches(raw_text=raw_text)
    if vector is not None and scores is None:
        raise UsageError(Option("vector"), " shapes the scores, so it needs ", Option("scores"))
    # A checkpoint holds the features, so it needs the mask for certain.
    ignored, masking = (None, Masking.GUESS) if checkpoint is None else (resolve(checkpoint), Masking.SURE)
    plan = plan_fit(with_options(source, reading), choice, ignored=ignored, masking=masking)
    products = None
    if scores is None and report is None:
        check_outputs([output, checkpoint], plan.source.paths)
    else:
        from .products import Products

        products = Products(scores, vector, raw_text, report)
        products.prepare([output, checkpoint], plan.source.paths)

    def run(plan: Plan) -> Model:
        plan, saved = products.carrying(plan, settings) if products else plan, None
        if checkpoint is not None:
            from ..engine.checkpoint import checkpoint_for

            saved = checkpoint_for(plan, checkpoint, checkpoint_every, float32)
        with Job(plan, running) as job:
            model = fit_job(job, settings, solver, announced_hints(plan), saved, later_passes=products is not None)
            announce(cautions(model))
            if output is not None:
                model.save(output)
            if products:
                products.write(model, job)
        if saved:
            saved.remove()
        return model

    return with_true_mask(plan, run)


def scan(
    source: Any,
    *,
    columns: ColumnList | None = None,
    exclude: ColumnList | None = None,
    missing: str | None = None,
    normalize: str | float | None = None,
    log1p: ColumnList | None = None,
    fweights: Any = None,
    aweights: Any = None,
    workers: int | None = None,
    client: Any = None,
    progress: bool | Advance = False,
    **reading: Any,
) -> Moments:
    """The moments of a source, from one pass and with no eigensolve."""
    choice = Choice(columns, exclude, missing, fweights, aweights, normalize=normalize, log1p=log1p)

    def run(plan: Plan) -> Moments:
        check_covariance_fits(plan.recipe)
        with Job(plan, Running(workers, client, progress)) as job:
            return scan_job(job, announced_hints(plan))

    moments = with_true_mask(plan_fit(with_options(source, reading), choice, masking=Masking.GUESS), run)
    announce(losses(moments._total.tally, moments.columns, "dropped"))
    return moments
