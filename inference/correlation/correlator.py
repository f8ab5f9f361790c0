"""Labels every pair of concurrent tracks, as the frames arrive."""

from functools import cache, partial
from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from inference.block import Block
from inference.correlation.history import EventHistory
from inference.correlation.network import FILES, SHIPPED, Network
from inference.correlation.results import Pair
from inference.correlation.settings import CorrelationSettings
from inference.correlation.sums import pearson_probabilities, plain_sums
from inference.correlation.traces import WINDOW_FRAMES, describe
from inference.correlation.windows import EventWindows, Window
from inference.tracking.results import PEAK, Tracking

_open_network = cache(Network)


class Correlator:
    """One for each scan. Tracks are scaled by their own motion, so any axis will do."""

    def __init__(self, settings: CorrelationSettings) -> None:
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
    if settings.method == "positions":
        summer, judge = partial(_window_sums, None), pearson_probabilities
        return EventHistory(summer, judge, settings.short_pair_confidence)
    network = _open_network(settings.model or SHIPPED)
    return EventHistory(
        partial(_window_sums, network),
        partial(network.probabilities, method=settings.method),
        settings.short_pair_confidence,
    )


def _window_sums(network: Network | None, traces: Array) -> Array:
    described = describe(traces)
    plain = plain_sums(traces, described)
    return np.concatenate([plain, network.learnt_sums(described)], -1) if network else plain


def warm_up(settings: CorrelationSettings) -> None:
    """Read the network afresh and compile the kernels, so that no event waits for them."""
    _open_network.cache_clear()
    if settings.enabled:
        peaks = np.zeros(2 * WINDOW_FRAMES, PEAK)
        peaks["frame"], peaks["track"] = np.divmod(np.arange(len(peaks)), 2)
        _new_history(settings).add(Window(0, 0, peaks))


def model_files(settings: CorrelationSettings) -> list[Path]:
    if not settings.enabled or settings.method == "positions":
        return []
    return [(settings.model or SHIPPED) / name for name in FILES]
