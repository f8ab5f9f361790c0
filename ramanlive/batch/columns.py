"""The columns of each result table, and what goes into them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import COLUMN_SUFFIX, XUnit
from inference.configurations.results import EventSpectrum
from inference.correlation.results import Pair
from inference.results import Results
from inference.tracking.results import PEAK, Event

type Columns = dict[str, Array]
Table = Literal[
    "tracks", "events", "correlations", "event_spectra", "predictions", "bands", "steps"
]

# What orders a scan's rows. Of rows that share a key, the one that was reported last counts.
KEYS: dict[Table, tuple[str, ...]] = {
    "tracks": ("frame", "track"),
    "events": ("event",),
    "correlations": ("track_a", "track_b", "first_frame"),
    "event_spectra": ("event",),
    "predictions": ("frame",),
    "bands": ("frame",),
    "steps": ("frame",),
}
NO_CONFIGURATION = -1


@dataclass(frozen=True, eq=False)
class ScanFrames:
    """Where a scan's frames lie in the file, in time and on the sample."""

    scan: int
    first_frame: int
    unit: XUnit
    time_s: Array = field(default_factory=lambda: np.empty(0))
    coordinates: Columns = field(default_factory=dict)

    def duration_s(self, first: Array | int, last: Array | int) -> Array:
        """Of runs of frames, the last included. NaN if the scan's times are missing or unsound."""
        time_s = np.where(np.isfinite(self.time_s), self.time_s, np.nan)
        steps_s = np.diff(time_s)
        is_sound = len(steps_s) and (steps_s >= 0).all() and np.median(steps_s) > 0
        last_frame_s = np.median(steps_s) if is_sound else np.nan
        return np.asarray(time_s[last] - time_s[first] + last_frame_s).round(6)


def track_columns(place: ScanFrames, peaks: Array) -> Columns:
    unit, in_scan = COLUMN_SUFFIX[place.unit], peaks["frame"] - place.first_frame
    return {
        "scan": np.full(len(peaks), place.scan),
        "frame": peaks["frame"],
        "time_s": peaks["time_s"].round(6),
        "event": peaks["event"],
        "track": peaks["track"],
        f"position_{unit}": _significant(peaks["position"], 7),
        "height": _significant(peaks["height"], 5),
        f"fwhm_{unit}": _significant(peaks["fwhm"], 4),
        "snr": _significant(peaks["snr"], 4),
        "frame_in_scan": in_scan,
    } | {name: values[in_scan] for name, values in place.coordinates.items()}


def event_columns(
    place: ScanFrames, events: Sequence[Event], configurations: Mapping[int, int | None]
) -> Columns:
    columns = _fields(place, events, int, "event", "first_frame", "last_frame", "n_tracks")
    first, last = (columns[end] - place.first_frame for end in ("first_frame", "last_frame"))
    columns["first_frame_in_scan"] = first
    columns["start_s"] = place.time_s[first].round(6)
    columns["duration_s"] = place.duration_s(first, last)
    found = [configurations.get(event.event) for event in events]
    if any(number is not None for number in found):
        columns["configuration"] = np.array([NO_CONFIGURATION if n is None else n for n in found])
    return columns


def pair_columns(place: ScanFrames, pairs: Sequence[Pair]) -> Columns:
    unit = COLUMN_SUFFIX[place.unit]
    columns = _fields(place, pairs, int, "event", "track_a", "track_b", "first_frame", "last_frame")
    measured = _fields(place, pairs, float, "confidence", "position_a", "position_b")
    return columns | {
        "label": np.array([pair.label for pair in pairs], str),
        "confidence": measured["confidence"].round(4),
        f"position_a_{unit}": _significant(measured["position_a"], 7),
        f"position_b_{unit}": _significant(measured["position_b"], 7),
        "first_frame_in_scan": columns["first_frame"] - place.first_frame,
    }


def spectrum_columns(place: ScanFrames, spectra: Sequence[EventSpectrum]) -> Columns:
    stacked = np.array([report.spectrum for report in spectra], np.float32)
    return _fields(place, spectra, int, "event", "n_frames") | {"spectrum": stacked}


def frame_columns(place: ScanFrames, in_scan: Array, names: Array) -> Columns:
    """The first columns of a table that has a row for each frame."""
    return {
        "scan": np.full(len(in_scan), place.scan),
        "frame": in_scan + place.first_frame,
        "time_s": place.time_s[in_scan].round(6),
        "frame_in_scan": in_scan,
        "name": names,
    } | {name: values[in_scan] for name, values in place.coordinates.items()}


def values_by_frame(results: Results) -> dict[Table, Columns]:
    """The columns of the models, bands and steps, each named after what made it."""
    predictions: Columns = {}
    for call in results.classified:
        predictions |= _named(
            call.model,
            prediction=np.array(call.classes)[call.best],
            confidence=call.confidence.astype(float).round(4),
            unknown=call.unknown,
            version=np.full(len(results), call.version),
        )
    for fit in results.regressed:
        predictions |= _named(
            fit.model,
            prediction=_significant(fit.value, 6),
            low=_significant(fit.low, 6),
            high=_significant(fit.high, 6),
            unknown=fit.unknown,
            version=np.full(len(results), fit.version),
        )
    bands: Columns = {}
    for trace in results.bands:
        bands |= _named(trace.band, value=_significant(trace.value, 6), alert=trace.alert)
    steps: Columns = {}
    for output in results.steps:
        steps |= {f"{output.step}_{name}": values for name, values in output.columns.items()}
    return {"predictions": predictions, "bands": bands, "steps": steps}


def no_rows(table: Table, unit: XUnit) -> Columns:
    """The columns that a table has even when it is empty."""
    place = ScanFrames(0, 0, unit)
    match table:
        case "tracks":
            return track_columns(place, np.empty(0, PEAK))
        case "events":
            return event_columns(place, [], {})
        case "correlations":
            return pair_columns(place, [])
        case "event_spectra":
            return spectrum_columns(place, [])
        case _:
            return frame_columns(place, np.empty(0, int), np.empty(0, str))


def joined(chunks: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}


def picked(columns: Columns, rows: Array | slice) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def _fields(place: ScanFrames, rows: Sequence[object], dtype: type, *names: str) -> Columns:
    values: Columns = {
        name: np.array([getattr(row, name) for row in rows], dtype) for name in names
    }
    return {"scan": np.full(len(rows), place.scan), **values}


def _named(owner: str, **columns: Array) -> Columns:
    return {f"{owner}_{name}": values for name, values in columns.items()}


def _significant(values: Array, digits: int) -> Array:
    """Rounded by digits, since counts and axes come in any scale."""
    values = values.astype(float)
    size = np.where(np.isfinite(values) & (values != 0), np.abs(values), 1.0)
    scale = 10.0 ** np.clip(digits - 1 - np.floor(np.log10(size)), 0, 300)
    rounded: Array = np.rint(values * scale) / scale
    return rounded
