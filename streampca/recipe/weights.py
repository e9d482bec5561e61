"""The weight of each row, from a column or from an array."""

from contextlib import suppress
from typing import Any

import numpy as np

from ..core.comoments import Floats
from ..core.rows import dense
from ..errors import StreamPCAError, UsageError, wrong_argument
from ..immutable import immutable
from ..messages.message import Message, Option
from ..readers.adapters import is_a
from ..readers.block import Block
from ..readers.problems import Problem, problem
from .choice import Choice


@immutable
class Weights:
    """Each is a column's name or one number for each input row. Such columns follow the features in a block."""

    fweights: str | Floats | None = None
    aweights: str | Floats | None = None
    fractional_frequencies: bool = False

    @classmethod
    def asked_for(cls, choice: Choice, data: Any) -> "Weights":
        return cls(
            _checked("fweights", choice.fweights, data),
            _checked("aweights", choice.aweights, data),
            choice.fractional_frequencies,
        )

    @property
    def arrays(self) -> list[Floats]:
        return [each for each in (self.fweights, self.aweights) if isinstance(each, np.ndarray)]

    def of(self, block: Block, n_features: int, fatal: dict[int, Problem]) -> tuple[Floats | None, Floats | None]:
        """fweights * aweights, and aweights. A weight that cannot be one is added to `fatal`."""
        found: list[Floats | None] = []
        column = n_features
        for given, whole in ((self.fweights, not self.fractional_frequencies), (self.aweights, False)):
            if given is None:
                found.append(None)
                continue
            if isinstance(given, str):
                weights = dense(block.values[:, [column]]).ravel() + (
                    0 if block.origin is None else block.origin[column]
                )
                column += 1
            else:
                weights = _for_block(given, block)
            wrong = ~(np.isfinite(weights) & (weights >= 0)) | (weights != np.floor(weights) if whole else False)
            wrong[list(block.bad)] = False
            if wrong.any():
                row = int(wrong.argmax())
                needed = (
                    Message("a whole number from 0. For fractions, use ", Option("aweights"))
                    if whole
                    else "a finite number from 0"
                )
                fatal[row] = problem(
                    f"the weight is {weights[row]:g}, and must be ",
                    needed,
                    column=given if isinstance(given, str) else None,
                )
            found.append(weights)
        frequencies, analytic = found
        if frequencies is None or analytic is None:
            return analytic if frequencies is None else frequencies, analytic
        with np.errstate(invalid="ignore"):
            return frequencies * analytic, analytic


UNWEIGHTED = Weights()


def _for_block(weights: Floats, block: Block) -> Floats:
    assert block.first_row is not None
    if block.first_row + len(block) + block.n_filtered > len(weights):
        raise StreamPCAError(f"there are {len(weights):,} weights, and more rows than that")
    own = weights[block.first_row :]
    return own[: len(block)] if block.rows_as_read is None else own[block.rows_as_read]


def _has_other_labels(weights: Any, data: Any) -> bool:
    if is_a(weights, "xarray.DataArray") and weights.ndim == 1:
        index = weights.indexes.get(weights.dims[0])
    else:
        index = weights.index if is_a(weights, "pandas.Series") else None
    if index is None:
        return False
    if is_a(data, "pandas.DataFrame"):
        return not index.equals(data.index)
    if is_a(data, "anndata.AnnData"):
        return not is_a(index, "pandas.RangeIndex") and not index.equals(data.obs_names)
    if is_a(data, "xarray.DataArray", "xarray.Dataset"):
        alike = [
            own for name, own in data.indexes.items() if name == index.name or own.dtype.kind == index.dtype.kind == "M"
        ]
        return bool(alike) and not any(map(index.equals, alike))
    return False


def _checked(option: str, given: Any, data: Any) -> str | Floats | None:
    if given is None or isinstance(given, str):
        return given
    if _has_other_labels(given, data):
        raise UsageError("the weights' index is not the data's. Reindex them, or pass .to_numpy() to go by position.")
    with suppress(TypeError, ValueError):
        weights = np.atleast_1d(np.ma.asarray(given, dtype=np.float64).filled(np.nan))
        if weights.ndim == 1 and not isinstance(given, bool):
            return weights
    raise wrong_argument(option, "a column's name, or one number for each row", given)
