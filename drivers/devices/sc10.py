"""Thorlabs SC10 shutter controller. It echoes each command, and then prompts with "> "."""

from contextlib import suppress

from acquisition.devices import Interlocked
from acquisition.errors import InstrumentError
from drivers.devices.serial_line import SerialLine, poll


class Sc10Shutter:
    def __init__(self, port: str, baud: int = 9600, timeout_s: float = 2.0) -> None:
        self._line = SerialLine("shutter", port, baud, timeout_s, send_end="\r", reply_end="> ")
        self.identity = "Thorlabs SC10"

    def open(self) -> None:
        self._line.open()
        self._is_set("closed?")  # no other device answers this with an echo and a flag
        self.identity = self._line.ask("id?", lambda reply: _after_echo("id?", reply))

    def close(self) -> None:
        self._line.close()

    def set_open(self, is_open: bool) -> None:
        if is_open:
            if self._is_set("interlock?"):
                raise Interlocked("The shutter's interlock has tripped.")
            # In its other modes, the controller moves the blade by a timer or a trigger.
            self._line.ask("mode=1", lambda reply: _after_echo("mode=1", reply))
        self._set_enabled(is_open)
        if not poll(lambda: self._is_set("closed?") != is_open, self._line.timeout_s):
            raise self._line.error(f"is stuck {'closed' if is_open else 'OPEN'}")

    def _set_enabled(self, enabled: bool) -> None:
        """`ens` toggles, and may work although its reply is lost. So only a query is believed."""
        for _ in range(4):
            if self._is_set("ens?") == enabled:
                return
            with suppress(InstrumentError):
                self._line.exchange("ens")
        raise self._line.error(f"will not {'open' if enabled else 'close'}")

    def _is_set(self, query: str) -> bool:
        flags = {"0": False, "1": True}
        return self._line.ask(query, lambda reply: flags[_after_echo(query, reply)])


def _after_echo(command: str, reply: str) -> str:
    echo, _, answer = reply.partition("\r")
    if echo != command:
        raise ValueError("no echo")
    return answer.strip()
