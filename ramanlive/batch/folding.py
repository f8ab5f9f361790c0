"""Folding a scan's stream of results into tables, whether made just now or stored live."""

from array import array
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from acquisition.arrays import Array
from acquisition.items import Scan
from acquisition.stored import name_frames
from inference.configurations.results import EventSpectrum
from inference.correlation.results import Pair
from inference.results import Results
from inference.tracking.results import Event
from ramanlive.batch import columns
from ramanlive.batch.columns import Columns, ScanFrames, Table
from ramanlive.batch.part import ChunkPlace, PartWriter, ScanSummary
from ramanlive.batch.waterfall import Waterfall

CHUNK_ROWS = 20_000
_CHUNK_SPECTRA = 200
_CHUNK_BLOCKS = 2000  # a slow camera's blocks hold one row each


class ScanFolder:
    """Peaks are appended. Events, pairs and event spectra replace those with the same key."""

    def __init__(
        self,
        part: PartWriter,
        number: int,
        scan: Scan,
        first_frame: int,
        frame_names: Sequence[str] = (),
    ) -> None:
        self._part, self._number, self._scan, self._first_frame = part, number, scan, first_frame
        self._frame_names = frame_names
        self._time_s = array("d")
        self._coordinates = array("d")
        self._n_flagged = 0
        self._is_tracked = False
        self._notices: dict[str, None] = {}
        self._events: dict[int, Event] = {}
        self._configurations: dict[int, int | None] = {}
        self._chunks: list[ChunkPlace] = []
        # What is not yet in a chunk.
        self._n_rows = self._n_blocks = 0
        self._peaks: list[Array] = []
        self._pairs: dict[tuple[int, int, int], Pair] = {}
        self._spectra: dict[int, EventSpectrum] = {}
        self._by_frame: dict[tuple[Table, tuple[str, ...]], list[Columns]] = defaultdict(list)

    def locate(self, coordinates: Array | None) -> None:
        """Give the map coordinates of the next frames, before their results."""
        if coordinates is not None:
            self._coordinates.frombytes(coordinates.astype(float).tobytes())

    def add(self, results: Results) -> None:
        n_before = len(self._time_s)
        self._time_s.frombytes(results.time_s.astype(float).tobytes())
        self._n_flagged += int(np.count_nonzero(results.flags))
        self._is_tracked |= results.noise is not None
        self._notices |= dict.fromkeys(results.notices)
        self._events |= {event.event: event for event in results.events}
        self._pairs |= {pair.key: pair for pair in results.pairs}
        for report in results.event_spectra:
            self._spectra[report.event] = report
            self._configurations[report.event] = report.configuration
        if len(results.peaks):
            self._peaks.append(results.peaks)
        for table, values in columns.values_by_frame(results).items():
            if values and len(results):
                self._add_by_frame(table, values, np.arange(n_before, len(self._time_s)))
        self._n_rows += max(len(results), len(results.peaks), len(results.pairs))
        self._n_blocks += 1
        if (
            self._n_rows >= CHUNK_ROWS
            or self._n_blocks >= _CHUNK_BLOCKS
            or len(self._spectra) >= _CHUNK_SPECTRA
        ):
            self._flush()

    def finish(self, waterfall: Waterfall | None = None) -> None:
        self._flush()
        scan, place, events = self._scan, self._place(), list(self._events.values())
        if events:
            self._write("events", columns.event_columns(place, events, self._configurations))
        whole_s = place.duration_s(0, -1) if self._time_s else np.nan
        self._part.scans.append(
            ScanSummary(
                scan=self._number,
                name=scan.name,
                kind=scan.kind,
                unit=scan.best_axis.unit,
                first_frame=self._first_frame,
                n_frames=len(self._time_s),
                start_s=self._time_s[0] if np.isfinite(whole_s) else 0.0,
                duration_s=float(whole_s) if np.isfinite(whole_s) else None,
                n_flagged=self._n_flagged,
                n_events=len(events),
                n_tracks=sum(event.n_tracks for event in events),
                stage_um=scan.stage_um,
                laser_power_mw=scan.laser_power_mw,
                tracked_axis=scan.best_axis if self._is_tracked else None,
                notices=list(self._notices),
                chunks=self._chunks,
                waterfall=None if waterfall is None else self._part.add_waterfall(waterfall),
            )
        )

    def _add_by_frame(self, table: Table, values: Columns, in_scan: Array) -> None:
        layout = (table, tuple(values))
        if any(other != layout and other[0] == table for other in self._by_frame):
            self._flush()  # a step has failed, or has changed its columns
        self._by_frame[layout].append({"frame_in_scan": in_scan} | values)

    def _flush(self) -> None:
        place = self._place()
        if self._peaks:
            self._write("tracks", columns.track_columns(place, np.concatenate(self._peaks)))
        if self._pairs:
            self._write("correlations", columns.pair_columns(place, [*self._pairs.values()]))
        if self._spectra:
            self._write("event_spectra", columns.spectrum_columns(place, [*self._spectra.values()]))
        for (table, _), blocks in self._by_frame.items():
            values = columns.joined(blocks)
            in_scan = values["frame_in_scan"]
            names = name_frames(self._scan, self._frame_names, in_scan)
            self._write(table, columns.frame_columns(place, in_scan, names) | values)
        for pending in (self._peaks, self._pairs, self._spectra, self._by_frame):
            pending.clear()
        self._n_rows = self._n_blocks = 0

    def _write(self, table: Table, rows: Columns) -> None:
        self._chunks.append(self._part.add_chunk(table, rows))

    def _place(self) -> ScanFrames:
        names, flat = self._scan.coordinate_names, np.frombuffer(self._coordinates)
        is_located = len(flat) >= len(names) * len(self._time_s)
        coordinates = {name: flat[i :: len(names)] for i, name in enumerate(names) if is_located}
        unit, time_s = self._scan.best_axis.unit, np.frombuffer(self._time_s)
        return ScanFrames(self._number, self._first_frame, unit, time_s, coordinates)
