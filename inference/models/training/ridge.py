"""Ridge regression, with its penalty chosen by exact leave-group-out predictions.

One eigendecomposition serves every penalty and every fold: with H the hat matrix and e the
residuals of the full fit, a fold g that is left out has residuals (I - H_gg)^-1 e_g.
"""

from dataclasses import dataclass

import numpy as np

from acquisition.arrays import Array
from inference.models.cores import Affine
from inference.models.readout import softmax
from inference.models.training.samples import Samples
from inference.preprocessing.robust_pca import principal_axes

MAX_FOLDS = 60
_EVIDENCE_PER_FOLD = 1.5
_PENALTIES = 10 ** np.arange(-7, 0.6, 0.5)  # as shares of the features' total sum of squares


@dataclass(frozen=True, eq=False)
class Ridge:
    centre: Array
    coefficients: Array  # (outputs, features)
    bias: Array
    held_out: Array  # (rows, outputs)
    loss: float

    def read_out(self) -> Affine:
        return affine(self.centre, self.coefficients, self.bias)


def affine(centre: Array, directions: Array, bias: Array) -> Affine:
    packed = np.ascontiguousarray(directions, np.float32)
    return Affine(np.asarray(centre, np.float32), packed, np.asarray(bias, float))


def fit_ridge(
    features: Array, samples: Samples, folds: list[Array], penalties: Array = _PENALTIES
) -> Ridge:
    """The bias is not penalised, and the classes count equally."""
    weights, root = samples.weights, np.sqrt(samples.weights)[:, None]
    centre, bias = weights @ features / len(samples), weights @ samples.targets / len(samples)
    design = (features - centre) * root
    squares, directions = principal_axes(design)
    directions = directions / np.sqrt(squares)[:, None]
    basis = np.hstack([design @ directions.T, root / np.sqrt(len(samples))])
    kept = np.ones((len(penalties), basis.shape[1]))
    kept[:, :-1] = squares / (squares + penalties[:, None] * squares.sum())

    targets = (samples.targets - bias) * root
    loadings = kept[:, :, None] * (basis.T @ targets)
    residuals = targets - basis @ loadings
    # A flexible model can snap to the few concentrations of a dilution series, and would then be
    # wrong between them. So half of the loss is for values that are held out whole.
    between = [_left_out(basis[rows], kept, residuals[:, rows]) for rows in samples.inner_values]
    for rows in folds:
        residuals[:, rows] = _left_out(basis[rows], kept, residuals[:, rows])
    held_out = samples.targets - residuals / root
    losses = samples.loss(held_out)
    if between:
        losses = (losses + np.square(np.hstack(between)).mean(axis=(1, 2))) / 2
    # A few folds cannot tell similar losses apart, so the fits are averaged by their plausibility.
    shares = softmax(-_EVIDENCE_PER_FOLD * len(folds) * np.log(losses + 1e-300)[None])[0]
    coefficients = np.tensordot(shares, loadings, 1)[:-1].T @ directions
    return Ridge(centre, coefficients, bias, np.tensordot(shares, held_out, 1), losses.min())


def _left_out(basis: Array, kept: Array, residuals: Array) -> Array:
    """A fold's residuals for each penalty, by the smaller of two equivalent systems."""
    n_rows, n_components = basis.shape
    if n_rows <= n_components:
        hat = (basis * kept[:, None, :]).reshape(-1, n_components) @ basis.T
        system = np.eye(n_rows) - hat.reshape(-1, n_rows, n_rows)
        return np.linalg.solve(system, residuals)
    system = np.eye(n_components) / kept[:, None, :] - basis.T @ basis
    return np.asarray(residuals + basis @ np.linalg.solve(system, basis.T @ residuals))
