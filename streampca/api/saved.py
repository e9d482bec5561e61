"""Models that live on: loading, updating and merging them."""

import os
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from ..engine.checkpoint import Checkpoint, checkpoint_for
from ..engine.progress import Advance
from ..engine.running import Running
from ..errors import UsageError, check_amount, check_paths, check_switches, wrong_argument
from ..jobs.merge import merge_models, recognizable
from ..jobs.narrow import narrowed
from ..jobs.update import add_rows, plan_update, solved_again
from ..messages.message import Option
from ..messages.wording import printable
from ..model.model import Model
from ..model.storing import load_model
from ..readers.adapters import is_path
from ..readers.input import Input
from ..readers.names import ColumnList
from ..recipe.plan import Plan
from ..writers.atomic import PathLike, check_outputs, resolve
from ..writers.locking import exclusively
from .arguments import given_model
from .reading import with_options


def load(path: PathLike) -> Model:
    """A model that `Model.save` or the command line wrote. No code in the file is ever run."""
    return load_model(path)


def update(
    model: Model | PathLike,
    source: Any = None,
    n_components: Any = ...,
    *,
    standardize: bool | None = None,
    whiten: bool | None = None,
    columns: ColumnList | None = None,
    exclude: ColumnList | None = None,
    fweights: Any = None,
    aweights: Any = None,
    assume_new: bool = False,
    output: PathLike | None = None,
    checkpoint: PathLike | None = None,
    checkpoint_every: float = 30,
    workers: int | None = None,
    client: Any = None,
    progress: bool | Advance = False,
    **reading: Any,
) -> Model:
    """The model with the source's new rows added, and solved again. What is not given stays as it was.

    Files that the model holds are passed over, so the same update can be run again. `output` may be the model's path.
    """
    running, saved = Running(workers, client, progress), list[Checkpoint]()
    check_paths(output=output, checkpoint=checkpoint)
    check_amount("checkpoint_every", checkpoint_every)
    weights = {"fweights": fweights, "aweights": aweights}
    if source is None:
        _refuse_options_for_rows(with_options((), reading), weights)
    changes = {name: value for name, value in (("standardize", standardize), ("whiten", whiten)) if value is not None}
    in_place = (
        output is not None and is_path(model) and resolve(output) == resolve(model) and os.path.isfile(resolve(model))
    )

    def resumed(plan: Plan) -> Checkpoint | None:
        saved.extend([checkpoint_for(plan, checkpoint, checkpoint_every, settings.float32)] if checkpoint else [])
        return saved[0] if saved else None

    with exclusively(output) if output and in_place else nullcontext(lambda: None) as check_not_replaced:
        model, _ = given_model(model, None)
        settings = replace(model.settings, **changes, **({} if n_components is ... else {"n_components": n_components}))
        moments = None if columns is None and exclude is None else narrowed(model.moments, columns, exclude)
        if source is None:
            check_outputs([output])
        else:
            moments = moments or model.moments
            plan = plan_update(
                moments, with_options(source, reading), weights, resolve(checkpoint) if checkpoint else None
            )
            check_outputs([output, checkpoint], plan.source.paths)
            moments = add_rows(moments, plan, settings.float32, running, resumed, assume_new)
        model = solved_again(model, moments, settings)
        if output is not None:
            check_not_replaced()
            model.save(output)
    for each in saved:
        each.remove()
    return model


def _refuse_options_for_rows(given: Input, weights: Mapping[str, Any]) -> None:
    if names := [*given.options.given, *(name for name, each in weights.items() if each is not None)]:
        raise UsageError(
            Option(names[0]),
            " applies to new rows, and none were given. To change the rows that a model holds, fit again.",
        )


def merge(
    models: Iterable[Model | PathLike],
    n_components: Any = ...,
    *,
    assume_new: bool = False,
    output: PathLike | None = None,
) -> Model:
    """Exactly the model of all the models' rows. By default, `n_components` is as the first was given."""
    if is_path(models) or not isinstance(models, Iterable):
        raise wrong_argument("models", "a list of models or of their paths", models)
    check_switches(assume_new=assume_new)
    check_paths(output=output)
    check_outputs([output])
    given = [
        (f"model {number}", each) if isinstance(each, Model) else (printable(str(each)), recognizable(load(each)))
        for number, each in enumerate(models, 1)
    ]
    if not given:
        raise UsageError("there are no models to merge")
    model = merge_models(given, n_components, assume_new)
    if output is not None:
        model.save(output)
    return model
