"""Many events at once: lifetimes and formation, configurations, and correlations."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from acquisition.axis import AXIS_LABEL, XUnit
from acquisition.wording import counted
from inference.correlation.matrix import CorrelationMatrix
from ramanlive.batch.events import Configurations, Kinetics
from ramanlive.report.plots.parts import add_colour_bar, box
from ramanlive.report.style import COLOURS, INK, MUTED, SIGN_COLOURS

KINETICS_SIZE_IN = (11.0, 3.3)
MATRIX_SIZE_IN = (5.5, 4.8)
_MOST_VECTOR_DOTS = 3000
_MOST_NUMBERED_MODES = 16
_LONGEST_MODE_NAME = 14


def draw_kinetics(figure: Figure, kinetics: Kinetics) -> None:
    unit = "s" if kinetics.in_seconds else "frames"
    lifetimes = figure.add_axes(box(figure, 0.75, 0.55, 4.4, 2.4), title="Lifetimes")
    decades = np.log10(kinetics.lifetimes)
    edges = np.arange(np.floor(decades.min()), np.floor(decades.max()) + 1.1, 0.2)
    n_all, _ = np.histogram(decades, edges)
    n_whole, _ = np.histogram(decades[~kinetics.is_cut_short], edges)
    centres, width = (edges[1:] + edges[:-1]) / 2, 0.92 * (edges[1] - edges[0])
    if kinetics.is_cut_short.any():
        lifetimes.bar(centres, n_all, width, color="#b5d5e8", label="Cut short by the scan")
        lifetimes.legend(loc="upper right")
    lifetimes.bar(centres, n_whole, width, color=COLOURS[0])
    ticks = edges[::5].round()
    lifetimes.set_xticks(ticks, [f"{10**decade:g}" for decade in ticks])
    lifetimes.set(xlabel=f"Lifetime ({unit})", ylabel="Events", ylim=(0, 1.25 * n_all.max()))

    formation = figure.add_axes(box(figure, 6.25, 0.55, 4.4, 2.4), title="Formation")
    is_long = kinetics.in_seconds and kinetics.observed > 600
    unit, per_unit = ("min", 60) if is_long else (unit, 1)
    n_formed, end = len(kinetics.formed_at), kinetics.observed / per_unit
    times = [0, *kinetics.formed_at / per_unit, end]
    formation.step(times, [*range(n_formed + 1), n_formed], where="post")
    formation.plot([0, end], [0, n_formed], "--", color=MUTED, linewidth=0.8, label="Steady rate")
    formation.set(xlabel=f"Time observed ({unit})", ylabel="Events formed", xlim=(0, end))
    formation.set_ylim(0, 1.05 * max(n_formed, 1))
    formation.legend(loc="upper left")
    for axes in (lifetimes, formation):
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))


def configurations_size_in(configurations: Configurations) -> tuple[float, float]:
    return 11.0, 0.9 + max(1.7, 0.42 * len(configurations))


def draw_configurations(figure: Figure, configurations: Configurations) -> None:
    """Mean spectra, stacked with the commonest on top, beside the silhouette of each number."""
    prototypes, silhouettes = configurations.prototypes, configurations.silhouettes
    height_in, has_choice = figure.get_figheight() - 0.85, len(silhouettes) > 1
    place = box(figure, 1.0, 0.55, 7.2 if has_choice else 9.65, height_in)
    spectra = figure.add_axes(place, title="Mean picocavity spectrum")
    x = prototypes.axis.values
    for number, spectrum in enumerate(prototypes.spectra):
        spectra.plot(x, 0.9 * spectrum / max(spectrum.max(), 1e-9) - number, linewidth=0.8)
    counts = configurations.counts()[:-1].tolist()
    labels = [f"No. {number}\n{counted(count, 'event')}" for number, count in enumerate(counts)]
    spectra.set_yticks(0.2 - np.arange(len(prototypes)), labels, color=INK, size=8)
    spectra.tick_params(axis="y", length=0)
    spectra.spines["left"].set_visible(False)
    spectra.set(xlabel=AXIS_LABEL[prototypes.axis.unit], xlim=(x[0], x[-1]))
    if has_choice:
        place = box(figure, 9.0, 0.55, 1.8, min(height_in, 2.2))
        choice = figure.add_axes(place, xlabel="Clusters", title="Silhouette")
        choice.plot(list(silhouettes), list(silhouettes.values()), ".-")
        choice.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        choice.yaxis.set_major_locator(MaxNLocator(4))


def draw_matrix(figure: Figure, matrix: CorrelationMatrix, unit: XUnit) -> None:
    """A dot for each cell that holds a pair, larger the more of them have a sign."""
    axes = figure.add_axes(box(figure, 0.75, 0.6, 3.9, 3.9), title="By position")
    centres = np.array([(each.low + each.high) / 2 for each in matrix.ranges])
    n_pairs, sign = matrix.n_pairs, matrix.mean_sign
    rows, columns = np.nonzero(n_pairs)
    order = np.argsort(np.abs(sign[rows, columns]), kind="stable")  # the telling ones on top
    rows, columns = rows[order], columns[order]
    n_signed = matrix.counts[rows, columns, :2].sum(axis=1)
    usual = np.clip(6000 / (1 + (n_signed > 0).sum()), 6, 36)
    weight = np.sqrt(n_signed / max(n_signed.mean(), 1)).clip(0.3, 2.5)
    dots = axes.scatter(
        centres[columns],
        centres[rows],
        s=usual * weight,
        c=sign[rows, columns],
        cmap=SIGN_COLOURS,
        clim=(-1, 1),
        linewidths=0,
        rasterized=len(rows) > _MOST_VECTOR_DOTS,
    )
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.4, transform=axes.transAxes, zorder=0)
    axes.set(xlabel=AXIS_LABEL[unit], ylabel=AXIS_LABEL[unit])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
    _add_sign_bar(axes, dots)


def draw_modes(figure: Figure, matrix: CorrelationMatrix) -> None:
    axes = figure.add_axes(box(figure, 1.15, 1.0, 3.5, 3.5), title="By mode")
    cells = axes.pcolormesh(
        matrix.mean_sign, cmap=SIGN_COLOURS, clim=(-1, 1), edgecolors="white", lw=0.5
    )
    names = [_shortened(mode.name) for mode in matrix.ranges]
    centres, size = np.arange(len(names)) + 0.5, min(8.0, 200 / len(names))
    axes.set_xticks(centres, names, rotation=50, ha="right", rotation_mode="anchor", size=size)
    axes.set_yticks(centres, names, size=size)
    if len(names) <= _MOST_NUMBERED_MODES:
        for row, column in np.argwhere(matrix.n_pairs):
            count = str(matrix.n_pairs[row, column])
            axes.text(column + 0.5, row + 0.5, count, ha="center", va="center", size=7)
    _add_sign_bar(axes, cells)


def _add_sign_bar(axes: Axes, colours: ScalarMappable) -> None:
    axes.spines[:].set_visible(True)
    bar = add_colour_bar(axes, colours, "")
    names = ["anticorrelated", "neither", "correlated"]
    bar.set_ticks([-0.75, 0, 0.8], labels=names, rotation=90, va="center")
    bar.ax.tick_params(length=0)


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_MODE_NAME else name[: _LONGEST_MODE_NAME - 1] + "…"
