"""The preprocessing and augmentation of the spore paper."""

import numpy as np
from msgspec import structs

from acquisition.arrays import Array
from inference.models.training.samples import Samples
from inference.preprocessing.recipe import Recipe, binned_to, fingerprint


def paper_recipe(samples: Samples, max_points: int = 1600) -> Recipe:
    """400 to 1800 cm-1, airPLS, Savitzky-Golay over five points, and min-max."""
    recipe = binned_to(max_points, samples.axis, fingerprint(samples.axis))
    return structs.replace(recipe, baseline="airpls", savgol_points=5, normalise="min-max")


def augment(features: Array, n_copies: int, noise_level: float, seed: int) -> tuple[Array, Array]:
    """Training rows followed by noisy copies of them, and the row from which each one came.

    The noise at each wavenumber is `noise_level` times these rows' standard deviation there.
    """
    source = np.tile(np.arange(len(features)), 1 + n_copies)
    enlarged = features[source]
    copies = enlarged[len(features) :]
    noise = np.random.default_rng(seed).standard_normal(copies.shape, np.float32)
    copies += noise_level * features.std(axis=0) * noise
    return enlarged, source
