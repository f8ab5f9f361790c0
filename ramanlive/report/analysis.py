"""report.html: what `analyze` found, from the whole archive down to one event."""

import time
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from acquisition.export.output import replacing
from acquisition.items import SAMPLE_KINDS
from acquisition.wording import counted
from ramanlive.batch import events, folders
from ramanlive.batch.analysed import Analysed
from ramanlive.batch.events import InputScan
from ramanlive.batch.tables import WRITTEN_IF_ANY
from ramanlive.batch.waterfall import SMALL_ARCHIVE_SCANS
from ramanlive.batch.wording import by_subject
from ramanlive.report.page import FigureFiles, Page
from ramanlive.report.picocavities import add_events, event_numbers
from ramanlive.report.plots.scan import draw_scan, scan_size_in
from ramanlive.report.plots.traces import draw_traces, traces_of

_MOST_NOTICES = 12
_MOST_ROWS = 200
_MOST_OF_AN_ARCHIVE = 8
_AUXILIARY = {"focus": "peak-up", "dark": "dark reference", "background": "background reference"}


def write_report(
    inputs: Sequence[Analysed],
    out: Path,
    errors: Sequence[str] = (),
    figures: Literal["svg", "png"] | None = None,
) -> Path:
    every_scan = events.scans_of(inputs)
    scans = [scan for scan in every_scan if scan.results.summary.kind in SAMPLE_KINDS] or every_scan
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
    n_frames = sum(scan.results.summary.n_frames for scan in scans)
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
    page.heading("Scans")
    _add_unshown(page, _kinds(every_scan) - _kinds(scans))
    _add_scans(page, scans)
    if kinetics:
        add_events(page, kinetics, tracked, out)
    _add_traces(page, inputs)
    _add_method(page, inputs, bool(tracked))
    with replacing(out / folders.REPORT_FILE) as draft:
        page.write(draft)
    return out / folders.REPORT_FILE


def _kinds(scans: Sequence[InputScan]) -> Counter[str]:
    return Counter(scan.results.summary.kind for scan in scans)


def _add_unshown(page: Page, n_scans_by_kind: Counter[str]) -> None:
    if told := [counted(n, _AUXILIARY[kind]) for kind, n in n_scans_by_kind.items()]:
        page.text(
            f"Only measurements are counted and shown. scans.csv also lists {', '.join(told)}."
        )


def _add_scans(page: Page, scans: Sequence[InputScan]) -> None:
    drawn, is_tracked = scans, bool(events.tracked(scans))
    if len(scans) > SMALL_ARCHIVE_SCANS:
        scans = sorted(scans, key=lambda scan: scan.results.interest, reverse=True)
        drawn = scans[:_MOST_OF_AN_ARCHIVE]
        listed = f" The table lists the first {_MOST_ROWS}." * (len(scans) > _MOST_ROWS)
        order = "Scans with most events come first. " * is_tracked
        page.text(f"{order}The first {len(drawn)} are drawn.{listed}")
    if len(scans) > 1:
        rows = [_scan_row(scan) for scan in scans[:_MOST_ROWS]]
        columns = list(dict.fromkeys(column for row in rows for column in row))
        page.table(columns, ([row.get(column) for column in columns] for row in rows))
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


def _scan_row(scan: InputScan) -> dict[str, object]:
    summary = scan.results.summary
    row: dict[str, object] = {"Scan": scan.title, "Kind": summary.kind}
    row |= {"Frames": summary.n_frames, "Flagged frames": summary.n_flagged}
    if summary.tracked_axis:
        row |= {"Events": summary.n_events, "Tracks": summary.n_tracks}
    return row | (_answers(scan) if summary.n_frames == 1 else {})


def _answers(scan: InputScan) -> dict[str, object]:
    """What each model made of a single spectrum."""
    first = {
        name: values[0].item()
        for name, values in scan.results.whole("predictions").items()
        if len(values)
    }
    answers = {}
    for model in (model.name for model in scan.analysed.settings.models):
        if f"{model}_prediction" in first:
            is_unknown = first[f"{model}_unknown"]
            answers[f"Model {model}"] = "unknown" if is_unknown else first[f"{model}_prediction"]
    return answers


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
