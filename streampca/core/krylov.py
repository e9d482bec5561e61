"""The leading eigenpairs of a symmetric operator, by block Lanczos iteration with thick restarts.

Rounding hides eigenvalues far below the largest. So they are found in stages: each stage keeps the pairs that it can
measure, and the next works on the directions that are left.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..immutable import immutable
from .comoments import Floats
from .precision import EPS, own_variances

OVERSAMPLING = 10
# The fewest vectors for which a product with data in memory still runs near full speed.
DENSE_BLOCK = 16
SPARSE_BLOCK = 8
BASIS_BYTES = 200e6
EASY_PASSES = 6  # what a block of k + OVERSAMPLING takes where the k-th eigenvalue stands clear of the noise
HARD_PASSES = 30  # and where it lies in the noise
STALL_PASSES = 100  # without halving the residual, after which rounding is what is left
NULL_SHARE = 1e-18  # of the variance of a component's own columns
TIE = 1e-5

Multiply = Callable[[Floats], Floats]  # from a b x d block V to V @ C


@immutable
class Effort:
    tolerance: float
    max_passes: int
    block: int  # vectors in a pass
    patience: float = math.inf  # the passes that another method would cost. Give up when more seem to be needed.
    float32: bool = False  # the precision of the products, which allows only one stage


@immutable
class Iteration:
    values: Floats
    vectors: Floats  # d x k
    passes: int
    residual: float  # the largest |C v - value v| / value


class _Stage(NamedTuple):
    values: Floats
    vectors: Floats  # one row each
    residual: float


def block_size(count: int, smallest: int | None) -> int:
    """A small block needs more passes but about half the products. Pass None where each pass must read a file."""
    whole = count + OVERSAMPLING
    return max(smallest, count // 6) if smallest and whole >= 2 * smallest else whole


def _capacity(width: int, count: int, block: int) -> int:
    least = 3 * (count + OVERSAMPLING)
    return max(least, min(max(20 * block, 400), int(BASIS_BYTES // (8 * width))))


def bytes_needed(width: int, count: int) -> int:
    block = count + OVERSAMPLING
    return 8 * width * (min(width, 3 * _capacity(width, count, block) // 2) + 10 * block)


def leading_eigenpairs(multiply: Multiply, variances: Floats, count: int, effort: Effort) -> Iteration:
    """`variances` is the operator's diagonal. The caller must check the residual of the result."""
    search = _Search(multiply, variances, effort)
    residual = 0.0
    while True:
        wanted = count - len(search.values)
        stage = search.stage(wanted, effort.block)
        if stage.residual <= effort.tolerance and _may_lack_copies(stage.values, effort.block):
            stage = search.stage(wanted, wanted + OVERSAMPLING)
        is_beyond_float32 = effort.float32 and len(stage.values) < wanted
        residual = math.inf if is_beyond_float32 else float(np.maximum(residual, stage.residual))
        if len(stage.values) == wanted or not residual <= effort.tolerance:
            values, vectors = np.append(search.values, stage.values), np.vstack([search.found, stage.vectors])
            order = np.argsort(-values, kind="stable")
            return Iteration(values[order], vectors[order].T, search.passes, residual)
        search.set_aside(stage)


def _may_lack_copies(values: Floats, block: int) -> bool:
    """A block of b vectors finds only b copies of a repeated eigenvalue. Smaller ones would take the others' places."""
    if len(values) <= block:
        return False
    first, last = values[: 1 - block], values[block - 1 :]
    return bool(((last >= first * (1 - TIE)) & (values[-1] < last * (1 - 1e-9))).any())


def _without(block: Floats, basis: Floats) -> Floats:
    return block - (block @ basis.T) @ basis if len(basis) else block


def _scaled_rows(block: Floats) -> Floats:
    """Each row with a largest entry of 1, so that its squares neither overflow nor vanish."""
    sizes = np.abs(block).max(axis=1, keepdims=True)
    return block / np.where(sizes > 0, sizes, 1)


