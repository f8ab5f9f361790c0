"""Sums over the frames that two tracks share, and plain correlation from them.

Sums add up over time, so a pair is judged on its whole life in constant memory. Entry [a, b]
holds those of track a over the frames in which b was seen too.
"""

import math

import numpy as np

from acquisition.arrays import Array
from inference.compiling import pair_kernel
from inference.correlation.traces import N_PARTS, PART_FRAMES, POSITION, STEP

N, X, XX, XY, STEPS = range(5)  # STEPS counts steps the same way, less those opposite ways
N_PLAIN = 5

PEARSON_THRESHOLD = 0.55  # the most accurate, on tracks from simulated training scans
FRAMES_PER_INDEPENDENT_SAMPLE = 5


@pair_kernel
def plain_sums(traces: Array, described: Array) -> Array:
    """float64 (tracks, tracks, parts, N_PLAIN) from one window's traces and description."""
    positions = traces[:, POSITION]
    sums = np.zeros((len(positions), len(positions), N_PARTS, N_PLAIN))
    for a in range(len(positions)):
        for frame in range(positions.shape[1]):
            x, part = positions[a, frame], frame // PART_FRAMES
            if np.isnan(x):
                continue
            for b in range(len(positions)):
                y = positions[b, frame]
                if np.isnan(y):
                    continue
                agreement = np.sign(described[a, STEP, frame] * described[b, STEP, frame])
                sums[a, b, part, N] += 1
                sums[a, b, part, X] += x
                sums[a, b, part, XX] += x * x
                sums[a, b, part, XY] += x * y
                sums[a, b, part, STEPS] += agreement
    return sums


@pair_kernel
def pearson(sums: Array) -> Array:
    """(tracks, tracks) from (tracks, tracks, sums); 0 where a track does not move."""
    r = np.zeros(sums.shape[:2])
    for a in range(len(sums)):
        for b in range(len(sums)):
            ab, ba = sums[a, b], sums[b, a]
            variance_a, variance_b = ab[N] * ab[XX] - ab[X] ** 2, ba[N] * ba[XX] - ba[X] ** 2
            if variance_a > 1e-13 * ab[X] ** 2 and variance_b > 1e-13 * ba[X] ** 2:
                r[a, b] = (ab[N] * ab[XY] - ab[X] * ba[X]) / np.sqrt(variance_a * variance_b)
    return r


@pair_kernel
def pearson_probabilities(sums: Array) -> Array:
    """(tracks, tracks, LABELS): where the true r lies against the threshold, by Fisher's z."""
    r, threshold = pearson(sums), math.atanh(PEARSON_THRESHOLD)
    probabilities = np.empty((len(r), len(r), 3))
    for a in range(len(r)):
        for b in range(len(r)):
            z = math.atanh(0.999 * r[a, b])
            scale = math.sqrt(sums[a, b, N] / FRAMES_PER_INDEPENDENT_SAMPLE / 2)
            above = math.erfc((threshold - z) * scale) / 2
            below = math.erfc((threshold + z) * scale) / 2
            probabilities[a, b] = above, below, 1 - above - below
    return probabilities
