"""The figures of the training and validation reports. Each draws into the axes that it is given."""

from collections.abc import Mapping, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.ticker import PercentFormatter

from acquisition.arrays import Array
from acquisition.axis import AXIS_LABEL
from inference.models.training.samples import Samples, thinned
from inference.preprocessing.recipe import Recipe
from ramanlive.learning.importance import BandScore, Study, mean_bands
from ramanlive.learning.metrics import HeldOut, score_name
from ramanlive.report.style import COLOURS, INK, MUTED

MAX_IN_LEGEND = 12
_MAX_DRAWN = 3000
_BASELINE_FREE = Recipe(baseline="airpls", blur_points=1.0, normalise="max")


def class_colours(n_classes: int) -> list[str]:
    if n_classes < len(COLOURS):  # the last of them is grey, which stands for unknown
        return list(COLOURS[:n_classes])
    return [to_hex(rgba) for rgba in matplotlib.colormaps["turbo"](np.linspace(0, 1, n_classes))]


def mean_spectra(axes: Axes, samples: Samples) -> None:
    """Of each class, or of each fifth of the range of values, one above the other."""
    samples = samples[thinned(samples, _MAX_DRAWN)]
    sets, names = samples.y, list(samples.classes)
    colours = class_colours(len(names))
    if not samples.classes:
        fifths = np.digitize(samples.y, np.linspace(samples.y.min(), samples.y.max(), 6)[1:-1])
        sets = np.unique(fifths, return_inverse=True)[1]
        names = [_value_range(samples.y[sets == index]) for index in range(sets.max() + 1)]
        colours = list(
            map(to_hex, matplotlib.colormaps["viridis"](np.linspace(0, 0.8, len(names))))
        )
    x, features = samples.axis.values, _BASELINE_FREE.apply(samples.spectra)
    for index, name in enumerate(names[:MAX_IN_LEGEND]):
        low, middle, high = np.percentile(features[sets == index], [10, 50, 90], axis=0) - index / 2
        axes.fill_between(x, low, high, color=colours[index], alpha=0.2, linewidth=0)
        axes.plot(x, middle, color=colours[index], linewidth=0.9)
        place = axes.get_yaxis_transform()
        axes.text(1.01, -index / 2, name, color=colours[index], va="center", transform=place)
    axes.set(xlabel=AXIS_LABEL[samples.axis.unit], ylabel="Normalised intensity", yticks=[])
    axes.margins(x=0)


def _value_range(values: Array) -> str:
    return " to ".join(dict.fromkeys([f"{values.min():.3g}", f"{values.max():.3g}"]))


def outliers(axes: Axes, samples: Samples, rows: Array) -> None:
    x = samples.axis.values
    axes.plot(x, _BASELINE_FREE.apply(samples.spectra[rows[:6]]).T, linewidth=0.7)
    axes.plot(x, mean_bands(samples), color=INK, label="mean of all")
    axes.set(xlabel=AXIS_LABEL[samples.axis.unit], ylabel="Normalised intensity")
    axes.margins(x=0)
    axes.legend()


def confusion(axes: Axes, held_out: HeldOut) -> None:
    counts, names = held_out.confusion(), held_out.samples.classes
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if len(names) <= MAX_IN_LEGEND:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.55 else INK if count else MUTED
            axes.text(column, row, str(count), color=colour, ha="center", va="center")
    size = min(9, 220 / len(names))
    axes.set_xticks(range(len(names)), names, rotation=35, ha="right", size=size)
    axes.set_yticks(range(len(names)), names, size=size)
    axes.set(xlabel="Predicted", ylabel="True")
    axes.spines[:].set_visible(False)


def roc(axes: Axes, held_out: HeldOut) -> None:
    names = held_out.samples.classes
    for index, colour in enumerate(class_colours(len(names))):
        axes.plot(*held_out.roc(index), color=colour, label=names[index])
    _diagonal(axes, 0, 1)
    axes.set(xlabel="False positive rate", ylabel="True positive rate")
    if len(names) <= MAX_IN_LEGEND:
        axes.legend(axes.lines[: len(names)], names, loc="lower right")


