"""Which components stand above the noise, by Gavish and Donoho's threshold (2014)."""

import math

import numpy as np

from .comoments import Floats


def noise_threshold(eigenvalues: Floats, variances: Floats, sample_size: float) -> float:
    """The variance that a component must pass. `eigenvalues` holds all that are not zero, largest first.

    The median eigenvalue is taken to be noise, of the same size in every column.
    """
    # Centring uses up one row, and a constant column holds no noise.
    short, long = sorted((max(round(sample_size) - 1, 1), int(np.count_nonzero(variances))))
    if not short:
        return 0.0
    spectrum = np.pad(eigenvalues[:short], (0, max(short - len(eigenvalues), 0)))
    shape = short / long
    optimal = 2 * (shape + 1) + 8 * shape / (shape + 1 + math.sqrt(shape**2 + 14 * shape + 1))
    median = (math.sqrt(spectrum[(short - 1) // 2]) + math.sqrt(spectrum[short // 2])) / 2
    return float(median**2 * optimal / _median_of_noise(shape))


def count_above(eigenvalues: Floats, threshold: float) -> int:
    return int(np.count_nonzero(eigenvalues > threshold))


def _median_of_noise(shape: float) -> float:
    """Of Marchenko and Pastur's law. As 1 + shape - 2 sqrt(shape) cos(angle), its density is smooth in the angle."""
    edges = np.linspace(0, np.pi, 2001)
    middles = (edges[1:] + edges[:-1]) / 2
    mass = np.cumsum(np.sin(middles) ** 2 / (1 + shape - 2 * math.sqrt(shape) * np.cos(middles)))
    return 1 + shape - 2 * math.sqrt(shape) * math.cos(np.interp(mass[-1] / 2, mass, edges[1:]))
