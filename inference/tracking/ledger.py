"""Numbers the tracks, groups them into events, and sees that no peak is reported twice."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from acquisition.arrays import Array
from inference.tracking.results import OPENING_FRAMES, Event

# Lines that start within this many frames of the last one seen are the same event, flickering.
EVENT_GAP_FRAMES = 28
# A faint line that lingers must not chain two bursts into one event. So a peak of BURST_SNR starts
# a new event, if the old one has long had no peak of PLAIN_SNR.
PLAIN_SNR, BURST_SNR = 5.0, 8.0
SAME_LINE_WIDTHS = 0.7  # two passes through the opening put one line no further apart than this


@dataclass(slots=True)
class _Event:
    number: int
    first_frame: int
    last_frame: int
    last_plain_frame: int
    n_tracks: int = 0
    closed: bool = False

    def takes(self, frame: int, snr: float) -> bool:
        is_burst = snr >= BURST_SNR and frame - self.last_plain_frame > EVENT_GAP_FRAMES
        return not (self.closed or is_burst)


@dataclass(slots=True, eq=False)
class _Track:
    number: int
    event: _Event
    last_frame: int = -1


class Ledger:
    """Frames count from the scan's first usable one. Every decision goes by frame, not by block."""

    def __init__(self, width_px: float) -> None:
        self._width_px = width_px
        self._tracks: dict[int, _Track] = {}  # by the kernel's id
        self._open: list[_Event] = []
        self._changed: dict[int, _Event] = {}
        self._n_tracks = self._n_events = 0
        self._opening: dict[int, dict[_Track, float]] = {}  # reported positions, by frame
        self._ends: dict[int, int] = {}  # the last frame of each id in the latest opening

    def enter(self, rows: Array) -> tuple[Array, Array]:
        """Which of these ROW rows are news, and the event and track of each that is."""
        entered, checked_at = [], -1
        columns = (
            rows[name].tolist() for name in ("reported_at", "frame", "id", "position", "snr")
        )
        for index, (now, frame, key, position, snr) in enumerate(zip(*columns, strict=True)):
            if now != checked_at:
                self.close_events(checked_at := now)
            track, in_opening = self._tracks.get(key), frame < OPENING_FRAMES
            if in_opening and self._reported_near(frame, position):
                continue
            if track is None or not track.event.takes(frame, snr):
                track = self._tracks[key] = self._new_track(frame, self._ends.get(key, now), snr)
            if in_opening:
                reported = self._opening.setdefault(frame, {})
                if track in reported:
                    continue
                reported[track] = position
            elif frame <= track.last_frame:  # the track that it carries on from had a row there
                continue
            event = self._changed[track.event.number] = track.event
            track.last_frame = frame
            event.first_frame = min(event.first_frame, frame)
            event.last_frame = max(event.last_frame, frame)
            if snr >= PLAIN_SNR:
                event.last_plain_frame = max(event.last_plain_frame, frame)
            entered += [index, event.number, track.number]
        table = np.array(entered, np.int64).reshape(-1, 3)
        return table[:, 0], table[:, 1:]

    def recognise(self, rows: Array) -> None:
        """The opening was tracked afresh: find which known track each new kernel id stands for."""
        votes: Counter[tuple[int, _Track]] = Counter()
        self._tracks, self._ends = {}, {}
        for frame, key, position in rows[["frame", "id", "position"]].tolist():
            self._ends[key] = frame
            if track := self._reported_near(frame, position):
                votes[key, track] += 1
        for (key, track), _ in votes.most_common():
            if key not in self._tracks and track not in self._tracks.values():
                self._tracks[key] = track

    def without_late_events(self, n_frames: int, from_frame: int) -> Array:
        """Which of the opening's frames lie outside plain events that began at or after this one.

        A faint one may be a glimpse of a line that was there all along.
        """
        is_clear = np.ones(n_frames, bool)
        for event in self._open:
            if from_frame <= event.first_frame < event.last_plain_frame:
                is_clear[event.first_frame - 1 : event.last_frame + EVENT_GAP_FRAMES] = False
        return is_clear

    def close_events(self, now: int) -> None:
        """Close those that have been dark for long enough, unless the opening may add to them."""
        if now >= OPENING_FRAMES:
            for event in self._open:
                if now - event.last_frame > EVENT_GAP_FRAMES:
                    self._close(event)

    def close_all(self) -> None:
        for event in self._open:
            self._close(event)

    def take_changes(self, first_frame: int) -> list[Event]:
        """The events that changed since the last call, with `first_frame` added to their frames."""
        changed, self._changed = self._changed, {}
        return [
            Event(n, e.first_frame + first_frame, e.last_frame + first_frame, e.n_tracks, e.closed)
            for n, e in sorted(changed.items())
        ]

    def forget_tracks(self, but: set[int]) -> None:
        """Keeps memory bounded in an endless scan."""
        self._tracks = {key: track for key, track in self._tracks.items() if key in but}

    def _close(self, event: _Event) -> None:
        event.closed = True
        self._changed[event.number] = event
        self._open = [other for other in self._open if other is not event]

    def _reported_near(self, frame: int, position: float) -> _Track | None:
        for track, reported in self._opening.get(frame, {}).items():
            if abs(reported - position) < SAME_LINE_WIDTHS * self._width_px:
                return track
        return None

    def _new_track(self, frame: int, last_frame: int, snr: float) -> _Track:
        for event in reversed(self._open):
            gap = max(frame - event.last_frame, event.first_frame - last_frame)
            if gap <= EVENT_GAP_FRAMES and event.takes(frame, snr):
                break
        else:
            event = _Event(self._n_events, frame, frame, frame)
            self._open.append(event)
            self._n_events += 1
        event.n_tracks += 1
        self._n_tracks += 1
        return _Track(self._n_tracks - 1, event)
