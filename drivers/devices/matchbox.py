"""Integrated Optics MatchBox laser. Nothing is ever saved in it, and autostart is left alone."""

import math
import re
import time

from acquisition.devices import LaserState
from acquisition.errors import InstrumentError, UserError
from drivers.devices.serial_line import SerialLine, poll

_BUSY, _OUT_OF_RANGE = 3, 4
_ERRORS = {1: "access denied", _BUSY: "busy", 5: "unknown command", 6: "it must be on"}
_STATES: dict[str, LaserState] = {"OFF": "off", "WRM": "warming", "APC": "on", "ACC": "on"}


class MatchBoxLaser:
    def __init__(self, port: str, timeout_s: float = 2.0, busy_wait_s: float = 1.0) -> None:
        # Like its maker's own software, this sends commands with no ending.
        self._line = SerialLine("laser", port, 115200, timeout_s, send_end="", reply_end="\n")
        self._busy_wait_s = busy_wait_s
        self.identity = "MatchBox"

    def open(self) -> None:
        self._line.open()
        self.state()  # no other device answers this with a laser's status
        self.identity = "MatchBox " + self._line.ask("NM?", str).strip("<>")

    def close(self) -> None:
        self._line.close()

    def state(self) -> LaserState:
        return self._line.ask("r r", lambda reply: _STATES[reply.split()[7]])

    def power_mw(self) -> float | None:
        power_mw = self._line.ask("r s", lambda reply: float(reply.split()[5].removesuffix("mW")))
        return None if math.isnan(power_mw) else power_mw

    def set_power(self, power_mw: float) -> None:
        if self.power_mw() is None:
            raise UserError("This laser's power cannot be set. Remove [laser] power_mw.")
        self._command("c u 1 1234")  # access level 1
        if self._command(f"c 4 {power_mw:g}", _OUT_OF_RANGE):
            raise UserError(f"The laser cannot give [laser] power_mw = {power_mw:g}. Change it.")
        set_mw = self.power_mw()
        if set_mw is None or not math.isclose(set_mw, power_mw, rel_tol=0.02, abs_tol=0.05):
            raise self._line.error(f"was asked for {power_mw:g} mW, and is set to {set_mw}")

    def set_on(self, is_on: bool) -> None:
        def has_switched() -> bool:
            return (self.state() != "off") == is_on

        try:
            self._command(f"e {is_on:d}")
        except InstrumentError:
            if not has_switched():  # it refuses if it is so already, and not always with a code
                raise
        if not poll(has_switched, self._line.timeout_s):
            raise self._line.error(f"did not switch {'on' if is_on else 'off'}")

    def _command(self, command: str, expected_error: int | None = None) -> bool:
        """Whether it met the expected error. Any other raises."""
        for _ in range(5):
            code = self._line.ask(command, _error_code)
            if code != _BUSY:
                break
            time.sleep(self._busy_wait_s)
        if code is not None and code != expected_error:
            raise self._line.error(f"refused {command!r}: {_ERRORS.get(code, f'error {code}')}")
        return code is not None


def _error_code(reply: str) -> int | None:
    match = re.fullmatch(r"<ACK>|<ERR (\d+)>", reply)
    if match is None:
        raise ValueError("neither an acknowledgement nor an error")
    return None if match[1] is None else int(match[1])
