"""Thorlabs PM100 power meter, through VISA."""

import math
from contextlib import suppress
from typing import cast

import pyvisa
from pyvisa.resources import MessageBasedResource

from acquisition.errors import InstrumentError, UserError

_MEASURES_POWER, _TAKES_WAVELENGTH = 1, 32  # flags of the sensor
_OVER_RANGE_W = 9e37


class Pm100Meter:
    def __init__(
        self,
        address: str,
        wavelength_nm: float | None = None,
        timeout_s: float = 2.0,
        *,
        sample_factor: float = 1.0,
        visa_library: str = "@py",
    ) -> None:
        self._address, self._wavelength_nm, self._timeout_s = address, wavelength_nm, timeout_s
        self._sample_factor, self._visa_library = sample_factor, visa_library
        self._meter: MessageBasedResource | None = None
        self.identity = "Thorlabs PM100"

    def open(self) -> None:
        self.close()
        try:
            resource = pyvisa.ResourceManager(self._visa_library).open_resource(
                self._address, open_timeout=round(1000 * self._timeout_s)
            )
        except Exception as error:  # the back ends raise bare Exception, among others
            raise self._error(
                f"cannot be opened ({error}). Check the cable, [power_meter] port and visa_library"
            ) from error
        self._meter = meter = cast(MessageBasedResource, resource)
        meter.read_termination = meter.write_termination = "\n"
        meter.timeout = 1000 * self._timeout_s
        # Another Thorlabs device at this address would answer MEAS:POW? with a plausible number.
        identity = self._send("*IDN?")
        if "PM100" not in identity:
            raise self._error(f"is {identity[:60]!r}, not a PM100. Check [power_meter] port")
        self.identity = identity
        flags = int(self._number("SYST:SENS:IDN?"))
        if not flags & _MEASURES_POWER:
            raise self._error("has no power sensor. Plug one in")
        for setting in ("SENS:POW:UNIT W", "SENS:POW:RANG:AUTO 1", "SENS:AVER:COUN 10"):
            self._send(setting)
        if self._wavelength_nm is not None and flags & _TAKES_WAVELENGTH:
            self._set_wavelength(self._wavelength_nm)

    def close(self) -> None:
        meter, self._meter = self._meter, None
        if meter is not None:
            with suppress(pyvisa.Error, OSError, ValueError):
                meter.close()

    def power_mw(self) -> float:
        power_w = self._number("MEAS:POW?")
        if power_w > _OVER_RANGE_W:
            return math.inf
        return max(0.0, 1000 * power_w * self._sample_factor)  # a dark sensor reads just below 0

    def _set_wavelength(self, wavelength_nm: float) -> None:
        low_nm, high_nm = (self._number(f"SENS:CORR:WAV? {end}") for end in ("MIN", "MAX"))
        if not low_nm <= wavelength_nm <= high_nm:
            raise UserError(
                f"The power meter's sensor covers {low_nm:g} to {high_nm:g} nm, not "
                f"{wavelength_nm:g} nm. Check [power_meter] wavelength_nm."
            )
        self._send(f"SENS:CORR:WAV {wavelength_nm:g}")
        if abs(self._number("SENS:CORR:WAV?") - wavelength_nm) > 1:
            raise self._error("did not take the wavelength")

    def _number(self, query: str) -> float:
        """The last field of the reply."""
        reply = self._send(query)
        with suppress(ValueError):
            if not math.isnan(value := float(reply.rpartition(",")[2])):
                return value
        raise self._error(f"answered {query!r} with {reply[:60]!r}")

    def _send(self, command: str) -> str:
        if self._meter is None:
            raise self._error("is not connected")
        try:
            self._meter.write(command)
            return self._meter.read().strip() if "?" in command else ""
        except (pyvisa.Error, OSError, ValueError) as error:  # pyvisa-py's, for an unplugged USB
            raise self._error(f"did not answer {command!r} ({error})") from error

    def _error(self, what: str) -> InstrumentError:
        return InstrumentError(f"The power meter at {self._address} {what}.")
