"""Predictions on a map, drawn where they were measured."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from PIL import Image

from acquisition.arrays import Array
from inference.models.model import Classes, Model
from ramanlive.learning.plots import class_colours
from ramanlive.learning.prediction import Columns
from ramanlive.report.style import figure_style

_SOFTWARE = "ramanlive predict"
_UNKNOWN = "#d5d9df"
_MAX_CELLS_PER_POINT = 4  # beyond which the points are too scattered to be a grid


def is_map_image(path: Path) -> bool:
    try:
        with Image.open(path) as image:
            return bool(image.info.get("Software") == _SOFTWARE)
    except OSError:
        return False


def draw_map(model: Model, places: Columns, results: Columns, title: str, path: Path) -> None:
    """`places` are the map's coordinates, of which the first two that vary are drawn."""
    placed = np.isfinite(np.column_stack(list(places.values()))).any(axis=1)
    varying = [name for name, values in places.items() if len(np.unique(values[placed])) > 1]
    names = (varying or list(places))[:2]
    x, y = ([places[name][placed] for name in names] + [np.zeros(placed.sum())])[:2]
    prediction, unknown = results["prediction"][placed], results["unknown"][placed]

    with figure_style():
        figure = Figure((8, 6 if len(names) == 2 else 2.6), layout="compressed")
        axes = figure.subplots()
        legend = [Patch(color=_UNKNOWN, label="unknown")] * bool(unknown.any())
        _paint(axes, x, y, np.zeros(len(x)), ListedColormap([_UNKNOWN]), (0, 1))
        if isinstance(model.task, Classes):
            classes = model.task.names
            colours = class_colours(len(classes))
            codes = (prediction[:, None] == np.array(classes)).argmax(axis=1)
            limits = (-0.5, len(classes) - 0.5)
            _paint(axes, x, y, np.where(unknown, np.nan, codes), ListedColormap(colours), limits)
            legend[:0] = [
                Patch(color=colours[i], label=classes[i]) for i in np.unique(codes[~unknown])
            ]
        elif not unknown.all():
            limits = (prediction[~unknown].min(), prediction[~unknown].max())
            painted = _paint(axes, x, y, np.where(unknown, np.nan, prediction), "viridis", limits)
            figure.colorbar(painted, label=model.task.name)
        if legend:
            figure.legend(handles=legend, loc="outside lower center", ncols=min(len(legend), 6))
        labels = [name.replace("_um", " (µm)").replace("_", " ") for name in names]
        axes.set(title=title, xlabel=labels[0])
        if len(names) == 1:
            axes.set_yticks([])
        else:
            axes.set_ylabel(labels[1])
            if 0.1 < np.ptp(x) / np.ptp(y) < 10:
                axes.set_aspect("equal")
        figure.savefig(path, format="png", metadata={"Software": _SOFTWARE}, bbox_inches="tight")


def _paint(
    axes: Axes,
    x: Array,
    y: Array,
    values: Array,
    colours: ListedColormap | str,
    limits: tuple[float, float],
) -> Any:
    (xs, columns), (ys, rows) = (np.unique(v.round(3), return_inverse=True) for v in (x, y))
    if len(xs) * len(ys) > _MAX_CELLS_PER_POINT * len(values):
        return axes.scatter(x, y, 30, values, marker="s", cmap=colours, clim=limits)
    grid = np.full((len(ys), len(xs)), np.nan)
    grid[rows, columns] = values
    return axes.pcolormesh(_edges(xs), _edges(ys), grid, cmap=colours, clim=limits)


def _edges(centres: Array) -> Array:
    if len(centres) == 1:
        return np.asarray(centres + np.array([-0.5, 0.5]))
    extended = np.pad(centres, 1, "reflect", reflect_type="odd")
    return np.asarray((extended[1:] + extended[:-1]) / 2)