class _Search:
    def __init__(self, multiply: Multiply, variances: Floats, effort: Effort) -> None:
        self._multiply, self._variances, self._effort = multiply, variances, effort
        self._random = np.random.default_rng(0)
        self.values, self.found = np.zeros(0), np.zeros((0, len(variances)))  # the pairs of the earlier stages
        self.passes = 0

    def _outside_found(self, block: Floats) -> Floats:
        # Twice, which leaves even the tiny loadings on a huge column with all their digits.
        return _without(_without(block, self.found), self.found)

    def _product(self, block: Floats) -> Floats:
        self.passes += 1
        return self._outside_found(self._multiply(self._outside_found(block)))

    def set_aside(self, stage: _Stage) -> None:
        # One more product removes what little of the smaller components is mixed into these.
        vectors = _scaled_rows(self._product(stage.vectors))
        vectors = np.linalg.solve(np.linalg.cholesky(vectors @ vectors.T), vectors)
        self.values, self.found = np.append(self.values, stage.values), np.vstack([self.found, vectors])

    def _is_past_rank(self, value: float, vector: Floats) -> bool:
        """Whether the pairs found explain every column, and the best that is left is rounding."""
        unexplained = self._variances - self.values @ np.square(self.found)
        explained = (unexplained <= 1e-6 * self._variances).all()
        return bool(value <= 0 or (explained and value <= NULL_SHARE * own_variances(vector, self._variances)))

    def _next_block(self, remainder: Floats, basis: Floats) -> Floats:
        """Orthonormal rows that span `remainder`. A trace of noise supplies new directions where it has too few."""
        block = _scaled_rows(remainder) + EPS * (self._random.random(remainder.shape) - 0.5)
        # The second round removes the rounding that normalizing magnified in the first.
        for _ in range(2):
            block = np.linalg.qr(_without(_without(block, self.found), basis).T)[0].T
        return block

    def stage(self, count: int, size: int) -> _Stage:
        """Up to `count` pairs: those that are not too small beside the first."""
        effort, width = self._effort, self.found.shape[1]
        room = width - len(self.found)
        is_whole = room < 4 * (count + OVERSAMPLING)
        size = room if is_whole else size
        capacity = room if is_whole else min(_capacity(width, count, size), room - size)
        basis, projected = np.empty((capacity, width)), np.zeros((capacity, capacity))
        block = self._next_block(self._random.standard_normal((size, width)), basis[:0])
        used = 0
        residuals: list[float] = []
        while True:
            new, used = slice(used, used + size), used + size
            basis[new], images = block, self._product(block)
            projected[new, :used] = images @ basis[:used].T
            values, rotation = np.linalg.eigh(projected[:used, :used])  # reads the lower triangle
            values, rotation = values[::-1], np.ascontiguousarray(rotation.T[::-1])
            can_tell = is_whole or (len(residuals) > 0 and used >= count)
            if can_tell and self._is_past_rank(values[0], rotation[0] @ basis[:used]):
                return _Stage(np.zeros(count), rotation[:count] @ basis[:used], 0.0)
            measured = np.count_nonzero(values[:count] > (1e-3 if effort.float32 else 1e-6) * values[0])
            if is_whole:
                residuals.append(0.0)
                break
            remainder = images - projected[new, :used] @ basis[:used]
            block = self._next_block(remainder, basis[:used])
            # Only the newest block's images reach outside the basis, so they hold every residual.
            errors = rotation[:measured, new] @ (remainder @ block.T) / values[:measured, None]
            residuals.append(float(np.linalg.norm(errors, axis=1).max()) if measured else math.inf)
            if used >= count and (residuals[-1] <= effort.tolerance or self._should_give_up(residuals)):
                break
            if used + size > capacity:
                keep = max(count + OVERSAMPLING, capacity // 3)
                basis[:keep], projected[:keep, :keep] = rotation[:keep] @ basis[:used], np.diag(values[:keep])
                used = keep
        return _Stage(values[:measured], self._outside_found(rotation[:measured] @ basis[:used]), residuals[-1])

    def _should_give_up(self, residuals: list[float]) -> bool:
        effort = self._effort
        if self.passes >= min(effort.max_passes, EASY_PASSES + 2 * effort.patience):
            return True
        if min(residuals[-STALL_PASSES:]) > min(residuals[:-STALL_PASSES], default=math.inf) / 2:
            return True
        if len(residuals) < 4 or not effort.tolerance < residuals[-1] < math.inf:
            return False
        # Convergence speeds up as it goes, so allow for twice the present rate.
        rate = 2 * math.log(max(residuals[-2] / residuals[-1], 1.001))
        return min(math.log(residuals[-1] / effort.tolerance) / rate, HARD_PASSES) > effort.patience
