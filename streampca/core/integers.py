"""Products of small integers in float32, at twice the speed of float64 and with no rounding at all.

float32 holds every integer below 2^24. By Cauchy-Schwarz, no partial sum of products of two columns passes
the larger of their sums of squares. So where those stay below 2^24, each step of the product is exact.
"""

import numpy as np

from .comoments import Floats, Matrix
from .rows import centred_tiles, is_sparse

EXACT = 1 << 24
MIN_WIDTH = 64  # below it, the product is not what takes the time
MIN_ROWS = 500  # in one product, to repay the d x d addition that follows it


def small_integer_sums(values: Matrix, anchor: Floats, min_rows: int) -> tuple[Floats, Floats] | None:
    """The sums and the sums of products of `values - anchor`, or None if float32 is no gain for them."""
    n_rows, width = values.shape
    if is_sparse(values) or values.dtype.kind not in "biu" or width < MIN_WIDTH or n_rows < MIN_ROWS:
        return None
    # Then a value that the cast rounds is far from the anchor, and its square gives it away.
    if (np.abs(anchor) > EXACT // 2).any() or (anchor != np.round(anchor)).any():
        return None
    sums, products = np.zeros(width), np.zeros((width, width))
    for _, tile in centred_tiles(values, anchor, min_rows, np.float32):
        n_parts = 1.2 * np.einsum("ij,ij->j", tile, tile).max() // EXACT + 1
        if n_parts * MIN_ROWS > len(tile):
            return None
        for part in np.array_split(tile, int(n_parts)):
            gram = part.T @ part
            if gram.diagonal().max() >= EXACT:  # the large values are not spread evenly
                part = part.astype(np.float64)
                gram = part.T @ part
            sums += np.ones(len(part), part.dtype) @ part
            products += gram
    return sums, products
