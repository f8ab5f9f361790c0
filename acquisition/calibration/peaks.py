"""Finding the lines in a standard's spectrum, to a fraction of a pixel."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.signal import find_peaks, peak_widths

from acquisition.arrays import Array

_MAX_PEAKS = 60
_MIN_SNR = 6.0
_MIN_HEIGHT = 0.003  # of the strongest line
_NOISE_WINDOW = 101
# A line's centre is the centroid of its upper part. Tables give a Raman band's apex, which lies
# off the middle of a lopsided band, so as little is used as the noise allows. A lamp's lines
# take the shape of the slit, whose flat top has no apex.
_TOP_OF_LAMP_LINE = 0.5
_TOP_OF_BAND = 0.1
_TOP_IN_NOISE_UNITS = 10


@dataclass(frozen=True, eq=False)
class Peaks:
    """In ascending order of x."""

    x: Array
    height: Array  # above the higher of the valleys on either side
    width: Array  # in x, at half height
    step: Array  # of the axis at each peak

    def __len__(self) -> int:
        return len(self.x)


def ordered(x: Array, counts: Array) -> tuple[Array, Array]:
    """The spectrum on a strictly rising axis, without the points that are not numbers."""
    is_known = np.isfinite(counts)
    rising, index, n_equal = np.unique(x[is_known], return_inverse=True, return_counts=True)
    return rising, np.bincount(index, counts[is_known], len(rising)) / n_equal


def find_lines(x: Array, counts: Array, is_lamp: bool) -> Peaks:
    """`x` rises strictly."""
    counts = _without_spikes(counts)
    smooth = gaussian_filter1d(counts, 0.7)
    curvature = np.abs(np.diff(counts, 2, prepend=counts[1], append=counts[-2]))
    noise = median_filter(curvature, _NOISE_WINDOW, mode="mirror") * 1.4826 / np.sqrt(6)
    points, found = find_peaks(smooth, prominence=0, width=0)
    heights = found["prominences"]
    floor = np.maximum(_MIN_SNR * noise[points], _MIN_HEIGHT * heights.max(initial=0))
    clear = np.flatnonzero(heights > floor)
    kept = np.sort(clear[np.argsort(-heights[clear])[:_MAX_PEAKS]])

    index = np.arange(len(x))
    least = _TOP_OF_LAMP_LINE if is_lamp else _TOP_OF_BAND
    shares = np.clip(_TOP_IN_NOISE_UNITS * noise[points[kept]] / heights[kept], least, 0.5)
    profile, centres = CubicSpline(index, smooth), np.empty(len(kept))
    for number, (peak, share) in enumerate(zip(kept, shares, strict=True)):
        _, level, left, right = peak_widths(smooth, points[[peak]], share)
        fine = np.linspace(left[0] - 1, right[0] + 1, 201)
        centres[number] = np.average(
            np.interp(fine, index, x), weights=(profile(fine) - level).clip(0)
        )
    # Stitched scans have uneven points, so the step is taken over several.
    steps = gaussian_filter1d(np.gradient(x), 5)[points[kept]]
    order = np.argsort(centres)
    widths = found["widths"][kept] * steps
    return Peaks(centres[order], heights[kept][order], widths[order], steps[order])


def _without_spikes(counts: Array) -> Array:
    """A cosmic ray lights one pixel. Even a lamp's line spills onto a neighbour."""
    above = counts - median_filter(counts, 7, mode="mirror")
    beside = np.maximum(np.roll(above, 1), np.roll(above, -1))
    noise = np.median(np.abs(np.diff(counts)))
    is_spike = (above > 20 * noise) & (beside < 0.02 * above + 3 * noise)
    return np.where(is_spike, counts - above, counts)
