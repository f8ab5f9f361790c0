"""A LabRAM as a `Spectrometer`, through ramanlive_bridge.vbs, which describes the files."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from acquisition.errors import InstrumentError, UserError
from acquisition.formats.units import laser_or_none, named_unit
from acquisition.spectrometer import SpectrometerStatus
from drivers.labram.numbers import parse_numbers
from drivers.labram.settings import LabramSettings
from drivers.progress import SHORTEST_POLL_S, BatchedSpectrometer

SCRIPT = "ramanlive_bridge.vbs"
VERSION = 1
TIMEOUT_S = 60.0
# The script answers a greeting or a cancellation at once, but on a share Windows can take 10 s to
# show that.
ANSWER_S = 12.0
NO_TEMPERATURE_C = -1000


def script_for(folder: Path) -> bytes:
    """The script with its folder filled in. It is pure ASCII, so no code page can alter it."""
    units = np.frombuffer(str(folder).encode("utf-16-le"), "<u2")
    quoted = "".join(
        chr(unit) if 32 <= unit < 127 and chr(unit) != '"' else f'" & ChrW({unit}) & "'
        for unit in units
    )
    text = (files("drivers.labram") / SCRIPT).read_text(encoding="utf-8")
    return text.replace('"FOLDER"', f'"{quoted}"').replace("\n", "\r\n").encode("ascii")


class LabramBridge(BatchedSpectrometer):
    def __init__(
        self,
        settings: LabramSettings,
        laser_nm: float | None = None,
        timeout_s: float | None = None,
    ) -> None:
        super().__init__(settings.accumulations, laser_nm, timeout_s or TIMEOUT_S)
        if settings.bridge_folder is None:
            raise UserError(
                "Set instrument.labram.bridge_folder to a new folder on LabSpec's computer."
            )
        self._folder = settings.bridge_folder
        self._centre_pm = round(1000 * (settings.centre_nm or 0))
        self._identity = f"LabSpec's bridge script in {self._folder}"
        self._answer_s = min(self._timeout_s, ANSWER_S)
        self._temperature_c: float | None = None

    def open(self) -> None:
        script = self._folder / SCRIPT
        with self._folder_errors():
            self._folder.mkdir(parents=True, exist_ok=True)
            if not script.exists():
                script.write_bytes(script_for(self._folder))
            self._request(0)
            deadline = time.monotonic() + self._answer_s
            while (greeting := self._take_result()) is None:
                if time.monotonic() > deadline:
                    self._withdraw()
                    raise InstrumentError(
                        f"LabSpec does not answer. In LabSpec 6, open the script {script}, "
                        "run it, and leave it running."
                    )
                time.sleep(SHORTEST_POLL_S)
        if greeting[0].get("version") != str(VERSION):
            raise UserError(
                f"{script} is from another version of ramanlive. Stop it and delete it. Then run "
                "`ramanlive doctor`, which writes the new one, and run that in LabSpec."
            )
        reading = parse_numbers(greeting[0].get("temperature_c", ""))
        self._temperature_c = next((float(t) for t in reading if t != NO_TEMPERATURE_C), None)

    def status(self) -> SpectrometerStatus:
        return replace(super().status(), temperature_c=self._temperature_c)

    def _disconnect(self) -> None:
        """Nothing is held open."""

    def _prepare(self, exposure_s: float) -> float:
        self._temperature_c = None  # it is read only on connecting, and would go stale
        return max(1, round(1e6 * exposure_s)) / 1e6  # to LabSpec, 0 s means auto-exposure

    def _request(self, n_frames: int) -> None:
        self._id = secrets.token_hex(8)
        self._next_result = min(1, n_frames)
        self._expected_at = time.monotonic() + self._frame_s
        exposure_us = round(1e6 * self._exposure_s)
        line = f"{n_frames} {exposure_us} {self._accumulations} {self._centre_pm} {VERSION}\r\n"
        with self._folder_errors():
            self._file(".partial").write_bytes(line.encode("ascii"))
            self._file(".partial").rename(self._file(".request"))

    def _collect(self, wait_s: float) -> None:
        with self._folder_errors():
            if not self._take_frames():
                # Looking costs little, and an unpaced twin is always early.
                delay_s = min(self._poll_delay_s(self._expected_at), 2 * SHORTEST_POLL_S)
                time.sleep(min(wait_s, delay_s))

    def _cancel(self) -> None:
        with self._folder_errors():
            try:
                self._withdraw()
            finally:
                self._take_frames()

    def _withdraw(self) -> None:
        with suppress(FileNotFoundError):
            self._file(".request").unlink()
            return
        self._file(".cancel").touch()
        deadline = time.monotonic() + self._answer_s
        while self._file(".running").exists():
            if time.monotonic() > deadline:
                raise InstrumentError("LabSpec did not stop. Check that its script is running.")
            time.sleep(SHORTEST_POLL_S)
        with suppress(OSError):  # the script deletes it too
            self._file(".cancel").unlink()

    def _take_frames(self) -> bool:
        n_due = self._n_due
        while self._n_due and (taken := self._take_result()):
            result, unix_s = taken
            self._expected_at = time.monotonic() + self._frame_s
            if "lost" in result:
                self._lose(1, result["lost"])
                continue
            try:
                axis, counts = _spectrum(result)
            except InstrumentError as error:
                self._lose(1, str(error))
                raise
            self._deliver(axis, counts[None], np.array([unix_s]))
        return self._n_due < n_due

    def _take_result(self) -> tuple[dict[str, str], float] | None:
        """The next result and the time when it was written."""
        path = self._file(f"-{self._next_result}.result")
        try:
            unix_s = path.stat().st_mtime
            text = path.read_text(encoding="utf-16", errors="replace")
            path.unlink()
        except FileNotFoundError, PermissionError:  # a virus scanner may hold a new file
            return None
        except UnicodeError as error:
            raise InstrumentError(f"{path} is not a result of the bridge script.") from error
        self._next_result += 1
        result = dict(line.partition("=")[::2] for line in text.splitlines())
        if "error" in result:
            raise InstrumentError(f"LabSpec reported an error: {result['error']}")
        return result, unix_s

    def _file(self, ending: str) -> Path:
        return self._folder / f"{self._id}{ending}"

    @contextmanager
    def _folder_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InstrumentError(
                f"instrument.labram.bridge_folder cannot be used: {error}."
            ) from error


def _spectrum(result: dict[str, str]) -> tuple[Axis, Array]:
    x, counts, laser = (parse_numbers(result.get(key, "")) for key in ("x", "counts", "laser_nm"))
    if not 0 < len(x) == len(counts):
        raise InstrumentError(f"LabSpec sent {len(x)} x values and {len(counts)} counts.")
    laser_nm = laser_or_none(float(laser[0])) if len(laser) else None
    return Axis(x, named_unit(result.get("unit", "")) or "unknown", laser_nm), counts
