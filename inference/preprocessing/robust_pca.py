"""Robust PCA: spectra as a low-rank part that they share, and a sparse part that they do not.

Candes, Li, Ma and Wright, J. ACM 58:11 (2011), solved by inexact augmented Lagrange multipliers.
"""

import numpy as np

from acquisition.arrays import Array
from inference.preprocessing.rows import project

_TOLERANCE = 1e-3
_MAX_PASSES = 40


def principal_axes(rows: Array) -> tuple[Array, Array]:
    """Squared singular values, largest first, and the directions (components, points).

    Goes through the smaller Gram matrix, which is several times faster than an SVD.
    """
    rows = np.asarray(rows, float)
    is_tall = rows.shape[0] >= rows.shape[1]
    squares, vectors = np.linalg.eigh(rows.T @ rows if is_tall else rows @ rows.T)
    kept = np.flatnonzero(squares > 1e-11 * max(squares[-1], 0))[::-1]
    squares, vectors = squares[kept], vectors[:, kept]
    return squares, vectors.T if is_tall else (vectors / np.sqrt(squares)).T @ rows


def sparse_part(spectra: Array) -> Array:
    """What is left of `spectra` (rows, points) when their low-rank part is taken away."""
    spectra = spectra - np.median(spectra, axis=0).astype(float)
    sparse: Array = np.zeros(spectra.shape)
    multipliers = np.zeros(spectra.shape)
    if not spectra.any():
        return sparse
    # Below the usual weight of 1, so that one fault in several spectra still counts as sparse.
    sparsity = 0.6 / np.sqrt(max(spectra.shape))
    step = np.sqrt(principal_axes(spectra)[0][0]) / 1.25
    for _ in range(_MAX_PASSES):
        rest = spectra - sparse + step * multipliers
        squares, directions = principal_axes(rest)
        directions = directions[squares > step**2]
        shrinkage = 1 - step / np.sqrt(squares[: len(directions)])
        low_rank = (rest @ directions.T * shrinkage) @ directions
        sparse = _shrink(spectra - low_rank + step * multipliers, sparsity * step)
        misfit = spectra - low_rank - sparse
        if np.linalg.norm(misfit) < _TOLERANCE * np.linalg.norm(spectra):
            break
        multipliers += misfit / step
        step /= 1.5
    return sparse


def sparse_part_given(residuals: Array, directions: Array, threshold: Array) -> Array:
    """The fast form, one row at a time, for low-rank `directions` that are already known.

    `residuals` are rows less their projection on those orthonormal directions. Projecting smears
    a spike over the whole row, and the second pass takes that back.
    """
    sparse = _shrink(residuals, threshold)
    return _shrink(residuals + project(project(sparse, directions), directions.T), threshold)


def _shrink(values: Array, threshold: Array | float) -> Array:
    shrunk: Array = values - np.minimum(np.maximum(values, -threshold), threshold)
    return shrunk
