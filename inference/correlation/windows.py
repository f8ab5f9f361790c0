"""Cuts each event's peaks into windows that do not depend on how the frames were blocked."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from acquisition.arrays import Array
from inference.block import UNUSABLE, Block
from inference.tracking.results import LATE_FRAMES, OPENING_FRAMES, PEAK, Tracking

_UNUSABLE = int(UNUSABLE)


@dataclass(frozen=True, eq=False)
class Window:
    event: int
    first_frame: int
    peaks: Array  # PEAK rows, at least one: all that the event will ever have in these frames


def usable_frames(block: Block) -> list[int]:
    """In plain Python, which is quicker than NumPy for the one-frame blocks of a live run."""
    flags = enumerate(block.flags.tolist(), block.first_frame)
    return [frame for frame, flag in flags if not flag & _UNUSABLE]


class EventWindows:
    """A window is given out once no late peak can fall in it, or when its event closes."""

    def __init__(self, n_frames: int) -> None:
        self._n_frames = n_frames
        self._waiting = bytearray()  # PEAK rows: joining many small structured arrays is slow
        self._first_frames: dict[int, int] = {}
        self._n_cut: dict[int, int] = {}
        self._latest_usable: deque[int] = deque(maxlen=OPENING_FRAMES + 1)

    def add(self, block: Block, tracking: Tracking) -> list[Window]:
        """The windows that this block completes, in order for each event."""
        self._waiting += tracking.peaks.tobytes()
        closed = set()
        for event in tracking.events:
            self._first_frames[event.event] = event.first_frame
            if event.closed:
                closed.add(event.event)
        self._latest_usable.extend(usable_frames(block))
        is_past_opening = len(self._latest_usable) > OPENING_FRAMES
        settled_frame = self._latest_usable[-LATE_FRAMES] if is_past_opening else 0
        windows: list[Window] = []
        for number, first_frame in list(self._first_frames.items()):
            start = first_frame + self._n_cut.get(number, 0) * self._n_frames
            if number in closed:
                windows += self._cut(number, start, np.iinfo(np.int64).max)
                del self._first_frames[number]
                self._n_cut.pop(number, None)
            elif (n_due := (settled_frame - start) // self._n_frames) > 0:
                windows += self._cut(number, start, start + n_due * self._n_frames)
                self._n_cut[number] = self._n_cut.get(number, 0) + n_due
        return windows

    def _cut(self, event: int, start: int, stop: int) -> list[Window]:
        waiting = np.frombuffer(self._waiting, PEAK)
        due = (waiting["event"] == event) & (waiting["frame"] < stop)
        self._waiting = bytearray(waiting.compress(~due).tobytes())
        peaks = waiting.compress(due)
        index = (peaks["frame"] - start) // self._n_frames
        return [
            Window(event, start + i * self._n_frames, peaks.compress(index == i))
            for i in np.unique(index[index >= 0]).tolist()
        ]
