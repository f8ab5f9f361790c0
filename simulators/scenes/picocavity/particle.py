"""What stays the same through a scan: the molecule, the particle's spectrum and the camera."""

from dataclasses import dataclass

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis, shift_cm1, wavelength_nm

LASER_NM = 632.8

# A molecule is rows of position (cm-1), FWHM (cm-1) and height. This is biphenyl-4-thiol in a
# nanoparticle-on-mirror cavity at 633 nm, fitted to the median of published spectra.
BPT = np.array(
    [
        [403, 474, 653, 708, 757, 995, 1013, 1036, 1078, 1188, 1280, 1470, 1583, 1596],
        [25, 22, 6, 8, 9, 14, 9, 6, 12, 17, 14, 15, 19, 9],
        [0.19, 0.15, 0.08, 0.02, 0.03, 0.16, 0.11, 0.06, 0.69, 0.06, 0.47, 0.07, 1, 0.33],
    ]
).T


@dataclass(frozen=True, eq=False)
class Particle:
    bands: Array  # float32 (points,), in counts
    continuum: Array  # likewise
    top_counts: float  # the height of the strongest nanocavity line
    transmission: Array  # float32 (points,), of the filter that blocks the laser
    offset_counts: float
    read_noise_counts: float
    counts_per_photon: float

    def noise(self, signal: Array) -> Array:
        return np.sqrt(self.read_noise_counts**2 + self.counts_per_photon * signal)


def camera_axis(n_points: int = 1600, first_cm1: float = -86.0, last_cm1: float = 2798.0) -> Axis:
    """Pixels that are evenly spaced in wavelength. The default is a Newton 970's."""
    first_nm, last_nm = wavelength_nm(np.array([first_cm1, last_cm1]), LASER_NM)
    return Axis(shift_cm1(np.linspace(first_nm, last_nm, n_points), LASER_NM), "cm-1", LASER_NM)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def line_shape(offset_fwhm: Array, lorentzian: float = 1.0) -> Array:
    """A pseudo-Voigt line of unit height, at offsets from its centre in units of its FWHM."""
    square = 4 * offset_fwhm**2
    gaussian = np.exp2(-np.minimum(square, 60))
    return np.asarray(lorentzian / (1 + square) + (1 - lorentzian) * gaussian)


def random_molecule(seed: int) -> Array:
    rng = np.random.default_rng(seed)
    n_lines = int(rng.integers(6, 18))
    heights = rng.lognormal(0, 1, n_lines)
    positions, widths = rng.uniform(380, 1650, n_lines), rng.uniform(7, 24, n_lines)
    return np.column_stack([positions, widths, heights / heights.max()])


def typical_spectrum(molecule: Array, x_cm1: Array) -> Array:
    """The molecule's lines on no particle in particular."""
    position, fwhm, height = molecule.T
    return np.asarray(height @ line_shape((x_cm1 - position[:, None]) / fwhm[:, None]))


def draw_particle(
    rng: np.random.Generator, x_cm1: Array, molecule: Array, top_counts: float
) -> Particle:
    transmission = 0.5 + 0.5 * np.tanh((x_cm1 - rng.uniform(270, 330)) / rng.uniform(12, 40))
    lines = _molecule_lines(rng, x_cm1, molecule)
    bands, continuum = lines + _static_bands(rng, x_cm1), _continuum(rng, x_cm1)
    pixel_response = 1 + rng.uniform(0, 0.006) * rng.standard_normal(len(x_cm1))
    response = top_counts * transmission * pixel_response
    return Particle(
        bands=(response * bands).astype(np.float32),
        continuum=(response * continuum).astype(np.float32),
        top_counts=top_counts,
        transmission=transmission.astype(np.float32),
        offset_counts=rng.uniform(280, 330),
        read_noise_counts=rng.uniform(4, 12),
        counts_per_photon=rng.uniform(0.7, 2.0),
    )


def _molecule_lines(rng: np.random.Generator, x_cm1: Array, molecule: Array) -> Array:
    """From particle to particle, lines move by a few cm-1 and their ratios change twofold."""
    position, fwhm, height = molecule.T
    n_lines = len(molecule)
    position = position + rng.normal(0, 3) + rng.normal(0, rng.uniform(1, 3.5), n_lines)
    fwhm = fwhm * rng.lognormal(0, 0.12) * rng.lognormal(0, 0.15, n_lines)
    resonance = np.exp(rng.normal(0, 0.4) * (position - 1000) / 600)
    height = height * resonance * rng.lognormal(0, 0.3, n_lines)
    shapes = line_shape((x_cm1 - position[:, None]) / fwhm[:, None], rng.uniform(0.6, 1.3))
    lines: Array = height @ shapes / height.max()
    return lines


def _static_bands(rng: np.random.Generator, x_cm1: Array) -> Array:
    """Bands that belong to no line of the molecule. Some particles have none, some dozens."""
    n_bands = int(rng.choice([0, 2, 6, 30], p=[0.35, 0.25, 0.2, 0.2]))
    position = rng.triangular(350, 1560, 1640, n_bands)
    fwhm = np.exp(rng.uniform(np.log(11), np.log(70), n_bands))
    height = rng.exponential(rng.uniform(0.02, 0.08), n_bands)
    bands: Array = height @ line_shape((x_cm1 - position[:, None]) / fwhm[:, None], 0.6)
    return bands


def _continuum(rng: np.random.Generator, x_cm1: Array) -> Array:
    """Emission from the metal: it falls with shift, but a plasmon can make it rise."""
    falling = rng.uniform(0.03, 0.55) * np.exp(-np.abs(x_cm1 - 300) / rng.uniform(500, 3000))
    from_plasmon = (x_cm1 - rng.uniform(300, 2200)) / rng.uniform(700, 2000)
    continuum: Array = falling + rng.uniform(0, 0.6) ** 2 * line_shape(from_plasmon, 0.3)
    return continuum + rng.uniform(0.01, 0.12)
