"""What a run came to, counted from its recording."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from acquisition.formats.incidents import incident_notices
from acquisition.history import History
from acquisition.items import SAMPLE_KINDS, Note, Scan
from acquisition.recording import RESULTS_FILE, count_lost, is_recording, read_frames
from acquisition.wording import counted
from inference.results import Results
from ramanlive.service.feeds import read_results
from ramanlive.service.link import Report, Role
from ramanlive.service.progress import particles_of


@dataclass
class Summary:
    recording: Path
    frames_acquired: int = 0
    frames_recorded: int = 0
    frames_analysed: int = 0
    frames_lost: int = 0  # by the instrument, or to a full disk
    scans: int = 0  # of samples: no peak-up or reference
    events: int = 0
    particles_planned: int = 0
    particles_scanned: int = 0
    particles_skipped: int = 0  # and never scanned
    gaps: int = 0
    markers: int = 0
    notices: list[str] = field(default_factory=list)  # on skips, gaps, markers and warnings
    frames_per_s: float = 0.0  # from the start of the first scan to the last result
    latency_p50_ms: float | None = None
    latency_p99_ms: float | None = None
    error: str | None = None

    def describe(self) -> str:
        counts = (
            f"{counted(self.frames_recorded, 'frame')} recorded, {self.frames_analysed:,} "
            f"analysed, {self.frames_lost:,} lost. {counted(self.events, 'event')}."
        )
        if self.particles_planned:
            planned = counted(self.particles_planned, "particle")
            counts = f"{self.particles_scanned:,} of {planned} scanned. {counts}"
        return "\n".join([counts, *self.notices, f"Recording: {self.recording}"])


def summarise(recording: Path, reports: dict[Role, Report], is_analysed: bool) -> Summary:
    summary = Summary(recording)
    acquisition, processor = reports.get("acquisition"), reports.get("processor")
    summary.error = next((r.error for r in (acquisition, processor) if r and r.error), None)
    if processor:
        summary.latency_p50_ms = processor.latency_p50_ms
        summary.latency_p99_ms = processor.latency_p99_ms
    if is_recording(recording):
        _count_frames(summary, acquisition.frames_unwritten if acquisition else 0)
    if (recording / RESULTS_FILE).exists():
        _count_results(summary)
    n_left = summary.frames_recorded - summary.frames_analysed
    if is_analysed and n_left > 0 and not summary.error:
        left = counted(n_left, "recorded frame")
        summary.error = f"The analysis did not reach {left}. Use `ramanlive analyze`."
    return summary


def _count_frames(summary: Summary, n_unwritten: int) -> None:
    with read_frames(summary.recording) as frames:
        extent, n_lost, particles = frames.extent(), count_lost(frames), particles_of(frames)
        notes = (entry.item for entry in frames.entries(kinds=["note"]))
        summary.markers = sum(isinstance(note, Note) and note.kind == "marker" for note in notes)
        summary.gaps = sum(1 for _ in frames.entries(kinds=["gap"]))
        summary.scans = _count_scans(frames)
    summary.particles_planned = particles.n_planned
    summary.particles_scanned = len(particles.scanned)
    summary.particles_skipped = len(particles.skipped - particles.scanned)
    summary.notices = incident_notices(summary.recording)
    summary.frames_recorded = extent.n_frames
    summary.frames_acquired = extent.n_frames + n_unwritten
    summary.frames_lost = n_unwritten + n_lost


def _count_results(summary: Summary) -> None:
    with read_results(summary.recording) as results:
        extent = results.extent()
        first, last = next(results.entries(kinds=["scan"]), None), results.last("results")
        closed = (
            event
            for entry in results.entries(having=["events"], light=True)
            if isinstance(entry.item, Results)
            for event in entry.item.events
            if event.closed
        )
        summary.events = sum(1 for _ in closed)
        summary.scans = summary.scans or _count_scans(results)
    summary.frames_analysed = extent.n_frames
    if first and last and last.unix_s > first.unix_s:
        summary.frames_per_s = round(extent.n_frames / (last.unix_s - first.unix_s), 2)


def _count_scans(journal: History[Any]) -> int:
    scans: Iterator[Scan] = (entry.item for entry in journal.entries(kinds=["scan"]))
    return sum(scan.kind in SAMPLE_KINDS for scan in scans)
