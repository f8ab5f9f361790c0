"""A Renishaw inVia as a `Spectrometer`: a series of short measurements in WiRE's queue."""

import math
import secrets
import struct
import time
from contextlib import suppress
from itertools import count
from pathlib import Path, PureWindowsPath

import numpy as np

from acquisition.errors import InstrumentError, UserError
from acquisition.formats.reader import open_file
from acquisition.formats.text import read_text
from drivers.progress import BatchedSpectrometer, Refused
from drivers.renishaw.ecm import Ecm
from drivers.renishaw.settings import RenishawSettings

TIMEOUT_S = 120.0  # WiRE may change the laser and move the grating before it measures
CALL_TIMEOUT_S = 30.0
# With polls that fail, and with a file that is not there yet: on a share, Windows can take 10 s
# to show it.
PATIENCE_S = 15.0
ABORT_S = 0.5


class Renishaw(BatchedSpectrometer):
    def __init__(
        self,
        settings: RenishawSettings,
        laser_nm: float | None = None,
        timeout_s: float | None = None,
    ) -> None:
        super().__init__(settings.accumulations, laser_nm, timeout_s or TIMEOUT_S, settings.series)
        if settings.data_folder is None:
            raise UserError("Set instrument.renishaw.data_folder: WiRE saves its spectra there.")
        if (settings.template is None) == (settings.remote_template is None):
            raise UserError(
                "Set one of template and remote_template under [instrument.renishaw], to a .wxm "
                "template of one spectrum that was saved from WiRE."
            )
        if settings.template is None:
            self._template = {"remoteString": settings.remote_template}
        else:
            self._template = {"wxmString": read_text(settings.template)}
        self._settings = settings
        self._folder = settings.data_folder
        self._ecm = Ecm(settings.host, settings.port, min(self._timeout_s, CALL_TIMEOUT_S))
        self._identity = f"WiRE at {self._ecm.address}"
        self._patience_s = min(self._timeout_s / 2, PATIENCE_S)
        stem = f"ramanlive_{time.strftime('%Y%m%d_%H%M%S')}_{secrets.token_hex(3)}"
        self._names = (f"{stem}_{number:06}.wdf" for number in count())
        self._handle: int | None = None
        self._failing_since: float | None = None
        if settings.laser_power_percent is not None:
            self._metadata["laser_power_percent"] = settings.laser_power_percent

    def open(self) -> None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InstrumentError(
                f"instrument.renishaw.data_folder cannot be reached: {error}."
            ) from error
        with suppress(Refused):  # only one source knows this call; a refusal still proves WiRE
            self._identity = f"WiRE {self._ecm.call('version')} at {self._ecm.address}"
        self._disconnect()

    def _disconnect(self) -> None:
        """Take our measurement off the queue. If WiRE is away, that waits for the next `open`."""
        if self._handle is None:
            return
        with suppress(InstrumentError):
            for method in ("Queue.Abort", "Queue.Remove"):
                with suppress(Refused):
                    self._call(method)
            self._handle = None

    def _call(self, method: str, **params: object) -> object:
        return self._ecm.call(method, handle=self._handle, **params)

    def _prepare(self, exposure_s: float) -> float:
        return max(1, round(1000 * exposure_s)) / 1000  # WiRE takes whole milliseconds

    def _request(self, n_frames: int) -> None:
        self._disconnect()
        handle = self._ecm.call("Queue.Add", paused=True, monitor=False, **self._template)
        if not isinstance(handle, int):
            raise InstrumentError(f"WiRE answered Queue.Add with {handle!r}, not a handle.")
        self._handle = handle
        with self._applying(f"an exposure of {self._exposure_s:g} s"):
            self._call("Measurement.SetExposure", exposure=round(1000 * self._exposure_s))
        self._call("Measurement.SetAccumulations", accumulations=self._accumulations)
        if self._settings.laser_power_percent is not None:
            self._set_laser_power(self._settings.laser_power_percent)
        if n_frames > 1:
            series = [n_frames, 0, self._frame_s, "s", "Time"]
            self._call("Measurement.SetMap", seriesParam=series)
        self._path = self._set_filename(next(self._names))
        self._call("Queue.Continue")
        self._poll_at, self._failing_since = 0.0, None

    def _set_laser_power(self, percent: float) -> None:
        offered = self._call("Measurement.GetLaserPowers")
        if not (isinstance(offered, list) and all(isinstance(p, int | float) for p in offered)):
            raise InstrumentError(f"WiRE gave {offered!r} as its laser powers.")
        power = next((p for p in offered if math.isclose(p, percent, rel_tol=1e-3)), None)
        if power is None:
            raise UserError(
                f"instrument.renishaw.laser_power_percent is {percent:g}. "
                f"Choose one that WiRE offers: {', '.join(f'{p:g}' for p in offered)}."
            )
        self._call("Measurement.SetLaserPower", power=power)

    def _set_filename(self, name: str) -> Path:
        remote = self._settings.remote_data_folder
        asked = PureWindowsPath(remote, name) if remote else self._folder / name
        given = self._call("Measurement.SetFilename", filename=str(asked))
        # WiRE may number the name. It cannot send us outside the folder.
        given_name = PureWindowsPath(given).name if isinstance(given, str) else ""
        return self._folder / (given_name if given_name.startswith(Path(name).stem) else name)

    def _collect(self, wait_s: float) -> None:
        early_s = self._poll_at - time.monotonic()
        time.sleep(max(0.0, min(early_s, wait_s)))
        if early_s > wait_s:
            return
        self._poll()
        self._poll_at = time.monotonic() + self._poll_delay_s(self._due_at)

    def _poll(self) -> None:
        complete = False
        try:
            # The other states are not documented, so all of them count as unfinished.
            if complete := self._call("Queue.GetMeasurementState") == "COMPLETE":
                self._read_file()
        except InstrumentError as error:
            self._failing_since = self._failing_since or time.monotonic()
            if time.monotonic() - self._failing_since <= self._patience_s:
                return
            if complete:
                self._lose(self._n_due, str(error))
            raise
        self._failing_since = None
        if complete:
            if self._n_due:
                self._lose(self._n_due, "WiRE ended a measurement early")
            self._remove()

    def _cancel(self) -> None:
        try:
            with suppress(Refused):  # it may have just finished
                self._call("Queue.Abort")
            deadline = time.monotonic() + ABORT_S
            while time.monotonic() < deadline:
                if self._call("Queue.GetMeasurementState") in ("IDLE", "COMPLETE"):
                    break
                time.sleep(0.05)
        finally:
            with suppress(InstrumentError):  # there is no file if no spectrum was finished
                self._read_file()
        self._remove()

    def _remove(self) -> None:
        with suppress(Refused):
            self._call("Queue.Remove")
        self._handle = None

    def _read_file(self) -> None:
        try:
            if _holds_no_spectrum(self._path):
                return
            stored = open_file(self._path).scans[0]
            blocks = list(stored.blocks())
        except (UserError, OSError) as error:
            raise InstrumentError(
                f"WiRE's file cannot be read: {error} Check that data_folder under "
                "[instrument.renishaw] is where WiRE saves."
            ) from error
        if stored.n_frames > self._n_due:
            self._n_due = 0
            raise UserError(
                f"{self._path} holds {stored.n_frames} spectra, which is more than were asked for. "
                "Use a template of one spectrum, not of a map or a series."
            )
        time_s = np.concatenate([block.time_s for block in blocks])
        if not np.isfinite(time_s).all():
            time_s = np.arange(len(time_s)) * self._frame_s
        started_unix_s = stored.scan.started_unix_s or time.time() - time_s[-1]
        counts = np.concatenate([block.counts for block in blocks])
        self._deliver(stored.scan.axis, counts, started_unix_s + time_s)
        if not self._settings.keep_files:
            with suppress(OSError):  # WiRE may still hold it
                self._path.unlink()


def _holds_no_spectrum(path: Path) -> bool:
    with path.open("rb") as file:
        tag, capacity, collected = struct.unpack("<4s60xQQ", file.read(80).ljust(80, b"\0"))
    return bool(tag == b"WDF1" and capacity > collected == 0)
