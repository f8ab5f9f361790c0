"""Labels every pair of concurrent tracks, as the frames arrive."""

from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from inference.block import Block
from inference.correlation.history import EventHistory
from inference.correlation.results import Pair
from inference.correlation.settings import CorrelationSettings
from inference.correlation.sums import pearson_probabilities, plain_sums
from inference.correlation.traces import POSITION, WINDOW_FRAMES, describe
from inference.correlation.windows import EventWindows, Window
from inference.tracking.results import PEAK, Tracking


class Correlator:
    """One for each scan. It works in the axis's own unit, whichever that is."""

    def __init__(self, axis: Axis, settings: CorrelationSettings) -> None:
        self._settings = settings
        self._windows = EventWindows(WINDOW_FRAMES)
        self._histories: dict[int, EventHistory] = {}

    def process(self, block: Block, tracking: Tracking) -> list[Pair]:
        if not self._settings.enabled:
            return []
        reports: dict[tuple[int, int, int], Pair] = {}
        for window in self._windows.add(block, tracking):
            if window.event not in self._histories:
                self._histories[window.event] = _new_history(self._settings)
            reports.update((pair.key, pair) for pair in self._histories[window.event].add(window))
        for event in tracking.events:
            if event.closed:
                self._histories.pop(event.event, None)
        return list(reports.values())


def _new_history(settings: CorrelationSettings) -> EventHistory:
    return EventHistory(_plain, pearson_probabilities, settings.short_pair_confidence)


def _plain(traces: Array) -> Array:
    return plain_sums(traces[:, POSITION].copy(), describe(traces))


def warm_up(settings: CorrelationSettings) -> None:
    """Load the network and compile the kernels, so that the first event does not wait for them."""
    if settings.enabled:
        peaks = np.zeros(2 * WINDOW_FRAMES, PEAK)
        peaks["frame"], peaks["track"] = np.divmod(np.arange(len(peaks)), 2)
        _new_history(settings).add(Window(0, 0, peaks))


def model_files(settings: CorrelationSettings) -> list[Path]:
    return []
