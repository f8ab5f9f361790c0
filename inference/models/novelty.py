"""How unlike the training data a spectrum is, whatever the model makes of it.

Spectra are placed in a space in which the training classes have unit spread. A spectrum is
unknown if it lies too far from the nearest known centre in any one of four ways.
"""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from acquisition.arrays import Array
from inference.preprocessing.recipe import TINY, Recipe
from inference.preprocessing.robust_pca import sparse_part_given
from inference.preprocessing.rows import project, rms, squared_distances


class Placed(NamedTuple):
    points: Array  # (rows, components + features): along the known variation, then beside it
    log_level: Array  # (rows,), of the bands' strength before normalising


class Centres(Struct, frozen=True):
    points: Array
    log_level: Array
    spread: Array  # (centres,), 1 for the mean of a training class


def normalised(recipe: Recipe, spectra: Array) -> tuple[Array, Array]:
    """The recipe's features at unit strength, and the logarithm of the strength they had."""
    features = recipe.apply(spectra)
    level = rms(features) + TINY
    return features / level[:, None], np.log(level)


def relative_noise(spectra: Array, log_level: Array) -> Array:
    """Each spectrum's noise from point to point, against the strength of its bands."""
    roughness = np.median(np.abs(np.diff(spectra, 2)), axis=1)
    return np.asarray(np.maximum(roughness / np.exp(log_level), 1e-6))


class Space(Struct, frozen=True):
    """Probabilistic PCA of the variation within the training classes."""

    recipe: Recipe
    directions: Array  # (components, features), orthonormal
    deviations: Array  # (components,)
    noise: float  # the deviation of what the directions leave
    sparse_threshold: Array  # (features,), in units of `noise`

    def place(self, spectra: Array) -> Placed:
        features, log_level = normalised(self.recipe, spectra)
        return Placed(self.whiten(features), log_level)

    def whiten(self, features: Array) -> Array:
        along = project(features, self.directions)
        beside = features - project(along, self.directions.T)
        return np.hstack([along / self.deviations, beside / self.noise])

    def strangeness(self, placed: Placed, centres: Centres) -> Array:
        """(rows, 4): known variation in excess, new variation, foreign bands, and intensity."""
        distances = squared_distances(placed.points, centres.points) / centres.spread**2
        nearest = distances.argmin(axis=1)
        offsets = (placed.points - centres.points[nearest]) / centres.spread[nearest, None]
        along, beside = offsets[:, : len(self.directions)], offsets[:, len(self.directions) :]
        sparse = sparse_part_given(beside, self.directions, self.sparse_threshold)
        intensity = np.abs(placed.log_level - centres.log_level[nearest])
        return np.array([rms(along), rms(beside), rms(sparse), intensity]).T


class Novelty(Struct, frozen=True):
    space: Space
    centres: Centres  # one for each class, or one in all for a regressor
    limits: Array  # (4,), set on held-out groups
    anchors: Array  # points of some training spectra, which hold a refitted read-out in place
    relative_noise: float  # typical of the training spectra
