"""One scan: its raw counts, and its residual with the tracks."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from acquisition.arrays import Array
from acquisition.axis import AXIS_LABEL, COLUMN_SUFFIX
from ramanlive.batch.columns import joined, no_rows, picked
from ramanlive.batch.tables import ScanResults
from ramanlive.batch.waterfall import MOST_AS_LINES, Waterfall
from ramanlive.report.plots.parts import add_colour_bar, box, is_clock
from ramanlive.report.style import COLOURS

_PANEL_IN = 2.5
_PALE = LinearSegmentedColormap.from_list("pale", ["white", "#7c8490"])  # so that tracks stand out
_LONGEST_BRIDGED_ROWS = 3


def scan_size_in(scan: ScanResults) -> tuple[float, float]:
    n_panels = 2 if _has_residual(scan) else 1
    return 11.0, 0.5 + n_panels * (_PANEL_IN + 0.35)


def draw_scan(figure: Figure, scan: ScanResults, waterfall: Waterfall) -> None:
    def panel(row: int, title: str, sharing: Axes | None = None) -> Axes:
        place = box(figure, 0.75, 0.55 + row * (_PANEL_IN + 0.35), 9.25, _PANEL_IN)
        return figure.add_axes(place, title=title, sharex=sharing, sharey=sharing)

    x_label, counts = AXIS_LABEL[scan.summary.unit], waterfall.counts
    if len(counts) <= MOST_AS_LINES:
        axes = panel(0, "Raw counts")
        axes.plot(np.linspace(*waterfall.x_range, counts.shape[1]), counts.T, linewidth=0.8)
        axes.set(xlabel=x_label, ylabel="Counts", xlim=waterfall.x_range)
        return

    raw = panel(_has_residual(scan), "Raw counts")
    row_y, y_label = _vertical_axis(scan, waterfall)
    half_row = (row_y[-1] - row_y[0]) / (len(row_y) - 1) / 2
    extent = (*waterfall.x_range, row_y[0] - half_row, row_y[-1] + half_row)

    def show(axes: Axes, values: Array, colours: Colormap | str, limits: Array, label: str) -> None:
        image = axes.imshow(
            values, colours, aspect="auto", origin="lower", extent=extent, clim=limits
        )
        image.set_interpolation_stage("data")  # colouring first takes four times as long
        add_colour_bar(axes, image, label)
        axes.set_ylabel(y_label)
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.spines[:].set_visible(True)

    show(raw, counts, "magma", _percentiles(counts, 0.5, 99.8), "Counts")
    if not _has_residual(scan) or waterfall.residual_snr is None:
        raw.set_xlabel(x_label)
        return
    residual = panel(0, "Less the background, with tracks coloured by event", raw)
    snr = waterfall.residual_snr.astype(np.float32)
    top = np.clip(_percentiles(snr, 99.9), 3, 8)
    show(residual, snr, _PALE, np.append(0.5, top), "Signal / noise")
    residual.set(xlabel=x_label, autoscale_on=False)
    raw.tick_params(labelbottom=False)
    _draw_tracks(residual, scan, waterfall.stride, row_y)


def _has_residual(scan: ScanResults) -> bool:
    return scan.summary.tracked_axis is not None and scan.summary.n_frames > MOST_AS_LINES


def _vertical_axis(scan: ScanResults, waterfall: Waterfall) -> tuple[Array, str]:
    """Rows are drawn evenly, so time labels them only if they were taken evenly."""
    time_s = waterfall.time_s
    if scan.summary.kind != "map" and is_clock(time_s):
        even_s = np.linspace(time_s[0], time_s[-1], len(time_s))
        if np.abs(time_s - even_s).max() < 0.01 * np.ptp(time_s):
            return even_s, "Time (s)"
    return np.arange(len(time_s)) * waterfall.stride, "Frame in scan"


def _percentiles(values: Array, *percents: float) -> Array:
    sample = values[:: max(1, len(values) // 100)]
    sample = sample[np.isfinite(sample)]
    return np.percentile(sample if len(sample) else [0.0, 1.0], percents)


def _draw_tracks(axes: Axes, scan: ScanResults, stride: int, row_y: Array) -> None:
    unit = scan.summary.unit
    shown = [picked(rows, rows["frame_in_scan"] % stride == 0) for rows in scan.chunks("tracks")]
    peaks = joined([no_rows("tracks", unit), *shown])
    peaks = picked(peaks, np.lexsort([peaks["frame"], peaks["track"]]))
    colours = COLOURS[:-1]  # not the grey
    for index in np.unique(peaks["event"] % len(colours)):
        own = picked(peaks, peaks["event"] % len(colours) == index)
        rows = own["frame_in_scan"] // stride
        breaks = np.flatnonzero(np.diff(own["track"]) | (np.diff(rows) > _LONGEST_BRIDGED_ROWS)) + 1
        x = np.insert(own[f"position_{COLUMN_SUFFIX[unit]}"], breaks, np.nan)
        y = np.insert(row_y[rows].astype(float), breaks, np.nan)
        is_break = np.isnan(np.pad(x, 1, constant_values=np.nan))
        alone = np.flatnonzero(is_break[:-2] & is_break[2:]).tolist()
        axes.plot(x, y, ".-", color=colours[index], linewidth=0.9, markersize=2, markevery=alone)
