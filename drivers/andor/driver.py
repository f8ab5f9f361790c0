"""An Andor Newton, with or without a Shamrock, as a `Spectrometer`."""

import math
import os
import time
from collections.abc import Callable
from typing import Self

import numpy as np

from acquisition.axis import Axis
from acquisition.errors import InstrumentError
from acquisition.items import Frames, Gap, Metadata, Scan
from acquisition.log import log
from acquisition.spectrometer import SpectrometerStatus
from drivers.andor import binding
from drivers.andor.binding import Code, Library, as_typed
from drivers.andor.cooler import Cooler
from drivers.andor.readout import set_up_readout, switch_off_gain
from drivers.andor.ring import RingReader
from drivers.andor.settings import AndorSettings, ShamrockSettings
from drivers.andor.shamrock import Shamrock
from drivers.progress import in_shift_if_known

KINETIC_SERIES, RUN_TILL_ABORT = 3, 5
INTERNAL_TRIGGER = 0
SHUTTER_OPEN, SHUTTER_CLOSED = 1, 2
FULL_SCALE = 2**16 - 1
LONGEST_SERIES = 10_000  # the SDK may reserve memory for a whole kinetic series
LAST_INDEX = 2**31 - 2**20  # the SDK counts frames in 32 bits
TIMEOUT_S = 10.0
OVERDUE_S = 0.5  # until then a frame may be on its way, even from a camera that is idle
INITIALISE_TIMEOUT_S = 60.0


