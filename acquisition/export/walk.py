"""One pass through a file for a writer, which gathers its notes on the way."""

from collections.abc import Callable, Iterator
from itertools import accumulate

import numpy as np

from acquisition.arrays import Array
from acquisition.formats.contents import Contents, Remark, ScanFacts
from acquisition.items import Frames, Gap, Item, Label, Note, ScanEnd
from acquisition.stored import SpectraFile


class NarrowType(Exception):
    """Counts do not fit the type of those that came before them in the same array."""


class Walk:
    def __init__(
        self, file: SpectraFile, advance: Callable[[int], None], as_float64: bool = False
    ) -> None:
        self.file = file
        self.first_frames = [0, *accumulate(stored.n_frames for stored in file.scans)]
        self._advance, self._as_float64 = advance, as_float64
        self._notes: list[Remark] = []

    def n_frames(self, scans: list[int]) -> int:
        return sum(self.file.scans[index].n_frames for index in scans)

    def coordinate_names(self, scans: list[int]) -> list[str]:
        scans_names = (self.file.scans[index].scan.coordinate_names for index in scans)
        return list(dict.fromkeys(name for names in scans_names for name in names))

    def blocks(self, index: int, names: list[str]) -> Iterator[tuple[int, Frames, Array]]:
        """A scan's blocks, each with its first frame's number and its coordinates by `names`."""
        stored, frame = self.file.scans[index], self.first_frames[index]
        columns = [names.index(name) for name in stored.scan.coordinate_names]
        for item in stored.items():
            if not isinstance(item, Frames):
                self._notes += _remarks(index, frame, item)
                continue
            coordinates = np.full((len(item), len(names)), np.nan)
            if item.coordinates is not None:
                coordinates[:, columns] = item.coordinates
            yield frame, item, coordinates
            frame += len(item)
            self._advance(len(item))

    def counts(self, frames: Frames, dtype: np.dtype[np.generic] | None) -> Array:
        """The counts in the type of the array that they join; None for its first block."""
        if dtype is None:
            dtype = np.dtype(float) if self._as_float64 else frames.counts.dtype
        if not (self._as_float64 or np.can_cast(frames.counts.dtype, dtype)):
            raise NarrowType
        return np.ascontiguousarray(frames.counts, dtype)

    def contents(self) -> Contents:
        """To be called last."""
        for index, stored in enumerate(self.file.scans):
            if not stored.n_frames:  # such as a particle that was skipped, with its reason
                for item in stored.items():
                    self._notes += _remarks(index, self.first_frames[index], item)
        return Contents(
            source=self.file.path.resolve().name,
            n_missing=self.file.n_missing,
            scans=[ScanFacts.of(stored.scan, stored.n_frames) for stored in self.file.scans],
            notes=sorted(self._notes, key=lambda note: note.scan),
        )


def _remarks(scan: int, frame: int, item: Item) -> list[Remark]:
    match item:
        case Note():
            return [Remark(scan, frame, item.kind, item.text, item.details)]
        case Label():
            return [Remark(scan, item.frame, "label", item.text)]
        case Gap():
            return [Remark(scan, frame, "gap", item.reason, {"n_lost": item.n_lost})]
        case ScanEnd() if item != ScanEnd():
            return [Remark(scan, frame, "scan_end", item.reason)]
    return []
