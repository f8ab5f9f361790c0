"""A twin of Andor's SDK2 library, with the same functions, arguments and return codes."""

import ctypes
import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from acquisition.arrays import Array
from simulators.andor.ring import Ring
from simulators.sensor import Sensor

SUCCESS, NO_COMMUNICATION, NO_NEW_DATA, GENERAL_ERROR = 20002, 20013, 20024, 20049
COOLER_OFF, STABILISED, NOT_REACHED = 20034, 20036, 20037
ARGUMENT_1, ACQUIRING, IDLE, NOT_INITIALISED = 20066, 20072, 20073, 20075
NO_CAMERA, UNSUPPORTED, UNAVAILABLE = 20990, 20991, 20992

N_ROWS = 200
RING_BYTES = 48 * 2**20
READOUT_MHZ = (3.0, 1.0, 0.05)
ROOM_C, COLDEST_C = 20.0, -80.0
# The lowest and highest value of each argument. A setter is refused during an acquisition.
SETTERS: dict[str, tuple[tuple[float, float], ...]] = {
    "SetFanMode": ((0, 2),),
    "SetCoolerMode": ((0, 1),),
    "SetTemperature": ((-120, 20),),
    "SetADChannel": ((0, 0),),
    "SetOutputAmplifier": ((0, 1),),
    "SetHSSpeed": ((0, 1), (0, 2)),
    "SetVSSpeed": ((0, 4),),
    "SetPreAmpGain": ((0, 2),),
    "SetEMAdvanced": ((0, 1),),
    "SetEMGainMode": ((0, 3),),
    "SetEMCCDGain": ((0, 1000),),
    "SetReadMode": ((0, 4),),
    "SetSingleTrack": ((1, N_ROWS), (1, N_ROWS)),
    "SetShutter": ((0, 1), (0, 2), (0, 1000), (0, 1000)),
    "SetAcquisitionMode": ((1, 5),),
    "SetTriggerMode": ((0, 1),),
    "SetExposureTime": ((0, 3600),),
    "SetKineticCycleTime": ((0, 3600),),
    "SetNumberAccumulations": ((1, 2**31),),
    "SetNumberKinetics": ((1, 2**31),),
    "PrepareAcquisition": (),
}


def array_at(address: int, item: Any, size: int) -> Array:
    return np.frombuffer((item * size).from_address(address), item)


def answer(pointers: tuple[Any, ...], *values: float, code: int = SUCCESS) -> int:
    for pointer, value in zip(pointers, values, strict=True):
        pointer[0] = value
    return code


