"""A model to a file, and back."""

from dataclasses import fields

from ..store import archive as store
from ..store.numbers import check_comoments, check_solution
from ..writers.atomic import PathLike
from .history import History
from .model import Model


def save_model(model: Model, path: PathLike) -> None:
    result = {"settings": model.settings, "solution": model._solution, "solver": model.solver}
    store.save(path, "model", {**result, "features": model._recipe, "moments": model._total, **vars(model._history)})


def load_model(path: PathLike) -> Model:
    with store.opened(path, "model") as content:
        recipe, solution, total = content["features"], content["solution"], content["moments"]
        check_solution(solution, len(recipe.names))
        check_comoments(total.comoments, len(recipe.names))
        history = History(**{each.name: content[each.name] for each in fields(History) if each.name in content})
        return Model(content["settings"], solution, recipe, total, history, content["solver"])
