"""The airPLS baseline (Zhang, Chen and Liang, Analyst 135:1138, 2010).

Each pass solves (W + stiffness D'D) z = W y, where D takes second differences. That solve is one
long chain of dependent steps, so spectra are solved side by side, one in each SIMD lane.
"""

import numpy as np
from numba import njit

from acquisition.arrays import Array

MAX_PASSES = 51
TOLERANCE = 1e-3

# A tuple's length is part of its type, so numba compiles a version for each number of lanes.
_MANY_LANES = (0,) * 16
_ONE_LANE = (0,)


def airpls(spectra: Array, stiffness: float = 1e6) -> Array:
    """Baselines of `spectra` (rows, points of 4 or more). A stiffer one bends less."""
    spectra = np.ascontiguousarray(spectra, np.float32)
    baselines = np.empty_like(spectra)
    split = len(spectra) - len(spectra) % len(_MANY_LANES)
    _fit(spectra[:split], stiffness, _MANY_LANES, baselines[:split])
    _fit(spectra[split:], stiffness, _ONE_LANE, baselines[split:])
    return baselines


@njit(cache=True, error_model="numpy")
def _fit(spectra: Array, stiffness: float, lanes: tuple[int, ...], baselines: Array) -> None:
    n_points, n_lanes = spectra.shape[1], len(lanes)
    penalty = np.zeros((n_points, 3))  # the diagonal, and the two bands to its left
    for i in range(n_points - 2):
        penalty[i, 0] += stiffness
        penalty[i + 1, 0] += 4 * stiffness
        penalty[i + 2, 0] += stiffness
        penalty[i + 1, 1] -= 2 * stiffness
        penalty[i + 2, 1] -= 2 * stiffness
        penalty[i + 2, 2] += stiffness

    y, weights = np.empty((n_points, n_lanes)), np.empty((n_points, n_lanes))
    work = np.zeros((n_points + 4, 4, n_lanes))
    for first in range(0, len(spectra), n_lanes):
        y[:] = spectra[first : first + n_lanes].T
        weights[:] = 1.0
        enough = TOLERANCE * np.abs(y).sum(axis=0)
        running = np.ones(n_lanes, np.bool_)
        for n_passes in range(1, MAX_PASSES + 1):
            _solve(y, weights, penalty, lanes, work)
            baseline = work[2:, 3]
            for lane in np.flatnonzero(running):
                deficit, n_below = 0.0, 0
                for i in range(n_points):
                    depth = max(baseline[i, lane] - y[i, lane], 0.0)
                    deficit += depth
                    n_below += depth > 0
                if n_below < 2 or deficit <= enough[lane] or n_passes == MAX_PASSES:
                    running[lane] = False
                    for i in range(n_points):
                        baselines[first + lane, i] = baseline[i, lane]
                    continue
                for i in range(n_points):
                    depth = baseline[i, lane] - y[i, lane]
                    weights[i, lane] = np.exp(n_passes * depth / deficit) if depth > 0 else 0.0
            if not running.any():
                break


@njit(cache=True, error_model="numpy")
def _solve(y: Array, weights: Array, penalty: Array, lanes: tuple[int, ...], work: Array) -> None:
    """An LDL' solve. Row i + 2 of `work` holds 1/D, the two bands of L, and the solution."""
    n_points = len(y)
    for i in range(n_points):
        diagonal, near, far = penalty[i, 0], penalty[i, 1], penalty[i, 2]
        for lane in range(len(lanes)):
            coupling = near - far * work[i + 1, 1, lane]
            l_near = coupling * work[i + 1, 0, lane]
            l_far = far * work[i, 0, lane]
            weight = weights[i, lane]
            work[i + 2, 0, lane] = 1.0 / (diagonal + weight - l_far * far - l_near * coupling)
            work[i + 2, 1, lane] = l_near
            work[i + 2, 2, lane] = l_far
            work[i + 2, 3, lane] = (
                weight * y[i, lane] - l_far * work[i, 3, lane] - l_near * work[i + 1, 3, lane]
            )
    for i in range(n_points + 1, 1, -1):
        for lane in range(len(lanes)):
            work[i, 3, lane] = (
                work[i, 3, lane] * work[i, 0, lane]
                - work[i + 2, 2, lane] * work[i + 2, 3, lane]
                - work[i + 1, 1, lane] * work[i + 1, 3, lane]
            )
