"""Dark and background references, and the scans to which they apply."""

import math
from dataclasses import dataclass, replace

import numpy as np

from acquisition.arrays import Array
from acquisition.items import Note, Scan
from acquisition.source import Sink


@dataclass(frozen=True, eq=False)
class _Reference:
    scan: Scan
    mean: Array

    def mismatch(self, scan: Scan) -> str | None:
        if self.scan.axis != scan.axis:
            return "it was taken on another spectral axis"
        taken_s, now_s = self.scan.exposure_s or 0.0, scan.exposure_s or 0.0
        if not math.isclose(taken_s, now_s, rel_tol=1e-4):
            return f"it was taken at {taken_s:g} s and the exposure is now {now_s:g} s"
        return None


def sound_mean(counts: Array) -> Array | None:
    """The mean of the frames that are neither blank nor broken; None if there are none.

    Each pixel's highest and lowest value are left out, and with them the cosmic rays.
    """
    is_sound = np.isfinite(counts).all(axis=1) & (counts != counts[:, :1]).any(axis=1)
    if not is_sound.any():
        return None
    ordered = np.sort(counts[is_sound], axis=0)
    kept = ordered[1:-1] if len(ordered) > 2 else ordered
    return np.asarray(kept.mean(axis=0, dtype=np.float64), np.float32)


class References:
    """Every reference of a run. A scan gets the latest of each kind that matches it."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._taken: dict[str, list[_Reference]] = {"dark": [], "background": []}
        self._in_use: set[str] = set()
        history = sink.history()
        scans = [item for item in history if isinstance(item, Scan)]
        for note in history:
            match note:
                case Note(details={"reference_scan": int(index)}):
                    if (mean := sound_mean(sink.counts(index))) is not None:
                        self._keep(scans[index], mean)

    def _keep(self, scan: Scan, mean: Array) -> None:
        self._taken[scan.kind].append(_Reference(scan, mean))
        self._in_use.add(scan.kind)

    def add(self, scan: Scan, mean: Array) -> None:
        """Use the scan that has just ended. The note is what a resumed run finds it by."""
        self._keep(scan, mean)
        text = f"The {scan.kind} is subtracted from later scans at {scan.exposure_s:g} s."
        self._sink.emit(Note("info", text, {"reference_scan": self._sink.scan_index}))

    def attach(self, scan: Scan) -> Scan:
        if scan.kind in self._taken:
            return scan
        return replace(
            scan, dark=self._find("dark", scan), background=self._find("background", scan)
        )

    def _find(self, kind: str, scan: Scan) -> Array | None:
        for reference in reversed(self._taken[kind]):
            if reference.mismatch(scan) is None:
                if kind not in self._in_use:
                    self._in_use.add(kind)
                    self._sink.emit(Note("info", f"An earlier {kind} applies again."))
                return reference.mean
        if kind in self._in_use:
            self._in_use.remove(kind)
            why = self._taken[kind][-1].mismatch(scan)
            self._sink.emit(
                Note("warning", f"The {kind} is no longer subtracted: {why}. Take a new {kind}.")
            )
        return None
