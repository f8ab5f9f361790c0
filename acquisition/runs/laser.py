"""The rules that keep a laser within what the settings allow."""

import time
from dataclasses import dataclass, field

from acquisition.devices import Interlocked, Laser
from acquisition.errors import InstrumentError, UserError


@dataclass(eq=False)
class GuardedLaser:
    """Switches a laser only when asked to, and never runs it above the ceiling."""

    device: Laser
    switch_on: bool = False
    power_mw: float | None = None
    max_power_mw: float | None = None
    warm_up_s: float = 300.0
    _warm_by_s: float = field(default=0.0, init=False)
    _is_ours: bool = field(default=False, init=False)  # to switch off at the end
    _should_be_on: bool = field(default=False, init=False)  # we have asked it to be

    def open(self) -> None:
        self.device.open()
        self._is_ours = self.switch_on  # a run that was killed may have left it on
        self._set_power()
        self._warm_by_s = time.monotonic() + self.warm_up_s
        if not self.switch_on:
            self.ensure_on()

    def close(self) -> None:
        """Raises if a laser that we switched on cannot be switched off."""
        try:
            if self._is_ours:
                self.device.close()  # the old connection may be what failed
                self.device.open()
                if self.device.state() != "off":  # if it has gone off, `ensure_on` must notice
                    self._should_be_on = False
                    self.device.set_on(False)
                self._is_ours = False
        finally:
            self.device.close()

    def ensure_on(self) -> bool:
        """False while it warms up. Raises when it is off, or has warmed up for too long."""
        if self.switch_on and not self._should_be_on:
            self._set_power()  # if it has lost power, it is back at its saved setting
            self._should_be_on, self._warm_by_s = True, time.monotonic() + self.warm_up_s
            self.device.set_on(True)
        state = self.device.state()
        if state == "off" and self._should_be_on:
            self._should_be_on = False
            raise Interlocked("The laser is off, although it was switched on. Check its interlock.")
        if state == "off":
            raise InstrumentError(
                "The laser is off. Check its interlock, and either switch it on yourself "
                "or set [laser] switch_on = true."
            )
        if state == "warming" and time.monotonic() > self._warm_by_s:
            raise InstrumentError(
                f"The laser is not steady after [laser] warm_up_s = {self.warm_up_s:g} s."
            )
        return state == "on"

    def _set_power(self) -> None:
        if self.power_mw is not None:
            self.device.set_power(self.power_mw)
        set_mw = self.device.power_mw()
        if self.max_power_mw is not None and set_mw is not None and set_mw > self.max_power_mw:
            raise UserError(
                f"The laser is set to {set_mw:g} mW, above [laser] max_power_mw = "
                f"{self.max_power_mw:g}. Set [laser] power_mw to a lower power."
            )