class Andor:
    def __init__(
        self,
        sdk: Library,
        settings: AndorSettings,
        shamrock: Shamrock | None,
        laser_nm: float | None = None,
        timeout_s: float | None = None,
    ) -> None:
        self._sdk = sdk
        self._settings = settings
        self._shamrock = shamrock
        self._laser_nm = laser_nm
        self._timeout_s = timeout_s or TIMEOUT_S
        self._cooler = Cooler(sdk, settings)
        self._identity = "Andor camera"
        self._connected = False
        self._shutters_open: bool | None = None
        self._dark = False
        self._metadata: Metadata = {}
        self._ring: RingReader | None = None
        self._unannounced: Scan | None = None

    @classmethod
    def load(
        cls,
        settings: AndorSettings,
        spectrograph: ShamrockSettings,
        laser_nm: float | None,
        timeout_s: float | None,
    ) -> Self:
        """With the vendor's libraries."""
        key = "instrument.andor.library"
        sdk = binding.load(settings.library, binding.CAMERA_FILES, binding.CAMERA_CALLS, key)
        shamrock = None
        if spectrograph.enabled:
            key, calls = "instrument.shamrock.library", binding.SHAMROCK_CALLS
            library = binding.load(spectrograph.library, binding.SHAMROCK_FILES, calls, key)
            shamrock = Shamrock(library, spectrograph)
        return cls(sdk, settings, shamrock, laser_nm, timeout_s)

    def open(self) -> None:
        self._initialise()
        try:
            self._configure()
        except BaseException:
            self.close()  # a process that ends without ShutDown can lock the camera
            raise

    def close(self) -> None:
        if not self._connected:
            return
        self._connected, self._ring = False, None
        steps: list[Callable[[], object]] = [self._abort]
        if self._settings.amplifier == "em":
            steps.append(lambda: switch_off_gain(self._sdk))
        steps.append(lambda: self._set_camera_shutter(False))
        if shamrock := self._shamrock:
            steps += [lambda: shamrock.set_shutter(False), shamrock.close]
        steps += [self._cooler.switch_off, lambda: self._sdk("ShutDown")]
        for step in steps:
            try:
                step()
            except InstrumentError as error:
                log.debug("a step of the camera's shutdown failed", error=str(error))

    def set_dark(self, dark: bool) -> bool:
        """Keep the shutters closed in later scans. False if none is known to be fitted."""
        self._dark = dark and self._shamrock is not None and self._shamrock.set_shutter(False)
        self._shutters_open = None
        return self._dark == dark

    def start(self, exposure_s: float, n_frames: int | None) -> None:
        self._cooler.wait_until_cold()
        self._abort()
        self._set_shutters(not self._dark)
        self._exposure_s = exposure_s
        self._n_left = math.inf if n_frames is None else n_frames
        metadata = dict(self._metadata)
        if (temperature_c := self._cooler.reading()[0]) is not None:
            metadata["temperature_c"] = temperature_c
        true_exposure_s = self._acquire(first=True)
        self._unannounced = Scan(
            self._axis,
            started_unix_s=time.time(),
            exposure_s=true_exposure_s,
            saturation_counts=FULL_SCALE * self._settings.accumulations,
            metadata=metadata | {"cycle_s": self._cycle_s},
        )

    def read(self, timeout_s: float) -> list[Scan | Frames | Gap]:
        deadline = time.perf_counter() + timeout_s
        if self._ring and self._ring.finished:
            self._ring = None
            self._abort()
            if self._n_left:
                self._acquire(first=False)
        if self._ring is None:
            time.sleep(timeout_s)
            return []
        while not (items := self._ring.take() or self._explain_silence(self._ring)):
            left_s = deadline - time.perf_counter()
            if left_s <= 0:
                return []
            # Wake-ups merge and can be stale, so the ring is asked again whatever this returns.
            self._sdk.attempt("WaitForAcquisitionTimeOut", math.ceil(1000 * min(left_s, 0.5)))
        self._heard_at = time.perf_counter()
        return self._announced(items)

    def stop(self) -> list[Scan | Frames | Gap]:
        ring, self._ring = self._ring, None
        if ring is None:
            return []
        self._abort()
        return self._announced(ring.drain())

    def status(self) -> SpectrometerStatus:
        if not self._connected:
            return SpectrometerStatus(self._identity)
        cycle_s = self._cycle_s if self._ring else None
        return SpectrometerStatus(self._identity, cycle_s, *self._cooler.reading())

    def _initialise(self) -> None:
        firmware = os.fsencode(self._settings.firmware_folder or binding.FIRMWARE_FOLDER)
        code = self._sdk.within(max(INITIALISE_TIMEOUT_S, self._timeout_s), "Initialize", firmware)
        if code == Code.UNAVAILABLE:
            raise InstrumentError("The Andor camera is in use. Close Solis or the other ramanlive.")
        if code != Code.SUCCESS:
            raise InstrumentError(
                f"No Andor camera answered (code {code}). Check its power and its USB cable."
            )
        self._connected = True

    def _configure(self) -> None:
        sdk, settings = self._sdk, self._settings
        self._dark, self._shutters_open = False, None
        self._set_camera_shutter(False)
        n_pixels, n_rows = sdk("GetDetector")
        if n_pixels <= 0:
            raise InstrumentError(f"The camera says that it has {n_pixels} pixels.")
        (serial,) = sdk("GetCameraSerialNumber")
        self._identity = f"Andor camera {serial}, {n_pixels} x {n_rows} pixels"
        self._cooler.switch_on()
        self._metadata = {"camera_serial": serial} | set_up_readout(sdk, settings)
        axis = Axis(np.arange(n_pixels, dtype=np.float64), "pixel")
        if self._shamrock:
            self._shamrock.open()
            self._shamrock.set_shutter(False)
            self._metadata |= self._shamrock.move()
            axis = Axis(self._shamrock.wavelengths_nm(n_pixels, sdk("GetPixelSize")[0]), "nm")
            self._identity += ", on a Shamrock at {centre_nm:.1f} nm".format_map(self._metadata)
        # The axis is turned round, not the counts: they stay as they were read.
        if settings.reverse_em if settings.amplifier == "em" else settings.reverse_conventional:
            axis = Axis(axis.values[::-1].copy(), axis.unit)
        self._axis = in_shift_if_known(axis, self._laser_nm)

    def _acquire(self, first: bool) -> float:
        """Start as much of the scan as one acquisition can hold. Returns the true exposure."""
        sdk, accumulations = self._sdk, self._settings.accumulations
        series = accumulations > 1 or self._n_left <= LONGEST_SERIES  # only a series accumulates
        n_frames = int(min(self._n_left, LONGEST_SERIES if series else LAST_INDEX))
        sdk("SetAcquisitionMode", KINETIC_SERIES if series else RUN_TILL_ABORT)
        sdk("SetTriggerMode", INTERNAL_TRIGGER)
        sdk("SetExposureTime", self._exposure_s, setting=f"an exposure of {self._exposure_s:g} s")
        sdk("SetKineticCycleTime", 0.0)  # as fast as the exposure allows
        if series:
            sdk("SetNumberAccumulations", accumulations, setting="andor.accumulations")
            sdk("SetNumberKinetics", n_frames)
        exposure_s, _, self._cycle_s = map(as_typed, sdk("GetAcquisitionTimings"))
        sdk("PrepareAcquisition")
        sdk("StartAcquisition")
        self._heard_at = time.perf_counter()
        if first:
            self._started_at = self._heard_at
        start_s = self._heard_at - self._started_at
        self._n_left -= n_frames
        self._ring = RingReader(
            sdk, len(self._axis), accumulations > 1, n_frames, start_s, self._cycle_s
        )
        return exposure_s

    def _explain_silence(self, ring: RingReader) -> list[Frames | Gap]:
        """If a frame is overdue: the end of a series that lost its last frames, or an error."""
        late_s = time.perf_counter() - self._heard_at - self._cycle_s
        if late_s < min(OVERDUE_S, self._timeout_s):
            return []
        self._cooler.reading()  # a vanished camera shows only in its temperature
        (state,) = self._sdk("GetStatus")
        if state != Code.ACQUIRING:
            if items := ring.drain():
                return items
            binding.check("The camera stopped in mid-scan: GetStatus", state)
        items = ring.take()  # this process may have been held up since it last looked
        if not items and late_s > self._timeout_s:
            raise InstrumentError(f"The camera's next frame is {late_s:.1f} s late.")
        return items

    def _announced(self, items: list[Frames | Gap]) -> list[Scan | Frames | Gap]:
        scan, self._unannounced = self._unannounced, None
        return [scan, *items] if scan and items else [*items]

    def _abort(self) -> None:
        """Return once idle: a start that comes sooner takes no frame."""
        self._sdk.attempt("AbortAcquisition")
        deadline = time.perf_counter() + self._timeout_s
        while True:
            overdue = time.perf_counter() > deadline
            if self._sdk("GetStatus")[0] != Code.ACQUIRING:
                return
            if overdue:
                raise InstrumentError(f"The camera did not stop within {self._timeout_s:g} s.")
            time.sleep(0.001)

    def _set_shutters(self, is_open: bool) -> None:
        if is_open != self._shutters_open:  # they wear, so they stay open between scans
            self._set_camera_shutter(is_open)
            if self._shamrock:
                self._shamrock.set_shutter(is_open)
            self._shutters_open = is_open

    def _set_camera_shutter(self, is_open: bool) -> None:
        self._sdk.if_fitted("SetShutter", 1, SHUTTER_OPEN if is_open else SHUTTER_CLOSED, 0, 0)
