"""A scan made small enough to draw, as its frames stream past."""

import math
from dataclasses import dataclass

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from acquisition.items import Frames
from inference.block import UNUSABLE
from inference.results import Results

SMALL_ARCHIVE_SCANS = 20  # a report draws every scan, up to this many
MAX_ROWS = 1000
MAX_COLUMNS = 1000
MOST_AS_LINES = 3  # so few spectra make no picture, and are drawn as lines


@dataclass(frozen=True, eq=False)
class Waterfall:
    """Every `stride`-th frame, on an even and ascending axis. Unusable frames are NaN."""

    stride: int
    x_range: tuple[float, float]
    time_s: Array  # (rows,)
    counts: Array  # float32 (rows, columns)
    residual_snr: Array | None  # float16 (rows, columns); None if the scan was not tracked


class WaterfallSampler:
    def __init__(self, axis: Axis, n_frames: int) -> None:
        self._stride = max(1, math.ceil(n_frames / MAX_ROWS))
        self._n_seen = 0
        self._order = np.argsort(axis.values, kind="stable")
        x = axis.values[self._order]
        self._x_range = float(x[0]), float(x[-1] if x[-1] > x[0] else x[0] + 1)
        # Each column is the mean of the points in it, or the next point if it holds none.
        most_columns = MAX_COLUMNS * (1 if n_frames > MOST_AS_LINES else 10)
        n_columns = len(x) // math.ceil(len(x) / most_columns)
        self._starts = np.searchsorted(x, np.linspace(x[0], x[-1], n_columns, endpoint=False))
        self._n_points = np.maximum(np.diff(self._starts, append=len(x)), 1).astype(np.float32)
        self._time_s: list[Array] = []
        self._counts: list[Array] = []
        self._residuals: list[Array] = []

    def add(self, frames: Frames, results: Results) -> None:
        rows = slice(-self._n_seen % self._stride, None, self._stride)
        self._n_seen += len(frames)
        unusable = results.flags[rows] & UNUSABLE != 0
        self._time_s.append(frames.time_s[rows].copy())
        self._counts.append(self._binned(frames.counts[rows], unusable))
        if results.residual_snr is not None:
            binned = self._binned(results.residual_snr[rows], unusable)
            self._residuals.append(binned.astype(np.float16))

    def waterfall(self) -> Waterfall:
        counts = np.concatenate(self._counts)
        is_whole = len(self._residuals) == len(self._counts)
        residual_snr = np.concatenate(self._residuals) if is_whole else None
        return Waterfall(
            self._stride, self._x_range, np.concatenate(self._time_s), counts, residual_snr
        )

    def _binned(self, values: Array, unusable: Array) -> Array:
        with np.errstate(over="ignore"):
            ordered = values[:, self._order].astype(np.float32)
        ordered[unusable] = np.nan
        means: Array = np.add.reduceat(ordered, self._starts, axis=1) / self._n_points
        return means
