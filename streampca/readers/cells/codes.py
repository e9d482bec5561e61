"""Numbers that stand for a missing value, such as -999."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROUND_DIGITS = 12


@dataclass(frozen=True)
class Codes:
    """A cell matches at its own precision, so a float32 cell matches the float32 nearest to the code."""

    numbers: tuple[float, ...] = ()

    @classmethod
    @lru_cache(maxsize=32)
    def of(cls, na: tuple[str, ...]) -> "Codes":
        numbers = []
        for text in na:
            with suppress(ValueError):  # words are matched as text
                numbers.append(float(text.replace(",", ".")))
        return cls(tuple(number for number in numbers if not math.isnan(number)))

    def __bool__(self) -> bool:
        return bool(self.numbers)

    def _rounded(self, kind: Any) -> list[float]:
        """Without codes that this type would turn into zero or infinity."""
        with np.errstate(over="ignore", under="ignore"):
            rounded = np.array(self.numbers).astype(kind).tolist()
        return [new for new, old in zip(rounded, self.numbers, strict=True) if new == old or 0 < abs(new) < math.inf]

    @cached_property
    def _for_float64(self) -> tuple[float, ...]:
        """With what another program makes of a float32 code, such as -999.9000244140625. Nobody measures that."""
        widened = (code for code in self._rounded(np.float32) if float(f"{code:.{ROUND_DIGITS}g}") != code)
        return tuple({*self.numbers, *widened})

    @cached_property
    def at_any_precision(self) -> frozenset[float]:
        return frozenset([*self.numbers, *self._rounded(np.float32), *self._rounded(np.float16)])

    def hits(self, cells: NDArray[Any]) -> NDArray[np.bool_]:
        is_narrow = cells.dtype.kind == "f" and cells.dtype.itemsize < 8
        found = np.zeros_like(cells, dtype=bool)
        for code in self._rounded(cells.dtype) if is_narrow else self._for_float64:
            found |= cells == code
        return found

    def blank(self, values: Any) -> Any:
        """A dense or sparse array with NaN for each code. The given one is never changed."""
        if not self.numbers:
            return values
        is_dense = isinstance(values, np.ndarray)
        if not is_dense and 0 in self.numbers:  # the cells that are not stored are missing too
            values, is_dense = values.toarray(), True
        hits = self.hits(values if is_dense else values.data)
        if not hits.any():
            return values
        values = values.astype(np.result_type(values.dtype, np.float32))
        np.copyto(values if is_dense else values.data, np.nan, where=hits)
        return values
