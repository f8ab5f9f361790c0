"""The residual in the compact form that is published and stored."""

import numpy as np
from numba import njit

from acquisition.arrays import Array

_LARGEST = np.float32(np.finfo(np.float16).max)
_SMALLEST = np.float32(np.finfo(np.float16).smallest_normal)


def in_noise_units(residual: Array, noise: Array) -> Array:
    """float16 (frames, points). NumPy's own cast is in software, and ten times slower."""
    bits: Array = _half_bits(residual, noise)
    return bits.view(np.float16)


@njit(cache=True, error_model="numpy")
def _half_bits(residual: Array, noise: Array) -> Array:
    halves = np.empty(residual.shape, np.uint16)
    snr = np.empty(residual.shape[1], np.float32)
    bits = snr.view(np.uint32)
    for frame in range(len(residual)):
        for point in range(len(snr)):
            value = min(max(residual[frame, point] / noise[frame], -_LARGEST), _LARGEST)
            snr[point] = value if abs(value) >= _SMALLEST else 0
        for point in range(len(snr)):
            # Round away 13 bits of the fraction, and move the exponent's bias from 127 to 15.
            magnitude = np.int32((bits[point] & 0x7FFFFFFF) + 0x1000 >> 13) - np.int32(112 << 10)
            halves[frame, point] = (bits[point] >> 16 & 0x8000) | max(magnitude, np.int32(0))
    return halves
