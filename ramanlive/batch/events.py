"""What the events of many scans add up to: lifetimes, configurations and correlations."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import COLUMN_SUFFIX, Axis
from acquisition.errors import UserError
from inference.configurations.clustering import ArchivedEvent, find_configurations
from inference.configurations.prototypes import NONE, Prototypes, load_prototypes
from inference.configurations.signature import Resampler, signature
from inference.correlation.matrix import CorrelationMatrix, Range, axis_bins
from ramanlive.batch.analysed import Analysed
from ramanlive.batch.columns import Columns
from ramanlive.batch.tables import ScanResults

_MOST_EVENTS_CLUSTERED = 1500  # bounds the memory; the others go to the nearest cluster
_ENDS = ("first", "last")


@dataclass(frozen=True, eq=False)
class InputScan:
    analysed: Analysed
    results: ScanResults

    @property
    def title(self) -> str:
        summary, name = self.results.summary, self.analysed.name
        if len(self.analysed.tables.scans) == 1:
            return name
        return f"{name}, scan {summary.scan}" + (f" ({summary.name})" if summary.name else "")

    @property
    def axis(self) -> Axis:
        assert self.results.summary.tracked_axis is not None
        return self.results.summary.tracked_axis

    @cached_property
    def events(self) -> Columns:
        return self.results.whole("events")


def scans_of(inputs: Sequence[Analysed]) -> list[InputScan]:
    return [InputScan(each, results) for each in inputs for results in each.tables.scans]


def tracked(scans: Sequence[InputScan]) -> list[InputScan]:
    return [scan for scan in scans if scan.results.summary.tracked_axis is not None]


def in_commonest_unit(scans: Sequence[InputScan]) -> list[InputScan]:
    """Of tracked scans, those whose positions can be compared with most events'."""
    n_events = Counter[str]()
    for scan in scans:
        n_events[scan.axis.unit] += scan.results.summary.n_events
    return [scan for scan in scans if scan.axis.unit == n_events.most_common(1)[0][0]]


def longest_events(scans: Sequence[InputScan], number: int) -> list[tuple[InputScan, int]]:
    """Those with three lines come before those with fewer."""
    ranked = (
        ((min(n_tracks, 3), last - first), scan, int(event))
        for scan in scans
        for event, first, last, n_tracks in zip(
            *(scan.events[name] for name in ("event", "first_frame", "last_frame", "n_tracks")),
            strict=True,
        )
    )
    return [each[1:] for each in heapq.nlargest(number, ranked, key=lambda each: each[0])]


@dataclass(frozen=True, eq=False)
class Kinetics:
    """Times are in seconds, or in frames if any scan has no frame times."""

    in_seconds: bool
    observed: float
    lifetimes: Array  # (events,)
    is_cut_short: Array  # bool (events,): alive at either end of its scan, so it lasted longer
    formed_at: Array  # with the scans laid end to end; not those that were there from the start

    def median_lifetime(self) -> float:
        """By Kaplan and Meier, who allow for lives cut short. NaN if most outlived their scans."""
        order = np.lexsort([self.is_cut_short, self.lifetimes])
        n_alive = np.arange(len(order), 0, -1)
        surviving = np.cumprod(1 - ~self.is_cut_short[order] / n_alive)
        beyond_half = self.lifetimes[order][surviving <= 0.5 + 1e-9]
        return float(beyond_half[0]) if len(beyond_half) else math.nan


def kinetics(scans: Sequence[InputScan]) -> Kinetics:
    in_seconds = all(scan.results.summary.interval_s for scan in scans)
    lifetimes, is_cut_short, formed_at, observed = [], [], [], 0.0
    for scan in scans:
        summary = scan.results.summary
        interval = summary.interval_s if in_seconds and summary.interval_s else 1.0
        first, last = (scan.events[f"{end}_frame"] - summary.first_frame for end in _ENDS)
        lifetimes.append((last - first + 1) * interval)
        is_cut_short.append((first == 0) | (last == summary.n_frames - 1))
        formed_at.append(observed + np.sort(first[first > 0]) * interval)
        observed += summary.n_frames * interval
    return Kinetics(
        in_seconds, observed, *map(np.concatenate, (lifetimes, is_cut_short, formed_at))
    )


