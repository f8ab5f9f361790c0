"""Linear algebra, one row at a time. BLAS rounds a row differently in blocks of other sizes."""

import numpy as np
from numba import njit

from acquisition.arrays import Array


def project(rows: Array, directions: Array) -> Array:
    """`rows @ directions.T`, in float32."""
    if rows.shape[1] != directions.shape[1]:
        raise ValueError(f"Cannot project rows {rows.shape} on directions {directions.shape}.")
    return _project(_packed(rows), _packed(directions))


def squared_distances(rows: Array, centres: Array) -> Array:
    """(rows, centres), in float32."""
    if rows.shape[1] != centres.shape[1]:
        raise ValueError(f"Cannot compare rows {rows.shape} with centres {centres.shape}.")
    return _squared_distances(_packed(rows), _packed(centres))


def correlate(rows: Array, taps: Array) -> Array:
    """Slide an odd number of taps along each row, which is mirrored at its ends."""
    return _correlate(_packed(rows), _packed(taps))


def centred(rows: Array) -> Array:
    """Each row less its mean."""
    return _centred(_packed(rows))


def rms(rows: Array) -> Array:
    """The root mean square of each row."""
    return _rms(_packed(rows))


def _packed(values: Array) -> Array:
    return np.ascontiguousarray(values, np.float32)


@njit(cache=True, fastmath=True)
def _project(rows: Array, directions: Array) -> Array:
    out = np.empty((len(rows), len(directions)), np.float32)
    for i in range(len(rows)):
        for j in range(len(directions)):
            total = np.float32(0)
            for k in range(rows.shape[1]):
                total += rows[i, k] * directions[j, k]
            out[i, j] = total
    return out


@njit(cache=True, fastmath=True)
def _squared_distances(rows: Array, centres: Array) -> Array:
    out = np.empty((len(rows), len(centres)), np.float32)
    for i in range(len(rows)):
        for j in range(len(centres)):
            total = np.float32(0)
            for k in range(rows.shape[1]):
                difference = rows[i, k] - centres[j, k]
                total += difference * difference
            out[i, j] = total
    return out


@njit(cache=True)
def _correlate(rows: Array, taps: Array) -> Array:
    n_points, reach = rows.shape[1], len(taps) // 2
    out, padded = np.zeros_like(rows), np.empty(n_points + 2 * reach, np.float32)
    for i in range(len(rows)):
        row, total = rows[i], out[i]
        for k in range(n_points):
            padded[reach + k] = row[k]
        for k in range(1, reach + 1):
            inward = k % (2 * n_points - 2)
            inward = min(inward, 2 * n_points - 2 - inward)
            padded[reach - k], padded[reach + n_points - 1 + k] = row[inward], row[-1 - inward]
        for offset in range(len(taps)):
            tap, shifted = taps[offset], padded[offset:]
            for k in range(n_points):
                total[k] += tap * shifted[k]
    return out


@njit(cache=True, fastmath=True)
def _centred(rows: Array) -> Array:
    out = np.empty_like(rows)
    for i in range(len(rows)):
        total = 0.0
        for k in range(rows.shape[1]):
            total += rows[i, k]
        for k in range(rows.shape[1]):
            out[i, k] = rows[i, k] - total / rows.shape[1]
    return out


@njit(cache=True, fastmath=True)
def _rms(rows: Array) -> Array:
    out = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        total = 0.0
        for k in range(rows.shape[1]):
            total += np.float64(rows[i, k]) ** 2
        out[i] = np.sqrt(total / rows.shape[1])
    return out
