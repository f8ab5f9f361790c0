"""Whether a process answers, and how fast its frames come."""

import time
from collections import deque

from acquisition.bus.protocol import FeedState
from acquisition.journal import Extent

_RATE_WINDOW_S = 3.0


class Pulse[S]:
    """One thread writes it and any may read it. Times are `time.monotonic()`."""

    def __init__(self) -> None:
        self.status: S | None = None  # the last that was heard
        self.extent = Extent()
        self.fault: str | None = None  # why the last request failed
        self.heard_at = time.monotonic()
        self.frames_per_s: float | None = None
        self._arrivals: deque[tuple[float, int]] = deque()

    @property
    def answering(self) -> bool:
        return self.status is not None and self.fault is None

    def hear(self, state: FeedState[S]) -> None:
        self.extent, self.status = state.extent, state.status
        self.fault, self.heard_at = None, time.monotonic()

    def time_frames(self, last_frame_age_s: float | None) -> None:
        """Timing the frames, not the polls, keeps the rate of a slow instrument steady."""
        arrivals = self._arrivals
        if last_frame_age_s is None:
            arrivals.clear()
        elif not arrivals or arrivals[-1][1] != self.extent.n_frames:
            arrivals.append((self.heard_at - last_frame_age_s, self.extent.n_frames))
        while len(arrivals) > 2 and arrivals[-1][0] - arrivals[1][0] > _RATE_WINDOW_S:
            arrivals.popleft()
        elapsed_s = arrivals[-1][0] - arrivals[0][0] if arrivals else 0.0
        self.frames_per_s = (arrivals[-1][1] - arrivals[0][1]) / elapsed_s if elapsed_s else None
