"""An optical bench around a scene: what reaches the detector depends on the devices' twins."""

from collections.abc import Callable, Sequence

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from acquisition.devices import Position
from acquisition.runs.scanner import Samples
from simulators.scenes.scene import Scene

SPOT_SIGMA_UM = 0.25  # 0.6 µm wide at half height
FOCUS_HALF_DEPTH_UM = 0.9


class ParticleField:
    """Where listed particles really are when their turn comes.

    The list is a little wrong about each, and the sample drifts. Drift follows the place in the
    list and not the clock, so that a run is the same at any pace, and after a restart.
    """

    def __init__(
        self,
        listed_um: Sequence[Position],
        seed: int = 0,
        drift_um_per_particle: Position = (0.02, -0.015, 0.002),
    ) -> None:
        rng = np.random.default_rng([seed, len(listed_um)])
        shape = (len(listed_um), 3)
        drift_um = np.cumsum(rng.normal(drift_um_per_particle, 0.02, shape), axis=0)
        error_um = rng.normal((0.15, -0.1, 0.3), (0.1, 0.1, 0.2), shape)
        self.true_um: Array = np.array(listed_um) + drift_um + error_um

    def look(self, stage_um: Position) -> tuple[int, float]:
        """The nearest particle, and the share of its signal that is collected."""
        offsets_um = self.true_um - stage_um
        across_um2 = (offsets_um[:, :2] ** 2).sum(axis=1)
        nearest = int(across_um2.argmin())
        defocus = 1 + (offsets_um[nearest, 2] / FOCUS_HALF_DEPTH_UM) ** 2
        return nearest, float(np.exp(-across_um2[nearest] / (2 * SPOT_SIGMA_UM**2)) / defocus)


class Bench(Samples):
    """A scene that is lit by `beam`, from 0 to 1, and that may lie on a stage."""

    def __init__(
        self,
        scene: Scene,
        beam: Callable[[], float] = lambda: 1.0,
        stage: tuple[ParticleField, Callable[[], Position]] | None = None,
    ) -> None:
        self._scene, self._beam, self._stage = scene, beam, stage
        self._sample: int | None = None
        self._is_blank = False

    @property
    def axis(self) -> Axis:
        return self._scene.axis

    def frames(self, n_frames: int, light: float = 1.0) -> Array:
        if self._stage is not None:
            field, stage_um = self._stage
            nearest, share = field.look(stage_um())
            self.select_sample(nearest)
            light *= share
        return self._scene.frames(n_frames, 0.0 if self._is_blank else light * self._beam())

    def select_sample(self, index: int) -> None:
        if index != self._sample:
            self._sample = index
            self._scene.select_sample(index)

    def show_blank(self, is_blank: bool) -> None:
        self._is_blank = is_blank
