"""Spectra in a few dimensions, so that comparing one with all the training spectra is quick."""

import numpy as np

from acquisition.arrays import Array
from inference.models.cores import Projection
from inference.preprocessing.robust_pca import principal_axes

N_COMPONENTS = 64


def compress(
    features: Array, distance: float, scale: Array | float = 1.0, rows: Array | slice = slice(None)
) -> Projection:
    """Onto the principal axes of some rows, so that the mean squared distance is `distance`."""
    centre = features.mean(axis=0, dtype=float)
    squares, directions = principal_axes((features[rows] - centre) * scale)
    variance = squares[:N_COMPONENTS].sum() / len(features[rows])
    directions = directions[:N_COMPONENTS] * scale * np.sqrt(distance / (2 * variance + 1e-30))
    return Projection(centre.astype(np.float32), np.ascontiguousarray(directions, np.float32))
