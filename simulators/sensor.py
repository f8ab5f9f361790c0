"""The part that every spectrometer's twin shares: a scene, seen through a faulty detector."""

from collections.abc import Sequence

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import wavelength_nm
from simulators.faults import Fault, FaultKind, FaultSchedule
from simulators.scenes.scene import Scene

# For a scene that is in cm-1 and names no laser: a helium-neon.
NOMINAL_LASER_NM = 632.8


class Sensor:
    """The scene has its usual brightness at `nominal_exposure_s`, by default the first exposure.

    So a demo is as lively at 650 frames/s as at 27, and a change of exposure still shows.
    """

    def __init__(
        self,
        scene: Scene,
        faults: Sequence[Fault] = (),
        paced: bool = True,
        nominal_exposure_s: float | None = None,
        laser_nm: float | None = None,
    ) -> None:
        self.axis = scene.axis
        self.laser_nm = laser_nm or self.axis.laser_nm
        if self.axis.unit == "cm-1":
            self.laser_nm = self.laser_nm or NOMINAL_LASER_NM
        self.paced = paced
        self.shuttered = False
        self.faults = FaultSchedule(faults)
        self._scene = scene
        self._nominal_exposure_s = nominal_exposure_s

    @property
    def wavelengths_nm(self) -> Array | None:
        """None when the scene is a file in pixels or in no stated unit."""
        if self.axis.unit == "cm-1" and self.laser_nm:
            return wavelength_nm(self.axis.values, self.laser_nm)
        return self.axis.values if self.axis.unit == "nm" else None

    def expose(
        self, n_frames: int, exposure_s: float, accumulations: int = 1
    ) -> tuple[FaultKind | None, Array]:
        """Up to `n_frames` that share one fate, which the twin must act out unless it is None."""
        fault, n_frames = self.faults.advance(n_frames)
        if n_frames == 0:
            return fault, np.empty((0, len(self.axis)), np.float32)
        counts = self._scene.frames(n_frames * accumulations, self._light(exposure_s))
        if accumulations > 1:
            counts = counts.reshape(n_frames, accumulations, -1).sum(axis=1, dtype=np.float64)
        return (None, np.zeros_like(counts)) if fault == "zeros" else (fault, counts)

    def _light(self, exposure_s: float) -> float:
        self._nominal_exposure_s = self._nominal_exposure_s or exposure_s
        if self.shuttered:
            return 0.0
        # Instruments round the exposure, and that must not alter the counts of a replayed file.
        if abs(exposure_s - self._nominal_exposure_s) < min(1e-3, exposure_s / 2):
            return 1.0
        return exposure_s / self._nominal_exposure_s
