"""Reading the SDK's ring buffer, which overwrites unread frames without a word."""

import numpy as np

from acquisition.errors import InstrumentError
from acquisition.items import Frames, Gap
from drivers.andor.binding import Code, Library, check

BYTES_PER_READ = 2**20
OVERFLOW = "the camera's buffer overflowed"
N_TRIES = 8


class RingReader:
    """Reads one acquisition. The SDK numbers its frames from 1, and a jump in them is a loss."""

    def __init__(
        self,
        sdk: Library,
        n_pixels: int,
        accumulating: bool,
        n_frames: int,
        start_s: float,
        cycle_s: float,
    ) -> None:
        self._sdk = sdk
        self._n_pixels = n_pixels
        self._call = "GetImages" if accumulating else "GetImages16"
        self._dtype = np.dtype(np.int32 if accumulating else np.uint16)
        self._batch = max(1, BYTES_PER_READ // (n_pixels * self._dtype.itemsize))
        self._n_frames = n_frames
        self._start_s = start_s
        self._cycle_s = cycle_s
        self.n_passed = 0  # read or lost

    @property
    def finished(self) -> bool:
        return self.n_passed == self._n_frames

    def take(self) -> list[Frames | Gap]:
        """One batch of the oldest frames that are still there. Does not wait."""
        for attempt in range(N_TRIES):
            code, (first, newest) = self._sdk.attempt("GetNumberNewImages")
            if code == Code.NO_NEW_DATA or self.finished:
                return []
            check("GetNumberNewImages", code)
            if not 1 <= first <= newest:
                raise InstrumentError(f"The camera offered frames {first} to {newest}.")
            # In a full ring the oldest frames are overwritten as they are read: keep ahead.
            first = max(first + (newest - first) * attempt // N_TRIES, self.n_passed + 1)
            if first > newest:
                return []
            if first > self._n_frames:
                return self._lose_up_to(self._n_frames)
            last = min(newest, first + self._batch - 1, self._n_frames)
            if items := self._copy(first, last):
                return items
        raise InstrumentError("The camera overwrote its frames faster than they could be read.")

    def drain(self) -> list[Frames | Gap]:
        """All that is left, once the camera is idle, reconciled with the number that it took."""
        items: list[Frames | Gap] = []
        while batch := self.take():
            items += batch
        (n_taken,) = self._sdk("GetTotalNumberImagesAcquired")
        return items + self._lose_up_to(min(n_taken, self._n_frames))

    def _copy(self, first: int, last: int) -> list[Frames | Gap]:
        counts = np.empty((last - first + 1, self._n_pixels), self._dtype)
        code, (valid_first, valid_last) = self._sdk.attempt(
            self._call, first, last, counts.ctypes.data, counts.size
        )
        if code == Code.GENERAL_ERROR:
            return []
        check(self._call, code)
        if not first <= valid_first <= valid_last <= last:
            raise InstrumentError(
                f"The camera was asked for frames {first} to {last}, "
                f"and gave {valid_first} to {valid_last}."
            )
        if valid_first != first:  # where in the array such frames lie is not documented
            return []
        items = self._lose_up_to(first - 1)
        self.n_passed = valid_last
        time_s = self._start_s + np.arange(first - 1, valid_last) * self._cycle_s
        return [*items, Frames(counts[: len(time_s)], time_s)]

    def _lose_up_to(self, index: int) -> list[Frames | Gap]:
        if index <= self.n_passed:
            return []
        n_lost, self.n_passed = index - self.n_passed, index
        return [Gap(n_lost, OVERFLOW)]
