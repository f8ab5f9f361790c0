"""A watched folder as a `Source`. Every spectrum that is saved to it is recorded once."""

import hashlib
import os
import queue
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import asdict, fields, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from acquisition.commands import Command, Finish, Pause, Start, Stop
from acquisition.errors import UserError
from acquisition.formats.reader import ReadOptions, open_file
from acquisition.items import Frames, Note, Scan, ScanEnd
from acquisition.source import RunState, Sink, SourceStatus
from acquisition.stored import SpectraFile
from drivers.folder.ledger import Ledger, Reading
from drivers.folder.listing import FileState, Listing
from drivers.folder.settings import FolderSettings

POLL_S = 0.25
IDLE_SHARE = 10  # a large folder is listed less often, so that listing takes a tenth of the time


class FolderSource:
    def __init__(
        self, settings: FolderSettings, laser_nm: float | None = None, n_frames: int | None = None
    ) -> None:
        """The run ends after the file that brings it to `n_frames`."""
        if settings.path is None:
            raise UserError("Set instrument.folder.path to the folder that spectra are saved to.")
        self.folder = settings.path.resolve()
        self._settings = settings
        self._options = ReadOptions(x_unit=settings.x_unit, laser_nm=laser_nm)
        self._n_frames = n_frames
        self._listing = Listing(self.folder, settings.pattern, settings.settle_s)
        self._state: RunState = "starting"
        self._detail = ""
        self._told: set[str] = set()
        self._series: Scan | None = None  # still open for further files

    def status(self) -> SourceStatus:
        controls = ("start", "pause", "stop")
        return SourceStatus(self._state, f"Folder {self.folder}", controls, self._detail)

    def check(self) -> None:
        """Raises `UserError` if the folder cannot be listed."""
        try:
            self._listing.settled()
        except OSError as error:
            raise UserError(
                f"instrument.folder.path, {self.folder}, cannot be listed: {error.strerror}. "
                "Create the folder, or correct the path."
            ) from error

    def run(self, sink: Sink, inbox: queue.Queue[Command]) -> None:
        self._sink, self._inbox = sink, inbox
        if not (history := sink.history()):
            self.check()
        with closing(Ledger(self._settings.ledger)) as self._ledger:
            self._resume([item for item in history if isinstance(item, Note)])
            self._state, wait_s = "acquiring", 0.0
            while self._obey(wait_s):
                started = time.monotonic()
                files = [] if self._held else self._look()
                wait_s = max(
                    min(POLL_S, self._settings.settle_s / 2),
                    IDLE_SHARE * (time.monotonic() - started),
                )
                for file in files:
                    if not self._obey(0.0) or self._held:
                        break
                    self._take(file)
            self._end_series()
        self._state = "finished"

    @property
    def _held(self) -> bool:
        return self._state in ("paused", "stopped")

    def _obey(self, wait_s: float) -> bool:
        """False once the run is over."""
        if self._n_frames is not None and self._sink.n_frames >= self._n_frames:
            self._state = "finished"
        deadline = time.monotonic() + wait_s
        with suppress(queue.Empty):
            while self._state != "finished":
                match self._inbox.get(timeout=max(0.0, deadline - time.monotonic())):
                    case Finish():
                        self._state = "finished"
                    case Start():
                        self._state = "acquiring"
                    case Pause():
                        self._state = "paused"
                    case Stop():
                        self._state = "stopped"
                        self._end_series()
        return self._state != "finished"

    def _resume(self, notes: list[Note]) -> None:
        """The recording is the truth: the run may have died before it told the ledger."""
        self._told = {note.text for note in notes if note.kind == "skip"}
        begun: list[Any] = [note.details for note in notes if "digest" in note.details]
        begun.append({"first_frame": self._sink.n_frames})
        latest = {}
        for details, following in pairwise(begun):
            reading = Reading(**{field.name: details[field.name] for field in fields(Reading)})
            n_landed = following["first_frame"] - details["first_frame"]
            latest[reading.path] = replace(reading, n_recorded=reading.n_recorded + n_landed)
        for reading in latest.values():
            known = self._ledger.get(reading.path)  # another run may have read it since
            if known is None or _progress(known) < _progress(reading):
                self._ledger.put(reading)

    def _look(self) -> list[FileState]:
        try:
            files = self._listing.settled()
        except OSError as error:
            if self._state != "reconnecting":
                self._state, self._detail = "reconnecting", f"The folder is away: {error}."
                self._sink.emit(Note("warning", self._detail))
            return []
        self._state, self._detail = "acquiring", ""
        return files

    def _take(self, file: FileState) -> None:
        known = self._ledger.get(_key(file))
        if known and _progress(known) == (file.modified_ns, file.size, known.n_frames):
            self._listing.handled(file)
            return
        try:
            # It is read through first, so that nothing of a bad file is recorded.
            spectra = open_file(file.path, self._options)
            digest, digest_of_known = _digests(spectra, known.n_frames if known else 0)
            if FileState.of(file.path) != file:
                return
        except Exception as error:  # no file, however strange, may end a night's run
            self._skip(file, str(error) if isinstance(error, UserError) else repr(error))
            if isinstance(error.__context__ or error, OSError):  # such as a writer's lock
                self._listing.postpone(file)
            else:
                self._listing.handled(file)
            return
        reading = Reading(_key(file), file.size, file.modified_ns, spectra.n_frames, digest, 0)
        if known and known.digest == digest_of_known:  # saved again, perhaps with more spectra
            reading = replace(reading, n_recorded=known.n_recorded)
        elif moved := self._moved_from(reading):
            reading = replace(reading, n_recorded=moved.n_recorded)
        if reading.n_recorded < reading.n_frames and not self._record(file, spectra, reading):
            return
        self._ledger.put(replace(reading, n_recorded=reading.n_frames))
        self._listing.handled(file)

    def _moved_from(self, reading: Reading) -> Reading | None:
        for other in self._ledger.with_digest(reading.digest):
            if other.modified_ns == reading.modified_ns and not _is_copy(reading, other):
                return other
        return None

    def _skip(self, file: FileState, reason: str) -> None:
        text = f"Skipped {self._name(file)}: {reason}"
        if text not in self._told:
            self._told.add(text)
            self._sink.emit(Note("skip", text, {"file": self._name(file)}))

    def _record(self, file: FileState, spectra: SpectraFile, reading: Reading) -> bool:
        """False if the file was taken away part-way."""
        name, first_frame = self._name(file), self._sink.n_frames
        text = " ".join([f"Reading {name}.", *spectra.notices])
        self._sink.emit(Note("info", text, asdict(reading) | {"first_frame": first_frame}))
        joins = self._settings.one_series and spectra.n_frames == 1
        in_scan, whole = None, True
        blocks = _blocks(spectra, reading.n_recorded)
        while True:
            try:
                scan, frames = next(blocks)
            except StopIteration:
                break
            except (UserError, OSError) as error:
                self._skip(file, str(error))
                n_recorded = reading.n_recorded + self._sink.n_frames - first_frame
                self._ledger.put(replace(reading, n_recorded=n_recorded))
                whole = False
                break
            if joins:
                frames = self._in_series(scan, frames, file.modified_ns / 1e9)
            elif scan is not in_scan:
                self._end_series()
                if in_scan:
                    self._sink.emit(ScanEnd())
                in_scan = scan
                title = f"{name} {scan.name}" if len(spectra.scans) > 1 else name
                self._sink.emit(replace(scan, name=title, metadata=scan.metadata | {"file": name}))
            self._sink.emit(frames)
        if in_scan:
            self._sink.emit(ScanEnd())
        return whole

    def _in_series(self, scan: Scan, frames: Frames, saved_unix_s: float) -> Frames:
        if self._series is None or self._series.axis != scan.axis:
            self._end_series()
            self._series = replace(
                scan,
                kind="series",
                name=self.folder.name,
                started_unix_s=saved_unix_s,
                coordinate_names=(),
            )
            self._sink.emit(self._series)
        time_s = saved_unix_s - (self._series.started_unix_s or 0.0)
        return Frames(frames.counts, np.array([time_s]))

    def _end_series(self) -> None:
        if self._series:
            self._series = None
            self._sink.emit(ScanEnd())

    def _name(self, file: FileState) -> str:
        return _printable(file.path.relative_to(self.folder).as_posix())


