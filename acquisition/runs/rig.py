"""A spectrometer and the devices around it, opened and shut down in a safe order."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from acquisition.devices import Connection, Position, PowerMeter, Shutter, Stage
from acquisition.errors import InstrumentError, UserError
from acquisition.log import log
from acquisition.runs.controls import Clock
from acquisition.runs.laser import GuardedLaser
from acquisition.spectrometer import Spectrometer, SpectrometerStatus


class Rig:
    """Only the part that failed is reconnected: a stage's glitch must not warm up the camera."""

    def __init__(
        self,
        spectrometer: Spectrometer,
        *,
        stage: Stage | None = None,
        shutter: Shutter | None = None,
        laser: GuardedLaser | None = None,
        meter: PowerMeter | None = None,
        max_power_mw: float | None = None,
        stall_s: float = 600.0,
        clock: Clock = time.monotonic,
    ) -> None:
        self.spectrometer = spectrometer
        self.stage = stage
        self.shutter = shutter
        self.laser = laser
        self.meter = meter
        self.clock = clock
        self.stall_s = stall_s  # for a driver that fails to notice its instrument's silence
        self._max_power_mw = max_power_mw
        self._connected: set[int] = set()
        self.shutter_open: bool | None = None  # None: there is none, or it did not answer
        self.power_mw: float | None = None
        self._meter_is_lost = False
        # The dose so far, and since when more is arriving. One value, as another thread reads it.
        self._dose: tuple[float, float | None] = (0.0, None)
        self.warn: Callable[[str], None] = log.warning

    def connect(self, with_meter: bool = False) -> None:
        """Open what is not open. The shutter is closed first, and no laser is switched on."""
        if self.shutter is not None and self.shutter_open is not False:
            self._open(self.shutter)
            self.set_light(False)
        meter = self.meter if with_meter else None
        for part in (self.stage, meter, self.spectrometer, self.laser):
            if part is not None:
                self._open(part)

    def _open(self, part: Connection) -> None:
        if id(part) not in self._connected:
            with self.using(part):
                part.open()
            self._connected.add(id(part))

    @contextmanager
    def using(self, part: Connection) -> Iterator[None]:
        """A fault in here drops the part, so that the next `connect` opens it afresh."""
        try:
            yield
        except InstrumentError:
            if part is self.spectrometer:
                self.make_safe()  # a camera can take minutes to shut down
            self._drop(part)
            raise

    def _drop(self, part: Connection) -> None:
        self._connected.discard(id(part))
        try:
            part.close()
        except InstrumentError as error:
            self.warn(f"A device could not be shut down, so check it by hand. {error}")

    def make_safe(self) -> None:
        """Close the shutter by any means. Failing that, switch off a laser that is ours."""
        if self.shutter is None or self.shutter_open is False:
            return
        for _ in range(3):
            with suppress(InstrumentError):
                self._open(self.shutter)
                self.set_light(False)
                return
        if self.laser is not None:
            self._drop(self.laser)
        self.warn("The shutter does not answer and may be OPEN. Block the beam by hand.")

    def close(self) -> None:
        """Each step is taken whatever became of those before it."""
        with ExitStack() as steps:  # taken last to first
            for part in (self.meter, self.stage, self.shutter, self.spectrometer, self.laser):
                if part is not None:
                    steps.callback(self._drop, part)
            if self._connected or self._dose[1] is not None:
                self.shutter_open = None  # someone may have opened it by hand
                steps.callback(self.make_safe)

    def set_light(self, is_on: bool) -> None:
        """Open or close the shutter, if there is one, and keep count of the dose."""
        if is_on:
            self._dose = (self._dose_mj(), self.clock())
        if self.shutter is not None:
            self.shutter_open = None
            with self.using(self.shutter):
                self.shutter.set_open(is_on)
            self.shutter_open = is_on
            if not is_on:
                self._dose = (self._dose_mj(), None)

    def spectrometer_status(self) -> SpectrometerStatus:
        with self.using(self.spectrometer):
            return self.spectrometer.status()

    def ensure_laser_on(self) -> bool:
        """False while it warms up."""
        if self.laser is None:
            return True
        with self.using(self.laser):
            return self.laser.ensure_on()

    def read_power(self) -> None:
        """With the shutter open, since the meter may be on either side of it."""
        if self.meter is None:
            self.power_mw = None if self.laser is None else self.laser.power_mw
            return
        try:
            self._open(self.meter)
            with self.using(self.meter):
                power_mw = self.meter.power_mw()
        except InstrumentError as error:
            self._lose_power_reading(str(error))
            return
        if self._max_power_mw is not None and power_mw > self._max_power_mw:
            reading = f"{power_mw:g} mW" if math.isfinite(power_mw) else "over its range"
            raise UserError(
                f"The power meter reads {reading}, above [laser] max_power_mw = "
                f"{self._max_power_mw:g}. Lower the power, or raise the ceiling."
            )
        if math.isfinite(power_mw):
            self.power_mw, self._meter_is_lost = power_mw, False
        else:
            self._lose_power_reading("The power meter is over its range.")

    def _lose_power_reading(self, why: str) -> None:
        """A night's spectra are worth more than their power readings, so the run goes on."""
        if not self._meter_is_lost:
            self.warn(f"Scans carry no laser power until the meter reads again. {why}")
        self.power_mw, self._meter_is_lost = None, True

    def position_um(self) -> Position | None:
        if self.stage is None:
            return None
        with self.using(self.stage):
            return self.stage.position_um()

    def move_to(self, target_um: Position) -> Position:
        assert self.stage is not None
        with self.using(self.stage):
            return self.stage.move_to(target_um)

    def block_detector(self, is_blocked: bool) -> bool:
        """Use the camera's or the spectrograph's own shutter. False when there is none."""
        set_dark = getattr(self.spectrometer, "set_dark", None)
        if set_dark is None or id(self.spectrometer) not in self._connected:
            return False
        with self.using(self.spectrometer):
            return bool(set_dark(is_blocked))

    def _dose_mj(self) -> float:
        dose_mj, lit_since_s = self._dose
        if lit_since_s is None or self.power_mw is None:
            return dose_mj
        return dose_mj + self.power_mw * (self.clock() - lit_since_s)

    @property
    def dose_mj(self) -> float | None:
        """On the current sample."""
        return None if self.power_mw is None else self._dose_mj()

    def reset_dose(self) -> None:
        self._dose = (0.0, None if self._dose[1] is None else self.clock())
