"""The calls of Andor's SDK2 and Shamrock libraries, through ctypes."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from enum import IntEnum
from pathlib import Path
from typing import Any

from acquisition.errors import InstrumentError, UserError


class Code(IntEnum):
    """Named so that a name in lower case is the message."""

    SUCCESS = 20002
    NO_COMMUNICATION = 20013
    BUFFER_NOT_READ_FAST_ENOUGH = 20018
    KINETIC_TIME_NOT_MET = 20022
    ACCUMULATE_TIME_NOT_MET = 20023
    NO_NEW_DATA = 20024
    COOLER_OFF = 20034
    COOLER_NOT_STABILISED = 20035
    COOLER_STABILISED = 20036
    COOLER_NOT_REACHED = 20037
    COOLER_DRIFT = 20040
    GENERAL_ERROR = 20049
    ARGUMENT_1_INVALID = 20066
    ARGUMENT_2_INVALID = 20067
    ARGUMENT_3_INVALID = 20068
    ARGUMENT_4_INVALID = 20069
    ACQUIRING = 20072
    IDLE = 20073
    NOT_INITIALISED = 20075
    NO_CAMERA = 20990
    UNSUPPORTED = 20991
    UNAVAILABLE = 20992
    SHAMROCK_NO_COMMUNICATION = 20201
    SHAMROCK_SUCCESS = 20202
    SHAMROCK_AT_ZERO_ORDER = 20249
    SHAMROCK_NOT_INITIALISED = 20275
    SHAMROCK_UNAVAILABLE = 20292


SUCCEEDED = (Code.SUCCESS, Code.SHAMROCK_SUCCESS)
NOT_FITTED = (Code.UNSUPPORTED, Code.UNAVAILABLE, Code.SHAMROCK_UNAVAILABLE)
BAD_ARGUMENT = (*range(20066, 20070), *range(20266, 20271))

# One letter for each argument, and capitals for outputs. Integers have 32 bits on every system.
INPUTS: dict[str, Any] = {
    "i": ctypes.c_int32,
    "u": ctypes.c_uint32,
    "f": ctypes.c_float,
    "s": ctypes.c_char_p,
    "p": ctypes.c_void_p,  # the address of an array that the call fills
}
OUTPUTS: dict[str, Any] = {"I": ctypes.c_int32, "F": ctypes.c_float}

CAMERA_CALLS = {
    "Initialize": "s",
    "ShutDown": "",
    "GetCameraSerialNumber": "I",
    "GetDetector": "II",
    "GetPixelSize": "FF",
    "GetStatus": "I",
    "SetFanMode": "i",
    "SetCoolerMode": "i",
    "SetTemperature": "i",
    "GetTemperatureF": "F",
    "CoolerON": "",
    "CoolerOFF": "",
    "SetADChannel": "i",
    "SetOutputAmplifier": "i",
    "GetNumberHSSpeeds": "iiI",
    "GetHSSpeed": "iiiF",
    "SetHSSpeed": "ii",
    "GetFastestRecommendedVSSpeed": "IF",
    "SetVSSpeed": "i",
    "SetPreAmpGain": "i",
    "SetEMAdvanced": "i",
    "SetEMGainMode": "i",
    "GetEMGainRange": "II",
    "SetEMCCDGain": "i",
    "SetReadMode": "i",
    "SetSingleTrack": "ii",
    "SetShutter": "iiii",
    "SetAcquisitionMode": "i",
    "SetTriggerMode": "i",
    "SetExposureTime": "f",
    "SetKineticCycleTime": "f",
    "SetNumberAccumulations": "i",
    "SetNumberKinetics": "i",
    "GetAcquisitionTimings": "FFF",
    "PrepareAcquisition": "",
    "StartAcquisition": "",
    "AbortAcquisition": "",
    "WaitForAcquisitionTimeOut": "i",
    "GetNumberNewImages": "II",
    "GetImages": "iipuII",
    "GetImages16": "iipuII",
    "GetTotalNumberImagesAcquired": "I",
}
SHAMROCK_CALLS = {
    "ShamrockInitialize": "s",
    "ShamrockClose": "",
    "ShamrockGetNumberDevices": "I",
    "ShamrockSetGrating": "ii",
    "ShamrockGetGrating": "iI",
    "ShamrockGetGratingInfo": "iiFpII",
    "ShamrockSetWavelength": "if",
    "ShamrockGetWavelength": "iF",
    "ShamrockGetWavelengthLimits": "iiFF",
    "ShamrockSetAutoSlitWidth": "iif",
    "ShamrockShutterIsPresent": "iI",
    "ShamrockSetShutter": "ii",
    "ShamrockSetPixelWidth": "if",
    "ShamrockSetNumberPixels": "ii",
    "ShamrockGetCalibration": "ipi",
}

if sys.platform == "win32":
    CAMERA_FILES = ("atmcd64d.dll", "atmcd64d_legacy.dll")
    SHAMROCK_FILES = ("atspectrograph.dll", "ShamrockCIF64.dll", "ShamrockCIF.dll")
    FIRMWARE_FOLDER = ""
    _INSTALLED = (
        *("Andor SDK", "Andor SDK/ATSpectrograph/64", "Andor SDK/Shamrock64"),
        *("Andor SOLIS", "Andor SOLIS/Shamrock"),
    )
    _FOLDERS = [Path(os.environ["PROGRAMFILES"], folder) for folder in _INSTALLED]
    _FOLDERS += map(Path, filter(None, os.get_exec_path()))  # ctypes itself ignores PATH
else:
    CAMERA_FILES = ("libandor.so.2",)
    SHAMROCK_FILES = ("libshamrockcif.so.2", "libatspectrograph.so.2")
    FIRMWARE_FOLDER = "/usr/local/etc/andor"
    _FOLDERS = [Path("/usr/local/lib")]


class Library:
    """Calls a loaded library, or a twin with the same functions, and checks the return codes."""

    def __init__(self, functions: Any, calls: Mapping[str, str]) -> None:
        self._functions = functions
        self._calls = calls
        self._stuck_in: tuple[str, threading.Thread] | None = None

    def attempt(self, name: str, *inputs: Any) -> tuple[int, list[Any]]:
        """The return code and the outputs."""
        if self._stuck_in and self._stuck_in[1].is_alive():
            raise InstrumentError(
                f"Andor's library has not returned from {self._stuck_in[0]}. "
                "Switch the instrument off and on, and start ramanlive again."
            )
        return self._invoke(name, inputs)

    def __call__(self, name: str, *inputs: Any, setting: str | None = None) -> list[Any]:
        """The outputs. If the inputs are refused, the error blames `setting`."""
        code, outputs = self.attempt(name, *inputs)
        check(name, code, setting)
        return outputs

    def if_fitted(self, name: str, *inputs: Any) -> bool:
        """Make a call that not every model supports."""
        code, _ = self.attempt(name, *inputs)
        if code not in (*NOT_FITTED, *BAD_ARGUMENT):
            check(name, code)
        return code in SUCCEEDED

    def within(self, timeout_s: float, name: str, *inputs: Any) -> int:
        """The return code of a call that can hang. No other call is made until it returns."""
        code: Future[int] = Future()
        thread = threading.Thread(
            target=lambda: code.set_result(self._invoke(name, inputs)[0]), daemon=True
        )
        if not (self._stuck_in and self._stuck_in[1].is_alive()):
            self._stuck_in = name, thread
            thread.start()
            thread.join(timeout_s)
        if not code.done():
            raise InstrumentError(f"{self._stuck_in[0]} took more than {timeout_s:g} s.")
        self._stuck_in = None
        return code.result()

    def _invoke(self, name: str, inputs: tuple[Any, ...]) -> tuple[int, list[Any]]:
        given = iter(inputs)
        arguments, outputs = [], []
        for letter in self._calls[name]:
            if letter in OUTPUTS:
                outputs.append(OUTPUTS[letter]())
                arguments.append(ctypes.pointer(outputs[-1]))
            else:
                arguments.append(next(given))
        function: Callable[..., int] = getattr(self._functions, name)
        return function(*arguments), [output.value for output in outputs]


def check(name: str, code: int, setting: str | None = None) -> None:
    if code in SUCCEEDED:
        return
    meaning = next((known.name for known in Code if known == code), "an unlisted code")
    answer = f"{name} gave {code} ({meaning.lower().replace('_', ' ')})"
    if setting and code in (*BAD_ARGUMENT, *NOT_FITTED):
        raise UserError(f"The instrument refused {setting}: {answer}. Choose another value.")
    raise InstrumentError(f"{answer}.")


def as_typed(value: float) -> float:
    """A C float without the digits that widening adds: 0.037, not 0.03700000047."""
    return float(f"{value:.7g}")


def load(path: Path | None, names: tuple[str, ...], calls: Mapping[str, str], key: str) -> Library:
    """The library at `path`, or else the first of `names` in a usual place."""
    usual = [str(folder / name) for name in names for folder in _FOLDERS]
    reason = ""
    for candidate in [str(path)] if path else [*filter(os.path.exists, usual), *names]:
        if sys.platform == "win32" and Path(candidate).is_absolute():
            # It loads helpers of its own, such as atshamrock.dll, which lie beside it.
            os.environ["PATH"] = f"{Path(candidate).parent};{os.environ['PATH']}"
        try:
            # The Shamrock's library finds the camera's symbols only if they are global.
            # On 64-bit Windows stdcall is the C convention.
            return Library(_declared(ctypes.CDLL(candidate, ctypes.RTLD_GLOBAL), calls), calls)
        except (OSError, AttributeError) as error:
            reason = reason or str(error)
    raise UserError(
        f"Andor's library could not be loaded ({reason}). Install the Andor SDK, or give the "
        f"library's path as {key}. To run without hardware, set instrument.simulate = true."
    )


def _declared(library: ctypes.CDLL, calls: Mapping[str, str]) -> ctypes.CDLL:
    for name, letters in calls.items():
        function = getattr(library, name)
        function.restype = ctypes.c_uint32
        function.argtypes = [INPUTS.get(one) or ctypes.POINTER(OUTPUTS[one]) for one in letters]
    return library
