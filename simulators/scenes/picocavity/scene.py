"""Frames of one particle after another, with the truth that they were made from."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from simulators.scenes.picocavity.events import (
    MEAN_WAIT_FRAMES,
    Picocavity,
    lively_events,
    measured_events,
)
from simulators.scenes.picocavity.particle import (
    BPT,
    camera_axis,
    draw_particle,
    line_shape,
    log_uniform,
)

# One line in one frame. `snr` is its height over the noise of the background at that pixel.
TRUTH = np.dtype(
    [
        ("frame", "<i8"),
        ("line", "<i4"),
        ("event", "<i4"),
        ("position", "<f8"),
        ("snr", "<f4"),
        ("coupling", "<i4"),
    ]
)

DEAD_SHARE = 0.12  # particles that give almost no signal
QUIET_SHARE = 0.25  # particles that never form a picocavity
FULL_WELL_COUNTS = 65535
FLARES_PER_FRAME = 0.002
COSMIC_RAYS_PER_FRAME = 0.02
DRIFT_MEMORY_FRAMES = 250


@dataclass(frozen=True, eq=False)
class SimulatedScan:
    axis: Axis
    counts: Array  # uint16 (frames, points)
    background: Array  # float32 (frames, points): the counts without noise and picocavities
    lines: Array  # float32 (frames, points): what the picocavities add, without noise
    truth: Array  # TRUTH rows. Frames, lines and events count from 0 on each particle.


class PicocavityScene:
    """A seeded field of particles. The first is never dead or quiet.

    `lively` makes every particle bright and busy, for a demonstration. The other arguments fix
    what is otherwise drawn for each particle: the strongest nanocavity line's counts, the mean
    wait between events, or the events themselves, in order of their first frame.
    """

    def __init__(
        self,
        seed: int = 0,
        *,
        lively: bool = False,
        axis: Axis | None = None,
        molecule: Array = BPT,
        top_counts: float | None = None,
        wait_frames: float | None = None,
        events: Sequence[Picocavity] | None = None,
    ) -> None:
        self._seed, self._lively, self._molecule = seed, lively, molecule
        self._top_counts, self._wait_frames, self._script = top_counts, wait_frames, events
        self._axis = axis or camera_axis()
        self._x_cm1 = self._axis.as_shift().values.astype(np.float32)
        self.select_sample(0)

    @property
    def axis(self) -> Axis:
        return self._axis

    def select_sample(self, index: int) -> None:
        # Each process has its own stream, so none depends on how frames are asked for.
        rng, events_rng, self._disturbance_rng, self._noise_rng = np.random.default_rng(
            [self._seed, index]
        ).spawn(4)
        luck = rng.random() if index and not self._lively else 1.0
        top_counts = log_uniform(rng, 700, 2500) if self._lively else log_uniform(rng, 120, 4000)
        if luck < DEAD_SHARE:
            top_counts = rng.uniform(1, 8)
        self.particle = draw_particle(
            rng, self._x_cm1, self._molecule, self._top_counts or top_counts
        )
        self._upcoming = self._events(events_rng, quiet=luck < DEAD_SHARE + QUIET_SHARE)
        self._next_event = next(self._upcoming, None)
        self._alive: list[tuple[int, int, Picocavity]] = []  # event id, first line's id, event
        self._n_events = self._n_lines = self._frame = 0
        self._drift_size = rng.uniform([0.03, 0, 0], [0.2, 0.05, 0.15])
        self._drift = rng.standard_normal(3)
        self._flicker_size = rng.uniform(0.005, 0.03)
        self._flare: Array = np.zeros_like(self._x_cm1)
        self._flare_left = 0

    def frames(self, n_frames: int, light: float = 1.0) -> Array:
        return self.scan(n_frames, light).counts

    def scan(self, n_frames: int, light: float = 1.0) -> SimulatedScan:
        """The next frames, as `frames` gives them, with their truth."""
        particle = self.particle
        background = np.empty((n_frames, len(self._x_cm1)), np.float32)
        rays = np.zeros_like(background)
        for row in range(n_frames):
            background[row] = light * self._next_background()
            self._add_cosmic_ray(rays[row])
        lines = np.zeros_like(background)
        truth = [
            self._add_event(lines, background, light, *alive)
            for alive in self._events_before(self._frame + n_frames)
        ]
        self._frame += n_frames
        signal = background + lines
        noise = particle.noise(signal) * self._noise_rng.standard_normal(signal.shape, np.float32)
        counts = np.rint(signal + noise + rays + particle.offset_counts)
        return SimulatedScan(
            self._axis,
            np.clip(counts, 0, FULL_WELL_COUNTS).astype(np.uint16),
            background + particle.offset_counts,
            lines,
            np.concatenate([np.empty(0, TRUTH), *truth]),
        )

    def _events(self, rng: np.random.Generator, quiet: bool) -> Iterator[Picocavity]:
        if self._script is not None:
            return iter(self._script)
        if self._lively:
            return lively_events(rng)
        return iter(()) if quiet else measured_events(rng, self._wait_frames or MEAN_WAIT_FRAMES)

    def _events_before(self, stop_frame: int) -> list[tuple[int, int, Picocavity]]:
        self._alive = [alive for alive in self._alive if alive[2].stop_frame > self._frame]
        while self._next_event and self._next_event.first_frame < stop_frame:
            self._alive.append((self._n_events, self._n_lines, self._next_event))
            self._n_events += 1
            self._n_lines += len(self._next_event.coupling)
            self._next_event = next(self._upcoming, None)
        return self._alive

    def _next_background(self) -> Array:
        """Focus and plasmon drift, which dims and tilts the spectrum; and the metal may flare."""
        rng, particle = self._disturbance_rng, self.particle
        steps = rng.standard_normal(4)
        pushes = steps[:3] * np.sqrt(2 * DRIFT_MEMORY_FRAMES)
        self._drift += (pushes - self._drift) / DRIFT_MEMORY_FRAMES
        level, tilt, glow = (self._drift * self._drift_size).tolist()
        log_gain = level + self._flicker_size * float(steps[3])
        spectrum: Array = particle.bands + math.exp(glow) * particle.continuum
        spectrum *= np.exp(log_gain + tilt * (self._x_cm1 / 1000 - 1))
        if rng.random() < FLARES_PER_FRAME:
            hump = line_shape((self._x_cm1 - rng.uniform(400, 2000)) / rng.uniform(250, 1100), 0)
            height = particle.top_counts * log_uniform(rng, 0.1, 1.5)
            self._flare = height * hump * particle.transmission
            self._flare_left = int(rng.integers(1, 31))
        if self._flare_left:
            self._flare_left -= 1
            spectrum += self._flare * rng.uniform(0.8, 1.2)
        return spectrum

    def _add_cosmic_ray(self, frame: Array) -> None:
        rng = self._disturbance_rng
        if rng.random() < COSMIC_RAYS_PER_FRAME:
            pixel = int(rng.integers(len(frame)))
            struck = frame[pixel : pixel + int(rng.integers(1, 4))]
            struck += log_uniform(rng, 60, 5000) * rng.uniform(0.2, 1, len(struck))

    def _add_event(
        self,
        signal: Array,
        background: Array,
        light: float,
        event_id: int,
        first_line: int,
        event: Picocavity,
    ) -> Array:
        """Draw the part of an event that falls in these frames, and return its truth."""
        frames = np.arange(
            max(event.first_frame, self._frame), min(event.stop_frame, self._frame + len(signal))
        )
        rows = frames - self._frame
        position = event.position_cm1[frames - event.first_frame]
        height = event.height[frames - event.first_frame] * self.particle.top_counts * light
        snr = np.empty_like(height)
        for line, fwhm in enumerate(event.fwhm_cm1.tolist()):
            offset = self._x_cm1 - position[:, line, None].astype(np.float32)
            shape = line_shape(offset / fwhm, event.lorentzian)
            signal[rows] += height[:, line, None].astype(np.float32) * shape
            beneath = background[rows, np.abs(offset).argmin(axis=1)]
            snr[:, line] = height[:, line] / self.particle.noise(beneath)
        in_range = (position >= self._x_cm1.min()) & (position <= self._x_cm1.max())
        row, lines = np.nonzero((height > 0) & in_range)
        truth = np.empty(len(row), TRUTH)
        truth["frame"], truth["line"], truth["event"] = frames[row], first_line + lines, event_id
        truth["position"], truth["snr"] = position[row, lines], snr[row, lines]
        truth["coupling"] = event.coupling[lines]
        return truth
