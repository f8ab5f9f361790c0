"""Short scans for training the autoencoder: more varied, and more awkward, than a usual scene."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from acquisition.arrays import Array
from acquisition.axis import Axis
from simulators.scenes.picocavity.events import Picocavity, draw_event, wander
from simulators.scenes.picocavity.particle import (
    BPT,
    line_shape,
    log_uniform,
    random_molecule,
    typical_spectrum,
)
from simulators.scenes.picocavity.scene import PicocavityScene


def practice_scan(
    seed: int, n_frames: int, n_points: int, step_cm1: float
) -> tuple[Array, Array, Array]:
    """Counts, the picocavity lines in them without noise, and the molecule's typical spectrum."""
    rng = np.random.default_rng([seed, n_frames])
    # A real axis is uneven, and the step that is asked for is only its mean.
    x_cm1 = rng.uniform(120, 650) + step_cm1 * rng.uniform(0.8, 1.15) * np.arange(n_points)
    molecule = BPT if rng.random() < 0.5 else random_molecule(int(rng.integers(1000, 2**31)))
    scene = PicocavityScene(
        int(rng.integers(1000, 2**31)),
        axis=Axis(x_cm1, "cm-1"),
        molecule=molecule,
        top_counts=log_uniform(rng, 50, 10_000),
        events=_events(rng, n_frames),
    )
    scan = scene.scan(n_frames)
    signal = scan.background - scene.particle.offset_counts
    gain = signal.sum(axis=1, keepdims=True) / signal.sum(axis=1).mean()
    counts = scan.counts + gain * scene.particle.top_counts * _static_clutter(rng, x_cm1)
    if rng.random() < 0.25:
        counts += _restlessness(rng, signal, step_cm1)
    spectra = [counts.astype(np.float32), scan.lines, typical_spectrum(molecule, x_cm1)]
    if rng.random() < 0.15:  # as after interpolation, which makes neighbours share their noise
        spectra = [ndimage.gaussian_filter1d(values, 0.6) for values in spectra]
    step = -1 if rng.random() < 0.15 else 1
    return spectra[0][:, ::step], spectra[1][:, ::step], spectra[2][::step]


def _events(rng: np.random.Generator, n_frames: int) -> list[Picocavity]:
    """Most are there from frame 0: the others are found without the autoencoder's help."""
    if rng.random() < 0.3:
        return []
    first_frame = 0 if rng.random() < 0.8 else int(rng.integers(n_frames) * rng.random())
    length = n_frames if rng.random() < 0.75 else int(rng.integers(n_frames)) + 1
    top_height = rng.lognormal(np.log(0.3), 0.7)
    events = [draw_event(rng, first_frame, length, top_height)]
    for _ in range(rng.choice([0, 1, 3], p=[0.55, 0.2, 0.25])):  # real events have weak lines too
        more = draw_event(rng, first_frame, length, top_height * rng.uniform(0.1, 0.5))
        events.append(replace(more, fwhm_cm1=more.fwhm_cm1 * rng.uniform(1, 2)))
    return events


def _static_clutter(rng: np.random.Generator, x_cm1: Array) -> Array:
    """Bands as narrow as a picocavity's, and ripple, that must be left in the background."""
    n_bands = int(rng.choice([0, 1, 4], p=[0.65, 0.2, 0.15]))
    position, fwhm = rng.choice(x_cm1, (n_bands, 1)), rng.uniform(2, 14, (n_bands, 1))
    bands = rng.exponential(0.12, n_bands) @ line_shape((x_cm1 - position) / fwhm)
    ripple = ndimage.gaussian_filter1d(rng.standard_normal(len(x_cm1)), rng.uniform(0.4, 3))
    ripple_size = rng.uniform(0, 0.025) if rng.random() < 0.3 else 0
    return np.asarray(bands + ripple * ripple_size / ripple.std())


def _restlessness(rng: np.random.Generator, signal: Array, step_cm1: float) -> Array:
    """Real nanocavity lines change their ratios a little, and the whole spectrum shivers."""
    n_frames, n_points = signal.shape
    patterns = ndimage.gaussian_filter1d(
        rng.standard_normal((4, n_points)), log_uniform(rng, 15, 100) / step_cm1
    )
    paths = wander(rng, (n_frames, 5), log_uniform(rng, 0.3, 50))
    ratios = rng.uniform(0, 0.02) * paths[:, :4] @ patterns / patterns.std()
    shift_px = rng.uniform(0, 0.2) / step_cm1 * paths[:, 4:]
    return np.asarray(ratios * (signal - signal.min()) + shift_px * np.gradient(signal, axis=1))
