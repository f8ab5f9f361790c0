"""The camera's cooler."""

import time

from acquisition.errors import InstrumentError
from acquisition.log import log
from drivers.andor.binding import Code, Library
from drivers.andor.settings import AndorSettings

FAN_MODES = {"full": 0, "low": 1, "off": 2}
STATES: dict[int, str] = {
    Code.COOLER_OFF: "off",
    Code.COOLER_NOT_STABILISED: "not stabilised",
    Code.COOLER_STABILISED: "stabilised",
    Code.COOLER_NOT_REACHED: "not reached",
    Code.COOLER_DRIFT: "drifting",
}
VANISHED_C = -999.0
SAFE_TO_SHUT_DOWN_C = -20.0
POLL_S = 0.2


class Cooler:
    def __init__(self, sdk: Library, settings: AndorSettings) -> None:
        self._sdk = sdk
        self._settings = settings
        self._cold_by: float | None = None  # the deadline, while cooling down
        self._latest: tuple[float | None, str | None] = None, None

    def switch_on(self) -> None:
        settings = self._settings
        self._sdk.if_fitted("SetFanMode", FAN_MODES[settings.fan])
        self._sdk.if_fitted("SetCoolerMode", 0)  # no cooling after shutdown: coolant may stop
        if not settings.cooler:
            self._sdk.if_fitted("CoolerOFF")
            return
        self._sdk("SetTemperature", settings.temperature_c, setting="andor.temperature_c")
        self._sdk("CoolerON")
        self._cold_by = time.monotonic() + settings.cool_down_timeout_s

    def reading(self) -> tuple[float | None, str | None]:
        """The temperature, and the state: "cooling" for as long as scans should wait."""
        code, (celsius,) = self._sdk.attempt("GetTemperatureF")
        if celsius == VANISHED_C and code != Code.ACQUIRING:
            raise InstrumentError("The camera has vanished. Check its power and its USB cable.")
        if code in STATES:  # some cameras give no reading while they acquire
            self._latest = round(celsius, 1), STATES[code]
        if self._cold_by is not None and code != Code.COOLER_STABILISED:
            if time.monotonic() < self._cold_by:
                return self._latest[0], "cooling"
            log.warning(f"The camera did not reach its set point: it is at {self._latest[0]} °C.")
        self._cold_by = None
        return self._latest

    def wait_until_cold(self) -> None:
        while self.reading()[1] == "cooling":
            time.sleep(POLL_S)

    def switch_off(self) -> None:
        self._cold_by = None
        self._sdk.if_fitted("CoolerOFF")
        deadline = time.monotonic() + self._settings.warm_up_timeout_s
        while time.monotonic() < deadline and (self.reading()[0] or 0) < SAFE_TO_SHUT_DOWN_C:
            time.sleep(POLL_S)
