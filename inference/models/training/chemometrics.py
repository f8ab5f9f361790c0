"""PLS and PCA-LDA, with the number of components chosen by grouped validation."""

from collections.abc import Callable

import numpy as np
from msgspec import structs

from acquisition.arrays import Array
from inference.models.cores import Linear
from inference.models.options import TrainOptions
from inference.models.training.calibration import fit_classes
from inference.models.training.paper import paper_recipe
from inference.models.training.ridge import affine
from inference.models.training.samples import Fit, Samples, others, split
from inference.preprocessing.robust_pca import principal_axes

MAX_COMPONENTS = 40
_N_FOLDS = 7

# From centred features: coefficients (components, outputs, features) and biases (components,
# outputs) of the models with 1, 2, ... components.
type _Path = Callable[[Array, Samples], tuple[Array, Array]]


def fit_pls(samples: Samples, options: TrainOptions) -> Fit:
    return _best_of(_pls_path, samples, options)


def fit_pca_lda(samples: Samples, options: TrainOptions) -> Fit:
    return _best_of(_pca_lda_path, samples, options)


def _best_of(path: _Path, samples: Samples, options: TrainOptions) -> Fit:
    """Classes are told from normalised spectra. For a quantity, the intensity may matter too."""
    folds = split(samples, _N_FOLDS, options.seed)
    # With nearly as many components as spectra, a fit is exact and means nothing.
    n_most = min(max((len(samples) - max(map(len, folds))) // 2, 1), MAX_COMPONENTS)
    fits = {}
    for normalise in ("snv",) if samples.classes else ("snv", "none"):
        recipe = structs.replace(paper_recipe(samples), savgol_points=9, normalise=normalise)
        features = recipe.apply(samples.spectra).astype(float)
        held_out = np.empty((MAX_COMPONENTS, *samples.targets.shape))
        for rows in folds:
            rest = others(rows, len(samples))
            centre, coefficients, biases = _fit(path, features[rest], samples[rest])
            held_out[:, rows] = (features[rows] - centre) @ coefficients.mT + biases[:, None]
        held_out = held_out[:n_most]
        losses = samples.loss(held_out)
        if samples.classes:
            losses = np.array([fit_classes(scores, samples, False)[1] for scores in held_out])
        best = int(losses.argmin())
        centre, coefficients, biases = _fit(path, features, samples)
        core = Linear(recipe, affine(centre, coefficients[best], biases[best]))
        remark = f"{best + 1} components" + (", SNV" if normalise == "snv" else "")
        fits[losses[best]] = Fit(core, held_out[best], [remark])
    return fits[min(fits)]


def _fit(path: _Path, features: Array, samples: Samples) -> tuple[Array, Array, Array]:
    centre = samples.weights @ features / len(samples)
    coefficients, biases = path(features - centre, samples)
    repeat_last = np.minimum(np.arange(MAX_COMPONENTS), len(biases) - 1)
    return centre, coefficients[repeat_last], biases[repeat_last]


def _pls_path(features: Array, samples: Samples) -> tuple[Array, Array]:
    """SIMPLS (de Jong, 1993), which gives every number of components in one pass."""
    root = np.sqrt(samples.weights)[:, None]
    bias = samples.weights @ samples.targets / len(samples)
    x, y = features * root, (samples.targets - bias) * root
    covariance, loadings = x.T @ y, np.empty((0, x.shape[1]))
    spent = 1e-9 * np.linalg.norm(covariance)
    steps: list[Array] = []
    while len(steps) < MAX_COMPONENTS and np.linalg.norm(covariance) > spent:
        direction = np.linalg.svd(covariance, full_matrices=False)[0][:, 0]
        direction /= np.linalg.norm(x @ direction)
        scores = x @ direction
        steps.append(np.outer(y.T @ scores, direction))
        loading = x.T @ scores
        loading -= loadings.T @ (loadings @ loading)
        loadings = np.vstack([loadings, loading / np.linalg.norm(loading)])
        covariance -= loadings.T @ (loadings @ covariance)
    coefficients = np.cumsum(steps or [covariance.T], axis=0)
    return coefficients, np.tile(bias, (len(coefficients), 1))


def _pca_lda_path(features: Array, samples: Samples) -> tuple[Array, Array]:
    directions = principal_axes(features)[1][:MAX_COMPONENTS]
    scores, counts = features @ directions.T, samples.targets.sum(axis=0)
    means = samples.targets.T @ scores / np.maximum(counts, 1)[:, None]
    within = scores - means[samples.y]
    covariance = within.T @ within / len(samples) + 1e-6 * np.diag(scores.var(axis=0))
    coefficients, biases = [], []
    for n in range(1, len(directions) + 1):
        discriminants = np.linalg.solve(covariance[:n, :n], means[:, :n].T).T
        coefficients.append(discriminants @ directions[:n])
        biases.append(-0.5 * (discriminants * means[:, :n]).sum(axis=1))
    return np.array(coefficients), np.array(biases)
