"""The rules that keep a laser within what the settings allow."""

import time
from dataclasses import dataclass, field

from acquisition.devices import Laser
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
    _may_be_on: bool = field(default=False, init=False)  # by our doing

    def open(self) -> None:
        self.device.open()
        self._may_be_on = self.switch_on  # a run that was killed may have left it on
        if self.power_mw is not None:
            self.device.set_power(self.power_mw)
        self._check_ceiling()
        if self.switch_on:
            self.device.set_on(True)
        self._warm_by_s = time.monotonic() + self.warm_up_s
        self.is_steady()

    def close(self) -> None:
        """Raises if a laser that we switched on cannot be switched off."""
        try:
            if self._may_be_on:
                self.device.close()  # the old connection may be what failed
                self.device.open()
                self.device.set_on(False)
                self._may_be_on = False
        finally:
            self.device.close()

    def is_steady(self) -> bool:
        """False while it warms up. Raises when it is off, or has warmed up for too long."""
        state = self.device.state()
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

    def _check_ceiling(self) -> None:
        set_mw = self.device.power_mw()
        if self.max_power_mw is not None and set_mw is not None and set_mw > self.max_power_mw:
            raise UserError(
                f"The laser is set to {set_mw:g} mW, above [laser] max_power_mw = "
                f"{self.max_power_mw:g}. Set [laser] power_mw to a lower power."
            )
