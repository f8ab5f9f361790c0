"""A scene whose frames are made beforehand, so that a twin can run flat out."""

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from simulators.scenes.scene import Scene


class PremadeScene:
    """Plays a stretch of a scene forwards and backwards, so that no line jumps at the seam.

    Only frames in full light are repeated. All others come from the scene itself.
    """

    def __init__(self, scene: Scene, n_frames: int = 2000) -> None:
        self._scene = scene
        self._forwards: Array = scene.frames(n_frames).copy()
        self._n_made = n_frames
        self._sample = 0
        self._position = 0

    @property
    def axis(self) -> Axis:
        return self._scene.axis

    def frames(self, n_frames: int, light: float = 1.0) -> Array:
        if light != 1.0:
            return self._scene.frames(n_frames, light)
        start, self._position = self._position, self._position + n_frames
        if (n_needed := min(self._position, len(self._forwards))) > self._n_made:
            self._forwards[self._n_made : n_needed] = self._scene.frames(n_needed - self._n_made)
            self._n_made = n_needed
        last = len(self._forwards) - 1
        return self._forwards[last - abs(np.arange(start, self._position) % (2 * last) - last)]

    def select_sample(self, index: int) -> None:
        """A later sample may be left soon, so its frames are made only as they are asked for."""
        self._scene.select_sample(index)
        if index != self._sample:
            self._sample, self._position, self._n_made = index, 0, 0
