"""Which training spectra are outliers, and where `unknown` begins."""

import numpy as np
from msgspec import structs

from acquisition.arrays import Array
from inference.models.novelty import Centres, Novelty, Placed, Space, normalised, relative_noise
from inference.models.training.samples import DRIFT_POINTS, Samples, others, split, thinned
from inference.preprocessing.recipe import Recipe, binned_to, fingerprint
from inference.preprocessing.robust_pca import principal_axes, sparse_part
from inference.preprocessing.rows import rms

OUTLIER_RATIO = 3.0  # of a spectrum's sparse part to what is typical of its class
MAX_OUTLIER_SHARE = 0.1
_MIN_ROWS_TO_REJECT = 20
_ROWS_AT_ONCE = 1000

KNOWN_QUANTILE = 0.95  # of held-out spectra lie within each limit, before the margins
_MARGINS = np.array([1.3, 1.4, 1.6, 2.0])
_LEAST_LIMITS = np.array([1.0, 1.0, 0.5, 0.1])
_MAX_COMPONENTS = 24
_N_ANCHORS = 200
_N_FOLDS = 5


def _screening_recipe(samples: Samples) -> Recipe:
    recipe = binned_to(300, samples.axis, fingerprint(samples.axis))
    return structs.replace(recipe, baseline="high-pass", blur_points=1.0)


def find_outliers(samples: Samples) -> Array:
    """The rows with a large sparse part under robust PCA, such as dust or a wide cosmic ray."""
    if len(samples) < _MIN_ROWS_TO_REJECT:
        return np.empty(0, int)
    features = normalised(_screening_recipe(samples), samples.spectra)[0]
    n_parts = -(-len(samples) // _ROWS_AT_ONCE)
    sizes = np.empty(len(samples))
    for part in range(n_parts):
        sizes[part::n_parts] = rms(sparse_part(features[part::n_parts]))

    # A spectrum is judged within its class, or among its own repeats where those are stranger.
    # Repeats that agree, such as those of one pure compound, are rare data and not faults.
    repeats = np.unique(np.column_stack([samples.groups, samples.y]), axis=0, return_inverse=True)
    typical = np.maximum(_medians(sizes, samples.strata), _medians(sizes, repeats[1].ravel()))
    excess = sizes / (typical + 1e-3)
    worst = np.argsort(-excess, kind="stable")[: int(MAX_OUTLIER_SHARE * len(samples))]
    return np.sort(worst[excess[worst] > OUTLIER_RATIO])


def _medians(values: Array, sets: Array) -> Array:
    """For each value the median of its set, or 0 if it is alone there."""
    medians = np.zeros(len(values))
    for index in np.flatnonzero(np.bincount(sets) > 1):
        medians[sets == index] = np.median(values[sets == index])
    return medians


def fit_novelty(samples: Samples, uses_intensity: bool, seed: int) -> Novelty:
    """The limits come from held-out groups, so that a new batch of a known class is not unknown."""
    recipe = _screening_recipe(samples)
    features, log_level = normalised(recipe, samples.spectra)

    def fit(rows: Array) -> tuple[Space, Centres]:
        return _fit_space(recipe, features[rows], log_level[rows], samples.strata[rows])

    strangeness = np.empty((len(samples), len(_MARGINS)))
    for rows in split(samples, _N_FOLDS, seed):
        space, centres = fit(others(rows, len(samples)))
        placed = Placed(space.whiten(features[rows]), log_level[rows])
        strangeness[rows] = space.strangeness(placed, centres)
    limits = np.maximum(_MARGINS * np.quantile(strangeness, KNOWN_QUANTILE, axis=0), _LEAST_LIMITS)
    if not uses_intensity:
        limits[-1] = np.inf

    space, centres = fit(np.arange(len(samples)))
    rows = thinned(samples, _N_ANCHORS, seed)
    noise = float(np.median(relative_noise(samples.spectra[rows], log_level[rows])))
    return Novelty(space, centres, limits, space.whiten(features[rows]), noise)


def _fit_space(
    recipe: Recipe, features: Array, log_level: Array, strata: Array
) -> tuple[Space, Centres]:
    strata = np.unique(strata, return_inverse=True)[1]
    membership = np.eye(strata.max() + 1)[strata]
    averaging = (membership / membership.sum(axis=0)).T
    means = averaging @ features
    random = np.random.default_rng(0)
    drifts = random.normal(0, DRIFT_POINTS / recipe.binning, (len(features), 1))
    within = features - means[strata] + drifts * np.gradient(features, axis=1)
    within += random.normal(0, 1e-4, features.shape)  # or copies would have no spread

    squares, directions = principal_axes(within)
    # Noise alone makes no component beyond the Marchenko-Pastur edge.
    edge = np.median(squares) * (1 + np.sqrt(min(within.shape) / max(within.shape))) ** 2
    n_components = max(min((squares > 2 * edge).sum(), _MAX_COMPONENTS, len(squares) // 4), 1)
    directions = np.ascontiguousarray(directions[:n_components], np.float32)
    beside = within - within @ directions.T @ directions
    noise = max(float(beside.std()), 1e-4)
    deviations = np.sqrt(squares[:n_components] / len(within)).astype(np.float32)
    threshold = 3 * np.maximum(beside.std(axis=0) / noise, 0.5).astype(np.float32)

    space = Space(recipe, directions, deviations, noise, threshold)
    points = space.whiten(means.astype(np.float32))
    return space, Centres(points, averaging @ log_level, np.ones(len(means), np.float32))
