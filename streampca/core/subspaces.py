"""Comparing the components of two models."""

import numpy as np

from .comoments import Floats


def align_signs(vectors: Floats, previous: Floats) -> Floats:
    """Flip each column that points away from the same column of `previous`."""
    shared = min(vectors.shape[1], previous.shape[1])
    signs = np.ones(vectors.shape[1])
    signs[:shared][np.einsum("ij,ij->j", vectors[:, :shared], previous[:, :shared]) < 0] = -1
    return vectors * signs


def principal_angles(first: Floats, second: Floats) -> Floats:
    """In degrees, largest first."""
    from scipy.linalg import subspace_angles

    return np.degrees(subspace_angles(first, second))