def correlation_matrix(
    scans: Sequence[InputScan], ranges: Sequence[Range] | None = None
) -> CorrelationMatrix:
    """Over the `ranges` of modes, or else bins of the axis. The scans share a unit."""
    unit = scans[0].axis.unit
    if ranges and unit != "cm-1":
        raise UserError("Modes are in Raman shift. Give --x-unit, --laser-nm or --calibration.")
    ends = np.array([[scan.axis.values.min(), scan.axis.values.max()] for scan in scans])
    matrix = CorrelationMatrix(ranges or axis_bins(Axis(ends.ravel(), unit)))
    for scan in scans:
        for pairs in scan.results.chunks("correlations"):
            a, b = (pairs[f"position_{side}_{COLUMN_SUFFIX[unit]}"] for side in "ab")
            matrix.add_final(a, b, pairs["label"])
    return matrix


@dataclass(frozen=True, eq=False)
class Configurations:
    prototypes: Prototypes
    labels: dict[tuple[InputScan, int], int]  # by scan and event; NONE for one that is like none
    silhouettes: dict[int, float]  # for each number of clusters that was tried
    saved_in: Path | None = None

    def counts(self) -> Array:
        """The events in each configuration, and last those in none."""
        return np.roll(np.bincount([n + 1 for n in self.labels.values()], None, len(self) + 1), -1)

    def __len__(self) -> int:
        return len(self.prototypes)


def archived_events(analysed: Analysed) -> Iterator[ArchivedEvent]:
    return (event for _, event in _with_spectra(tracked(scans_of([analysed]))))


def configurations(scans: Sequence[InputScan]) -> Configurations | None:
    """By the prototypes that the scans were analysed with, or else by clustering their events."""
    saved = {scan.analysed.settings.configurations.prototypes for scan in scans}
    path = saved.pop() if len(saved) == 1 else None
    return (_as_labelled(scans, path) if path else _clustered(scans)) or None


def _as_labelled(scans: Sequence[InputScan], prototypes: Path) -> Configurations:
    labels: dict[tuple[InputScan, int], int] = {}
    for scan in scans:
        numbers = scan.events["event"]
        found = scan.events.get("configuration", np.full(len(numbers), NONE))
        labels |= {(scan, int(event)): int(n) for event, n in zip(numbers, found, strict=True)}
    return Configurations(load_prototypes(prototypes), labels, {}, prototypes)


def _clustered(scans: Sequence[InputScan]) -> Configurations | None:
    """None if no event has a spectrum."""
    n_events = sum(scan.results.summary.n_events for scan in scans)
    stride = max(1, math.ceil(n_events / _MOST_EVENTS_CLUSTERED))
    # In runs of ten, so that an event which flickers mostly stays together.
    sample = dict(each for i, each in enumerate(_with_spectra(scans)) if i // 10 % stride == 0)
    if not sample:
        return None
    clustering = find_configurations(list(sample.values()))
    prototypes, labels = (
        clustering.prototypes,
        dict(zip(sample, clustering.labels.tolist(), strict=True)),
    )
    for scan in scans if stride > 1 and len(prototypes) else []:
        resample = Resampler(scan.axis, prototypes.axis)
        for key, event in _with_spectra([scan]):
            if key not in labels:
                labels[key] = int(prototypes.nearest(signature(resample(event.spectrum))[None])[0])
    return Configurations(prototypes, labels, clustering.silhouettes)


def _with_spectra(
    scans: Sequence[InputScan],
) -> Iterator[tuple[tuple[InputScan, int], ArchivedEvent]]:
    for scan in scans:
        for chunk in scan.results.chunks("event_spectra"):
            rows = np.searchsorted(scan.events["event"], chunk["event"])
            for row, spectrum, n_frames in zip(
                rows, chunk["spectrum"], chunk["n_frames"].tolist(), strict=True
            ):
                first, last = (int(scan.events[f"{end}_frame"][row]) for end in _ENDS)
                event = ArchivedEvent(scan, first, last, scan.axis, spectrum.copy(), n_frames)
                yield (scan, int(scan.events["event"][row])), event
