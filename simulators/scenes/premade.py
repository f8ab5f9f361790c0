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
        self._n_frames = n_frames
        self._sample = 0
        self._position = 0
        self._loop: Array | None = self._make_loop()

    @property
    def axis(self) -> Axis:
        return self._scene.axis

    def frames(self, n_frames: int, light: float = 1.0) -> Array:
        if light != 1.0:
            return self._scene.frames(n_frames, light)
        if self._loop is None:
            self._loop = self._make_loop()
        rows = np.arange(self._position, self._position + n_frames) % len(self._loop)
        self._position += n_frames
        return self._loop[rows]

    def select_sample(self, index: int) -> None:
        self._scene.select_sample(index)
        if index != self._sample:
            self._sample, self._position, self._loop = index, 0, None

    def _make_loop(self) -> Array:
        forwards = self._scene.frames(self._n_frames)
        return np.concatenate([forwards, forwards[-2:0:-1]])
