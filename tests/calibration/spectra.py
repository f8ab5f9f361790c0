"""Simulated spectra of the standards, on the true axis of a grating spectrograph."""

import numpy as np

from acquisition.axis import shift_cm1
from acquisition.calibration.standards import SILICON_CM1, STANDARDS

LASER_NM = 632.8
PIXELS = np.arange(1600.0)
TRUE_NM = 640 + 0.105 * PIXELS - 4e-6 * PIXELS**2
TRUE_CM1 = shift_cm1(TRUE_NM, LASER_NM)
_POLYSTYRENE_HEIGHTS = np.array([16, 10, 100, 27, 13, 8, 12, 28, 9, 13, 32]) / 100


def lines_spectrum(positions_cm1, heights, rng, fwhm_cm1=7.0, x_cm1=TRUE_CM1):
    offsets = (x_cm1[:, None] - positions_cm1) / (np.asarray(fwhm_cm1) / 2)
    signal = 20_000 * (heights / (1 + offsets**2)).sum(axis=1)
    return rng.poisson(signal + 900 - 0.1 * x_cm1).astype(float)


def standard_spectrum(name, seed=0, x_cm1=TRUE_CM1):
    rng = np.random.default_rng(seed)
    if name == "silicon":
        positions = np.array([-SILICON_CM1, SILICON_CM1, 945, 960, 975])
        heights = np.array([0.08, 1, 0.03, 0.03, 0.03])
        return lines_spectrum(positions, heights, rng, [7, 7, 25, 25, 25], x_cm1)
    lines = STANDARDS[name].lines
    heights = _POLYSTYRENE_HEIGHTS if name == "polystyrene" else rng.uniform(0.1, 1, len(lines))
    positions = shift_cm1(lines, LASER_NM) if name == "neon" else lines
    return lines_spectrum(positions, heights, rng, 5.0 if name == "neon" else 7.0, x_cm1)


def other_spectrum(seed):
    rng = np.random.default_rng(seed)
    n_lines = rng.integers(3, 30)
    positions, heights = rng.uniform(250, 3100, n_lines), rng.uniform(0.1, 1, n_lines) ** 2
    return lines_spectrum(positions, heights, rng, rng.uniform(5, 20, n_lines))
