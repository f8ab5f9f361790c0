"""What the events of many scans add up to: lifetimes, configurations and correlations."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import COLUMN_SUFFIX, Axis
from inference.configurations.clustering import ArchivedEvent, find_configurations
from inference.configurations.prototypes import NONE, Prototypes, load_prototypes
from inference.configurations.signature import Resampler, signature
from inference.correlation.matrix import CorrelationMatrix, Range, axis_bins
from ramanlive.batch.analysed import Analysed
from ramanlive.batch.columns import Columns
from ramanlive.batch.tables import ScanResults

_MOST_EVENTS_CLUSTERED = 1000  # bounds the memory; the others go to the nearest cluster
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


def telling_events(scans: Sequence[InputScan], number: int) -> list[tuple[InputScan, int]]:
    """The best to plot: with three lines, then with a long correlation, then long themselves."""

    def ranked(scan: InputScan) -> Iterator[tuple[tuple[int, int, int], InputScan, int]]:
        events = scan.events
        signed_frames = np.zeros(len(events["event"]), int)
        for pairs in scan.results.chunks("correlations"):
            spans = (pairs["last_frame"] - pairs["first_frame"]) * (
                pairs["label"] != "uncorrelated"
            )
            np.maximum.at(signed_frames, np.searchsorted(events["event"], pairs["event"]), spans)
        spans = events["last_frame"] - events["first_frame"]
        ranks = zip(events["n_tracks"].clip(max=3), signed_frames, spans, strict=True)
        return ((rank, scan, int(n)) for rank, n in zip(ranks, events["event"], strict=True))

    candidates = (each for scan in scans for each in ranked(scan))
    return [each[1:] for each in heapq.nlargest(number, candidates, key=lambda each: each[0])]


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
    summaries = (scan.results.summary for scan in scans)
    in_seconds = all(summary.duration_s or summary.n_frames < 2 for summary in summaries)
    lifetimes, is_cut_short, formed_at, observed = [], [], [], 0.0
    for scan in scans:
        summary, events = scan.results.summary, scan.events
        first, last = (events[f"{end}_frame"] - summary.first_frame for end in _ENDS)
        starts = events["start_s"] - summary.start_s if in_seconds else first
        lifetimes.append(events["duration_s"] if in_seconds else last - first + 1)
        is_cut_short.append((first == 0) | (last == summary.n_frames - 1))
        formed_at.append(observed + np.sort(starts[first > 0]))
        observed += (summary.duration_s or 0) if in_seconds else summary.n_frames
    return Kinetics(
        in_seconds, observed, *map(np.concatenate, (lifetimes, is_cut_short, formed_at))
    )


def correlation_matrix(
    scans: Sequence[InputScan], modes: Sequence[Range] | None = None
) -> CorrelationMatrix:
    """Over `modes`, or else bins of the axis. The scans share a unit."""
    unit = scans[0].axis.unit
    ends = np.array([[scan.axis.values.min(), scan.axis.values.max()] for scan in scans])
    matrix = CorrelationMatrix(modes or axis_bins(Axis(ends.ravel(), unit)))
    for scan in scans:
        for pairs in scan.results.chunks("correlations"):
            positions = np.array([pairs[f"position_{side}_{COLUMN_SUFFIX[unit]}"] for side in "ab"])
            a, b = replace(scan.axis, values=positions).as_shift().values if modes else positions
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
