"""The interfaces of the devices around a spectrometer.

Each is used from one thread. Every wait has a deadline, and a fault raises `InstrumentError`.
"""

from dataclasses import dataclass
from typing import Literal, Protocol

type Position = tuple[float, float, float]  # stage X, Y and Z in µm
LaserState = Literal["off", "warming", "on"]


class Connection(Protocol):
    def open(self) -> None:
        """Connect, and check that it is the right device. May follow `close`, to reconnect."""

    def close(self) -> None:
        """Let go of the port. Safe to call at any time, twice, and after a fault."""


class Device(Connection, Protocol):
    identity: str  # known once it is open


class OutOfReach(Exception):
    """A position is outside the stage's limits. The stage has not moved."""


class Interlocked(Exception):
    """The beam has been cut, perhaps to keep someone safe. Only a person may bring it back."""


@dataclass(frozen=True)
class StageLimits:
    """The lowest and highest X, Y and Z in µm; None where there is no limit."""

    ranges_um: tuple[tuple[float, float] | None, ...] = (None, None, None)

    def check(self, axis: int, target_um: float) -> None:
        limits = self.ranges_um[axis]
        if limits is not None and not limits[0] <= target_um <= limits[1]:
            name = "xyz"[axis]
            raise OutOfReach(
                f"{name} = {target_um:.2f} µm is outside the limits "
                f"[stage] {name}_um = [{limits[0]:g}, {limits[1]:g}]"
            )


class Stage(Device, Protocol):
    limits: StageLimits
    resolution_um: Position  # the smallest move along each axis; 0 where there is no drive

    def position_um(self) -> Position: ...

    def move_to(self, target_um: Position) -> Position:
        """Return where the stage came to rest, or raise `OutOfReach`."""


class Shutter(Device, Protocol):
    def set_open(self, is_open: bool) -> None:
        """Returns only when the controller confirms that the blade is there.

        Opening raises `Interlocked` while the interlock is tripped.
        """


class Laser(Device, Protocol):
    def state(self) -> LaserState: ...

    def power_mw(self) -> float | None:
        """The power that it is set to; None on a laser whose power cannot be set."""

    def set_power(self, power_mw: float) -> None: ...

    def set_on(self, is_on: bool) -> None: ...


class PowerMeter(Device, Protocol):
    def power_mw(self) -> float:
        """At the sample. Infinite when the sensor is over its range."""
