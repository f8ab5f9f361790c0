"""One acquisition of the camera's twin."""

import math
import time
from collections import deque

import numpy as np

from acquisition.arrays import Array
from simulators.faults import FaultKind
from simulators.sensor import Sensor

FULL_SCALE = 2**16 - 1
BYTES_AHEAD = 2**20  # of the reader: making more would only hold it up


class Ring:
    """The ring buffer. It needs no thread: frames that the clock says are due are made on asking.

    Frames count from 1, and `taken` is the latest that has been made.
    """

    def __init__(
        self,
        sensor: Sensor,
        capacity: int,
        n_frames: float,
        exposure_s: float,
        accumulations: int,
        cycle_s: float,
    ) -> None:
        self._sensor = sensor
        self._capacity = capacity
        self._n_frames = n_frames
        self._exposure_s = exposure_s
        self._accumulations = accumulations
        self._cycle_s = cycle_s
        self._started_at = time.perf_counter()
        self._blocks: deque[tuple[int, Array]] = deque()  # each with the index of its first frame
        self._batch = max(1, BYTES_AHEAD // (2 * len(sensor.axis)))
        self._aborted = False
        self.taken = 0
        self.oldest_unread = 1
        self.fault: FaultKind | None = None  # one that has ended the flow of frames

    @property
    def finished(self) -> bool:
        return self._aborted or self.taken >= self._n_frames

    def abort(self) -> None:
        self._n_frames = self._n_due() if self._sensor.paced else self.taken
        self._aborted = True

    def seconds_to_next(self) -> float:
        if self.finished or self.fault:
            return math.inf
        due_at = self._started_at + (self.taken + 1) * self._cycle_s
        return max(0.0, due_at - time.perf_counter()) if self._sensor.paced else 0.0

    def update(self) -> None:
        if self.fault:
            return
        due = self._n_due()
        self._forget_before(due - self._capacity + 1)
        self.taken = max(self.taken, self.oldest_unread - 1)  # never seen, so never made
        due = min(due, self.oldest_unread - 1 + self._batch)
        while self.taken < due and self._expose(due - self.taken):
            pass

    def read(self, first: int, out: Array, columns: Array | None) -> None:
        for start, block in self._blocks:
            low, high = max(start, first), min(start + len(block), first + len(out))
            if low < high:
                rows = block[low - start : high - start]
                out[low - first : high - first] = rows if columns is None else rows[:, columns]
        self._forget_before(first + len(out))

    def _n_due(self) -> int:
        if self._sensor.paced:
            return int(
                min((time.perf_counter() - self._started_at) / self._cycle_s, self._n_frames)
            )
        return int(min(self.oldest_unread - 1 + min(self._batch, self._capacity), self._n_frames))

    def _expose(self, n_frames: int) -> bool:
        """False if no frame was made. A fault waits until earlier frames have been read."""
        if self._sensor.faults.due and self.oldest_unread <= self.taken:
            return False
        fault, counts = self._sensor.expose(n_frames, self._exposure_s, self._accumulations)
        if fault == "overflow":
            self._forget_before(self.taken + len(counts) + 1)
        elif fault:
            self.fault = fault
        else:
            if counts.dtype != np.uint16:
                whole = np.rint(np.nan_to_num(counts))
                counts = np.clip(whole, 0, FULL_SCALE * self._accumulations).astype(np.int32)
            self._blocks.append((self.taken + 1, counts))
        self.taken += len(counts)
        return len(counts) > 0

    def _forget_before(self, index: int) -> None:
        self.oldest_unread = max(self.oldest_unread, index)
        while self._blocks and self._blocks[0][0] + len(self._blocks[0][1]) <= self.oldest_unread:
            self._blocks.popleft()
