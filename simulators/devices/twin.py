"""A device behind a loopback socket, which pyserial and pyvisa-py reach like the real port."""

import select
import socket
import threading
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal, Self

# "timeout" and "garbage" spoil the reply of a command that the device has obeyed.
DeviceFault = Literal["timeout", "disconnect", "garbage"]


class DeviceTwin:
    """Serves one client at a time, like a serial port. Its state outlives the connection."""

    command_end = b"\r"  # empty: whatever arrives together is one command
    reply_end = "\r"

    def __init__(self, faults: Mapping[DeviceFault, int] | None = None) -> None:
        self.received: deque[str] = deque(maxlen=1000)
        self.plugged_in = True
        self._every = dict(faults or {})
        self._once: list[tuple[str, DeviceFault]] = []
        self._n_commands = 0

    def answer(self, command: str) -> str | None:
        """The reply without its ending, or None for silence."""
        raise NotImplementedError

    def inject(self, fault: DeviceFault, on: str) -> None:
        """Spoil the next command that equals `on`."""
        self._once.append((on, fault))

    @property
    def address(self) -> str:
        return f"socket://127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        self._bell, self._rope = socket.socketpair()  # closing the rope wakes the thread
        self._thread = threading.Thread(target=self._serve, name=type(self).__name__, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._rope.close()
        self._thread.join(5)
        self._bell.close()
        self._listener.close()

    def _await(self, waiting: socket.socket) -> bool:
        """False when the twin is shutting down."""
        return self._bell not in select.select([waiting, self._bell], [], [])[0]

    def _serve(self) -> None:
        while self._await(self._listener):
            with suppress(OSError), self._listener.accept()[0] as client:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._talk(client)
                # A reset instead of an orderly end would make pyserial leak its socket.
                client.shutdown(socket.SHUT_WR)
                while self._await(client) and client.recv(4096):
                    pass

    def _talk(self, client: socket.socket) -> None:
        unread = b""
        while self._await(client) and (data := client.recv(4096)) and self.plugged_in:
            unread += data
            *lines, unread = unread.split(self.command_end) if self.command_end else (unread, b"")
            for line in lines:
                command = line.decode("ascii", "replace").strip()
                fault = self._fault_for(command)
                if fault == "disconnect":
                    return
                self.received.append(command)
                reply = self.answer(command)
                if reply is not None and fault != "timeout":
                    text = "\x00\xfe~\xff" if fault == "garbage" else reply
                    client.sendall((text + self.reply_end).encode("latin-1"))

    def _fault_for(self, command: str) -> DeviceFault | None:
        self._n_commands += 1
        for index, (on, fault) in enumerate(self._once):
            if on == command:
                del self._once[index]
                return fault
        due = (fault for fault, every in self._every.items() if self._n_commands % every == 0)
        return next(due, None)
