"""Twin of the Prior ProScan III, with both timings of the R that answers a move."""

import math
import re
import time
from collections.abc import Mapping

from acquisition.devices import Position
from simulators.devices.twin import DeviceFault, DeviceTwin


def move_time_s(distance_um: float) -> float:
    """Fits the published 0.16 s for 0.5 mm and 0.66 s for 10 mm."""
    return 0.02 + 0.2 * math.sqrt(distance_um / 1000)


class PriorTwin(DeviceTwin):
    def __init__(
        self,
        faults: Mapping[DeviceFault, int] | None = None,
        *,
        start_um: Position = (0.0, 0.0, 0.0),
        resolution_um: tuple[float, float] = (1.0, 0.1),
        early_reply: bool = True,
        pace: float = 1.0,
        travel_um: float = math.inf,
    ) -> None:
        """`early_reply` is firmware 1.03. Limit switches stop X and Y at `travel_um` from 0."""
        super().__init__(faults)
        self._xy_unit_um, self._z_unit_um = resolution_um
        self._early_reply, self._pace, self._travel_um = early_reply, pace, travel_um
        self._move = (start_um, start_um, 0.0, 0.0)  # from, to, start time, duration

    @property
    def position_um(self) -> Position:
        start, goal, started_s, duration_s = self._move
        part = min(1.0, (time.monotonic() - started_s) / duration_s) if duration_s else 1.0
        x, y, z = (a + part * (b - a) if part < 1 else b for a, b in zip(start, goal, strict=True))
        return x, y, z

    def answer(self, command: str) -> str:
        x, y, z = here = self.position_um
        moving = [now != goal for now, goal in zip(here, self._move[1], strict=True)]
        xy_um, z_um = self._xy_unit_um, self._z_unit_um
        try:
            match re.split(r"[, ]+", command.upper()):
                case ["ERROR" | "COMP", _]:
                    return "0"
                case ["?"]:
                    return "PROSCAN INFORMATION\rSTAGE = TWIN\rFOCUS = NORMAL\rEND"
                case ["RES", "S" | "Z" as drive]:
                    return f"{xy_um if drive == 'S' else z_um:g}"
                case ["RES", "S", size_um]:
                    self._xy_unit_um = float(size_um)
                    return "0"
                case ["P"]:
                    return ",".join(
                        str(round(at_um / unit_um) if unit_um else 0)
                        for at_um, unit_um in zip(here, (xy_um, xy_um, z_um), strict=True)
                    )
                case ["$"]:
                    return str(moving[0] + 2 * moving[1])
                case ["$", "X" | "Y" | "Z" as axis]:
                    return str(int(moving["XYZ".index(axis)]))
                case ["G", to_x, to_y]:
                    return self._go((int(to_x) * xy_um, int(to_y) * xy_um, z))
                case ["GZ", to_z]:
                    return self._go((x, y, int(to_z) * z_um))
                case ["I" | "K"]:
                    return self._go(here)
        except ValueError:
            return "E,4"
        return "E,5"

    def _go(self, goal_um: Position) -> str:
        x, y = (max(-self._travel_um, min(self._travel_um, to_um)) for to_um in goal_um[:2])
        start_um, goal_um = self.position_um, (x, y, goal_um[2])
        duration_s = self._pace * move_time_s(math.dist(start_um, goal_um))
        self._move = (start_um, goal_um, time.monotonic(), duration_s)
        time.sleep(0.02 * self._pace if self._early_reply else duration_s)
        return "R"
