"""One particle's background: frame = gain x template + baseline + lines + noise.

The baseline is a smooth spline, plus some of the template's continuum: a molecule's bands and the
metal's emission do not brighten in step.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from acquisition.arrays import Array
from inference.background.noise import Noise

# The baseline has a knot in each cell of this many line widths: close enough to follow a flare.
CELL_WIDTHS = 5.5
BAND_WIDTHS = 9  # no band is broader than this,
WING_WIDTHS = 25  # or than this with its wings

SCALARS = np.dtype(
    [
        ("gain", "f4"),
        ("glow", "f4"),  # how much of the continuum the baseline holds
        ("flare", "f4"),  # how far the spline is from flat
        ("noise", "f4"),  # of a typical pixel in the latest frame
        ("variance_at_zero", "f4"),  # a pixel's variance is this plus slope x its level,
        ("variance_slope", "f4"),
        ("least_variance", "f4"),  # and never less than this
    ]
)


class Background(NamedTuple):
    """Arrays are float32 (points,), in counts that were scaled to a noise of about 1."""

    scalars: Array  # one SCALARS row
    template: Array
    doubt: Array  # the variance of the template
    bands: Array  # the template less its continuum
    continuum: Array  # the template less its bands and their wings
    edge: Array  # near 1 at the edge of the laser filter, and near 0 elsewhere
    excess: Array  # noise at the scale of a line, over what independent pixels would give
    least_excess: Array
    deficit: Array  # the recent mean of the filtered residual, in noise units
    noise_sums: Array  # float64 (5,): running sums for the fit of variance against level
    knots: Array  # float64 (cells + 2,): the baseline is a quadratic spline on these
    cell_px: int
    cell_work: Array  # float64 (8, cells + 2)
    # Of the latest frame:
    guide: Array  # the template as each pixel's neighbours tell it
    spline: Array
    level: Array
    variance: Array
    residual: Array
    weight: Array


def new_background(template: Array, doubt: Array, noise: Noise, width_px: float) -> Background:
    n_points = len(template)
    cell_px = round(CELL_WIDTHS * width_px)
    n_knots = -(-n_points // cell_px) + 2
    scalars = np.array([(1, 0, 0, 1, noise.at_zero, noise.slope, noise.least)], SCALARS)
    floor = continuum(template, width_px, WING_WIDTHS)
    guide, spline, level, variance, residual, weight, deficit = np.zeros((7, n_points), np.float32)
    return Background(
        scalars=scalars,
        template=template.astype(np.float32),
        doubt=doubt.astype(np.float32),
        bands=(template - continuum(template, width_px)).astype(np.float32),
        continuum=floor.astype(np.float32),
        edge=_filter_edge(floor, width_px).astype(np.float32),
        excess=np.ones(n_points, np.float32),
        least_excess=np.ones(n_points, np.float32),
        deficit=deficit,
        noise_sums=np.zeros(5),
        knots=np.zeros(n_knots),
        cell_px=cell_px,
        cell_work=np.zeros((8, n_knots)),
        guide=guide,
        spline=spline,
        level=level,
        variance=variance,
        residual=residual,
        weight=weight,
    )


def continuum(spectrum: Array, width_px: float, n_widths: int = BAND_WIDTHS) -> Array:
    """What is left when noise is averaged and the bands are shaved off."""
    smooth = ndimage.uniform_filter1d(spectrum, round(2 * width_px) | 1)
    size = round(n_widths * width_px) | 1
    opened: Array = ndimage.maximum_filter1d(ndimage.minimum_filter1d(smooth, size), size)
    return opened


def _filter_edge(floor: Array, width_px: float) -> Array:
    """Where the continuum climbs out of darkness. A flare has a step there that no spline fits."""
    size = round(BAND_WIDTHS * width_px) | 1
    high, low = ndimage.maximum_filter1d(floor, size), ndimage.minimum_filter1d(floor, size)
    rise: Array = (high - low) / (high - floor.min() + 1)
    return rise**2
