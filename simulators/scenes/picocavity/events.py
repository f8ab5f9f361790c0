"""Picocavity events, drawn from the statistics of 185 measured ones."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from acquisition.arrays import Array
from simulators.scenes.picocavity.particle import log_uniform

# Where lines lie: the share of them below each shift.
POSITION_CM1 = (470, 900, 1100, 1300, 1450, 1620)
POSITION_SHARE = (0, 0.13, 0.26, 0.5, 0.7, 1)
CLOSEST_LINES_CM1 = 16.0
# 29% of scans of 1,000 frames hold an event, and they gather on the particles that are not quiet.
MEAN_WAIT_FRAMES = 1700
LONGEST_EVENT_FRAMES = 6000


@dataclass(frozen=True, eq=False)
class Picocavity:
    """One event's lines. Heights are relative to the strongest nanocavity line."""

    first_frame: int
    position_cm1: Array  # (frames, lines)
    height: Array  # (frames, lines); 0 while the event has flickered off
    fwhm_cm1: Array  # (lines,)
    coupling: Array  # (lines,) +1 or -1 for lines that follow the common motion, else 0
    lorentzian: float = 1.0

    @property
    def stop_frame(self) -> int:
        return self.first_frame + len(self.height)


def wander(rng: np.random.Generator, shape: tuple[int, int], memory_frames: float) -> Array:
    """Columns of unit variance that forget their past in `memory_frames`."""
    kept = np.exp(-1 / memory_frames)
    values = rng.standard_normal(shape)
    values[1:] *= np.sqrt(1 - kept**2)
    # The recursion x[t] += kept * x[t - 1], done in a number of passes that grows as log(frames).
    lag = 1
    while lag < len(values):
        values[lag:] += kept**lag * values[:-lag]
        lag *= 2
    return values


def measured_events(rng: np.random.Generator, wait_frames: float) -> Iterator[Picocavity]:
    """Events without end, `wait_frames` apart on average. One may be there from frame 0."""
    frame = 0 if rng.random() < 60 / (60 + wait_frames) else int(rng.exponential(wait_frames))
    while True:
        n_frames = int(np.clip(rng.lognormal(np.log(45), 1.15), 4, LONGEST_EVENT_FRAMES))
        event = draw_event(rng, frame, n_frames, rng.lognormal(np.log(0.3), 0.65))
        yield event
        frame = event.stop_frame + 10 + int(rng.exponential(wait_frames))


def lively_events(rng: np.random.Generator) -> Iterator[Picocavity]:
    """Bright events a few seconds apart. The first, and every other one, is long."""
    frame = int(rng.integers(40, 90))
    while True:
        for shortest, longest in ((180, 400), (20, 120)):
            n_frames = int(rng.integers(shortest, longest))
            event = draw_event(rng, frame, n_frames, rng.uniform(0.35, 0.8), coupled_share=0.8)
            yield event
            frame = event.stop_frame + int(rng.integers(50, 180))


def draw_event(
    rng: np.random.Generator,
    first_frame: int,
    n_frames: int,
    top_height: float,
    coupled_share: float = 0.55,
) -> Picocavity:
    centre_cm1 = _centres(rng, int(rng.integers(3, 9)))
    n_lines = len(centre_cm1)
    coupling = rng.choice([1, -1], n_lines, p=[0.62, 0.38]) * (rng.random(n_lines) < coupled_share)
    heights = rng.lognormal(0, 0.55, n_lines)
    return Picocavity(
        first_frame=first_frame,
        position_cm1=centre_cm1 + _motion(rng, n_frames, coupling),
        height=top_height * heights / heights.max() * _blinking(rng, n_frames, n_lines),
        fwhm_cm1=np.clip(rng.normal(7.9, 2.4, n_lines), 3.8, 14),
        coupling=coupling,
        lorentzian=min(1.0, rng.uniform(0.4, 1.6)),
    )


def _centres(rng: np.random.Generator, n_lines: int) -> Array:
    centres = np.sort(np.interp(rng.random(n_lines), POSITION_SHARE, POSITION_CM1))
    apart: Array = centres[np.diff(centres, prepend=0) > CLOSEST_LINES_CM1]
    return apart


def _motion(rng: np.random.Generator, n_frames: int, coupling: Array) -> Array:
    """Wander in cm-1. In some events the adatom also switches between two sites."""
    n_lines = len(coupling)
    paths = wander(rng, (n_frames, n_lines + 1), log_uniform(rng, 3, 30))
    common, own = paths[:, :1], paths[:, 1:]
    motion = np.where(coupling == 0, own, 0.95 * coupling * common + 0.3 * own)
    motion *= np.clip(rng.lognormal(np.log(2.8), 0.4, n_lines), 1.0, 6.5)
    if rng.random() < 0.15:
        other_site = np.cumsum(rng.random(n_frames) < 1 / rng.uniform(20, 120)) % 2
        motion += other_site[:, None] * coupling * rng.uniform(6, 25, n_lines)
    return motion


def _blinking(rng: np.random.Generator, n_frames: int, n_lines: int) -> Array:
    """Lines brighten and dim mostly together, and some events go out for a few frames."""
    paths = wander(rng, (n_frames, n_lines + 1), log_uniform(rng, 0.3, 10))
    brightness: Array = np.exp(rng.uniform(0.15, 0.45) * (0.8 * paths[:, :1] + 0.6 * paths[:, 1:]))
    if rng.random() < 0.25:
        for start in np.flatnonzero(rng.random(n_frames) < 0.015):
            brightness[start + 3 : start + 3 + rng.geometric(0.25)] = 0
    return brightness
