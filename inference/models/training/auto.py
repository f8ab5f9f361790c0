"""The default model: a blend of linear and kernel ridge models over several views of the spectra.

Which view suits a set cannot be told beforehand. So a few are tried, the search moves on from the
best, and each is scored by its exact leave-group-out error. The blend is a plain mean, since
weights fitted to a few groups follow their noise.
"""

from collections import Counter
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from typing import Any, Literal

import numpy as np
from msgspec import structs
from scipy.linalg import solve_triangular

from acquisition.arrays import Array
from acquisition.axis import Axis
from acquisition.executor import available_cores
from inference.models.cores import Affine, Blend, Kernel, Linear, similarity
from inference.models.options import TrainOptions
from inference.models.training.compress import compress
from inference.models.training.ridge import MAX_FOLDS, Ridge, affine, fit_ridge
from inference.models.training.samples import DRIFT_POINTS, Fit, Samples, split, thinned
from inference.preprocessing.recipe import Recipe, binned_to, fingerprint
from inference.preprocessing.rows import squared_distances

N_CANDIDATES = 120
SEARCH_ROWS = 1200  # a larger set is searched on a part, and the winners are refitted on all
SEARCH_FOLD_ROWS = 250  # the cost of leaving a fold out grows with the square of its size
SEARCH_LANDMARKS, FINAL_LANDMARKS = 400, 800
MAX_MEMBERS, MAX_OF_A_FAMILY = 8, 2
MAX_LOSS_RATIO = 1.5  # of a member to the best
# A view that is not normalised goes wrong when the laser drifts, so it must be clearly better.
INTENSITY_HANDICAP = 1.1
DOUBT = 0.5
MAX_THREADS = 4

_ABOVE_SUBSTRATE_CM1 = (600.0, 1800.0)  # glass, quartz and calcium fluoride are strongest below
_MAX_POINTS = 1200
_BINNING_AND_BLUR = {"light": (1, 1.5), "medium": (2, 2.0), "heavy": (4, 2.0)}
# What a typical squared distance between two spectra is scaled to.
_KERNEL_DISTANCE = {"very wide": 0.06, "wide": 0.5, "narrow": 4.0}


@dataclass(frozen=True)
class Candidate:
    window: tuple[int, int] | None
    baseline: Literal["offset", "airpls", "high-pass", "derivative"]
    normalise: Literal["none", "snv"]
    kernel: str  # "linear", or a width
    smoothing: str = "medium"
    autoscale: bool = False  # give every wavenumber the same variance

    def recipe(self, samples: Samples) -> Recipe:
        recipe = binned_to(_MAX_POINTS, samples.axis, self.window)
        binning, blur_points = _BINNING_AND_BLUR[self.smoothing]
        if len(samples.axis) < 128:  # too coarse to smooth much
            binning, blur_points = 1, blur_points * binning / 8
        return structs.replace(
            recipe,
            binning=recipe.binning * binning,
            baseline=self.baseline,
            blur_points=blur_points,
            normalise=self.normalise,
        )

    def handicap(self, usual_window: tuple[int, int] | None, n_folds: int) -> float:
        """The fewer the groups, the more a departure from usual practice must prove itself."""
        departures = (
            self.window is None and usual_window is not None,
            self.baseline == "offset",
            self.normalise == "none",
            self.kernel == "narrow",
            self.autoscale,
        )
        doubt = 1 + DOUBT * sum(departures) / n_folds
        return doubt * (INTENSITY_HANDICAP if self.normalise == "none" else 1.0)

    def describe(self, axis: Axis) -> str:
        x = axis.values[slice(*self.window or [None])]
        parts = [
            "linear" if self.kernel == "linear" else f"{self.kernel} kernel",
            f"{x[0]:.0f} to {x[-1]:.0f} cm-1" if self.window else "whole range",
            {"offset": "baseline kept", "airpls": "airPLS"}.get(self.baseline, self.baseline),
            f"{self.smoothing} smoothing",
            *["SNV"] * (self.normalise == "snv"),
            *["autoscaled"] * self.autoscale,
        ]
        return ", ".join(parts)


def fit_auto(samples: Samples, options: TrainOptions) -> Fit:
    if samples.has_few_groups:
        samples = _with_drift(samples, options.seed)
    n_folds = len(split(samples, MAX_FOLDS, options.seed))
    part = samples[thinned(samples, min(SEARCH_ROWS, SEARCH_FOLD_ROWS * n_folds), options.seed)]
    with ThreadPoolExecutor(min(available_cores(), MAX_THREADS)) as threads:
        chosen = _choose(_search(_Fitter(part, SEARCH_LANDMARKS, options.seed), threads))
        fitter = _Fitter(samples, FINAL_LANDMARKS, options.seed)
        members, ridges = zip(*threads.map(fitter.fit, chosen), strict=True)
    held_out = np.mean([ridge.held_out for ridge in ridges], axis=0)
    blend = Blend(list(members))
    if len(samples.classes) > 2:
        discriminant = _discriminant(blend.scores(part.spectra), part)
        blend, held_out = Blend(blend.members, discriminant), discriminant(held_out)
    return Fit(blend, held_out, [candidate.describe(samples.axis) for candidate in chosen])


