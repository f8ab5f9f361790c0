"""A LabRAM as a `Spectrometer`, through the TCP link of LabSpec's Raman-AFM option."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from acquisition.errors import InstrumentError
from drivers.labram.numbers import parse_numbers
from drivers.labram.settings import LabramSettings
from drivers.progress import BatchedSpectrometer, Refused

TIMEOUT_S = 60.0
ANSWER_S = 5.0  # for a greeting or a logout
LONGEST_REPLY_BYTES = 2**24


class LabramTcp(BatchedSpectrometer):
    def __init__(
        self,
        settings: LabramSettings,
        laser_nm: float | None = None,
        timeout_s: float | None = None,
    ) -> None:
        super().__init__(settings.accumulations, laser_nm, timeout_s or TIMEOUT_S, batches=False)
        self._settings = settings
        self._address = f"{settings.host}:{settings.port}"
        self._identity = f"LabSpec at {self._address}"
        self._answer_s = min(self._timeout_s, ANSWER_S)
        self._socket: socket.socket | None = None
        self._received = bytearray()
        self._id = 0

    def open(self) -> None:
        self._disconnect()
        try:
            with self._link_errors():
                address = self._settings.host, self._settings.port
                self._socket = socket.create_connection(address, self._answer_s)
            greeting = self._line(self._answer_s) or ""
            if greeting.split()[1:2] != ["OK"]:
                raise InstrumentError(
                    f"The server at {self._address} sent {greeting[:60]!r}, not LabSpec's "
                    "greeting. Check the port, and that no other program is logged in."
                )
            words = " ".join(greeting.split()[2:])[:100]
            self._identity = f"LabSpec at {self._address} ({words})"
            self._set("Accumulations", self._accumulations, "labram.accumulations")
            if self._settings.centre_nm is not None:
                self._set("Spectro", self._settings.centre_nm, "labram.centre_nm")
        except BaseException:
            self._disconnect()
            raise

    def _disconnect(self) -> None:
        with suppress(InstrumentError):
            self._send("Logout")
            self._line(self._answer_s)
        self._drop()

    def _drop(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None
        self._received.clear()

    def _prepare(self, exposure_s: float) -> float:
        if self._socket is None:
            self.open()
        exposure_s = max(1e-6, round(exposure_s, 6))
        self._set("Exposure", exposure_s, f"an exposure of {exposure_s:g} s")
        wavelengths_nm = _array(self._command("EnableSpectralResponse"))
        if len(wavelengths_nm) == 0 or not np.all(wavelengths_nm > 0):
            raise InstrumentError("LabSpec sent an empty wavelength axis.")
        self._wavelengths = Axis(wavelengths_nm, "nm")
        return exposure_s

    def _request(self, n_frames: int) -> None:
        self._send("StartRamanMeasurement 0")

    def _collect(self, wait_s: float) -> None:
        if (line := self._line(wait_s)) is None:
            return
        counts = _array(self._body(line))
        if len(counts) == len(self._wavelengths):
            self._deliver(self._wavelengths, counts[None], np.array([time.time()]))
        else:
            self._lose(1, f"LabSpec sent {len(counts)} points, not {len(self._wavelengths)}")

    def _cancel(self) -> None:
        """The link cannot abort. A spectrum that is nearly done is waited for, or we hang up."""
        if not self._failure and self._due_at - time.monotonic() < self._answer_s:
            self._collect(2 * self._answer_s)
        if self._n_due:
            self._drop()

    def _set(self, parameter: str, value: float, setting: str) -> None:
        number = np.format_float_positional(float(value), trim="-")
        with self._applying(setting):
            self._command(f"SetRamanParameter {parameter} {number}")

    def _command(self, command: str) -> str:
        self._send(command)
        if (line := self._line(self._timeout_s)) is None:
            self._drop()
            raise InstrumentError(f"LabSpec did not answer {command} in {self._timeout_s:g} s.")
        return self._body(line)

    def _body(self, line: str) -> str:
        reply_id, status, body = [*line.split(" ", 2), "", ""][:3]
        if reply_id != str(self._id):
            raise InstrumentError(f"LabSpec answered command {self._id} with {line[:60]!r}.")
        if status != "OK":
            raise Refused(f"LabSpec answered {line[:100]!r}.")
        return body

    def _send(self, command: str) -> None:
        self._id += 1
        with self._link_errors():
            self._connection(self._answer_s).sendall(f"{self._id} {command}".encode())

    def _line(self, wait_s: float) -> str | None:
        deadline = time.monotonic() + wait_s
        while b"\r\n" not in self._received:
            with self._link_errors():
                try:
                    chunk = self._connection(deadline - time.monotonic()).recv(2**16)
                except TimeoutError:
                    return None
                if not chunk or len(self._received) > LONGEST_REPLY_BYTES:
                    raise ConnectionError("its reply never ends" if chunk else "it hung up")
            self._received += chunk
            if time.monotonic() > deadline + self._answer_s:  # bytes trickle in without end
                return None
        line, _, self._received = self._received.partition(b"\r\n")
        return line.decode("latin-1")

    def _connection(self, timeout_s: float) -> socket.socket:
        if self._socket is None:
            raise ConnectionError("not connected")
        self._socket.settimeout(max(timeout_s, 0.001))
        return self._socket

    @contextmanager
    def _link_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._drop()
            raise InstrumentError(
                f"LabSpec does not answer at {self._address} ({error}). Start its Raman-AFM "
                "server, and check host and port under [instrument.labram]."
            ) from error


def _array(body: str) -> Array:
    numbers = parse_numbers(body)
    if len(numbers) == 0 or numbers[0] != len(numbers) - 1:
        raise InstrumentError(f"LabSpec sent an array of the wrong length: {body[:60]!r}.")
    return numbers[1:]
