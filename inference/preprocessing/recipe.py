"""A chain of preprocessing steps, as a model stores it."""

from functools import cache
from typing import Literal

import numpy as np
from msgspec import Struct

from acquisition.arrays import Array
from acquisition.axis import Axis
from inference.preprocessing.airpls import airpls
from inference.preprocessing.rows import centred, correlate, rms

FINGERPRINT_CM1 = (400.0, 1800.0)
HIGH_PASS_POINTS = 16.0  # the sigma, before binning, of the Gaussian blur that is subtracted
TINY = np.float32(1e-30)


class Recipe(Struct, frozen=True):
    """Steps in the order in which they run. None of them lets the camera's offset through."""

    window: tuple[int, int] | None = None  # the first point, and one past the last
    binning: int = 1
    baseline: Literal["offset", "airpls", "high-pass", "derivative"] = "offset"
    blur_points: float = 0.0  # the sigma of a Gaussian
    savgol_points: int = 0  # the window of a second-order Savitzky-Golay filter
    normalise: Literal["none", "max", "min-max", "snv"] = "none"

    def apply(self, spectra: Array) -> Array:
        """(rows, points) in, float32 (rows, features) out."""
        rows = self.select(np.asarray(spectra, np.float32))
        rows = rows - airpls(rows, self._stiffness) if self.baseline == "airpls" else centred(rows)
        rows = correlate(rows, _taps(self))
        if self.normalise == "min-max":
            rows -= rows.min(axis=1, keepdims=True)
        if self.normalise in ("max", "min-max"):
            rows /= np.abs(rows).max(axis=1, keepdims=True) + TINY
        elif self.normalise == "snv":
            rows = centred(rows)
            rows /= rms(rows)[:, None] + TINY
        return rows

    @property
    def _stiffness(self) -> float:
        """Such that the baseline bends alike with and without binning."""
        return max(1e6 / self.binning**4, 1e3)

    def select(self, rows: Array) -> Array:
        """Only crop and bin."""
        if self.window is not None:
            rows = rows[:, slice(*self.window)]
        if self.binning > 1:
            stop = rows.shape[1] - rows.shape[1] % self.binning
            parts = [rows[:, first : stop : self.binning] for first in range(self.binning)]
            rows = sum(parts[1:], parts[0]) / self.binning
        return rows


def fingerprint(
    axis: Axis, limits_cm1: tuple[float, float] = FINGERPRINT_CM1
) -> tuple[int, int] | None:
    """The window on an ascending axis, if cropping to it leaves much and cuts much."""
    first, stop = np.searchsorted(axis.values, limits_cm1).tolist()
    is_worthwhile = max(0.2 * len(axis), 64) < stop - first < 0.95 * len(axis)
    return (first, stop) if axis.unit == "cm-1" and is_worthwhile else None


def binned_to(at_most: int, axis: Axis, window: tuple[int, int] | None) -> Recipe:
    """A recipe that crops to `window`, and bins what is left to at most so many points."""
    first, stop = window or (0, len(axis))
    return Recipe(window, binning=-(-(stop - first) // at_most))


@cache
def _taps(recipe: Recipe) -> Array:
    """All the recipe's linear filters in one."""
    taps = np.ones(1)
    if recipe.baseline == "derivative":
        taps = np.array([-0.5, 0.0, 0.5])
    elif recipe.baseline == "high-pass":
        taps = -_gaussian(max(HIGH_PASS_POINTS / recipe.binning, 8.0))
        taps[len(taps) // 2] += 1
    if recipe.blur_points:
        taps = np.convolve(taps, _gaussian(recipe.blur_points))
    if recipe.savgol_points:
        offsets = np.arange(recipe.savgol_points) - recipe.savgol_points // 2
        taps = np.convolve(taps, np.linalg.pinv(np.vander(offsets, 3))[-1])
    return taps.astype(np.float32)


def _gaussian(sigma: float) -> Array:
    reach = int(np.ceil(3 * sigma))
    taps: Array = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    taps /= taps.sum()
    return taps
