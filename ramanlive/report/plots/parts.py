"""What the plots share. Axes are placed by hand, since automatic layout draws everything twice."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from acquisition.arrays import Array
from acquisition.axis import XUnit

UNIT_TEXT: dict[XUnit, str] = {"cm-1": "cm⁻¹", "nm": "nm", "pixel": "px", "unknown": "x"}


def box(
    figure: Figure, left_in: float, bottom_in: float, width_in: float, height_in: float
) -> tuple[float, float, float, float]:
    width, height = figure.get_size_inches()
    return left_in / width, bottom_in / height, width_in / width, height_in / height


def add_colour_bar(
    axes: Axes, colours: ScalarMappable, label: str, gap_in: float = 0.1
) -> Colorbar:
    """To the right of `axes`, and as tall."""
    figure = axes.get_figure(root=True)
    assert figure is not None
    place, width_in = axes.get_position(), figure.get_figwidth()
    bar = figure.add_axes((place.x1 + gap_in / width_in, place.y0, 0.12 / width_in, place.height))
    colour_bar = figure.colorbar(colours, bar, label=label, ticks=MaxNLocator(4))
    colour_bar.outline.set_visible(False)
    return colour_bar


def is_clock(time_s: Array) -> bool:
    """Whether frame times can serve as an axis."""
    return len(time_s) > 1 and bool(np.isfinite(time_s).all() and (np.diff(time_s) > 0).all())
