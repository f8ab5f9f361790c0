"""Finds the frames of unlabelled scans that hold no picocavity, by tracking them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from acquisition.arrays import Array
from acquisition.axis import Axis
from acquisition.errors import UserError
from acquisition.formats.reader import ReadOptions, open_file
from acquisition.stored import StoredScan
from inference.background.opening import CHECKPOINTS
from inference.screening import screen
from inference.tracking.settings import TrackingSettings
from inference.tracking.tracker import FEWEST_POINTS, Tracker, warm_up

MOST_SCANS = 200  # spread evenly over an archive; more would only cost time and memory
MOST_FRAMES = 2000  # that are read of each scan
MARGIN_FRAMES = 3  # a line may be there, too faint to track, just before and after its track
SHORTEST_RUN, LONGEST_RUN = 12, 3 * CHECKPOINTS[-1]


@dataclass(frozen=True, eq=False)
class QuietScan:
    axis: Axis
    counts: Array  # float32 (frames, points): its longest run of quiet frames


def find_quiet_scans(
    paths: Sequence[Path], options: ReadOptions, advance: Callable[[float], None]
) -> tuple[list[QuietScan], int]:
    """Those that have a quiet run, and how many were searched. The advances add up to 1."""
    scans = [
        (path, stored)
        for path in paths
        for stored in open_file(path, options).scans
        if stored.scan.kind == "series" and stored.n_frames >= SHORTEST_RUN
        if len(stored.scan.axis) >= FEWEST_POINTS and np.ptp(stored.scan.best_axis.values)
    ]
    if not scans:
        raise UserError(
            f"{paths[0]} holds no kinetic scan of {SHORTEST_RUN} frames or more, nor does any "
            "other file given. Give time series of single particles, not maps or single spectra."
        )
    units = {stored.scan.best_axis.in_shift_if_known().unit: path for path, stored in scans}
    if len(units) > 1:
        listed = ", and ".join(f"{path} is in {unit}" for unit, path in units.items())
        raise UserError(
            f"The scans must share a unit, but {listed}. Give --x-unit, --laser-nm or "
            "--calibration, or leave some out."
        )
    scans = scans[:: -(-len(scans) // MOST_SCANS)]
    warm_up(TrackingSettings())
    found = []
    for _, stored in scans:
        counts = _longest_quiet_run(stored)
        if len(counts) >= SHORTEST_RUN:
            found.append(QuietScan(stored.scan.best_axis, counts))
        advance(1 / len(scans))
    if not found:
        raise UserError(
            f"No scan has {SHORTEST_RUN} frames in a row without a picocavity or a saturated "
            "pixel. Add scans taken at a lower laser power."
        )
    return found, len(scans)


def _longest_quiet_run(stored: StoredScan) -> Array:
    tracker = Tracker(stored.scan.best_axis, TrackingSettings())
    blocks, peaks, n_frames = [], [], 0
    for frames in stored.blocks():
        blocks.append(screen(frames[: MOST_FRAMES - n_frames], stored.scan, n_frames))
        peaks.append(tracker.process(blocks[-1]).peaks)
        n_frames += len(blocks[-1])
        if n_frames == MOST_FRAMES:
            break
    busy = np.zeros(n_frames, bool)
    busy[np.concatenate([*peaks, tracker.finish().peaks])["frame"]] = True
    busy = ndimage.binary_dilation(busy, iterations=MARGIN_FRAMES)
    busy |= np.concatenate([block.flags for block in blocks]) != 0
    bounds = np.flatnonzero(np.r_[True, busy, True])
    longest = np.diff(bounds).argmax()
    spectra = np.concatenate([block.spectra for block in blocks])
    return spectra[bounds[longest] : bounds[longest + 1] - 1][:LONGEST_RUN].copy()
