"""Twin of the Thorlabs SC10: an echo, a prompt, a toggle, and a blade that takes time to move."""

import time
from collections.abc import Mapping

from simulators.devices.twin import DeviceFault, DeviceTwin


class Sc10Twin(DeviceTwin):
    reply_end = "\r> "

    def __init__(
        self,
        faults: Mapping[DeviceFault, int] | None = None,
        *,
        is_open: bool = False,
        travel_s: float = 0.01,
    ) -> None:
        super().__init__(faults)
        self.enabled = is_open
        self.interlock_tripped = False
        self.jammed_open = False
        self._mode = "1"
        self._travel_s = travel_s
        self._arrives_s = 0.0

    @property
    def is_open(self) -> bool:
        has_arrived = time.monotonic() >= self._arrives_s
        return self.jammed_open or (self.enabled == has_arrived and not self.interlock_tripped)

    def answer(self, command: str) -> str:
        if command == "ens":
            self.enabled = not self.enabled
            self._arrives_s = time.monotonic() + self._travel_s
            return command
        if command.startswith("mode="):
            self._mode = command.removeprefix("mode=")
            return command
        values = {
            "id?": "THORLABS SC10 (twin)",
            "ens?": int(self.enabled),
            "closed?": int(not self.is_open),
            "interlock?": int(self.interlock_tripped),
            "mode?": self._mode,
        }
        return f"{command}\r{values.get(command, 'error')}"
