"""A serial port on which every exchange has a deadline and every failure is an InstrumentError."""

import time
from collections.abc import Callable
from contextlib import suppress

import serial

from acquisition.errors import InstrumentError, UserError

POLL_S = 0.005
LONGEST_REPLY_BYTES = 4096


class SerialLine:
    def __init__(
        self, device: str, port: str, baud: int, timeout_s: float, *, send_end: str, reply_end: str
    ) -> None:
        self._device, self._url, self._baud = device, port, baud
        self._send_end, self._reply_end = send_end, reply_end
        self.timeout_s = timeout_s
        self._port: serial.Serial | None = None

    def error(self, what: str) -> InstrumentError:
        return InstrumentError(f"The {self._device} on {self._url} {what}.")

    def open(self) -> None:
        self.close()
        try:
            self._port = serial.serial_for_url(
                self._url,
                baudrate=self._baud,
                timeout=self.timeout_s,
                write_timeout=self.timeout_s,
                exclusive=True,
            )
        except ValueError as error:
            raise UserError(f"[{self._device}] port or baud is not usable: {error}") from error
        except OSError as error:
            raise self.error(
                f"cannot be opened ({error}). Check the cable and [{self._device}] port, "
                "and that no other program has the port"
            ) from error

    def close(self) -> None:
        port, self._port = self._port, None
        if port is not None:
            with suppress(OSError):
                port.close()

    def exchange(self, command: str, end: str | None = None, timeout_s: float | None = None) -> str:
        """Send a command once, and return the reply without its ending."""
        if self._port is None:
            raise self.error("is not connected")
        ending = (end or self._reply_end).encode("ascii")
        deadline_s = time.monotonic() + (timeout_s or self.timeout_s)
        reply = b""
        try:
            self._port.reset_input_buffer()  # a late reply must not pass for this one
            self._port.write((command + self._send_end).encode("ascii"))
            while not reply.endswith(ending) and len(reply) < LONGEST_REPLY_BYTES:
                # A reply that came while this process was held up is not late.
                if time.monotonic() > deadline_s and not self._port.in_waiting:
                    break
                reply += self._port.read(1)
        except Exception as error:  # an unplugged adapter also raises termios.error
            raise self.error(f"was disconnected ({error})") from error
        if not reply.endswith(ending):
            raise self.error(
                f"did not answer {command!r} in time. Check that it is switched on, "
                f"and that [{self._device}] names its port and baud rate"
            )
        return reply.removesuffix(ending).decode("ascii", "replace").strip()

    def ask[T](self, command: str, parse: Callable[[str], T], end: str | None = None) -> T:
        """For a command that is safe to repeat: a lost or garbled reply gets a second try.

        `parse` raises ValueError or LookupError on a reply that makes no sense.
        """
        with suppress(InstrumentError):
            return self._ask_once(command, parse, end)
        return self._ask_once(command, parse, end)

    def _ask_once[T](self, command: str, parse: Callable[[str], T], end: str | None) -> T:
        reply = self.exchange(command, end)
        try:
            return parse(reply)
        except ValueError, LookupError:
            raise self.error(f"answered {command!r} with {reply[:60]!r}") from None


def poll(condition: Callable[[], bool], timeout_s: float) -> bool:
    """Whether the condition came true in time."""
    deadline_s = time.monotonic() + timeout_s
    while time.monotonic() < deadline_s:
        if condition():
            return True
        time.sleep(POLL_S)
    return condition()
