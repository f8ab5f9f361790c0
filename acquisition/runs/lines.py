"""How strong the Raman lines in one spectrum are, whatever its offset and continuum."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from acquisition.arrays import Array

_BASELINE_POINTS = 81  # several times the width of a line
_TOP_FRACTION = 0.05  # more points than a picocavity's few narrow lines cover


@dataclass(frozen=True)
class Lines:
    height: float  # mean counts above the baseline in the highest points; in proportion to light
    snr: float  # the strongest line over one pixel's noise
    noise: float  # one pixel's, in counts


def measure_lines(counts: Array) -> Lines:
    spectrum = np.nan_to_num(counts.astype(np.float64), posinf=0.0, neginf=0.0)
    # The median absolute step between neighbours is 0.954 standard deviations of white noise.
    noise = max(float(np.median(np.abs(np.diff(spectrum)))) / 0.954, 1e-9)
    smooth = ndimage.gaussian_filter1d(ndimage.median_filter(spectrum, 5), 2.0)  # no cosmic rays
    lines = np.sort(smooth - ndimage.median_filter(smooth, _BASELINE_POINTS, mode="nearest"))
    top = lines[-max(1, round(_TOP_FRACTION * len(lines))) :]
    return Lines(float(top.mean()), float(lines[-1]) / noise, noise)
