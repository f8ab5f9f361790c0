"""Which bands a model needs, found by training it again without them, or with nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import UserError
from inference.models.options import PEAK_MODELS
from inference.models.training.samples import Samples
from inference.preprocessing.recipe import Recipe
from inference.preprocessing.resample import span
from ramanlive.learning.data.spectra import MIN_POINTS
from ramanlive.learning.validation import Trial

Study = Literal["block", "interval", "window"]
MAX_BANDS = 12
_WINDOW_STEPS = 4  # to a window's width


@dataclass(frozen=True)
class BandScore:
    low: float
    high: float
    score: float
    # The share by which the score is worse than with the whole spectrum: (P_O - P_B) / P_O for
    # an accuracy. None where the band was not blocked but used alone.
    contribution: float | None


def mean_bands(samples: Samples) -> Array:
    """The mean spectrum above its baseline, with a top of 1."""
    mean = samples.spectra.mean(axis=0, keepdims=True)
    return np.asarray(Recipe(baseline="airpls", blur_points=1.0, normalise="max").apply(mean)[0])


def band_trials(
    study: Study,
    method: str,
    samples: Samples,
    width: float,
    blocks: Sequence[tuple[float, float]],
) -> list[Trial]:
    x = samples.axis.values
    if study == "block":
        bands = [_points(samples, block) for block in blocks] or _around_peaks(samples)
        return [Trial(method, blocked=band) for band in bands]
    if study == "interval" and method in PEAK_MODELS:
        raise UserError(
            f"{method} needs its own bands, so it cannot be trained on each interval. Name another "
            "model first, or give --importance block."
        )
    n_intervals = round(np.ptp(x) / width)
    if n_intervals < 2 or len(x) / n_intervals < MIN_POINTS:
        raise UserError(
            f"The spectra cover {span(x, samples.axis.unit)}. Give an --interval-width that "
            f"splits that into two or more parts of at least {MIN_POINTS} points."
        )
    n_steps = 1 if study == "interval" else _WINDOW_STEPS
    edges = np.searchsorted(x, np.linspace(x[0], x[-1], n_intervals * n_steps + 1)).tolist()
    edges[-1] = len(x)
    bands = list(zip(edges, edges[n_steps:], strict=False))
    if study == "interval":
        return [Trial(method, only=band) for band in bands if band[1] - band[0] >= MIN_POINTS]
    return [Trial(method, blocked=band) for band in bands]


def band_score(trial: Trial, score: float, whole_score: float, samples: Samples) -> BandScore:
    first, stop = trial.blocked or trial.only or (0, len(samples.axis))
    low, high = samples.axis.values[[first, stop - 1]].tolist()
    loss = whole_score - score if samples.classes else score - whole_score
    return BandScore(low, high, score, loss / (whole_score or 1.0) if trial.blocked else None)


def _points(samples: Samples, block: tuple[float, float]) -> tuple[int, int]:
    x = samples.axis.values
    first, stop = np.searchsorted(x, block).tolist()
    if not 0 < stop - first < len(x):
        raise UserError(
            f"--block {block[0]:g}-{block[1]:g} must be a part of {span(x, samples.axis.unit)}."
        )
    return first, stop


def _around_peaks(samples: Samples) -> list[tuple[int, int]]:
    """The range, cut at the lowest points between the strongest peaks of the mean spectrum."""
    from scipy.signal import find_peaks

    mean = mean_bands(samples)
    peaks, found = find_peaks(mean, prominence=0.03, distance=max(len(mean) // 50, 1))
    peaks = np.sort(peaks[np.argsort(-found["prominences"])[:MAX_BANDS]])
    cuts = [int(left + mean[left:right].argmin()) for left, right in pairwise(peaks)]
    return list(pairwise([0, *(cuts or [len(mean) // 2]), len(mean)]))
