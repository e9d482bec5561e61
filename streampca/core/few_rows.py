"""The moments of far fewer rows than columns, which need no d x d matrix until they are merged or saved."""

from functools import cached_property
from typing import Self

import numpy as np

from .comoments import Comoments, Floats, diagonal
from .eigen import LARGE, Eigenpairs, completed, descending_pairs, graded_pairs, with_constants
from .precision import TRUSTED_SHARE, noise_level
from .rows import Rows, dense


def are_few(n_rows: int, width: int) -> bool:
    return width >= max(LARGE, 2 * n_rows)


class FewRows(Comoments):
    """`products` is `root.T @ root`, and is formed when first asked for. A changed copy has it, and no root."""

    root: Floats | None = None
    _columns: Comoments  # with only the variances

    @classmethod
    def of(cls, rows: Rows, columns: Comoments) -> Self:
        """`columns` holds the variances of these complete rows, before any origin is added."""
        root = dense(rows.values) - columns.anchor
        root -= columns.residual.T
        if rows.weights is not None:
            root *= np.sqrt(rows.weights)[:, None]
        return cls._with_root(columns.shifted(rows.origin), root)

    @classmethod
    def _with_root(cls, columns: Comoments, root: Floats) -> Self:
        state = object.__new__(cls)
        vars(state).update(vars(columns), root=root, _columns=columns)
        del vars(state)["products"]
        return state

    @cached_property
    def products(self) -> Floats:
        assert self.root is not None
        with np.errstate(all="ignore"):
            products = self.root.T @ self.root
        diagonal(products)[:] = self.column_squares  # which tells a vanishing column from a constant one
        return products

    @property
    def column_squares(self) -> Floats:
        return super().column_squares if self.root is None else self._columns.products

    def __add__(self, other: Comoments) -> Comoments:
        if self.root is None or not isinstance(other, FewRows) or other.root is None:
            return super().__add__(other)
        if not are_few(len(self.root) + len(other.root), len(self.anchor)):
            return super().__add__(other)
        columns = self._columns + other._columns
        with np.errstate(all="ignore"):
            between = self.mean_from(other) * np.sqrt(self.totals[0] / columns.totals[0] * other.totals[0])
        return self._with_root(columns, np.vstack([self.root, other.root, between]))


def decompose_root(root: Floats, spread: Floats, count: int | None, n_rows: int) -> Eigenpairs:
    """As `decompose` does for `root.T @ root`, whose diagonal is the square of `spread`. The rows are centred."""
    wanted = count or n_rows - 1
    values, left = descending_pairs(root @ root.T, wanted)
    if wanted <= len(values) and values[wanted - 1] > TRUSTED_SHARE * values[0]:
        vectors = root.T @ (left[:, :wanted] / np.sqrt(values[:wanted]))
        if count is not None:
            return Eigenpairs(values[:count], vectors, whole=False)
        return Eigenpairs(np.pad(values[:wanted], (0, len(spread) - wanted)), completed(vectors, n_rows))
    # The rank is judged on the correlation scale, where a small column counts as much as a large one.
    varies = spread > 0
    even = root[:, varies] / spread[varies]
    levels, left = np.linalg.eigh(even @ even.T)
    factor = left[:, levels > noise_level(levels[-1], even.shape[1], False)].T @ even
    values, vectors = graded_pairs(factor, spread[varies])
    pairs = Eigenpairs(np.pad(values, (0, even.shape[1] - len(values))), completed(vectors, n_rows))
    return with_constants(pairs, varies, n_rows)
