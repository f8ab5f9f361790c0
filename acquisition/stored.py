"""The one view that every reader gives of a file or a recording."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.items import Frames, Item, Scan


@dataclass(frozen=True)
class StoredScan:
    """A scan whose frames are read on demand, in blocks of a few megabytes at most."""

    scan: Scan
    n_frames: int
    # All that follows the Scan item, up to the next. A plain file yields only Frames.
    items: Callable[[], Iterator[Item]]
    # Just these frames, without reading those before. A recording's journal does this itself.
    seek: Callable[[range], Iterator[Frames]] | None = None
    frame_names: Sequence[str] = ()  # of a series that was joined from one-frame files

    def blocks(self) -> Iterator[Frames]:
        return (item for item in self.items() if isinstance(item, Frames))


def name_frames(scan: Scan, frame_names: Sequence[str], in_scan: Array) -> Array:
    """What each of these frames is a spectrum of: its own file, or else the scan."""
    if not frame_names:
        return np.full(len(in_scan), scan.name)
    return np.array([frame_names[row] for row in in_scan], str)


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
