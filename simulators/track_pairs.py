"""Concurrent tracks as a tracker might report them, with how each pair truly moves.

No spectra are drawn, so events are cheap. The ranges are wider than those measured on
picocavities, so that a network trained on them does not lean on any one of them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from acquisition.arrays import Array
from simulators.scenes.picocavity.events import wander
from simulators.scenes.picocavity.particle import log_uniform

RELATED_R = 0.35  # noise-free motions with a smaller correlation than this are unrelated


@dataclass(frozen=True, eq=False)
class SyntheticTracks:
    position: Array  # (tracks, frames); NaN where a track was not seen
    snr: Array
    fwhm: Array
    sign: Array  # (tracks, tracks): 1 correlated, -1 anticorrelated, 0 uncorrelated


def draw_tracks(rng: np.random.Generator, longest_frames: int) -> SyntheticTracks:
    """The tracks of one event."""
    n_frames = int(
        log_uniform(rng, 12, 100) if rng.random() < 0.4 else log_uniform(rng, 70, longest_frames)
    )
    n_lines = int(rng.integers(2, 9) if rng.random() < 0.93 else rng.integers(9, 21))
    loadings = _loadings(rng, n_lines)
    size = rng.lognormal(np.log(3), 0.35) * rng.lognormal(0, 0.4, n_lines)
    position = size * _motion(rng, n_frames, loadings) + _jumps(rng, n_frames, loadings)
    fwhm = np.clip(rng.normal(8, 2.5, n_lines), 3.5, 16)
    snr = _brightness(rng, n_frames, n_lines)
    position, snr, fwhm = _measure(rng, position, snr, fwhm)
    line, followed = _follow(rng, n_frames, n_lines)
    r = (loadings @ loadings.T)[np.ix_(line, line)]
    return SyntheticTracks(
        position=np.where(followed, position[:, line], np.nan).T,
        snr=snr[:, line].T,
        fwhm=fwhm[:, line].T,
        sign=(np.sign(r) * (np.abs(r) >= RELATED_R)).astype(np.int8),
    )


def _loadings(rng: np.random.Generator, n_lines: int) -> Array:
    """(lines, 2): each line's correlation with two common motions, such as two adatoms'."""
    tightness = rng.uniform(0.88, 0.995) if rng.random() < 0.7 else rng.uniform(0.72, 0.9)
    strength = np.minimum(tightness + rng.normal(0, 0.02, n_lines), 0.999)
    leak = rng.uniform(0, 0.25, n_lines) * (rng.random() < 0.15)
    strength = np.where(rng.random(n_lines) < rng.uniform(0.25, 1), strength, leak)
    # Mostly there is one common motion; else two, which a line may even share between them.
    n_directions = rng.choice([1, 2, 4], p=[0.8, 0.15, 0.05])
    angle = np.pi / n_directions * rng.integers(n_directions, size=n_lines)
    strength *= rng.choice([-1, 1], n_lines)
    return np.asarray(strength[:, None] * np.stack([np.cos(angle), np.sin(angle)], axis=1))


def _motion(rng: np.random.Generator, n_frames: int, loadings: Array) -> Array:
    """(frames, lines) of about unit variance."""
    shape = (n_frames, len(loadings) + 2)
    memory = log_uniform(rng, 1.5, 35)
    paths = wander(rng, shape, memory)
    if rng.random() < 0.3:  # each line's own motion has a memory of its own
        for column in range(2, shape[1]):
            paths[:, column] = wander(rng, (n_frames, 1), memory * rng.lognormal(0, 0.6))[:, 0]
    elif rng.random() < 0.25:  # or it is a quick jitter, which hides the common steps
        paths[:, 2:] = wander(rng, (n_frames, len(loadings)), log_uniform(rng, 0.2, 2))
    if rng.random() < 0.25:  # a slow drift beneath the wander
        paths = 0.8 * paths + 0.6 * wander(rng, shape, log_uniform(rng, 30, 300))
    if rng.random() < 0.2:  # calm and agitated spells, which unrelated lines share too
        paths *= np.exp(0.4 * wander(rng, (n_frames, 1), log_uniform(rng, 5, 50)))
    if rng.random() < 0.25:  # motion during the exposure is averaged
        paths = lfilter([1, rng.uniform(0.2, 1)], [1.5], paths, axis=0)
    own = np.sqrt(1 - np.square(loadings).sum(axis=1))
    return np.asarray(paths[:, :2] @ loadings.T + own * paths[:, 2:])


def _jumps(rng: np.random.Generator, n_frames: int, loadings: Array) -> Array:
    """Switches between sites: of the common motions, of single lines, or of all lines at once."""
    n_lines = len(loadings)
    switches = rng.random((n_frames, n_lines + 3)) < 1 / log_uniform(rng, 15, 400)
    if rng.random() < 0.5:
        sites: Array = np.cumsum(switches, axis=0) % 2
    else:
        sites = np.cumsum(switches * rng.standard_normal(switches.shape), axis=0)
    jumps = np.zeros((n_frames, n_lines))
    if rng.random() < 0.25:
        jumps += sites[:, :2] @ np.where(np.abs(loadings) > 0.3, loadings, 0).T
    if rng.random() < 0.25:
        jumps += sites[:, 3:] * rng.choice([-1, 0, 1], n_lines)
    if rng.random() < 0.05:
        jumps += np.minimum(np.cumsum(switches[:, 2:3], axis=0), 1) * rng.choice([-1, 1], n_lines)
    return jumps * log_uniform(rng, 4, 25) * rng.uniform(0.5, 1.5, n_lines)


def _brightness(rng: np.random.Generator, n_frames: int, n_lines: int) -> Array:
    paths = wander(rng, (n_frames, n_lines + 1), log_uniform(rng, 1, 15))
    blinking = np.exp(rng.uniform(0.1, 0.55) * (0.8 * paths[:, :1] + 0.6 * paths[:, 1:]))
    typical = log_uniform(rng, 2, 25) * rng.lognormal(0, 0.55, n_lines)
    snr: Array = np.maximum(typical, 1.2) * blinking
    if rng.random() < 0.3:
        for start in np.flatnonzero(rng.random(n_frames) < 0.015):
            snr[start : start + rng.geometric(0.15)] = 1e-3
    return snr


def _measure(
    rng: np.random.Generator, position: Array, snr: Array, fwhm: Array
) -> tuple[Array, Array, Array]:
    """Fitted positions, SNRs and widths. Trackers differ in how they smooth and what they miss."""
    shape = position.shape
    pitch = log_uniform(rng, 0.8, 3.5)
    snr_error = np.sqrt(1.5 * pitch / fwhm)
    error = rng.uniform(0.6, 1.1) * np.sqrt(fwhm * pitch) / np.maximum(snr, 0.7)
    mistaken = rng.random(shape) < rng.uniform(0, 0.25) / (1 + snr**2) + rng.uniform(0, 0.004)
    measured = position + rng.standard_normal(shape) * np.where(mistaken, fwhm, error)
    if rng.random() < 0.6:  # a prior pulls weak peaks towards their last position
        step = np.abs(np.diff(position, axis=0)).mean(axis=0) * log_uniform(rng, 1, 4)
        pull = error**2 / (error**2 + step**2) * (np.abs(np.diff(position, axis=0, prepend=0)) < 8)
        for frame in range(1, len(measured)):
            measured[frame] += pull[frame] * (measured[frame - 1] - measured[frame])
    if rng.random() < 0.4:  # and the next peaks pull it back
        pull = error**2 / (error**2 + np.abs(np.diff(measured, axis=0)).mean(axis=0) ** 2)
        measured[:-1] += 0.6 * pull[:-1] * np.diff(measured, axis=0).clip(-5, 5)
    measured_snr = snr + snr_error * rng.standard_normal(shape)
    missed = (measured_snr < rng.uniform(1, 3.5) * snr_error) | (snr < 0.01)
    measured[missed | (rng.random(shape) < rng.uniform(0, 0.03))] = np.nan
    scatter = rng.uniform(0, 1.2) * error / fwhm + rng.uniform(0, 0.08)
    widths = fwhm * np.exp(scatter * wander(rng, shape, log_uniform(rng, 0.2, 30)))
    return measured, measured_snr, widths


def _follow(rng: np.random.Generator, n_frames: int, n_lines: int) -> tuple[Array, Array]:
    """Each track's line and (frames, tracks) life. Some lines are found late, lost or broken."""
    lives = []
    trouble = rng.choice([0, 0.15, 0.4])
    for line in range(n_lines):
        start, stop = np.where(rng.random(2) < trouble, np.sort(rng.random(2)), (0, 1)) * n_frames
        middle = rng.uniform(start, stop) if rng.random() < trouble / 2 else stop
        lives += [(line, a, b) for a, b in ((start, middle), (middle, stop)) if b > a]
    line, start, stop = np.array(lives).T
    frames = np.arange(n_frames)[:, None]
    return line.astype(int), (frames >= start) & (frames < stop)
