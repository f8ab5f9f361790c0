"""What a run came to, counted from its recording."""

from dataclasses import dataclass
from pathlib import Path

from acquisition.recording import RESULTS_FILE, count_lost, is_recording, read_frames
from inference.results import Results
from ramanlive.service.feeds import read_results
from ramanlive.service.link import Report, Role


@dataclass
class Summary:
    recording: Path
    frames_acquired: int = 0
    frames_recorded: int = 0
    frames_analysed: int = 0
    frames_lost: int = 0  # by the instrument, or to a full disk
    scans: int = 0
    events: int = 0
    frames_per_s: float = 0.0  # from the start of the first scan to the last result
    latency_p50_ms: float | None = None
    latency_p99_ms: float | None = None
    error: str | None = None

    def describe(self) -> str:
        return (
            f"{self.frames_recorded:,} frames recorded, {self.frames_analysed:,} analysed, "
            f"{self.frames_lost:,} lost. Events: {self.events:,}. Recording: {self.recording}"
        )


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
        summary.error = f"{n_left:,} frames are recorded but not analysed. Use `ramanlive analyze`."
    return summary


def _count_frames(summary: Summary, n_unwritten: int) -> None:
    with read_frames(summary.recording) as frames:
        extent, n_lost = frames.extent(), count_lost(frames)
    summary.scans, summary.frames_recorded = extent.n_scans, extent.n_frames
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
    summary.scans, summary.frames_analysed = max(summary.scans, extent.n_scans), extent.n_frames
    if first and last and last.unix_s > first.unix_s:
        summary.frames_per_s = round(extent.n_frames / (last.unix_s - first.unix_s), 2)
