"""The camera's noise, measured from the frames themselves."""

from dataclasses import dataclass

import numpy as np
from numpy import float32 as f32

from acquisition.arrays import Array
from inference.background.filters import median
from inference.compiling import kernel

MEDIAN_SQUARE = 0.455  # of a standard normal variable
LARGEST_SCALED = 1e6  # beyond any camera's range, and safe to square in single precision
MOST_FRAMES = 16  # more would only cost time


@dataclass(frozen=True)
class Noise:
    """Read noise and shot noise: variance grows in proportion to level, whatever the offset."""

    at_zero: float
    slope: float
    least: float

    def variance(self, level: Array) -> Array:
        return np.maximum(self.at_zero + self.slope * level, self.least)

    def times(self, factor: float) -> Noise:
        return Noise(self.at_zero * factor, self.slope * factor, self.least * factor)


@dataclass(frozen=True)
class Scaling:
    """Brings a scan to a level near 0 and a noise near 1, whatever its counts."""

    centre: float
    counts: float  # in one scaled unit

    @classmethod
    def of(cls, first_frame: Array) -> Scaling:
        noise = max(rough_noise(first_frame), float(np.finfo(np.float32).tiny))
        return cls(median(first_frame), noise)

    def apply(self, spectra: Array, saturated: Array | None = None) -> tuple[Array, Array]:
        """The scaled frames, and an array that is 0 at their saturated pixels and 1 elsewhere."""
        frames, valid = np.empty((2, *spectra.shape), np.float32)
        spectra = np.ascontiguousarray(spectra, np.float32)
        _scale(spectra, spectra.max(axis=1), self.centre, self.counts, frames, valid)
        if saturated is not None:
            valid[saturated] = 0
        return frames, valid


@kernel
def _scale(
    spectra: Array, tops: Array, centre: float, counts: float, frames: Array, valid: Array
) -> None:
    """Few files state the camera's limit, but a flat top gives it away."""
    for row in range(len(spectra)):
        spectrum, frame, is_valid = spectra[row], frames[row], valid[row]
        top, n_at_top, limit = tops[row], 0, f32(LARGEST_SCALED)
        for i in range(len(spectrum)):
            frame[i] = min(max((spectrum[i] - f32(centre)) / f32(counts), -limit), limit)
        for i in range(len(spectrum)):
            n_at_top += spectrum[i] == top
        for i in range(len(spectrum)):
            is_valid[i] = (spectrum[i] < top) | (n_at_top == 1)


def rough_noise(spectrum: Array) -> float:
    """From one frame, good enough to set a scale. Above 0 unless the frame is constant."""
    values = spectrum.astype(np.float64)
    bends = np.abs(np.diff(values, 2))
    typical = median(bends[bends > 0]) if bends.any() else 0.0
    return max(typical / np.sqrt(6 * MEDIAN_SQUARE), 1e-4 * float(np.ptp(values)))


def measure_noise(frames: Array) -> Noise:
    """From frames scaled by `rough_noise`, which may hold lines, flares and cosmic rays.

    Differences along the axis remove what is broad, and those along time remove what is fixed.
    """
    frames = frames[-MOST_FRAMES:]
    changes = np.diff(frames, axis=0) / np.sqrt(np.float32(2)) if len(frames) > 1 else frames
    squares = np.mean(np.diff(changes, 2) ** 2, axis=0).astype(np.float64) / 6
    level = frames.mean(axis=0)[1:-1].astype(np.float64)
    typical = median(squares)
    if typical < 1e-4:  # frames that repeat exactly, or mostly hold zeros
        return Noise(1.0, 0.0, 1.0)
    outlier_ratio = 1 + 8 / np.sqrt(len(changes))
    variance = np.full(len(squares), typical)
    for _ in range(5):
        weight = variance**-2
        weight /= weight.sum()
        clipped = np.minimum(squares, outlier_ratio * variance)
        mean_level, mean_square = weight @ level, weight @ clipped
        spread = weight * (level - mean_level)
        slope = max(spread @ clipped / (spread @ level + 1), 0.0)
        noise = Noise(float(mean_square - slope * mean_level), float(slope), 0.1 * typical)
        variance = noise.variance(level)
    return noise
