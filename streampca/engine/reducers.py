"""The reducers that solvers run over the data."""

from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from ..core.comoments import Comoments, Floats
from ..core.factor import Factor
from ..core.few_rows import FewRows, are_few
from ..core.integers import narrowest
from ..core.rows import Rows, dense, is_sparse
from ..core.summarize import summarize
from ..core.wide import Centring
from ..immutable import immutable
from ..recipe.recipe import Recipe


def moments_bytes(recipe: Recipe) -> float:
    return 8.0 * len(recipe.names) ** 2 * (4 if recipe.fills_gaps else 1)


@immutable
class Summarize:
    """Means and co-moments."""

    recipe: Recipe
    float32: bool = False
    has_few_rows: bool = False  # in the whole input, as far as can be told

    @property
    def result_bytes(self) -> float:
        return moments_bytes(self.recipe)

    def of(self, rows: Rows) -> Comoments:
        if self.has_few_rows and len(rows) and not rows.has_gaps and are_few(len(rows), rows.values.shape[1]):
            return FewRows.of(rows, summarize(replace(rows, origin=None), variances_only=True))
        return summarize(rows, float32=self.float32, pairwise=self.recipe.missing == "pairwise")

    def moments_in(self, value: Comoments) -> Comoments:
        return value


@immutable
class Profile:
    """Means and variances, and what decides the cost of a pass."""

    moments: Comoments
    n_cells: int  # that are stored
    n_bytes: int
    has_small_integers: bool  # and nothing else, going by a few cells of each block
    has_origins: bool

    def __add__(self, other: "Profile") -> "Profile":
        return Profile(
            self.moments + other.moments,
            self.n_cells + other.n_cells,
            self.n_bytes + other.n_bytes,
            self.has_small_integers and other.has_small_integers,
            self.has_origins or other.has_origins,
        )


class TakeProfile:
    result_bytes = 0.0

    def of(self, rows: Rows) -> Profile:
        cells = rows.values.data[None, :] if is_sparse(rows.values) else rows.values
        is_whole = narrowest(dense(cells[:1, :256])).dtype.kind == "i"
        return Profile(
            summarize(rows, variances_only=True), cells.size, cells.nbytes, is_whole, rows.origin is not None
        )

    def moments_in(self, value: Profile) -> Comoments:
        return value.moments


@immutable
class Factorize:
    """A square root of the co-moments: about the given mean, or else about the rows' own."""

    width: int
    centring: Centring | None = None

    @property
    def result_bytes(self) -> float:
        return 8.0 * self.width * min(self.width, 4096)

    def of(self, rows: Rows) -> Factor:
        return Factor.of(rows) if self.centring is None else Factor.about(self.centring, rows)

    def moments_in(self, value: Factor) -> Comoments:
        return value.moments


@immutable
class Multiply:
    """The centred rows' sums of products, times some vectors."""

    centring: Centring
    vectors: Floats
    dtype: DTypeLike = np.float64  # of the products

    @property
    def result_bytes(self) -> float:
        return self.vectors.nbytes

    def of(self, rows: Rows) -> Floats:
        return self.centring.multiply(rows, self.vectors, self.dtype)

    def moments_in(self, value: Floats) -> None:
        return None
