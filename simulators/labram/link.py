"""A twin of LabSpec's Raman-AFM server."""

import select
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from acquisition.arrays import Array
from acquisition.errors import UserError
from simulators.labram.detector import acquire, number_text
from simulators.listener import listening
from simulators.sensor import Sensor


class LinkTwin:
    def __init__(self, sensor: Sensor, decimal_mark: str = ".") -> None:
        if (wavelengths_nm := sensor.wavelengths_nm) is None:
            raise UserError(
                "LabSpec's TCP link carries only wavelengths, and the unit of simulator.file is "
                f'{sensor.axis.unit}. Give simulator.x_unit, or set labram.link = "script".'
            )
        self.parameters = {"Exposure": 1.0, "Accumulations": 1.0, "Spectro": 0.0}
        self._sensor = sensor
        self._wavelengths_nm = wavelengths_nm
        self._decimal_mark = decimal_mark
        self._stopping = threading.Event()
        self._exposed_until = 0.0

    @contextmanager
    def serving(self) -> Iterator[int]:
        with listening(self._converse) as port:
            try:
                yield port
            finally:
                self._stopping.set()

    def _converse(self, connection: socket.socket, *_: Any) -> None:
        def has_news(wait_s: float = 0.0) -> bool:
            return self._stopping.is_set() or bool(select.select([connection], [], [], wait_s)[0])

        if self._sensor.faults.disconnected:
            return
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError):
            connection.sendall(b"0 OK ramanlive twin\r\n")
            while True:
                while not has_news(0.05):
                    pass
                # Commands have no terminator: one packet is one command.
                if self._stopping.is_set() or not (request := connection.recv(4096)):
                    return
                request_id, *words = request.decode("latin-1").split(" ")
                if words == ["StartRamanMeasurement", "0"]:
                    reply = self._measure(has_news)
                else:
                    reply = self._answer(words)
                if reply is None:
                    return
                connection.sendall(f"{request_id} {reply}\r\n".encode("latin-1"))
                if words == ["Logout"]:
                    return

    def _answer(self, words: list[str]) -> str:
        match words:
            case ["SetRamanParameter", name, value] if name in self.parameters:
                with suppress(ValueError):
                    if 0 < float(value) <= 36_000:
                        self.parameters[name] = float(value)
                        return "OK"
            case ["EnableSpectralResponse"]:
                return self._array(self._wavelengths_nm)
            case ["Logout"]:
                return "OK"
        return "Unknown"  # LabSpec's own words for an error are not documented

    def _measure(self, hung_up: Callable[[], bool]) -> str | None:
        exposure_s, accumulations = (
            self.parameters["Exposure"],
            int(self.parameters["Accumulations"]),
        )
        # A reply is sent while the next exposure runs, so that the asked rate is kept.
        now = time.monotonic()
        started_at = self._exposed_until if now - self._exposed_until < 0.01 else now
        self._exposed_until = started_at + exposure_s * accumulations * self._sensor.paced
        match acquire(self._sensor, exposure_s, accumulations, started_at, hung_up):
            case None, counts:
                return self._array(counts)
            case "overflow", counts:
                return self._array(counts[: len(counts) // 2])
            case "garbage", _:
                return "OK 3 \xff\x00?"
        return None

    def _array(self, values: Array) -> str:
        return f"OK {len(values)} {number_text(values, self._decimal_mark)}"
