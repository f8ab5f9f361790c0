"""Prior ProScan III stage and focus drive. It never homes or zeroes an axis."""

import re
from contextlib import suppress

from acquisition.devices import Position, StageLimits
from acquisition.errors import InstrumentError, UserError
from drivers.devices.serial_line import SerialLine, poll

_ERRORS = {1: "no stage", 2: "not idle", 4: "cannot parse", 5: "unknown command", 18: "queue full"}
_ERRORS |= dict.fromkeys((8, *range(10, 16)), "out of range")


class PriorStage:
    def __init__(
        self,
        port: str,
        limits: StageLimits,
        baud: int = 9600,
        timeout_s: float = 2.0,
        *,
        move_timeout_s: float = 30.0,
        tolerance_um: float = 1.0,
        xy_resolution_um: float | None = None,
    ) -> None:
        self._line = SerialLine("stage", port, baud, timeout_s, send_end="\r", reply_end="\r")
        self._move_timeout_s, self._tolerance_um = move_timeout_s, tolerance_um
        self._xy_resolution_um = xy_resolution_um
        self.limits = limits
        self.identity = "Prior ProScan III"
        self.resolution_um: Position = (1.0, 1.0, 0.1)

    def open(self) -> None:
        self._line.open()
        self._set("ERROR,0")  # errors as numbers
        self._set("COMP,0")  # standard mode
        self._line.ask("?", lambda reply: reply.index("PROSCAN"), end="END\r")
        if self._xy_resolution_um is not None:
            self._set(f"RES,S,{self._xy_resolution_um:g}")
        # Read back, because a setter answers 0 even to a value that it ignores.
        xy_um, z_um = self._line.ask("RES,S", float), self._line.ask("RES,Z", float)
        if not xy_um > 0:
            raise UserError("The Prior controller has no stage. Check the stage's own cable.")
        self.resolution_um = (xy_um, xy_um, z_um)

    def close(self) -> None:
        self._line.close()

    def position_um(self) -> Position:
        x, y, z = (
            round(units * size_um, 6)
            for units, size_um in zip(self._position(), self.resolution_um, strict=True)
        )
        return x, y, z

    def move_to(self, target_um: Position) -> Position:
        now = self._position()
        goal = list(now)
        for axis, size_um in enumerate(self.resolution_um):
            if size_um > 0:  # an axis that is not fitted has none
                goal[axis] = round(target_um[axis] / size_um)
            if goal[axis] != now[axis]:
                self.limits.check(axis, round(goal[axis] * size_um, 6))
        if goal[:2] != now[:2]:
            self._move(f"G,{goal[0]},{goal[1]}", "$")
        if goal[2] != now[2]:
            self._move(f"GZ,{goal[2]}", "$,Z")
        reached_um = self.position_um()
        for name, units, size_um, at_um in zip(
            "XYZ", goal, self.resolution_um, reached_um, strict=True
        ):
            if abs(at_um - units * size_um) > max(self._tolerance_um, size_um):
                raise self._line.error(
                    f"stopped at {name} = {at_um:g} µm instead of {units * size_um:g} µm. "
                    "It may be at a limit switch"
                )
        return reached_um

    def _move(self, command: str, is_moving: str) -> None:
        """The manual has R at the end of a move, and firmware 1.03 sends it at the start."""
        try:
            reply = self._line.exchange(command, timeout_s=self._move_timeout_s)
            if refusal := re.fullmatch(r"E,?(\d+)", reply):
                meaning = _ERRORS.get(int(refusal[1]), "an unlisted error")
                raise self._line.error(f"refused {command!r} with {reply}: {meaning}")
            if not poll(lambda: self._line.ask(is_moving, int) & 3 == 0, self._move_timeout_s):
                raise self._line.error(f"was still moving after {self._move_timeout_s:g} s")
        except BaseException:
            with suppress(InstrumentError):
                self._line.exchange("I")  # a controlled stop, which keeps the position
            raise

    def _position(self) -> list[int]:
        def parse(reply: str) -> list[int]:
            x, y, z = map(int, reply.split(","))
            return [x, y, z]

        return self._line.ask("P", parse)

    def _set(self, command: str) -> None:
        self._line.ask(command, ["0"].index)
