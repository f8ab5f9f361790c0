"""report.html: what `analyze` found, from the whole archive down to one event."""

import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from acquisition.export.output import replacing
from ramanlive.batch import events, folders
from ramanlive.batch.analysed import Analysed
from ramanlive.batch.events import InputScan
from ramanlive.batch.tables import WRITTEN_IF_ANY
from ramanlive.batch.waterfall import SMALL_ARCHIVE_SCANS
from ramanlive.batch.wording import by_subject, counted
from ramanlive.report.page import FigureFiles, Page
from ramanlive.report.picocavities import add_events, event_numbers
from ramanlive.report.plots.scan import draw_scan, scan_size_in
from ramanlive.report.plots.traces import draw_traces, traces_of

_MOST_NOTICES = 12
_MOST_ROWS = 200
_MOST_OF_AN_ARCHIVE = 8


def write_report(
    inputs: Sequence[Analysed],
    out: Path,
    errors: Sequence[str] = (),
    figures: Literal["svg", "png"] | None = None,
) -> Path:
    scans = events.scans_of(inputs)
    tracked = events.tracked(scans)
    names = (
        ", ".join(each.name for each in inputs) if len(inputs) <= 3 else f"{len(inputs):,} files"
    )
    page = Page(
        "Picocavity analysis" if tracked else "Raman analysis",
        f"{names} · {time.strftime('%Y-%m-%d %H:%M')} · version {version('ramanlive')}",
        FigureFiles(out / folders.FIGURES_FOLDER, figures) if figures else None,
    )
    kinetics = events.kinetics(tracked) if tracked else None
    n_frames = sum(each.tables.total("n_frames") for each in inputs)
    numbers = {"Scans": f"{len(scans):,}", "Frames": f"{n_frames:,}"}
    page.numbers(numbers | (event_numbers(kinetics, tracked) if kinetics else {}))
    notices = by_subject({each.name: each.notices for each in inputs}, unnamed_if_all=True)
    notices = [*(f"Left out: {error}" for error in errors), *notices]
    for notice in notices[:_MOST_NOTICES]:
        page.notice(notice)
    if len(notices) > _MOST_NOTICES:
        page.notice(f"{len(notices) - _MOST_NOTICES:,} more are in each folder's analysis.json.")

    for table in (folders.CONFIGURATIONS_FILE, folders.MODES_FILE):  # an earlier report's
        (out / table).unlink(missing_ok=True)
    _add_scans(page, scans)
    if kinetics:
        add_events(page, kinetics, tracked, out)
    _add_traces(page, inputs)
    _add_method(page, inputs, bool(tracked))
    with replacing(out / folders.REPORT_FILE) as draft:
        page.write(draft)
    return out / folders.REPORT_FILE


def _add_scans(page: Page, scans: Sequence[InputScan]) -> None:
    page.heading("Scans")
    drawn = scans
    if len(scans) > SMALL_ARCHIVE_SCANS:
        scans = sorted(scans, key=lambda scan: scan.results.interest, reverse=True)
        drawn = scans[:_MOST_OF_AN_ARCHIVE]
        listed = f" The table lists the first {_MOST_ROWS}." * (len(scans) > _MOST_ROWS)
        page.text(f"Scans with most events come first, and {len(drawn)} are drawn.{listed}")
    if len(scans) > 1:
        columns = ["Scan", "Kind", "Frames", "Flagged frames", "Events", "Tracks"]
        page.table(columns, map(_scan_row, scans[:_MOST_ROWS]))
    for scan in drawn:
        summary = scan.results.summary
        if not summary.n_frames:
            continue
        waterfall = scan.analysed.waterfall(scan.results)
        caption = counted(summary.n_frames, "frame")
        if waterfall.stride > 1:
            caption += f", of which one in {waterfall.stride:,} is drawn"
        if summary.tracked_axis is not None:
            caption += (
                f"; {counted(summary.n_events, 'event')}, {counted(summary.n_tracks, 'track')}"
            )
        if summary.n_flagged:
            caption += f"; {summary.n_flagged:,} flagged as saturated, constant or not finite"
        page.subheading(scan.title)
        name = f"{scan.analysed.name}_scan_{summary.scan}"
        with page.figure(name, f"{caption}.", scan_size_in(scan.results), "none") as figure:
            draw_scan(figure, scan.results, waterfall)


def _scan_row(scan: InputScan) -> tuple[object, ...]:
    summary = scan.results.summary
    found = (summary.n_events, summary.n_tracks) if summary.tracked_axis else (None, None)
    return scan.title, summary.kind, summary.n_frames, summary.n_flagged, *found


def _add_traces(page: Page, inputs: Sequence[Analysed]) -> None:
    shown = [each for each in inputs if set(each.tables.written()) & set(WRITTEN_IF_ANY)]
    if shown:
        page.heading("Models, bands and steps")
    if len(shown) > _MOST_OF_AN_ARCHIVE:
        page.text(f"The first {_MOST_OF_AN_ARCHIVE} of {len(shown):,} files are shown.")
    for each in shown[:_MOST_OF_AN_ARCHIVE]:
        traces = traces_of(each)
        page.subheading(each.name)
        if rows := [
            (model, call, n_frames, round(100 * n_frames / calls.total(), 1))
            for model, calls in traces.calls.items()
            for call, n_frames in calls.most_common()
        ]:
            page.table(["Model", "Answer", "Frames", "%"], rows)
        if traces.numbers:
            caption = f"One frame in {traces.stride:,}." if traces.stride > 1 else "Every frame."
            with page.figure(f"{each.name}_traces", caption, traces.size_in, "none") as figure:
                draw_traces(figure, traces)


def _add_method(page: Page, inputs: Sequence[Analysed], is_tracked: bool) -> None:
    def named(model: Path | None) -> str:
        return model.name if model else "the shipped one, trained on simulated scans"

    rows = []
    for settings in (each.settings for each in inputs):
        if is_tracked and settings.tracking.enabled:
            rows.append(("Background model", named(settings.tracking.background)))
        if is_tracked and settings.correlation.enabled:
            rows.append(("Pair method", settings.correlation.method))
            if settings.correlation.method != "positions":
                rows.append(("Pair model", named(settings.correlation.model)))
        rows += [(f"Model {model.name}", named(model.path)) for model in settings.models]
    if rows:
        page.heading("Method")
        page.table(["Part", "Used"], dict.fromkeys(rows))
