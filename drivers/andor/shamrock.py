"""The Shamrock spectrograph. It may be cabled through the camera, so call it only while idle."""

import ctypes

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import InstrumentError, UserError
from acquisition.items import Metadata
from drivers.andor.binding import Code, Library, as_typed, check
from drivers.andor.settings import ShamrockSettings

SLITS = {"side": 1, "direct": 2}
MOVE_TIMEOUT_S = 180.0  # initialising, which homes the turret, can take two minutes


class Shamrock:
    def __init__(self, library: Library, settings: ShamrockSettings) -> None:
        self._library = library
        self._settings = settings
        self._device = settings.device

    def open(self) -> None:
        code = self._library.within(MOVE_TIMEOUT_S, "ShamrockInitialize", b"")
        found = code == Code.SHAMROCK_SUCCESS and self._library("ShamrockGetNumberDevices")[0]
        if found <= self._device:
            raise InstrumentError(
                f"Shamrock number {self._device} was not found (code {code}). Check its power and "
                "cable, or set instrument.shamrock.enabled = false if there is none."
            )

    def close(self) -> None:
        self._library("ShamrockClose")

    def set_shutter(self, is_open: bool) -> bool:
        """False if no shutter is fitted. Then the order may be accepted all the same."""
        (is_fitted,) = self._library("ShamrockShutterIsPresent", self._device)
        return bool(is_fitted) and self._library.if_fitted(
            "ShamrockSetShutter", self._device, int(is_open)
        )

    def move(self) -> Metadata:
        """Go to the grating, centre and slit of the settings. Returns where it really is."""
        settings, library, device = self._settings, self._library, self._device
        if settings.grating not in (None, library("ShamrockGetGrating", device)[0]):
            self._drive("ShamrockSetGrating", "grating", settings.grating)
        (grating,) = library("ShamrockGetGrating", device)
        if settings.centre_nm is not None:
            lowest, highest = library("ShamrockGetWavelengthLimits", device, grating)
            if not lowest <= settings.centre_nm <= highest:
                raise UserError(
                    f"shamrock.centre_nm is {settings.centre_nm:g}. With grating {grating}, "
                    f"choose one from {lowest:g} to {highest:g}."
                )
            self._drive("ShamrockSetWavelength", "centre_nm", settings.centre_nm)
        blaze = ctypes.create_string_buffer(256)
        lines, *_ = library("ShamrockGetGratingInfo", device, grating, ctypes.addressof(blaze))
        position: Metadata = {
            "grating": grating,
            "grating_lines_per_mm": as_typed(lines),
            "centre_nm": as_typed(library("ShamrockGetWavelength", device)[0]),
        }
        if settings.slit_um is not None:
            slit = SLITS[settings.slit]
            self._drive("ShamrockSetAutoSlitWidth", "slit_um", slit, settings.slit_um)
            position["slit_um"] = settings.slit_um
        return position

    def wavelengths_nm(self, n_pixels: int, pixel_um: float) -> Array:
        self._library("ShamrockSetPixelWidth", self._device, pixel_um)
        self._library("ShamrockSetNumberPixels", self._device, n_pixels)
        values = np.zeros(n_pixels, np.float32)
        name = "ShamrockGetCalibration"
        code, _ = self._library.attempt(name, self._device, values.ctypes.data, n_pixels)
        if code == Code.SHAMROCK_AT_ZERO_ORDER:
            raise UserError(
                "The Shamrock is at zero order or on a mirror, so there is no spectrum. "
                "Set `grating` and `centre_nm` under [instrument.shamrock]."
            )
        check(name, code)
        if not (np.all(np.isfinite(values) & (values > 0)) and np.ptp(values) > 0):
            raise InstrumentError("The Shamrock gave an empty calibration. Switch it off and on.")
        return values.astype(np.float64)

    def _drive(self, name: str, key: str, *inputs: float | None) -> None:
        code = self._library.within(MOVE_TIMEOUT_S, name, self._device, *inputs)
        check(name, code, f"shamrock.{key}")
