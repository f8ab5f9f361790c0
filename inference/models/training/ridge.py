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
_N_MIXED_FOLDS = 12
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

    def left_out(parts: list[Array]) -> Array:
        """The scores (penalties, rows, outputs) that each part gets from a fit on the rest."""
        errors = residuals.copy()
        for rows in parts:
            errors[:, rows] = _left_out(basis[rows], kept, residuals[:, rows])
        return np.asarray(samples.targets - errors / root)

    held_out = left_out(folds)
    losses = samples.loss(held_out)
    if samples.inner_values:
        # A flexible model can snap to the few concentrations of a dilution series, and would then
        # be wrong between them. So half of the loss is for values that are held out whole.
        errors = left_out(samples.inner_values) - samples.targets
        between = np.square(errors[:, np.concatenate(samples.inner_values)]).mean(axis=(1, 2))
        losses = (losses + between) / 2
    # A few folds cannot tell similar losses apart, so the fits are averaged by their plausibility.
    if samples.has_few_groups:
        # A fit on one or two batches misses the next by so much that learning nothing scores best.
        # Folds that cut across the batches show how much noise a penalty has to hold back.
        order = np.random.default_rng(0).permutation(len(samples))
        across = samples.loss(left_out(np.array_split(order, min(_N_MIXED_FOLDS, len(order)))))
        shares = _plausibility(np.sqrt(losses * across), len(folds) + _N_MIXED_FOLDS)
        loss = shares @ (losses + across) / 2
    else:
        shares, loss = _plausibility(losses, len(folds)), losses.min()
    coefficients = np.tensordot(shares, loadings, 1)[:-1].T @ directions
    return Ridge(centre, coefficients, bias, np.tensordot(shares, held_out, 1), loss)


def _plausibility(losses: Array, n_folds: int) -> Array:
    return np.asarray(softmax(-_EVIDENCE_PER_FOLD * n_folds * np.log(losses + 1e-300)[None])[0])


def _left_out(basis: Array, kept: Array, residuals: Array) -> Array:
    """A fold's residuals for each penalty, by the smaller of two equivalent systems."""
    n_rows, n_components = basis.shape
    if n_rows <= n_components:
        hat = (basis * kept[:, None, :]).reshape(-1, n_components) @ basis.T
        system = np.eye(n_rows) - hat.reshape(-1, n_rows, n_rows)
        return np.linalg.solve(system, residuals)
    system = np.eye(n_components) / kept[:, None, :] - basis.T @ basis
    return np.asarray(residuals + basis @ np.linalg.solve(system, basis.T @ residuals))
