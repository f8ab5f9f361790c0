"""The one view that every reader gives of a file or a recording."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from acquisition.items import Frames, Item, Scan


@dataclass(frozen=True)
class StoredScan:
    """A scan whose frames are read on demand, in blocks of a few megabytes at most."""

    scan: Scan
    n_frames: int
    # All that follows the Scan item, up to the next. A plain file yields only Frames.
    items: Callable[[], Iterator[Item]]

    def blocks(self) -> Iterator[Frames]:
        return (item for item in self.items() if isinstance(item, Frames))


@dataclass(frozen=True)
class SpectraFile:
    path: Path
    format: str
    scans: Sequence[StoredScan]
    n_missing: int = 0  # frames that were planned but never taken, or that the instrument lost
    notices: Sequence[str] = ()  # what the user should know, such as "times are estimated"

    @property
    def n_frames(self) -> int:
        return sum(stored.n_frames for stored in self.scans)
