"""Percentiles of a whole night's latencies, in constant memory."""

import math

import numpy as np

_LOWEST_MS = 0.01
_BINS_PER_DECADE = 200  # about 1% wide
_DECADES = 9


class LatencyHistogram:
    def __init__(self) -> None:
        self._counts = np.zeros(_BINS_PER_DECADE * _DECADES, np.int64)

    def add(self, latency_ms: float, n_frames: int) -> None:
        index = int(_BINS_PER_DECADE * math.log10(max(latency_ms / _LOWEST_MS, 1)))
        self._counts[min(index, len(self._counts) - 1)] += n_frames

    def percentile_ms(self, percent: float) -> float | None:
        cumulative = self._counts.cumsum()
        if not cumulative[-1]:
            return None
        index = int(np.searchsorted(cumulative, cumulative[-1] * percent / 100))
        return round(_LOWEST_MS * math.pow(10, (index + 0.5) / _BINS_PER_DECADE), 3)
