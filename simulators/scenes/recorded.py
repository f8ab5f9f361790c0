"""A recording or vendor file as a scene."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from acquisition.errors import UserError
from acquisition.stored import SpectraFile


class RecordedScene:
    """Gives the file's frames in order, and starts again at its end. Each scan is a sample."""

    def __init__(self, file: SpectraFile) -> None:
        self._scans = [
            stored
            for stored in file.scans
            if stored.n_frames and stored.scan.kind not in ("dark", "background", "focus")
        ]
        if not self._scans:
            raise UserError(f"{file.path} holds no spectra for the simulator to give out.")
        if any(stored.scan.axis != self.axis for stored in self._scans):
            raise UserError(
                f"The scans of {file.path} differ in their x axis, and a simulated instrument has "
                "only one. Use `ramanlive replay` for this file."
            )
        self.n_frames = sum(stored.n_frames for stored in self._scans)
        self._unread: Array
        self.select_sample(0)

    @property
    def axis(self) -> Axis:
        return self._scans[0].scan.axis

    def frames(self, n_frames: int, light: float = 1.0) -> Array:
        while len(self._unread) < n_frames:
            self._unread = np.concatenate([self._unread, next(self._blocks)])
        counts, self._unread = self._unread[:n_frames], self._unread[n_frames:]
        if light == 1.0:
            return counts
        # A file tells nothing of the camera's offset, so each frame's lowest count stands for it.
        offset = counts.min(axis=1, keepdims=True)
        return np.asarray(offset + light * (counts - offset))

    def select_sample(self, index: int) -> None:
        self._blocks = self._blocks_from(index)
        self._unread = next(self._blocks)

    def _blocks_from(self, first_scan: int) -> Iterator[Array]:
        for index in count(first_scan):
            for block in self._scans[index % len(self._scans)].blocks():
                yield block.counts
