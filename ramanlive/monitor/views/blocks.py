"""Reading a range of frames, or of their results, with the scan that each belongs to."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from acquisition.history import History
from acquisition.items import Frames, Scan
from acquisition.wire import Entry
from inference.results import Results

PEAK_DELAY_FRAMES = 8  # the tracker reports a peak once a few later frames have had their say


@dataclass(frozen=True)
class Piece[B: (Frames, Results)]:
    """A block, of which the frames from `first` to before `stop` were asked for."""

    block: B
    frame: int  # the block's first
    first: int
    stop: int
    opening: Entry[Scan]

    def rows(self, pool: int) -> Iterator[tuple[int, slice]]:
        """Each row of `pool` frames that this touches, and the part of the block within it."""
        for row in range(self.first // pool, (self.stop - 1) // pool + 1):
            first, stop = max(row * pool, self.first), min((row + 1) * pool, self.stop)
            if first < stop:
                yield row, slice(first - self.frame, stop - self.frame)


class Blocks[B: (Frames, Results)]:
    def __init__(self, history: History[Any], block_type: type[B]) -> None:
        self._history = history
        self._kinds = ("scan", "frames" if block_type is Frames else "results")
        self._opening: Entry[Scan] | None = None

    def between(
        self, first: int, stop: int, light: bool = False, beyond: int = 0
    ) -> Iterator[Piece[B]]:
        """Also the blocks of `beyond` frames more, as pieces with no rows."""
        for entry in self._history.entries(first, stop + beyond, self._kinds, light=light):
            if isinstance(entry.item, Scan):
                self._opening = entry
                continue
            if self._opening is None or self._opening.scan != entry.scan:
                # The results that close a scan stand at the first frame of the next.
                self._opening = self._history.scan_at(entry.frame - (len(entry.item) == 0))
            if self._opening:
                end = min(stop, entry.frame + len(entry.item))
                yield Piece(entry.item, entry.frame, max(first, entry.frame), end, self._opening)
