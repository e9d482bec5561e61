"""Arguments that several functions take: a model or its path, and a file or standard output."""

import os

from ..core.solution import ComponentCount
from ..errors import check_paths, check_type
from ..model.model import Model
from ..model.storing import load_model
from ..writers.atomic import STDOUT, PathLike, resolve


def given_model(given: Model | PathLike, n_components: ComponentCount) -> tuple[Model, list[str]]:
    """The model, and its file if it has one, which no output may replace."""
    check_type("model", given, Model | str | os.PathLike, "a Model or its path")
    model, paths = (given, []) if isinstance(given, Model) else (load_model(given), [resolve(given)])
    return model if n_components is None else model.with_components(n_components), paths


def file_or_stdout(output: PathLike) -> PathLike | None:
    check_paths(output=output or "")
    return None if output == STDOUT else output
