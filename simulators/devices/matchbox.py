"""Twin of the Integrated Optics MatchBox. It takes commands with or without a CR."""

import math
import time
from collections.abc import Mapping

from simulators.devices.twin import DeviceFault, DeviceTwin

ACK = "<ACK>"


class MatchBoxTwin(DeviceTwin):
    command_end = b""
    reply_end = "\r\n"

    def __init__(
        self,
        faults: Mapping[DeviceFault, int] | None = None,
        *,
        is_on: bool = False,
        power_mw: float = 1.0,
        rated_mw: float = 200.0,
        warm_up_s: float = 0.2,
    ) -> None:
        """A `power_mw` of NaN is a model whose power cannot be set."""
        super().__init__(faults)
        self.is_on = is_on
        self.power_mw = power_mw
        self.n_busy = 0  # so many of the next orders are answered with "busy"
        self._rated_mw, self._warm_up_s = rated_mw, warm_up_s
        self._steady_at_s = 0.0
        self._access_level = 0

    @property
    def status(self) -> str:
        if not self.is_on:
            return "OFF"
        return "APC" if time.monotonic() >= self._steady_at_s else "WRM"

    def answer(self, command: str) -> str:
        if command[:2] in ("e ", "c ") and self.n_busy:
            self.n_busy -= 1
            return "<ERR 3>"
        match command.split():
            case ["r", "r"]:
                return f"#Readings: 25.0 30.0 27.5 120.0mA 5% 8% {self.status} 20% 5.0V"
            case ["r", "s"]:
                return f"#Settings: 3000 2500 120 4000 {self.power_mw:.3f} 180 OFF 0 2500"
            case ["ID?" | "NM?"]:
                return "<twin>"
            case ["e", "0"]:
                self.is_on = False
                return ACK
            case ["e", "1"] if self.is_on:
                return "<ERR 2>"
            case ["e", "1"]:
                self.is_on, self._steady_at_s = True, time.monotonic() + self._warm_up_s
                return ACK
            case ["c", "u", "1", "1234"]:
                self._access_level = 1
                return ACK
            case ["c", "4", power_mw] if not math.isnan(self.power_mw):
                return self._set_power(float(power_mw))
        return "<ERR 5>"

    def _set_power(self, power_mw: float) -> str:
        if self._access_level < 1:
            return "<ERR 1>"
        if not 0 <= power_mw <= self._rated_mw:
            return "<ERR 4>"
        self.power_mw = power_mw
        return ACK