def _with_drift(samples: Samples, seed: int) -> Samples:
    """Each spectrum moved a little along its axis, as more days of measuring would have shown."""
    slopes = Recipe(baseline="derivative", blur_points=1.5).apply(samples.spectra)
    drifts = np.random.default_rng(seed).normal(0, DRIFT_POINTS, (len(samples), 1))
    return replace(samples, spectra=samples.spectra + drifts.astype(np.float32) * slopes)


def _discriminant(scores: Array, samples: Samples) -> Affine:
    """LDA on the fitted scores. Regression alone masks a class that lies between two others.

    This is flexible discriminant analysis (Hastie, Tibshirani and Buja, JASA 89:1255, 1994).
    """
    means = samples.targets.T @ scores / samples.targets.sum(axis=0)[:, None]
    within = np.cov((scores - means[samples.y]).T, aweights=samples.weights)
    within += (0.05 * within.diagonal().mean() + 1e-4) * np.eye(len(within))
    centre = means.mean(axis=0)
    directions = np.linalg.solve(within, (means - centre).T).T
    return affine(centre, directions, -0.5 * (directions * (means - centre)).sum(axis=1))


def _search(fitter: _Fitter, threads: Executor) -> dict[Candidate, float]:
    """Losses of a coarse grid, and then of the neighbours of whichever candidate is best."""
    axis = fitter.samples.axis
    window = fingerprint(axis)
    choices: dict[str, tuple[Any, ...]] = {
        "window": (window, fingerprint(axis, _ABOVE_SUBSTRATE_CM1), None),
        "baseline": ("offset", "high-pass", "derivative", "airpls"),
        "normalise": ("snv", "none"),
        "kernel": ("linear", *_KERNEL_DISTANCE),
        "smoothing": tuple(_BINNING_AND_BLUR),
        "autoscale": (False, True),
    }
    grid = product((window, None), choices["baseline"], choices["normalise"], ("linear", "wide"))
    waiting = [Candidate(*values) for values in grid]
    losses: dict[Candidate, float] = {}
    explored: set[Candidate] = set()
    while True:
        new = [each for each in dict.fromkeys(waiting) if each not in losses]
        for candidate, (_, ridge) in zip(new, threads.map(fitter.fit, new), strict=True):
            losses[candidate] = candidate.handicap(window, len(fitter.folds)) * ridge.loss
        if len(losses) >= N_CANDIDATES:
            return losses
        best = min((each for each in losses if each not in explored), key=losses.__getitem__)
        explored.add(best)
        waiting = [replace(best, **{key: value}) for key in choices for value in choices[key]]


def _choose(losses: dict[Candidate, float]) -> list[Candidate]:
    """The best, but few of any one family, since near copies add nothing to a mean."""
    ranked = sorted(losses, key=losses.__getitem__)
    families: Counter[tuple[str, str]] = Counter()
    chosen = []
    for candidate in ranked:
        family = candidate.baseline, candidate.kernel
        families[family] += 1
        is_near_best = losses[candidate] <= MAX_LOSS_RATIO * losses[ranked[0]]
        if families[family] <= MAX_OF_A_FAMILY and is_near_best:
            chosen.append(candidate)
    return chosen[:MAX_MEMBERS]


class _Fitter:
    def __init__(self, samples: Samples, n_landmarks: int, seed: int) -> None:
        self.samples = samples
        self.folds = split(samples, MAX_FOLDS, seed)
        self._landmark_rows = thinned(samples, n_landmarks, seed)
        self._features = lru_cache(4)(lambda recipe: recipe.apply(samples.spectra))

    def fit(self, candidate: Candidate) -> tuple[Linear | Kernel, Ridge]:
        recipe = candidate.recipe(self.samples)
        features = self._features(recipe)
        scale = np.ones(features.shape[1])
        if candidate.autoscale:
            deviations = features.std(axis=0, dtype=float)
            scale = 1 / (deviations + 0.1 * deviations.mean() + 1e-30)
        if candidate.kernel == "linear":
            ridge = fit_ridge(features * scale, self.samples, self.folds)
            read_out = affine(ridge.centre / scale, ridge.coefficients * scale, ridge.bias)
            return Linear(recipe, read_out), ridge

        distance = _KERNEL_DISTANCE[candidate.kernel]
        projection = compress(features, distance, scale, self._landmark_rows)
        points = projection(features)
        landmarks = points[self._landmark_rows]
        similarities = similarity(squared_distances(points, landmarks).astype(float), "matern")
        # Nystrom's features, on which ridge regression is kernel ridge regression.
        gram = similarities[self._landmark_rows] + 1e-6 * np.eye(len(landmarks))
        root = np.linalg.cholesky(gram)
        whitened = solve_triangular(root, similarities.T, lower=True, check_finite=False).T
        ridge = fit_ridge(whitened, self.samples, self.folds)
        weights = solve_triangular(root.T, ridge.coefficients.T).T
        read_out = affine(root @ ridge.centre, weights, ridge.bias)
        return Kernel(recipe, projection, landmarks, "matern", read_out), ridge
