"""A range of frames as waterfall rows, with the tracks and traces that go with them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from acquisition.items import Frames
from inference.results import Results
from ramanlive.monitor.views.axes import ShownAxis
from ramanlive.monitor.views.blocks import Piece

Layer = Literal["raw", "residual"]

MAX_SPAN_FRAMES = 20_000
_MAX_VALUES = 4_000_000  # in one picture, however long the spectra are
_MAX_TRACES = 12
_TRACKS_PER_SCAN = 2**32


def frames_per_row(n_frames: int, max_rows: int, n_points: int) -> int:
    return max(-(-n_frames // max(min(max_rows, _MAX_VALUES // n_points), 1)), 1)


@dataclass(frozen=True)
class Trace:
    """For each row: the last value, the range of all, and whether any was flagged."""

    key: str
    name: str
    kind: Literal["band", "regressed", "step"]
    value: Array
    low: Array
    high: Array
    flagged: Array  # beyond a band's threshold, or unknown to a regressor


def traces_in(results: Results) -> Iterator[Trace]:
    """With one row for each frame."""
    for model in results.regressed:
        key = f"model {model.model}"
        name = model.target if model.model in model.target else f"{model.model}: {model.target}"
        yield Trace(key, name, "regressed", model.value, model.low, model.high, model.unknown)
    for band in results.bands:
        name, value = f"{band.band} ({band.unit})", band.value
        yield Trace(f"band {band.band}", name, "band", value, value, value, band.alert)
    for step in results.steps:
        for column, values in step.columns.items():
            if values.dtype.kind in "biuf" and values.shape == (len(results),):
                name = f"{step.step}: {column}"
                yield Trace(
                    f"step {name}", name, "step", values, values, values, np.zeros(len(values))
                )


class Picture:
    """Row n holds frames from n * pool on, each point at its highest so that brief peaks show."""

    def __init__(self, axis: ShownAxis, layer: Layer, first: int, stop: int, pool: int) -> None:
        self._axis, self._layer, self._pool = axis, layer, pool
        self._first_row = first // pool
        n_rows = -(-stop // pool) - self._first_row if first < stop else 0
        self._values = np.full((n_rows, len(axis.x)), np.nan, np.float32)
        self._time_s = np.full(n_rows, np.nan)
        self._positions: dict[tuple[int, int], float] = {}  # by row and track
        self._traces: dict[str, Trace] = {}

    def add_frames(self, piece: Piece[Frames]) -> None:
        for row, part in self._rows(piece):
            self._raise_row(row, piece.block.counts[part], piece.opening.item.best_axis)

    def add_results(self, piece: Piece[Results], peaks: Array | None = None) -> None:
        """`peaks` stands in for those of the block."""
        results, axis = piece.block, piece.opening.item.best_axis
        traces = list(traces_in(results))[:_MAX_TRACES]
        for row, part in self._rows(piece):
            if self._layer == "residual" and results.residual_snr is not None:
                self._raise_row(row, results.residual_snr[part].astype(np.float32), axis)
            for trace in traces:
                self._pool_trace(trace, row, part)
        peaks = results.peaks if peaks is None else peaks
        if len(peaks) and axis.unit == self._axis.axis.unit:
            rows = (peaks["frame"] // self._pool).tolist()
            tracks = (peaks["track"].astype(int) + piece.opening.scan * _TRACKS_PER_SCAN).tolist()
            keys = zip(rows, tracks, strict=True)
            self._positions.update(zip(keys, peaks["position"].tolist(), strict=True))

    def describe(self) -> dict[str, object]:
        rows, tracks = np.array(list(self._positions), float).reshape(-1, 2).T
        positions = np.array(list(self._positions.values()))
        return {
            "layer": self._layer,
            "pool": self._pool,
            "first_row": self._first_row,
            "values": self._values,
            "time_s": self._time_s,
            "peaks": {"row": rows, "track": tracks, "position": positions},
            "traces": list(self._traces.values()),
        }

    def _rows(self, piece: Piece[Frames] | Piece[Results]) -> Iterator[tuple[int, slice]]:
        for number, part in piece.rows(self._pool):
            row = number - self._first_row
            if np.isnan(self._time_s[row]):
                self._time_s[row] = piece.block.time_s[part.start]
            yield row, part

    def _raise_row(self, row: int, frames: Array, axis: Axis) -> None:
        highest = frames[0] if len(frames) == 1 else np.fmax.reduce(frames)
        np.fmax(self._values[row], self._axis.place(highest, axis), out=self._values[row])

    def _pool_trace(self, trace: Trace, row: int, part: slice) -> None:
        pooled = self._traces.get(trace.key)
        if pooled is None:
            columns = np.full((4, len(self._time_s)), np.nan)
            pooled = self._traces[trace.key] = Trace(trace.key, trace.name, trace.kind, *columns)
        pooled.value[row] = trace.value[part.stop - 1]
        pooled.low[row] = np.fmin(pooled.low[row], np.fmin.reduce(trace.low[part]))
        pooled.high[row] = np.fmax(pooled.high[row], np.fmax.reduce(trace.high[part]))
        pooled.flagged[row] = np.fmax(pooled.flagged[row], trace.flagged[part].any())
