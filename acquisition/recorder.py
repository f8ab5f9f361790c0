"""Writes a run's items to its recording, and hands each to the bus once it is on disk."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from acquisition.arrays import Array
from acquisition.axis import Axis
from acquisition.disk import free_bytes
from acquisition.errors import UserError
from acquisition.items import Frames, Gap, Item, Label, Note, RunEnd, Scan, ScanEnd, join_frames
from acquisition.journal import PAGE_BYTES, JournalWriter, WriteError
from acquisition.recording import FRAMES_FILE, count_lost, read_frames
from acquisition.wire import FRAMES_CODEC, Message

_DISK_CHECK_S = 0.2


class Recorder:
    """The `Sink` of a live run. Any thread may emit. It carries on from what is already there."""

    def __init__(
        self,
        recording: Path,
        min_free_bytes: float = 0,
        calibrate: Callable[[Axis], Axis] | None = None,
    ) -> None:
        self.path = recording
        self.publish: Callable[[Message], None] = lambda _: None
        self._min_free_bytes, self._calibrate = min_free_bytes, calibrate
        self._writer = JournalWriter(recording / FRAMES_FILE, FRAMES_CODEC)
        self.journal = read_frames(recording)
        self._lock = threading.RLock()
        self._disk_checked_at = 0.0
        self._has_warned_of_length = False
        self.last_frame_at: float | None = None  # on the monotonic clock
        self.n_unwritten = 0  # frames that were read but met a full disk
        self.n_lost = count_lost(self.journal)
        self.scan_starts = [entry.frame for entry in self.journal.entries(kinds=["scan"])]
        latest = self.journal.last("scan", "scan_end")
        self._open_scan = latest.item if latest and isinstance(latest.item, Scan) else None

    @property
    def scan_index(self) -> int:
        return self._writer.extent.n_scans - 1

    @property
    def n_frames(self) -> int:
        return self._writer.extent.n_frames

    def history(self) -> Sequence[Scan | Note]:
        items = (entry.item for entry in self.journal.entries(kinds=["scan", "note"]))
        return [item for item in items if isinstance(item, Scan | Note)]

    def counts(self, scan_index: int) -> Array:
        first_frame, stop_frame, *_ = *self.scan_starts[scan_index:], self.n_frames
        items = (entry.item for entry in self.journal.entries(first_frame, stop_frame, ["frames"]))
        return join_frames([item for item in items if isinstance(item, Frames)]).counts

    def emit(self, item: Item) -> None:
        with self._lock:
            match item:
                case Frames():
                    self._emit_frames(item)
                case Scan():
                    self.end_scan("a new scan began")
                    self._append(self._calibrated(item))
                    self._open_scan, self._has_warned_of_length = item, False
                    self.scan_starts.append(self.n_frames)
                case ScanEnd():
                    self.end_scan(item.reason)
                case RunEnd():
                    self.end_scan(item.reason)
                    self._append(item)
                case _:
                    self._append(item)
                    self.n_lost += item.n_lost if isinstance(item, Gap) else 0

    def end_scan(self, reason: str) -> None:
        with self._lock:
            if self._open_scan:
                self._append(ScanEnd(reason))
                self._open_scan = None

    def label(self, text: str, frame: int | None) -> Label:
        """The label for a recorded frame, or for the latest."""
        frame = self.n_frames - 1 if frame is None else frame
        block = (
            next(self.journal.entries(frame, frame + 1, ["frames"]), None) if frame >= 0 else None
        )
        scan = self.journal.scan_at(frame) if block else None
        if not (block and scan and isinstance(block.item, Frames)):
            raise UserError(f"There is no such frame to label: {self.n_frames} are recorded.")
        return Label(text, frame, block.item.counts[frame - block.frame], scan.item)

    def close(self) -> None:
        self.journal.close()
        self._writer.close()

    def _emit_frames(self, frames: Frames) -> None:
        if self._open_scan is None:
            raise RuntimeError("The source gave frames outside a scan.")
        n_points, expected = frames.counts.shape[1], len(self._open_scan.axis)
        step = max(PAGE_BYTES // max(frames.counts[:1].nbytes, 1), 1)
        for start in range(0, len(frames), step):
            try:
                self._append(frames[start : start + step])
            except WriteError:
                self.n_unwritten += len(frames) - start
                raise
        if n_points != expected and not self._has_warned_of_length:
            self._has_warned_of_length = True
            text = f"Frames of {n_points} points arrived on an axis of {expected}: not analysed."
            self._append(Note("warning", text, {"wrong_length": n_points}))
        self.last_frame_at = time.monotonic()
        if self.last_frame_at - self._disk_checked_at > _DISK_CHECK_S:
            self._disk_checked_at = self.last_frame_at
            self._require_room()

    def _require_room(self) -> None:
        """Stopping early leaves room for the last results, and for closing the files."""
        if (free := free_bytes(self.path)) < self._min_free_bytes:
            raise WriteError(
                f"The run has stopped because the disk is nearly full ({free / 1e6:.0f} MB free). "
                "The recording is intact. Free some space, and carry on with --resume."
            )

    def _calibrated(self, scan: Scan) -> Scan:
        """A calibration that does not fit must not cost the frames."""
        if self._calibrate is None:
            return scan
        try:
            return replace(scan, calibrated_axis=self._calibrate(scan.axis))
        except UserError as error:
            self._append(Note("warning", f"This scan is not calibrated. {error}"))
            return scan

    def _append(self, item: Item) -> None:
        self.publish(self._writer.append(item))
