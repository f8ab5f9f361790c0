"""Numbers the tracks, groups them into events, and sees that no peak is reported twice."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from acquisition.arrays import Array
from inference.tracking.results import OPENING_FRAMES, Event

# Lines that start within this many frames of the last one seen are the same event, flickering.
EVENT_GAP_FRAMES = 16


@dataclass(slots=True)
class _Event:
    number: int
    first_frame: int
    last_frame: int
    n_tracks: int = 0
    closed: bool = False


@dataclass(slots=True)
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
        self._opening: dict[int, list[tuple[float, _Track]]] = {}  # what was reported, by frame

    def enter(self, rows: Array) -> tuple[Array, Array]:
        """Which of these ROW rows are news, and the event and track of each that is."""
        entered, checked_at = [], -1
        columns = (rows[name].tolist() for name in ("reported_at", "frame", "id", "position"))
        for index, (now, frame, key, position) in enumerate(zip(*columns, strict=True)):
            if now != checked_at:
                self.close_events(checked_at := now)
            if frame < OPENING_FRAMES and self._reported_near(frame, position):
                continue
            track = self._tracks.get(key)
            if track is None or track.event.closed:
                track = self._tracks[key] = self._new_track(frame)
            if frame > track.last_frame:
                event = self._changed[track.event.number] = track.event
                track.last_frame = frame
                if frame > event.last_frame:
                    event.last_frame = frame
                entered += [index, event.number, track.number]
                if frame < OPENING_FRAMES:
                    self._opening.setdefault(frame, []).append((position, track))
        table = np.array(entered, np.int64).reshape(-1, 3)
        return table[:, 0], table[:, 1:]

    def recognise(self, rows: Array) -> None:
        """The opening was tracked afresh: find which known track each new kernel id stands for."""
        votes: Counter[tuple[int, int]] = Counter()
        known = {}
        for frame, key, position in rows[["frame", "id", "position"]].tolist():
            if track := self._reported_near(frame, position):
                votes[key, track.number] += 1
                known[track.number] = track
        self._tracks = {}
        for (key, number), _ in votes.most_common():
            if key not in self._tracks and number in known:
                self._tracks[key] = known.pop(number)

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
            Event(
                number,
                e.first_frame + first_frame,
                e.last_frame + first_frame,
                e.n_tracks,
                e.closed,
            )
            for number, e in sorted(changed.items())
        ]

    def forget_tracks(self, but: set[int]) -> None:
        """Keeps memory bounded in an endless scan."""
        self._tracks = {key: track for key, track in self._tracks.items() if key in but}

    def _close(self, event: _Event) -> None:
        event.closed = True
        self._changed[event.number] = event
        self._open = [other for other in self._open if other is not event]

    def _reported_near(self, frame: int, position: float) -> _Track | None:
        reported = self._opening.get(frame, ())
        return next((t for x, t in reported if abs(x - position) < 0.7 * self._width_px), None)

    def _new_track(self, frame: int) -> _Track:
        for event in self._open:
            if event.first_frame - OPENING_FRAMES <= frame <= event.last_frame + EVENT_GAP_FRAMES:
                break
        else:
            event = _Event(self._n_events, frame, frame)
            self._open.append(event)
            self._n_events += 1
        event.first_frame = min(event.first_frame, frame)
        event.n_tracks += 1
        self._n_tracks += 1
        return _Track(self._n_tracks - 1, event)
