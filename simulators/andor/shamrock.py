"""A twin of the Shamrock's library. It starts where the camera sees the whole of the scene."""

import ctypes
from typing import Any

import numpy as np

from acquisition.arrays import Array
from simulators.andor.camera import CameraTwin, answer, array_at

SUCCESS, NO_COMMUNICATION, AT_ZERO_ORDER = 20202, 20201, 20249
ARGUMENT_2, ARGUMENT_3, NOT_INITIALISED = 20267, 20268, 20275
LINES_PER_MM = (600.0, 1200.0, 1800.0)


class ShamrockTwin:
    """It is cabled through the camera, so it cannot be reached during an acquisition."""

    def __init__(self, camera: CameraTwin, scene_nm: Array) -> None:
        self._camera = camera
        self._scene_nm = scene_nm
        self._scene_centre_nm = float(scene_nm[len(scene_nm) // 2])
        self.grating = 1
        self.centre_nm = self._scene_centre_nm
        self.slits_um: dict[int, float] = {}
        self.has_shutter = True
        self.initialised = False
        self._pixel_um = 0.0
        self._n_pixels = 0

    @property
    def _code(self) -> int:
        if not self.initialised:
            return NOT_INITIALISED
        return NO_COMMUNICATION if self._camera.acquiring else SUCCESS

    def _pixel_nm(self) -> Array:
        dispersion = LINES_PER_MM[0] / LINES_PER_MM[self.grating - 1]
        return self.centre_nm + (self._scene_nm - self._scene_centre_nm) * dispersion

    def _moved(self) -> int:
        order = np.argsort(self._scene_nm)
        places = np.interp(self._pixel_nm(), self._scene_nm[order], np.arange(len(order)))
        self._camera.columns = order[np.rint(places).astype(int)]
        return self._code

    def ShamrockInitialize(self, ini_file: bytes) -> int:
        self.initialised = self._camera.initialised
        return SUCCESS if self.initialised else NO_COMMUNICATION

    def ShamrockClose(self) -> int:
        self.initialised = False
        return SUCCESS

    def ShamrockGetNumberDevices(self, *out: Any) -> int:
        return answer(out, 1, code=self._code)

    def ShamrockSetGrating(self, device: int, grating: int) -> int:
        if not 1 <= grating <= len(LINES_PER_MM):
            return ARGUMENT_2
        self.grating = grating
        return self._moved()

    def ShamrockGetGrating(self, device: int, *out: Any) -> int:
        return answer(out, self.grating, code=self._code)

    def ShamrockGetGratingInfo(
        self, device: int, grating: int, lines: Any, blaze: int, *out: Any
    ) -> int:
        ctypes.memmove(blaze, b"750\0", 4)
        return answer((lines, *out), LINES_PER_MM[grating - 1], 0, 0, code=self._code)

    def ShamrockGetWavelengthLimits(self, device: int, grating: int, *out: Any) -> int:
        return answer(out, 0.0, 1.7e6 / LINES_PER_MM[grating - 1], code=self._code)

    def ShamrockSetWavelength(self, device: int, centre_nm: float) -> int:
        self.centre_nm = centre_nm
        return self._moved()

    def ShamrockGetWavelength(self, device: int, *out: Any) -> int:
        return answer(out, self.centre_nm, code=self._code)

    def ShamrockSetAutoSlitWidth(self, device: int, slit: int, width_um: float) -> int:
        if not 10 <= width_um <= 2500:
            return ARGUMENT_3
        self.slits_um[slit] = width_um
        return self._code

    def ShamrockShutterIsPresent(self, device: int, *out: Any) -> int:
        return answer(out, self.has_shutter, code=self._code)

    def ShamrockSetShutter(self, device: int, mode: int) -> int:
        if self._code == SUCCESS and self.has_shutter:
            self._camera.sensor.shuttered = mode == 0
        return self._code

    def ShamrockSetPixelWidth(self, device: int, width_um: float) -> int:
        self._pixel_um = width_um
        return self._code

    def ShamrockSetNumberPixels(self, device: int, n_pixels: int) -> int:
        self._n_pixels = n_pixels
        return self._code

    def ShamrockGetCalibration(self, device: int, address: int, n_pixels: int) -> int:
        if self.centre_nm == 0:
            return AT_ZERO_ORDER
        told_of_pixels = self._pixel_um > 0 and self._n_pixels == n_pixels
        array_at(address, ctypes.c_float, n_pixels)[:] = self._pixel_nm() if told_of_pixels else 0
        return self._code
