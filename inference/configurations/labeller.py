"""Keeps each event's mean picocavity spectrum, and labels it from saved prototypes."""

from pathlib import Path

import numpy as np
from numba import njit

from acquisition.arrays import Array
from acquisition.axis import Axis
from acquisition.errors import UserError
from inference.block import Block
from inference.configurations.prototypes import NONE, load_prototypes
from inference.configurations.results import EventSpectrum
from inference.configurations.settings import ConfigurationSettings
from inference.configurations.signature import Resampler, signature
from inference.correlation.windows import EventWindows, usable_frames
from inference.tracking.results import LATE_FRAMES, OPENING_FRAMES, Tracking

REPORT_FRAMES = 50
KEPT_FRAMES = max(REPORT_FRAMES + LATE_FRAMES, OPENING_FRAMES) + 1  # no window waits for longer


class EventLabeller:
    """One for each scan. Frames in which an event has flickered off are left out of its mean."""

    def __init__(self, axis: Axis, settings: ConfigurationSettings) -> None:
        self._windows = EventWindows(REPORT_FRAMES)
        self._kept = np.zeros((KEPT_FRAMES, len(axis)), np.float32)  # the latest usable residuals
        self._kept_frames = np.full(KEPT_FRAMES, -1, np.int64)
        self._sums: dict[int, tuple[Array, int]] = {}
        self._matcher = _Matcher(settings.prototypes, axis) if settings.prototypes else None

    def process(self, block: Block, tracking: Tracking) -> list[EventSpectrum]:
        grown = set()
        residuals = self._kept, self._kept_frames, tracking.residual, block.first_frame
        for window in self._windows.add(block, tracking):
            total, n_frames = self._sums.get(window.event) or (np.zeros(self._kept.shape[1]), 0)
            frames = np.unique(window.peaks["frame"])
            _add_frames(total, frames, *residuals)
            self._sums[window.event] = total, n_frames + len(frames)
            grown.add(window.event)
        reports = [self._report(event) for event in sorted(grown)]
        for event in tracking.events:
            if event.closed:
                self._sums.pop(event.event, None)
        _keep_frames(np.array(usable_frames(block), np.int64), *residuals)
        return reports

    def _report(self, event: int) -> EventSpectrum:
        total, n_frames = self._sums[event]
        spectrum = (total / n_frames).astype(np.float32)
        configuration = self._matcher.label(spectrum) if self._matcher else None
        return EventSpectrum(event, spectrum, configuration, n_frames)


class _Matcher:
    def __init__(self, path: Path, axis: Axis) -> None:
        self._prototypes = load_prototypes(path)
        unit = axis.in_shift_if_known().unit
        if unit != self._prototypes.axis.unit:
            raise UserError(
                f"The prototypes in {path} are for an axis in {self._prototypes.axis.unit}, but "
                f"this scan's is in {unit}. Give a calibration, or train them on scans like this."
            )
        self._resample = Resampler(axis, self._prototypes.axis)

    def label(self, spectrum: Array) -> int | None:
        (label,) = self._prototypes.nearest(signature(self._resample(spectrum))[None]).tolist()
        return None if label == NONE else int(label)


@njit(cache=True)
def _add_frames(
    total: Array, frames: Array, kept: Array, kept_frames: Array, block: Array, first_frame: int
) -> None:
    """Frame by frame, so that rounding does not depend on the size of the blocks."""
    for frame in frames:
        is_new = frame >= first_frame
        row = block[frame - first_frame] if is_new else kept[(kept_frames == frame).argmax()]
        for point in range(len(total)):
            total[point] += row[point]


@njit(cache=True)
def _keep_frames(
    frames: Array, kept: Array, kept_frames: Array, block: Array, first_frame: int
) -> None:
    for frame in frames[-len(kept) :]:
        oldest = kept_frames.argmin()
        kept_frames[oldest] = frame
        for point in range(kept.shape[1]):
            kept[oldest, point] = block[frame - first_frame, point]


def warm_up(settings: ConfigurationSettings) -> None:
    """Check the prototypes and compile the kernels, so that the first event does not wait."""
    if settings.prototypes:
        load_prototypes(settings.prototypes)
    frames, residual = np.zeros(1, np.int64), np.zeros((1, 1), np.float32)
    _add_frames(np.zeros(1), frames, residual, frames, residual, 0)
    _keep_frames(frames, residual, frames, residual, 0)


def model_files(settings: ConfigurationSettings) -> list[Path]:
    return [settings.prototypes] if settings.prototypes else []
