"""Cosmic rays in a single spectrum, told from sharp Raman lines by having no shoulders."""

import numpy as np
from numba import njit

from acquisition.arrays import Array

MIN_POINTS = 8
MIN_HEIGHT_SIGMA = 6.0
# A line two pixels wide at half height has shoulders of a quarter of its height, or more.
MAX_SHOULDER = 0.2


def despike(spectra: Array) -> Array:
    """A float32 copy of `spectra` (rows, points), with spikes of one or two pixels bridged."""
    cleaned = np.array(spectra, np.float32, order="C")
    if cleaned.shape[1] >= MIN_POINTS:
        _bridge_spikes(cleaned)
    return cleaned


@njit(cache=True)
def _bridge_spikes(spectra: Array) -> None:
    last = spectra.shape[1] - 1
    for row in range(len(spectra)):
        y = spectra[row]
        step = _least_spike(y)
        for start in range(last + 1):
            if start > 0 and y[start] - y[start - 1] <= step:
                continue
            for end in range(start, min(start + 2, last + 1)):
                # At either end of the spectrum, the other side stands in for the missing one.
                left = y[start - 1 if start > 0 else end + 1]
                right = y[end + 1] if end < last else left
                height = min(y[start], y[end]) - max(left, right)
                # Shot noise grows with the signal, so the neighbourhood has its say too.
                if height <= step or height <= _least_spike(y[max(start - 20, 0) : end + 20]):
                    continue
                foot = 0.5 * (
                    y[start - 3 if start >= 3 else end + 3]
                    + y[end + 3 if end + 3 <= last else start - 3]
                )
                if 0.5 * (left + right) - foot < MAX_SHOULDER * (max(y[start], y[end]) - foot):
                    for i in range(start, end + 1):
                        y[i] = left + (right - left) * (i - start + 1) / (end - start + 2)
                    break


@njit(cache=True)
def _least_spike(y: Array) -> float:
    sigma = np.median(np.abs(np.diff(y))) / 0.954  # as for Gaussian noise
    return float(MIN_HEIGHT_SIGMA * sigma)
