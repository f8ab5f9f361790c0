"""Twin of the Thorlabs PM100. Like a meter that someone else used last, it starts in dBm."""

import math
from collections.abc import Callable, Mapping

from simulators.devices.twin import DeviceFault, DeviceTwin

RANGE_MW = 500.0


class Pm100Twin(DeviceTwin):
    command_end = b"\n"
    reply_end = "\n"

    def __init__(
        self,
        faults: Mapping[DeviceFault, int] | None = None,
        *,
        light_mw: Callable[[], float] = lambda: 1.0,
        model: str = "PM100D",
    ) -> None:
        super().__init__(faults)
        self.wavelength_nm = 1064.0
        self._light_mw, self._model = light_mw, model
        self._unit = "DBM"

    @property
    def address(self) -> str:
        return f"TCPIP::127.0.0.1::{self.port}::SOCKET"

    def answer(self, command: str) -> str | None:
        match command.upper().split():
            case ["*IDN?"]:
                return f"Thorlabs,{self._model},twin,1.0"
            case ["SYST:SENS:IDN?"]:
                return "S121C,twin,01-Jan-2020,1,18,289"
            case ["SENS:POW:UNIT", unit]:
                self._unit = unit
            case ["SENS:CORR:WAV", wavelength_nm]:
                self.wavelength_nm = float(wavelength_nm)
            case ["SENS:CORR:WAV?", "MIN" | "MAX" as end]:
                return "4.0E+02" if end == "MIN" else "1.1E+03"
            case ["SENS:CORR:WAV?"]:
                return f"{self.wavelength_nm:E}"
            case ["MEAS:POW?"]:
                return self._reading()
        return None  # SCPI says nothing to a setter, nor to a command that it does not know

    def _reading(self) -> str:
        power_mw = self._light_mw()
        if power_mw > RANGE_MW:
            return "9.9E37"
        if self._unit == "W":
            return f"{power_mw / 1000:E}"
        return f"{10 * math.log10(max(power_mw, 1e-9)):E}"