class CameraTwin:
    """Cools at once, and by default reads out in no time, so that any frame rate can be shown."""

    def __init__(self, sensor: Sensor, readout_s: float = 0.0, ring_bytes: int = RING_BYTES):
        self.sensor = sensor
        self.calls: deque[tuple[str, tuple[Any, ...]]] = deque(maxlen=1000)  # of settings and state
        self.values: dict[str, tuple[Any, ...]] = {}  # the latest arguments of each setter
        self.unsupported: set[str] = set()
        self.columns: Array | None = None  # the scene's point on each pixel, if the grating moved
        self.initialised = False
        self._cooling = False
        self._readout_s = readout_s
        self._n_pixels = len(sensor.axis)
        self._capacity = max(1, ring_bytes // (2 * self._n_pixels))
        self._ring: Ring | None = None

    def __getattr__(self, name: str) -> Callable[..., int]:
        """Every function of the library passes here, for the checks that they share."""
        function = object.__getattribute__(self, "_set" if name in SETTERS else f"_{name}")

        def call(*arguments: Any) -> int:
            if not name.startswith(("Get", "Wait")):
                self.calls.append((name, arguments))
            if name in self.unsupported:
                return UNSUPPORTED
            if not self.initialised and name != "Initialize":
                return NOT_INITIALISED
            return int(function(name, arguments) if name in SETTERS else function(*arguments))

        return call

    @property
    def acquiring(self) -> bool:
        return self._ring is not None and not self._ring.finished

    @property
    def _vanished(self) -> bool:
        return self._ring is not None and self._ring.fault == "disconnect"

    def _value(self, setter: str, default: float = 0) -> Any:
        return self.values.get(setter, (default,))[0]

    def _set(self, name: str, arguments: tuple[Any, ...]) -> int:
        if self._vanished:
            return NO_COMMUNICATION
        if self.acquiring:
            return ACQUIRING
        for index, (value, (low, high)) in enumerate(zip(arguments, SETTERS[name], strict=True)):
            if not low <= value <= high:
                return ARGUMENT_1 + index
        self.values[name] = arguments
        return SUCCESS

    def _Initialize(self, firmware_folder: bytes) -> int:
        if self.sensor.faults.disconnected:
            return NO_CAMERA
        if self.initialised:
            return UNAVAILABLE
        self.initialised, self.values = True, {}
        return SUCCESS

    def _ShutDown(self) -> int:
        self.initialised, self._cooling, self._ring = False, False, None
        return SUCCESS

    def _GetCameraSerialNumber(self, *out: Any) -> int:
        return answer(out, 0)

    def _GetDetector(self, *out: Any) -> int:
        return answer(out, self._n_pixels, N_ROWS)

    def _GetPixelSize(self, *out: Any) -> int:
        return answer(out, 16.0, 16.0)

    def _GetNumberHSSpeeds(self, channel: int, amplifier: int, *out: Any) -> int:
        return answer(out, len(READOUT_MHZ))

    def _GetHSSpeed(self, channel: int, amplifier: int, index: int, *out: Any) -> int:
        return answer(out, READOUT_MHZ[index])

    def _GetFastestRecommendedVSSpeed(self, *out: Any) -> int:
        return answer(out, 1, 9.8)

    def _GetEMGainRange(self, *out: Any) -> int:
        return answer(out, 1, 1000 if self._value("SetEMAdvanced") else 300)

    def _CoolerON(self) -> int:
        self._cooling = True
        return SUCCESS

    def _CoolerOFF(self) -> int:
        self._cooling = False
        return SUCCESS

    def _GetTemperatureF(self, *out: Any) -> int:
        if self._vanished:
            return answer(out, -999.0, code=NOT_REACHED)
        if not self._cooling:
            return answer(out, ROOM_C, code=COOLER_OFF)
        wanted_c = self._value("SetTemperature")
        state = STABILISED if wanted_c >= COLDEST_C else NOT_REACHED
        return answer(out, max(wanted_c, COLDEST_C), code=state)

    def _timings(self) -> tuple[float, int, float]:
        exposure_s = max(self._value("SetExposureTime"), 1e-6)
        series = self._value("SetAcquisitionMode") == 3
        accumulations = self._value("SetNumberAccumulations", 1) if series else 1
        shortest_s = accumulations * (exposure_s + self._readout_s)
        return exposure_s, accumulations, max(shortest_s, self._value("SetKineticCycleTime"))

    def _GetAcquisitionTimings(self, *out: Any) -> int:
        exposure_s, _, cycle_s = self._timings()
        return answer(out, exposure_s, exposure_s + self._readout_s, cycle_s)

    def _GetStatus(self, *out: Any) -> int:
        if self._ring and self.sensor.paced:
            self._ring.update()
        return answer(out, ACQUIRING if self.acquiring else IDLE)

    def _StartAcquisition(self) -> int:
        if self.acquiring:
            return ACQUIRING
        lengths = {3: self._value("SetNumberKinetics", 1), 5: math.inf}
        n_frames = lengths.get(self._value("SetAcquisitionMode"), 1)
        self._ring = Ring(self.sensor, self._capacity, n_frames, *self._timings())
        return SUCCESS

    def _AbortAcquisition(self) -> int:
        if not (self._ring and self.acquiring):
            return IDLE
        self._ring.abort()
        return SUCCESS

    def _WaitForAcquisitionTimeOut(self, timeout_ms: int) -> int:
        wait_s = self._ring.seconds_to_next() if self._ring else math.inf
        time.sleep(min(wait_s, timeout_ms / 1000))
        return SUCCESS if wait_s <= timeout_ms / 1000 else NO_NEW_DATA

    def _GetTotalNumberImagesAcquired(self, *out: Any) -> int:
        return answer(out, self._ring.taken if self._ring else 0)

    def _GetNumberNewImages(self, *out: Any) -> int:
        if (ring := self._ring) is None:
            return NO_NEW_DATA
        ring.update()
        if ring.fault == "garbage":
            return answer(out, -559038737, 7)
        if ring.oldest_unread > ring.taken:
            return NO_NEW_DATA
        return answer(out, ring.oldest_unread, ring.taken)

    def _GetImages(self, *arguments: Any) -> int:
        return self._copy(ctypes.c_int32, *arguments)

    def _GetImages16(self, *arguments: Any) -> int:
        return self._copy(ctypes.c_uint16, *arguments)

    def _copy(self, item: Any, first: int, last: int, address: int, size: int, *out: Any) -> int:
        if not (self._ring and self._ring.oldest_unread <= first <= last <= self._ring.taken):
            return GENERAL_ERROR
        if size != (last - first + 1) * self._n_pixels:
            return ARGUMENT_1 + 3
        counts = array_at(address, item, size).reshape(-1, self._n_pixels)
        mirrored = self._value("SetOutputAmplifier") == 0  # the EM register is at the other end
        self._ring.read(first, counts[:, ::-1] if mirrored else counts, self.columns)
        return answer(out, first, last)
