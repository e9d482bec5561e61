"""The numbers that make up a fitted PCA, and how they follow from the moments."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal

import numpy as np

from ..errors import StreamPCAError, check_amount, check_switches, wrong_argument
from ..immutable import immutable
from ..messages.message import Option
from ..messages.wording import listing, plural
from .comoments import Comoments, Floats, diagonal, some
from .covariance import LARGEST, check_not_vanishing, covariance, divisor, variances
from .eigen import Eigenpairs, decompose, fix_signs
from .few_rows import FewRows, are_few, decompose_root
from .noise import count_above, noise_threshold
from .precision import FLOAT32_SCORES, own_variances
from .uncentred import decompose_with_row

ComponentCount = int | float | Literal["auto"] | None


def check_component_count(wanted: object) -> ComponentCount:
    if wanted is None or (type(wanted) is int and wanted >= 1):
        return wanted
    if isinstance(wanted, str) and wanted == "auto":
        return "auto"
    if isinstance(wanted, Integral) and not isinstance(wanted, bool) and int(wanted) >= 1:
        return int(wanted)
    if isinstance(wanted, Real) and not isinstance(wanted, Integral) and 0 < float(wanted) <= 1:
        return float(wanted)
    raise wrong_argument("n_components", "a count from 1, a fraction of the variance such as 0.95, or 'auto'", wanted)


@dataclass(frozen=True)
class Settings:
    n_components: ComponentCount = None
    standardize: bool = False
    whiten: bool = False
    ddof: float = 1
    scale_ddof: float = 0
    float32: bool = False
    center: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "n_components", check_component_count(self.n_components))
        check_switches(standardize=self.standardize, whiten=self.whiten, float32=self.float32, center=self.center)
        check_amount("ddof", self.ddof)
        check_amount("scale_ddof", self.scale_ddof)

    @property
    def count(self) -> int | None:
        """The number of components, if that is known before the eigenvalues are."""
        return self.n_components if isinstance(self.n_components, int) else None

    def max_rank(self, n_rows: int) -> int:
        """Centring uses up one row."""
        return n_rows - 1 if self.center else n_rows

    def check_count(self, available: int, noun: str) -> None:
        if self.count is not None and self.count > available:
            raise StreamPCAError(
                f"{self.count} components were asked for, but the data has only {plural(available, noun)}. Lower ",
                Option("n_components"),
            )


@immutable
class Solution:
    anchor: Floats
    residual: Floats  # the mean is anchor + residual
    scale: Floats
    variances: Floats  # of the scaled columns
    eigenvalues: Floats  # at least k, and all of them if `whole`
    vectors: Floats  # d x k
    whole: bool
    most_negative: float
    totals: Floats  # as in Comoments
    # Without centring, the mean above is 0 and the variances are about 0. These are then the columns' own.
    data_mean: Floats | None = None
    data_variances: Floats | None = None

    @property
    def column_means(self) -> Floats:
        return self.anchor + self.residual if self.data_mean is None else self.data_mean

    @property
    def column_variances(self) -> Floats:
        """Of the scaled columns, about their means."""
        return self.variances if self.data_variances is None else self.data_variances

    @property
    def count(self) -> int:
        return self.vectors.shape[1]

    @property
    def spread_back(self) -> Floats:
        return scale_back(self.scale)

    @property
    def total_variance(self) -> float:
        return float((self.eigenvalues if self.most_negative else self.variances).sum())

    @property
    def sample_size(self) -> float:
        return _sample_size(self.totals)

    def first_unmeasured(self, max_rank: int, float32: bool) -> int | None:
        """The first kept component that a covariance matrix is too coarse for, if the rows could have it at all."""
        count = min(self.count, max_rank, np.count_nonzero(self.variances))
        least = (1e-5 if float32 else 1e-10) * own_variances(self.vectors[:, :count], self.column_variances)
        return next(iter(np.flatnonzero(self.eigenvalues[:count] <= least).tolist()), None)

    def centre(self, origin: Floats | None) -> Floats:
        """The anchor, for rows that have had `origin` taken off."""
        return self.anchor if origin is None else self.anchor - origin


def _sample_size(totals: Floats) -> float:
    """The number of equally weighted rows that would say as much."""
    return float(totals[0] / totals[1] * totals[0])


def column_scale(
    state: Comoments, settings: Settings, pairwise: bool, names: Sequence[str], weights: Sequence[float] | None = None
) -> Floats:
    """What each centred column is divided by. It is infinite for a column of weight 0."""
    if state.n_rows < 2:
        raise StreamPCAError(f"too few rows: PCA needs at least 2, and has {plural(state.n_rows, 'usable row')}")
    settings.check_count(len(names), "feature")
    settings.check_count(state.n_observations, "row")
    check_not_vanishing(state, names, settings.standardize)
    scale = np.ones(len(names))
    if settings.standardize:
        spread = np.sqrt(variances(state, settings.scale_ddof, pairwise, names))
        scale = np.where(spread > 0, spread, 1.0)
    if weights is None:
        return scale
    with np.errstate(divide="ignore"):
        return scale / np.abs(weights)  # -0.0 is a weight of 0 too


def scale_back(scale: Floats) -> Floats:
    """What turns a scaled column into its own units. One of weight 0 has lost its spread, and stays at its mean."""
    return np.where(np.isinf(scale), 0.0, scale)


def mean_row(state: Comoments, settings: Settings, scale: Floats, names: Sequence[str]) -> Floats:
    """The row whose products with itself turn the scaled covariance into the uncentred matrix, or else zeros."""
    if settings.center:
        return np.zeros(len(scale))
    with np.errstate(over="ignore"):
        row = state.mean / scale * np.sqrt(state.totals[0] / divisor(state.totals, settings.ddof))
    if len(huge := np.flatnonzero(np.abs(row) > LARGEST)):
        shown = listing([names[column] for column in huge.tolist()])
        raise StreamPCAError(f"the values in {shown} are too large: their squares overflow float64. Rescale them.")
    return row


def count_above_noise(eigenvalues: Floats, scaled: Floats, totals: Floats) -> int:
    return max(1, count_above(eigenvalues, noise_threshold(eigenvalues, scaled, _sample_size(totals))))


def assemble(
    state: Comoments, settings: Settings, scale: Floats, scaled: Floats, row: Floats, pairs: Eigenpairs
) -> Solution:
    """`scaled` holds the variances of the scaled columns, and `row` is their `mean_row`."""
    squares, zeros = scaled + row * row, np.zeros(len(scale))
    count = settings.count or min(state.n_observations, pairs.vectors.shape[1])
    if isinstance(settings.n_components, float):
        explained = np.cumsum(pairs.values)
        count = min(count, 1 + int(np.searchsorted(explained, settings.n_components * explained[-1] * (1 - 1e-14))))
    if settings.n_components == "auto":
        count = count_above_noise(pairs.values, squares, state.totals)
    if settings.float32 and not settings.whiten:
        _check_scores_fit_float32(pairs.values[:count])
    return Solution(
        anchor=state.anchor if settings.center else zeros,
        residual=diagonal(state.residual).copy() if settings.center else zeros,
        scale=scale,
        variances=squares,
        eigenvalues=np.array(pairs.values),
        vectors=fix_signs(pairs.vectors[:, :count]),
        whole=pairs.whole,
        most_negative=pairs.most_negative,
        totals=state.totals,
        data_mean=None if settings.center else state.mean,
        data_variances=None if settings.center else scaled,
    )


def _check_scores_fit_float32(variances: Floats) -> None:
    spread = np.sqrt(variances[variances > 0])
    if len(beyond := spread[(spread > FLOAT32_SCORES) | (spread < 1 / FLOAT32_SCORES)]):
        raise StreamPCAError(
            f"scores of about {beyond[0]:.0e} do not fit float32. Rescale the values, or leave out ",
            Option("float32", True),
        )


def solve(
    state: Comoments, settings: Settings, pairwise: bool, names: Sequence[str], weights: Sequence[float] | None = None
) -> Solution:
    scale = column_scale(state, settings, pairwise, names, weights)
    if isinstance(state, FewRows) and state.root is not None and settings.center:
        scaled = variances(state, settings.ddof, False, names) / scale / scale
        if are_few(state.n_observations, int(np.count_nonzero(scaled))):
            root = state.root / (scale * np.sqrt(divisor(state.totals, settings.ddof)))
            pairs = decompose_root(root, np.sqrt(scaled), settings.count, state.n_observations)
            return assemble(state, settings, scale, scaled, np.zeros(len(scale)), pairs)
    matrix = covariance(state, settings.ddof, pairwise, names)
    if settings.standardize or weights is not None:
        matrix /= scale
        matrix /= scale[:, None]
    row, may_be_indefinite = mean_row(state, settings, scale, names), pairwise and not state.complete
    if some(row):
        pairs = decompose_with_row(matrix, row, settings.count, state.n_observations, may_be_indefinite, state.float32)
    else:
        pairs = decompose(matrix, settings.count, state.n_observations, may_be_indefinite, state.float32)
    return assemble(state, settings, scale, matrix.diagonal().copy(), row, pairs)