def _printable(name: str) -> str:
    """A name from an old share may not be valid Unicode."""
    return name.encode(errors="backslashreplace").decode()


def _key(file: FileState) -> str:
    return _printable(file.path.as_posix())


def _is_copy(reading: Reading, other: Reading) -> bool:
    """Whether `other` is still there, and is not this very file spelt another way.

    On Windows a path has many spellings: in another case, or on a share with no drive letter.
    """
    try:
        there, here = Path(other.path).stat(), Path(reading.path).stat()
    except OSError:
        return False
    return there.st_mtime_ns == other.modified_ns and not os.path.samestat(there, here)


def _progress(reading: Reading) -> tuple[int, int, int]:
    return reading.modified_ns, reading.size, reading.n_recorded


def _blocks(spectra: SpectraFile, n_skipped: int = 0) -> Iterator[tuple[Scan, Frames]]:
    for stored in spectra.scans:
        for frames in stored.blocks():
            if len(frames) > n_skipped:
                yield stored.scan, frames[n_skipped:]
            n_skipped = max(0, n_skipped - len(frames))


def _digests(spectra: SpectraFile, n_first: int) -> tuple[str, str]:
    """Of all the counts, and of those in the first frames."""
    whole, first = hashlib.sha256(), hashlib.sha256()
    for _, frames in _blocks(spectra):
        counts = np.ascontiguousarray(frames.counts, "<f8")
        whole.update(counts.data)
        first.update(counts[:n_first].tobytes())
        n_first = max(0, n_first - len(counts))
    return whole.hexdigest(), first.hexdigest()
