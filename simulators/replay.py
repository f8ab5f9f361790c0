"""A file or recording as a live source, at its recorded pace or a multiple of it."""

import queue
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from acquisition.arrays import Array
from acquisition.commands import Command, Finish, Pause, Seek, SetSpeed, Start
from acquisition.items import Frames, Item, Label, ScanEnd
from acquisition.source import RunState, Sink, SourceStatus
from acquisition.stored import SpectraFile

UNTIMED_INTERVAL_S = 0.037  # the pace of a file that has no times
_CONTROLS = ("start", "pause", "speed", "seek")


class Replay:
    """Seeking forward runs flat out to the frame, so that no frame goes unrecorded or unanalysed.

    Seeking back starts a new scan there.
    """

    def __init__(
        self,
        file: SpectraFile,
        speed: float | None,
        *,
        first_frame: int = 0,
        hold_at_end: bool = False,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._file, self._n_frames = file, file.n_frames
        self._speed, self._hold_at_end, self._clock = speed, hold_at_end, clock
        self._frame = first_frame  # the next to be sent
        self._hurry_until = 0
        self._state: RunState = "acquiring"
        self._leave: Literal["finish", "rewind"] | None = None
        self._interval_s: float | None = None
        self._played_s = 0.0  # file time since the last frame was due
        self._ticked_at = clock()

    def status(self) -> SourceStatus:
        interval_s = self._interval_s / self._speed if self._interval_s and self._speed else None
        return SourceStatus(
            self._state,
            f"Replay of {self._file.path.name}",
            _CONTROLS,
            frame_interval_s=interval_s,
            replay_frame=self._frame,
            replay_n_frames=self._n_frames,
            replay_speed=self._speed,
        )

    def run(self, sink: Sink, inbox: queue.Queue[Command]) -> None:
        while self._leave != "finish":
            self._leave = None
            self._play(sink, inbox)
            sink.emit(ScanEnd("complete" if self._leave is None else "left early"))
            if self._leave is None:
                self._state = "finished"
                if not self._hold_at_end:
                    return
                while self._leave is None:
                    self._obey(inbox.get())

    def _play(self, sink: Sink, inbox: queue.Queue[Command]) -> None:
        shift = sink.n_frames - self._frame  # from the file's frame numbers to the run's
        first_frame = self._frame
        previous_s = np.nan
        self._played_s, self._ticked_at = 0.0, self._clock()
        for item in self._items_from(first_frame):
            if isinstance(item, Frames):
                self._send_when_due(item, frame_intervals_s(item, previous_s), sink, inbox)
                previous_s = item.time_s[-1]
            elif not isinstance(item, Label):
                sink.emit(item)
            elif item.frame >= first_frame:
                sink.emit(replace(item, frame=item.frame + shift))
            if self._leave:
                return

    def _items_from(self, first_frame: int) -> Iterator[Item]:
        frame = 0
        for stored in self._file.scans:
            if frame + stored.n_frames <= first_frame and frame < first_frame:
                frame += stored.n_frames
                continue
            yield replace(stored.scan, source_frame=max(frame, first_frame))
            for item in stored.items():
                if isinstance(item, Frames):
                    skipped, frame = max(first_frame - frame, 0), frame + len(item)
                    if skipped < len(item):
                        yield item[skipped:]
                elif frame >= first_frame:
                    yield item

    def _send_when_due(
        self, frames: Frames, intervals_s: Array, sink: Sink, inbox: queue.Queue[Command]
    ) -> None:
        sent = 0
        while sent < len(frames):
            due_s = np.cumsum(intervals_s[sent:])
            self._interval_s = float(intervals_s[sent]) or self._interval_s
            self._wait(float(due_s[0]), inbox)
            if self._leave:
                return
            if self._frame < self._hurry_until:
                count = min(self._hurry_until - self._frame, len(due_s))
            elif self._speed is None:
                count = len(due_s)
            else:
                count = int(np.searchsorted(due_s, self._played_s, side="right"))
            sink.emit(frames[sent : sent + count])
            self._played_s = max(self._played_s - float(due_s[count - 1]), 0.0)
            self._frame += count
            sent += count

    def _wait(self, due_s: float, inbox: queue.Queue[Command]) -> None:
        """Obey commands until `due_s` of the file's time has been played."""
        while not self._leave:
            self._tick()
            if self._frame < self._hurry_until:
                wait_s = 0.0
            elif self._state == "paused":
                wait_s = 3600.0
            else:
                wait_s = max(due_s - self._played_s, 0) / self._speed if self._speed else 0.0
            try:
                command = inbox.get(timeout=min(wait_s, 3600.0))
            except queue.Empty:
                if wait_s == 0:
                    return
            else:
                self._tick()
                self._obey(command)

    def _tick(self) -> None:
        now = self._clock()
        if self._state == "acquiring" and self._speed:
            self._played_s += (now - self._ticked_at) * self._speed
        self._ticked_at = now

    def _obey(self, command: Command) -> None:
        match command:
            case Finish():
                self._leave = "finish"
            case Pause() if self._state == "acquiring":
                self._state = "paused"
            case Start() if self._state == "paused":
                self._state = "acquiring"
            case SetSpeed(speed):
                self._speed = speed
            case Seek(frame):
                frame = min(frame, self._n_frames - 1)
                self._hurry_until = frame + 1  # so that a paused replay shows the frame
                if frame < self._frame:
                    self._frame, self._leave = frame, "rewind"
                    self._state = "paused" if self._state == "paused" else "acquiring"


def frame_intervals_s(frames: Frames, previous_s: float) -> Array:
    """The file's time before each frame."""
    intervals_s = np.diff(frames.time_s, prepend=previous_s).clip(min=0)
    intervals_s[~np.isfinite(intervals_s)] = UNTIMED_INTERVAL_S
    intervals_s[~frames.counts.any(axis=1)] = 0  # rows of zeros were never measured
    return intervals_s
