"""The leading eigenpairs of a symmetric operator, by block Krylov iteration with thick restarts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .comoments import Floats

OVERSAMPLING = 10
BASIS_BYTES = 300e6
STALL_PASSES = 30


@dataclass(frozen=True, eq=False)
class Iteration:
    values: Floats
    vectors: Floats  # d x k
    passes: int
    residual: float  # the largest |C v - value v| / value


def _capacity(width: int, count: int) -> int:
    block = count + OVERSAMPLING
    return min(width, block * int(np.clip(BASIS_BYTES // (16 * width * block), 4, 20)))


def bytes_needed(width: int, count: int) -> int:
    return 8 * width * (2 * _capacity(width, count) + 10 * (count + OVERSAMPLING))


def _orthonormal(block: Floats, basis: Floats) -> Floats:
    # Twice, because normalizing what one projection leaves can magnify its rounding error.
    for _ in range(2):
        block = np.linalg.qr((block - (block @ basis.T) @ basis).T)[0].T
    return block


def leading_eigenpairs(
    multiply: Callable[[Floats], Floats], variances: Floats, count: int, tolerance: float, max_passes: int
) -> Iteration:
    """`multiply` maps a b x d block V to V @ C. The caller must check the residual of the result."""
    width = len(variances)
    capacity = _capacity(width, count)
    size = count + OVERSAMPLING if width >= 4 * (count + OVERSAMPLING) else width
    random = np.random.default_rng(0)
    basis, images = np.empty((capacity, width)), np.empty((capacity, width))
    projected = np.zeros((capacity, capacity))
    block = random.standard_normal((size, width))
    used = passes = best_pass = 0
    best = np.inf
    while True:
        new = slice(used, used + size)
        basis[new] = _orthonormal(block, basis[:used])
        images[new] = multiply(basis[new])
        used, passes = used + size, passes + 1
        projected[new, :used] = images[new] @ basis[:used].T
        values, rotation = np.linalg.eigh(projected[:used, :used])  # reads the lower triangle
        values, rotation = values[::-1], np.ascontiguousarray(rotation.T[::-1])
        vectors = rotation[:size] @ basis[:used]
        block = rotation[:size] @ images[:used] - values[:size, None] * vectors
        norms = np.linalg.norm(block, axis=1)
        # Past the rank, a value and its residual are both rounding, on the scale of that vector's columns.
        noise = 100 * np.finfo(float).eps * width * (np.square(vectors[:count]) @ variances)
        null = np.maximum(np.abs(values[:count]), norms[:count]) <= noise
        with np.errstate(divide="ignore", invalid="ignore"):
            residual = float(np.where(null, 0, norms[:count] / np.abs(values[:count])).max())
        if residual < 0.9 * best:
            best, best_pass = residual, passes
        if residual <= tolerance or size == width or passes >= min(max_passes, best_pass + STALL_PASSES):
            return Iteration(np.where(null, 0, values[:count]), vectors[:count].T, passes, residual)
        block[norms == 0] = random.standard_normal((int((norms == 0).sum()), width))
        if used + size > capacity:
            keep = max(size, capacity // 3)
            basis[:keep], images[:keep] = rotation[:keep] @ basis[:used], rotation[:keep] @ images[:used]
            projected[:keep, :keep] = np.diag(values[:keep])
            used = keep
