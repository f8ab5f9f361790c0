"""The sections of the report that are about events."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from acquisition.axis import COLUMN_SUFFIX
from acquisition.errors import UserError
from acquisition.export.csv import write_csv
from acquisition.export.output import replacing
from acquisition.wording import counted
from inference.configurations.prototypes import NONE
from inference.correlation.matrix import CorrelationMatrix
from inference.correlation.modes import read_modes
from inference.correlation.results import LABELS
from ramanlive.batch import events, folders
from ramanlive.batch.events import InputScan, Kinetics
from ramanlive.report.page import Page
from ramanlive.report.plots import archive
from ramanlive.report.plots.event import EVENT_SIZE_IN, best_event, draw_event
from ramanlive.report.plots.parts import UNIT_TEXT


def event_numbers(kinetics: Kinetics, scans: Sequence[InputScan]) -> dict[str, str]:
    numbers = {
        "Events": f"{len(kinetics.lifetimes):,}",
        "Tracks": f"{sum(scan.results.summary.n_tracks for scan in scans):,}",
    }
    if not math.isnan(median := kinetics.median_lifetime()):
        numbers["Median lifetime"] = f"{_brief(median)} {'s' if kinetics.in_seconds else 'frames'}"
    if kinetics.observed:
        rate, _, per = _formation_rate(kinetics)
        numbers[f"Formed per {per}"] = _brief(rate)
    return numbers


def add_events(page: Page, kinetics: Kinetics, scans: Sequence[InputScan], out: Path) -> None:
    """For tracked scans. Also writes, in `out`, the tables that belong to all inputs together."""
    if not len(kinetics.lifetimes):
        page.text("No event was found, so there are no lifetimes, configurations or correlations.")
        return
    _add_kinetics(page, kinetics, scans)
    alike = events.in_commonest_unit(scans)
    if len(alike) < len(scans):
        page.notice(
            f"The next two sections use only the axes in {alike[0].axis.unit}, and leave out "
            f"{counted(len(scans) - len(alike), 'scan')} in other units."
        )
    _add_configurations(page, alike, out)
    _add_correlations(page, alike, out)
    _add_event(page, scans)


def _formation_rate(kinetics: Kinetics) -> tuple[float, float, str]:
    """The rate, its standard error if events are independent, and what it is per."""
    span, per = (60, "minute") if kinetics.in_seconds else (1000, "1,000 frames")
    n_formed, n_spans = len(kinetics.formed_at), kinetics.observed / span
    return n_formed / n_spans, math.sqrt(n_formed) / n_spans, per


def _brief(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"


def _add_kinetics(page: Page, kinetics: Kinetics, scans: Sequence[InputScan]) -> None:
    page.heading("Lifetimes and formation")
    rate, error, per = _formation_rate(kinetics)
    n_active = sum(scan.results.summary.n_events > 0 for scan in scans)
    text = f"{counted(len(kinetics.formed_at), 'event')} formed under observation"
    if rate:
        decimals = max(0, 1 - math.floor(math.log10(error)))
        text += f": {rate:,.{decimals}f} ± {error:.{decimals}f} per {per} (Poisson standard error)"
    if len(scans) > 1:
        text += f". Events occur in {n_active:,} of {len(scans):,} scans"
    page.text(f"{text}.")
    caption = (
        "An event that is alive at either end of its scan lasted at least as long as shown, and "
        "the median (Kaplan-Meier) allows for that. Scans are laid end to end on the right."
    )
    with page.figure("lifetimes", caption, archive.KINETICS_SIZE_IN, "none") as figure:
        archive.draw_kinetics(figure, kinetics)


def _add_configurations(page: Page, scans: Sequence[InputScan], out: Path) -> None:
    if not (found := events.configurations(scans)):
        return
    if found.saved_in:
        text = f"Each event has the nearest of the prototypes in {found.saved_in.name}."
    else:
        text = (
            "Events were clustered by their mean spectrum into "
            f"{counted(len(found), 'configuration')}. Alike events that follow closely in one "
            "scan count as one that blinks."
        )
    page.heading("Configurations")
    n_unlike = int(found.counts()[-1])
    unlike = f" {counted(n_unlike, 'event')} matched no configuration." * (n_unlike > 0)
    page.text(f"{text}{unlike} Each event's number is in {folders.CONFIGURATIONS_FILE}.")
    rows = sorted(
        (scan.analysed.name, scan.results.summary.scan, event, None if label == NONE else label)
        for (scan, event), label in found.labels.items()
    )
    with replacing(out / folders.CONFIGURATIONS_FILE) as draft:
        write_csv(draft, ["input", "scan", "event", "configuration"], rows)
    caption = "Each configuration's mean spectrum less the background, scaled to its highest line."
    size_in = archive.configurations_size_in(found)
    with page.figure("configurations", caption, size_in, "none") as figure:
        archive.draw_configurations(figure, found)


def _add_correlations(page: Page, scans: Sequence[InputScan], out: Path) -> None:
    page.heading("Correlations")
    matrix, unit = events.correlation_matrix(scans), scans[0].axis.unit
    totals = np.triu(matrix.counts.transpose(2, 0, 1)).sum(axis=(1, 2)).tolist()
    if not sum(totals):
        page.text("No two tracks were labelled: few shared enough frames, or labelling was off.")
        return
    shares = ", ".join(f"{n:,} {label}" for n, label in zip(totals, LABELS, strict=True))
    page.text(f"Pairs of tracks in one event: {shares}. A change of sign counts as a new pair.")
    modes = next(filter(None, (s.analysed.settings.correlation.modes for s in scans)), None)
    caption = (
        "The mean sign of the pairs at each two positions. A larger dot stands for more pairs that "
        "are correlated or anticorrelated."
    )
    with page.figure("correlations", caption, archive.MATRIX_SIZE_IN, "none") as figure:
        archive.draw_matrix(figure, matrix, unit)
    if modes:
        _add_modes(page, scans, modes, out)


def _add_modes(page: Page, scans: Sequence[InputScan], modes: Path, out: Path) -> None:
    try:
        matrix = events.correlation_matrix(scans, read_modes(modes))
    except UserError as error:  # such as a recording's table, on another machine
        page.notice(f"The matrix is not collapsed onto modes. {error}")
        return
    _write_modes(out / folders.MODES_FILE, matrix)
    caption = f"Collapsed onto the modes in {modes.name}, with the number of pairs."
    if matrix.n_outside:
        caption += f" {counted(matrix.n_outside, 'pair')} fell outside the modes."
    with page.figure("modes", caption, archive.MATRIX_SIZE_IN, "none") as figure:
        archive.draw_modes(figure, matrix)


def _write_modes(path: Path, matrix: CorrelationMatrix) -> None:
    names, sign = [mode.name for mode in matrix.ranges], matrix.mean_sign
    rows = (
        (names[a], names[b], *matrix.counts[a, b], round(sign[a, b], 4))
        for a, b in np.argwhere(np.triu(matrix.n_pairs))
    )
    with replacing(path) as draft:
        write_csv(draft, ["mode_a", "mode_b", *(f"n_{n}" for n in LABELS), "mean_sign"], rows)


def _add_event(page: Page, scans: Sequence[InputScan]) -> None:
    if not (best := best_event(scans)):
        return
    scan, path = best
    page.heading("One event")
    page.text(
        f"Event {path.event} of {scan.title}, in the {len(path.times):,} frames that "
        f"{'three' if len(path.tracks) == 3 else 'two'} of its strong lines share."
    )
    caption = (
        "Correlated lines follow a rising diagonal, and anticorrelated ones a falling one. "
        "Dots are coloured by time."
    )
    with page.figure("event", caption, EVENT_SIZE_IN, "none") as figure:
        draw_event(figure, path)
    suffix, unit = COLUMN_SUFFIX[path.unit], UNIT_TEXT[path.unit]
    headings = {
        "track_a": "Track A",
        f"position_a_{suffix}": f"at ({unit})",
        "track_b": "Track B",
        f"position_b_{suffix}": f"at ({unit})",
        "first_frame": "First frame",
        "last_frame": "Last frame",
        "label": "Label",
        "confidence": "Confidence",
    }
    rows = [
        [pairs[column][row].item() for column in headings]
        for pairs in scan.results.chunks("correlations")
        for row in np.flatnonzero(
            np.isin(pairs["track_a"], path.tracks) & np.isin(pairs["track_b"], path.tracks)
        )
    ]
    if rows:
        page.table(list(headings.values()), rows)