def reliability(axes: Axes, held_out: HeldOut) -> None:
    confidence, right, weight = held_out.reliability()
    _diagonal(axes, 0, 1)
    axes.scatter(confidence, right, 12 + 300 * weight, clip_on=False)
    axes.set(xlabel="Stated confidence", ylabel="Share that was right")


def predictions(axes: Axes, held_out: HeldOut) -> None:
    truth, best, target = held_out.truth, held_out.best, held_out.samples.target
    _diagonal(axes, truth.min(), truth.max())
    axes.scatter(truth, best, 10, alpha=0.5, linewidths=0, rasterized=len(truth) > 1000)
    axes.set(xlabel=f"Reference {target}", ylabel=f"Predicted {target}")


def residuals(axes: Axes, held_out: HeldOut) -> None:
    best, order = held_out.best, np.argsort(held_out.best)
    parts = np.array_split(order, min(20, len(order)))
    middles = [best[order[0]], *(best[part].mean() for part in parts), best[order[-1]]]
    widths = np.pad([held_out.half_width[part].mean() for part in parts], 1, "edge")
    axes.fill_between(middles, -widths, widths, color=MUTED, alpha=0.15, linewidth=0)
    axes.axhline(0, color=MUTED, linewidth=0.7)
    axes.scatter(best, best - held_out.truth, 10, alpha=0.5, lw=0, rasterized=len(best) > 1000)
    axes.set(xlabel=f"Predicted {held_out.samples.target}", ylabel="Predicted less reference")


def by_batch(axes: Axes, held_out: HeldOut, names: Sequence[str]) -> None:
    groups = held_out.samples.groups[held_out.rows]
    present = np.unique(groups)
    scores = [held_out.score(groups == group) for group in present]
    if len(present) > 2 * MAX_IN_LEGEND:
        axes.hist(scores, 20)
        axes.set(xlabel=score_name(held_out.samples), ylabel="Batches")
    else:
        axes.barh(range(len(present)), scores, 0.6, tick_label=[names[i] for i in present])
        axes.invert_yaxis()
        axes.set_xlabel(score_name(held_out.samples))
    if held_out.samples.classes:
        axes.xaxis.set_major_formatter(PercentFormatter(1))


def epochs(axes: Axes, curves: Mapping[str, list[float]], measure: str) -> None:
    for side in ("training", "validation"):
        values = curves[f"{side} {measure}"]
        axes.plot(np.arange(1, len(values) + 1), values, label=side)
    axes.set(xlabel="Epoch", ylabel=measure.capitalize())
    axes.legend()


def learning_curve(axes: Axes, samples: Samples, scores: Mapping[int, float]) -> None:
    axes.plot(list(scores), list(scores.values()), "o-")
    axes.set(xlabel="Training spectra", ylabel=score_name(samples), xlim=0)
    if samples.classes:
        axes.yaxis.set_major_formatter(PercentFormatter(1))


def importance(axes: Axes, samples: Samples, study: Study, bands: Sequence[BandScore]) -> None:
    """Bars, or for sliding windows their mean at each wavenumber, behind the mean spectrum."""
    x = samples.axis.values
    low, high = np.array([(band.low, band.high) for band in bands]).T
    values = np.array([band.score if study == "interval" else band.contribution for band in bands])
    if study == "window":
        covers = (x[:, None] >= low) & (x[:, None] <= high)
        axes.fill_between(x, covers @ values / covers.sum(axis=1), alpha=0.35, linewidth=0)
    else:
        bars = axes.bar(low, values, high - low, align="edge", alpha=0.35, edgecolor="white")
        is_share = study == "block" or samples.classes
        axes.bar_label(bars, fmt="{:.1%}" if is_share else "{:.3g}", color=COLOURS[0], size=8)
    axes.set(xlabel=AXIS_LABEL[samples.axis.unit], xlim=(x[0], x[-1]))
    axes.set_ylabel(score_name(samples) if study == "interval" else "Contribution", c=COLOURS[0])
    if study != "interval" or samples.classes:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.margins(y=0.12)
    spectrum = axes.twinx()
    spectrum.plot(x, mean_bands(samples), color=INK, linewidth=0.9)
    spectrum.set_yticks([])


def _diagonal(axes: Axes, low: float, high: float) -> None:
    axes.plot([low, high], [low, high], color=MUTED, linewidth=0.7, linestyle="--")
