"""The look of every figure, in reports and in notebooks."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.rcsetup import cycler

INK = "#1c2430"
MUTED = "#5d6878"
# Okabe and Ito's colours, which stay distinct under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b4c9a", "#7f7f7f")
# The paper's colours: from magenta for anticorrelated to cyan for correlated.
SIGN_COLOURS = LinearSegmentedColormap.from_list("sign", ["#c2188b", "#d3d7de", "#0099b8"])

_STYLE: dict[Any, Any] = {
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # a fixed place spares a costly search for overlaps
    "axes.formatter.useoffset": False,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial", "sans-serif"],
    "font.size": 9,
    "grid.color": "#dde2e9",
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "savefig.dpi": 150,
    "svg.fonttype": "none",  # text stays text, which can be searched and edited
    "svg.hashsalt": "ramanlive",  # the same figure gives the same bytes
    "text.color": INK,
    "text.parse_math": False,  # a $ in a sample's name is not a formula
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}


@contextmanager
def figure_style() -> Iterator[None]:
    """Draw and save inside this. Formulas are off, so give a log axis a plain tick formatter."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws SVG text, and has the scripts that matplotlib's font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield
