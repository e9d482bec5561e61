"""PCA of few rows and very many columns, through the n x n matrix of the products of rows with rows.

With Z the centred, scaled and weighted rows, Z @ Z.T has the eigenvalues of the covariance, and each eigenvector u
gives a component Z.T @ u. Both are computed by blocks of features. A block holds every row, so it needs no other block.

Rounding hides eigenvalues far below the largest. So they are found in rounds: each keeps the pairs that it can measure,
and the next takes those out of the blocks. Most data needs one round.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..immutable import immutable
from .comoments import Floats
from .eigen import Eigenpairs, completed, descending_pairs
from .integers import exact_products, holds_small_integers
from .precision import suits_float32
from .rows import Rows
from .wide import Centring

WHOLE_SPECTRUM_ROWS = 1000  # up to this many, finding every eigenvalue takes no noticeable time


@immutable
class Features:
    """Some columns of every row, in a dense array."""

    rows: Rows
    centring: Centring
    scale: Floats
    put_back: Floats | None = None  # the mean, if the PCA is uncentred. It still comes off first, to fill the gaps.

    def prepared(self) -> Floats:
        tile = self.centring.weighted_rows(self.rows)
        if self.put_back is not None:
            tile += self.put_back
        return tile if (self.scale == 1).all() else np.divide(tile, self.scale, out=tile)


@immutable
class Gram:
    """What to do with a block of features."""

    roots: Floats  # what each centred row is multiplied by, to make Z.T @ Z the covariance
    center: bool = True
    float32: bool = False
    found: tuple[Floats, ...] = ()  # each earlier round's eigenvectors, n x r
    errors: tuple[float, ...] = ()  # for each round, the share of a column's length that its rounding may leave

    def product(self, block: Features) -> Floats:
        """In the first round the matrix is left unweighted and only roughly centred, which keeps integers whole."""
        if self.found:
            rest = self._take_out(block.prepared() * self.roots[:, None], self.found)
            return rest @ rest.T
        if (exact := _integer_product(block)) is not None:
            return exact
        tile = block.prepared()
        if self.float32 and suits_float32(np.square(block.centring.spread / block.scale)):
            narrow = tile.astype(np.float32)
            return (narrow @ narrow.T).astype(np.float64)
        return tile @ tile.T

    def _take_out(self, tile: Floats, found: Iterable[Floats]) -> Floats:
        """Overwrites `tile`. A column with only rounding left becomes zero, so a huge one cannot drown the small."""
        floor = np.zeros(tile.shape[1])
        for vectors, error in zip(found, self.errors, strict=False):
            floor += error**2 * np.einsum("ij,ij->j", tile, tile)
            tile -= vectors @ (vectors.T @ tile)
        tile[:, np.einsum("ij,ij->j", tile, tile) <= floor] = 0
        return tile

    def loadings(self, block: Features) -> Floats:
        """This block's rows of Z.T @ u, for every vector found."""
        if len(self.found) == 1 and self.center and not block.rows.has_gaps:
            weighted = self.found[0] * self.roots[:, None]
            return block.centring.transposed_product(block.rows, weighted) / block.scale[:, None]
        tile = block.prepared() * self.roots[:, None]
        parts = [tile.T @ self.found[0]]
        for number, vectors in enumerate(self.found[1:], 1):
            parts.append(self._take_out(tile.copy(), self.found[:number]).T @ vectors)
        return np.hstack(parts)


def _integer_product(block: Features) -> Floats | None:
    # No integer column has a spread below the distance from its mean to the nearest integer, so little cancels.
    values, anchor = block.rows.values, np.rint(block.centring.anchor + block.centring.residual)
    if block.put_back is not None:
        anchor = block.centring.anchor + block.centring.residual - block.put_back  # 0, unless an origin came off
    if block.rows.has_gaps or (block.scale != 1).any() or not holds_small_integers(values, anchor, len(values)):
        return None
    with np.errstate(over="ignore"):  # every huge float is a whole number, but no small one
        tile = values.astype(np.float32)
        tile -= anchor.astype(np.float32)
        parts = exact_products(tile.T)
    return None if parts is None else sum(parts[1:], parts[0].astype(np.float64))


def _finished(matrix: Floats, roots: Floats, center: bool) -> Floats:
    """Z @ Z.T from the first round's matrix, which is overwritten."""
    matrix *= roots
    matrix *= roots[:, None]
    if not center:
        return matrix
    unit = roots / np.linalg.norm(roots)
    means = matrix @ unit
    means -= unit * (unit @ means / 2)
    matrix -= np.column_stack([means, unit]) @ np.vstack([unit, means])
    return matrix


def _measurable(matrix: Floats, count: int, share: float) -> tuple[Floats, Floats]:
    """At least `count` leading pairs, less those under this share of the largest."""
    values, vectors = descending_pairs(matrix, count if len(matrix) > WHOLE_SPECTRUM_ROWS else len(matrix))
    kept = np.count_nonzero(values > share * max(values[0], 0))
    return values[:kept], vectors[:, :kept]


def _vector_error(values: Floats, n_rows: int) -> float:
    """A generous bound. It grows as an eigenvalue falls below the largest, and is larger if found by iteration."""
    return min(1e-10, (1e-13 if n_rows <= WHOLE_SPECTRUM_ROWS else 2e-12) * values[0] / values[-1])


def gram_eigenpairs(
    gram: Gram,
    wanted: int | float,
    width: int,
    product: Callable[[Gram], Floats],
    loadings: Callable[[Gram], Iterable[Floats]],
    choose: Callable[[Floats], int] | None = None,
) -> Eigenpairs:
    """The pairs of Z.T @ Z: a count of them, or enough for a share of the variance.

    `product` adds up `Gram.product` over all blocks, and `loadings` gives each block's `Gram.loadings` in order.
    `choose` may lower the count once the eigenvalues are known, which spares finding the other components.
    """
    matrix = _finished(product(gram), gram.roots, gram.center)
    max_rank, total = min(len(matrix) - gram.center, width), matrix.trace()
    count = wanted if isinstance(wanted, int) else min(len(matrix), width)
    values = np.zeros(0)
    while True:
        share = 1e-3 if gram.float32 and not gram.found else 1e-5
        more, vectors = _measurable(matrix, count - len(values), share)
        before, values = len(values), np.append(values, more)[:max_rank]
        whole = not len(more) or len(values) == max_rank
        if isinstance(wanted, float) and wanted < 1:
            count = min(count, 1 + int(np.searchsorted(np.cumsum(values), wanted * total * (1 + 1e-12))))
        if len(more):
            vectors = np.ascontiguousarray(vectors[:, : min(count, len(values)) - before])
            error = 1e-4 if gram.float32 and not gram.found else _vector_error(more, len(matrix))
            gram = replace(gram, found=(*gram.found, vectors), errors=(*gram.errors, error))
        if whole or len(values) >= count:
            break
        matrix = product(gram)
    values = np.pad(values, (0, max(count, min(len(matrix), width)) - len(values))) if whole else values
    if choose:
        count = choose(values)
        starts = np.cumsum([0, *(vectors.shape[1] for vectors in gram.found)])
        found = (vectors[:, : count - at] for vectors, at in zip(gram.found, starts, strict=False) if at < count)
        gram = replace(gram, found=tuple(found))
    components = _components(gram, loadings(gram), width) if gram.found else np.zeros((width, 0))
    return Eigenpairs(values, completed(components, count), whole)


def _components(gram: Gram, blocks: Iterable[Floats], width: int) -> Floats:
    edges = np.cumsum([0, *(vectors.shape[1] for vectors in gram.found)])
    components, start = np.empty((width, edges[-1])), 0
    for block in blocks:
        components[start : start + len(block)] = block
        start += len(block)
    for first, last in pairwise(edges):
        earlier, own = components[:, :first], components[:, first:last]
        own /= np.maximum(own.max(axis=0), -own.min(axis=0))
        # This also gives a later round's components their tiny loadings on the columns that were taken out.
        for _ in range(2 if first else 0):
            own -= earlier @ (earlier.T @ own)
        if gram.float32:  # whose eigenvectors give components that are only nearly orthogonal
            own[:] = np.linalg.solve(np.linalg.cholesky(own.T @ own), own.T).T
        own /= np.sqrt(np.einsum("ij,ij->j", own, own))
    return components
