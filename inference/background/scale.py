"""The width of a typical line in pixels: the unit of every length in the analysis."""

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis

LINE_FWHM_CM1 = 8.0  # the median of measured picocavity lines
USUAL_WIDTH_PX = 4.5  # the same on a typical spectrograph, for axes that do not tell
NARROWEST_PX = 2.0  # optics blur a line over about two pixels, however coarse they are
FEWEST_WIDTHS = 16  # an axis is taken to be at least this many lines long
# Below this width a real line could light a single pixel, so such pixels are not taken for faults.
RESOLVED_PX = 2.5


def line_width_px(axis: Axis) -> float:
    axis = axis.in_shift_if_known()
    span = float(np.ptp(axis.values))
    width = USUAL_WIDTH_PX
    if axis.unit == "cm-1" and span > 0:
        width = LINE_FWHM_CM1 * (len(axis) - 1) / span
    return max(min(width, len(axis) / FEWEST_WIDTHS), NARROWEST_PX)


def line_taps(width_px: float) -> Array:
    """A Gaussian line of unit height: the matched filter."""
    reach = round(1.1 * width_px)
    taps: Array = np.exp2(-4 * (np.arange(-reach, reach + 1) / width_px) ** 2)
    return taps.astype(np.float32)
