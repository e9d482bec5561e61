"""Quantiles of non-negative values, in bounded memory."""

from typing import Any

import numpy as np

from .comoments import Floats

EXACT_VALUES = 1 << 21
DROPPED_BITS = 38  # leaves 14 bits of mantissa: a relative error under 1e-4


class Quantiles:
    """Exact up to EXACT_VALUES values. Beyond, close values share a count."""

    def __init__(self) -> None:
        self._parts: list[Floats] = []
        self._held = 0
        self._levels = np.zeros(0, np.int64)
        self._counts: Any = np.zeros(0)

    def add(self, values: Floats) -> None:
        self._parts.append(np.array(values))
        self._held += len(values)
        if self._held > EXACT_VALUES:
            self._compress()

    def _compress(self) -> None:
        levels, counts = np.unique(
            np.concatenate([np.zeros(0), *self._parts]).view(np.int64) >> DROPPED_BITS, return_counts=True
        )
        self._levels, slots = np.unique(np.concatenate([self._levels, levels]), return_inverse=True)
        self._counts = np.bincount(slots, np.concatenate([self._counts, counts]))
        self._parts, self._held = [], 0

    def quantile(self, share: float) -> float:
        if not len(self._levels):
            return float(np.quantile(np.concatenate(self._parts), share))
        self._compress()
        level = self._levels[np.searchsorted(np.cumsum(self._counts), share * self._counts.sum())]
        return float(((level << DROPPED_BITS) + (1 << (DROPPED_BITS - 1))).view(np.float64))
