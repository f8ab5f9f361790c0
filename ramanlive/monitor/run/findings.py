"""What the analysis has found so far: events, the correlation matrix and class counts."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from acquisition.axis import Axis
from acquisition.wire import Entry
from inference.block import Flag
from inference.correlation.matrix import CorrelationMatrix, axis_bins
from inference.models.results import Classified
from inference.results import Results
from ramanlive.monitor.run.landmarks import Timeline
from ramanlive.monitor.run.sites import Sites

# Results with none of these add nothing here but flags, which matter only while they are recent.
REPORTS = ("events", "pairs", "event_spectra", "classified", "notices")


@dataclass(slots=True)
class EventSummary:
    scan: int
    event: int
    frame: int  # where it began, as first reported
    first_frame: int
    first_entry: int  # of the results that tell of it
    last_entry: int = 0
    last_frame: int = 0
    n_tracks: int = 0
    closed: bool = False
    configuration: int | None = None
    first_s: float = math.inf
    last_s: float = -math.inf


class Findings:
    def __init__(self, sites: Sites) -> None:
        self.sites = sites
        self.events = Timeline[EventSummary]()
        self.events_by_scan: Counter[int] = Counter()
        self.has_tracked = self.has_configurations = False
        self.matrix: CorrelationMatrix | None = None
        self.matrix_axis: Axis | None = None
        self.class_counts: dict[str, Counter[str | None]] = defaultdict(Counter)  # None: unknown
        self.saturated_unix_s = -math.inf
        self.band_alert_unix_s: dict[str, float] = {}
        self._scan = self._matrix_scan = -1
        self._of_scan: dict[int, EventSummary] = {}

    def add(self, entry: Entry[Results], axis_at: Callable[[int], Axis]) -> None:
        results = entry.item
        self.has_tracked |= results.noise is not None
        if entry.scan != self._scan:
            self._scan = entry.scan
            self._of_scan.clear()
        if results.pairs and entry.scan != self._matrix_scan:
            self._start_matrix_scan(entry.scan, axis_at(results.pairs[0].first_frame))
        if self.matrix and (results.pairs or any(event.closed for event in results.events)):
            self.matrix.add(results.pairs, results.events)
            self.sites.add(results)
        self._add_events(entry)
        for classified in results.classified:
            self._count_calls(classified)
        if (results.flags & Flag.SATURATED.value).any():
            self.saturated_unix_s = entry.unix_s
        for trace in results.bands:
            if trace.alert.any():
                self.band_alert_unix_s[trace.band] = entry.unix_s

    def find(self, scan: int, event: int) -> EventSummary | None:
        newest_first = reversed(self.events.items)
        return next(
            (each for each in newest_first if (each.scan, each.event) == (scan, event)), None
        )

    def _start_matrix_scan(self, scan: int, axis: Axis) -> None:
        if self.matrix is None or self.matrix_axis is None or axis.unit != self.matrix_axis.unit:
            self.matrix, self.matrix_axis = CorrelationMatrix(axis_bins(axis)), axis
        self.matrix.start_scan()
        self.sites.start_scan(axis)
        self._matrix_scan = scan

    def _add_events(self, entry: Entry[Results]) -> None:
        results = entry.item
        for event in results.events:
            summary = self._of_scan.get(event.event)
            if summary is None:
                first = event.first_frame
                summary = EventSummary(entry.scan, event.event, first, first, entry.number)
                self._of_scan[event.event] = summary
                self.events.add(summary)
                self.events_by_scan[entry.scan] += 1
            summary.first_frame, summary.last_frame = event.first_frame, event.last_frame
            summary.n_tracks, summary.closed = event.n_tracks, event.closed
            summary.last_entry = entry.number
            times_s = results.peaks["time_s"][results.peaks["event"] == event.event].tolist()
            summary.first_s = min([summary.first_s, *times_s])  # a NaN never wins
            summary.last_s = max([summary.last_s, *times_s])
        for pair in results.pairs:
            if summary := self._of_scan.get(pair.event):
                summary.last_entry = entry.number
        for spectrum in results.event_spectra:
            if summary := self._of_scan.get(spectrum.event):
                summary.last_entry, summary.configuration = entry.number, spectrum.configuration
                self.has_configurations |= spectrum.configuration is not None
        # Only a scan that never ends can hold this many; its oldest events are long closed.
        while len(self._of_scan) > len(self.events.items):
            del self._of_scan[next(iter(self._of_scan))]

    def _count_calls(self, classified: Classified) -> None:
        known = np.bincount(classified.best[~classified.unknown], minlength=len(classified.classes))
        counts = self.class_counts[classified.model]
        counts.update(dict(zip(classified.classes, known.tolist(), strict=True)))
        counts[None] += int(classified.unknown.sum())
