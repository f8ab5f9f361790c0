"""A scene of separate, steady samples, such as trapped spores or dried spots."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis

OFFSET_COUNTS = 300.0
READ_NOISE_COUNTS = 5.0
COSMIC_RAYS_PER_FRAME = 0.02


def bands(shift_cm1: Array, table: Iterable[tuple[float, float, float]]) -> Array:
    """A sum of pseudo-Voigt bands, each given as (centre_cm1, fwhm_cm1, height)."""
    centre, fwhm, height = np.array(list(table)).T
    squared = ((shift_cm1[:, None] - centre) / (fwhm / 2)) ** 2
    total: Array = (0.6 * 0.5**squared + 0.4 / (1 + squared)) @ height
    return total


class SampleScene(ABC):
    """Moves to the next sample every `frames_per_sample`, until one is selected and held."""

    def __init__(self, axis: Axis, seed: int, frames_per_sample: int) -> None:
        self._axis = axis
        self._seed = seed
        self._frames_per_sample = frames_per_sample
        self._noise, self._rays = np.random.default_rng(seed).spawn(2)
        self._n_frames = 0
        self._held: int | None = None
        self._latest: tuple[int, Array] | None = None

    @property
    def axis(self) -> Axis:
        return self._axis

    @abstractmethod
    def signal(self, index: int) -> Array:
        """A sample's mean counts (points,), without the camera's offset and noise."""

    def sample_at(self, frame: int) -> int:
        return frame // self._frames_per_sample if self._held is None else self._held

    def select_sample(self, index: int) -> None:
        self._held = index

    def frames(self, n_frames: int, light: float = 1.0) -> Array:
        mean = np.empty((n_frames, len(self._axis)), np.float32)
        for row in range(n_frames):
            index = self.sample_at(self._n_frames + row)
            if self._latest is None or self._latest[0] != index:
                self._latest = index, self.signal(index)
            mean[row] = light * self._latest[1]
        self._n_frames += n_frames

        noise = self._noise.standard_normal(mean.shape, np.float32)
        counts: Array = OFFSET_COUNTS + mean + noise * np.sqrt(mean + READ_NOISE_COUNTS**2)
        chance, place, energy = self._rays.random((n_frames, 3)).T
        hit = np.flatnonzero(chance < COSMIC_RAYS_PER_FRAME)
        counts[hit, (place[hit] * mean.shape[1]).astype(int)] += 500 + 4000 * energy[hit]
        return counts

    def measure(self, index: int, light: float = 1.0) -> Array:
        """One frame (points,) of this sample."""
        self.select_sample(index)
        return np.asarray(self.frames(1, light)[0])

    def _random(self, *key: int) -> np.random.Generator:
        """The same numbers for the same key, whatever was drawn before."""
        return np.random.default_rng([self._seed, *key])
