"""The result tables of one file, read from its parts and written as CSV."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.export.csv import open_csv, write_csv
from acquisition.export.output import replacing
from acquisition.items import SAMPLE_KINDS
from ramanlive.batch.columns import NO_CONFIGURATION, Columns, Table, joined, no_rows
from ramanlive.batch.part import Part, ScanSummary
from ramanlive.batch.wording import by_subject

ALWAYS_WRITTEN: tuple[Table, ...] = ("tracks", "events", "correlations")
WRITTEN_IF_ANY: tuple[Table, ...] = ("predictions", "bands", "steps")
SCAN_COLUMNS = (
    *("scan", "name", "kind", "first_frame", "n_frames", "duration_s", "x_unit", "tracked"),
    *("n_events", "n_tracks", "n_flagged", "stage_x_um", "stage_y_um", "stage_z_um"),
    "laser_power_mw",
)


@dataclass(frozen=True, eq=False)
class ScanResults:
    """One scan's share of the tables."""

    part: Part
    summary: ScanSummary

    @property
    def interest(self) -> tuple[int, ...]:
        """Ranks scans for showing. Darks and the like come last."""
        summary = self.summary
        is_sample = summary.kind in SAMPLE_KINDS
        return summary.n_events, summary.n_tracks, is_sample, summary.n_frames

    def chunks(self, table: Table) -> Iterator[Columns]:
        return self.part.chunks(self.summary, table)

    def whole(self, table: Table) -> Columns:
        return joined(list(self.chunks(table)) or [no_rows(table, self.summary.unit)])


class Tables:
    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts

    @cached_property
    def scans(self) -> list[ScanResults]:
        return [ScanResults(part, summary) for part in self.parts for summary in part.scans]

    def total(self, count: str) -> int:
        """The sum over scans of a count in their summaries, such as "n_frames"."""
        return sum(getattr(scan.summary, count) for scan in self.scans)

    def notices(self) -> list[str]:
        """Each once, with the scans that it is about."""
        said = {f"scan {scan.summary.scan}": scan.summary.notices for scan in self.scans}
        return by_subject(said, unnamed_if_all=True)

    def scan_rows(self) -> list[tuple[object, ...]]:
        """Values for SCAN_COLUMNS."""
        return [
            (
                *(s.scan, s.name, s.kind, s.first_frame, s.n_frames, s.duration_s),
                *(s.unit, s.tracked_axis is not None, s.n_events, s.n_tracks, s.n_flagged),
                *(s.stage_um or (None, None, None)),
                s.laser_power_mw,
            )
            for s in (scan.summary for scan in self.scans)
        ]

    def written(self) -> tuple[Table, ...]:
        filled = {place.table for scan in self.scans for place in scan.summary.chunks}
        return (*ALWAYS_WRITTEN, *(table for table in WRITTEN_IF_ANY if table in filled))

    def chunks(self, table: Table) -> Iterator[Columns]:
        """An empty chunk with every column, and then the rows.

        Scans that differ in unit fill different columns, and leave the others empty.
        """
        header = self._header(table)
        yield header
        for scan in self.scans:
            for chunk in scan.chunks(table):
                blank = np.full(len(chunk["scan"]), np.nan)
                yield {
                    name: _shown(name, chunk[name]) if name in chunk else blank for name in header
                }

    def write_csv(self, folder: Path) -> list[Path]:
        """Write the tables, each whole or not at all, and return their paths."""
        folder.mkdir(parents=True, exist_ok=True)
        written = []
        for table in self.written():
            written.append(folder / f"{table}.csv")
            chunks = self.chunks(table)
            with replacing(written[-1]) as draft, open_csv(draft, next(chunks)) as writer:
                for chunk in chunks:
                    writer.write_columns(list(chunk.values()))
        written.append(folder / "scans.csv")
        with replacing(written[-1]) as draft:
            write_csv(draft, SCAN_COLUMNS, self.scan_rows())
        return written

    def _header(self, table: Table) -> Columns:
        summaries = [scan.summary for scan in self.scans]
        tracked = [summary for summary in summaries if summary.tracked_axis is not None]
        units = {summary.unit for summary in tracked or summaries} or {"cm-1"}
        header: Columns = {}
        for unit in sorted(units):  # Raman shift comes first
            header |= no_rows(table, unit)
        places = (place for summary in summaries for place in summary.chunks)
        for name in (name for place in places if place.table == table for name in place.columns):
            header.setdefault(name, np.empty(0))
        return header


def _shown(name: str, values: Array) -> Array:
    if name == "configuration":
        return np.where(values == NO_CONFIGURATION, np.array(None), values)
    return values
