"""One particle's background: frame = gain x template + baseline + lines + noise.

The baseline is a smooth spline, plus some of the template's continuum: a molecule's bands and the
metal's emission do not brighten in step.
"""

from typing import NamedTuple

import numpy as np

from acquisition.arrays import Array
from inference.background.filters import running_max
from inference.background.noise import Noise

# The baseline has a knot in each cell of this many line widths: close enough to follow a flare.
CELL_WIDTHS = 5.5
BAND_WIDTHS = 9  # no band is broader than this,
WING_WIDTHS = 25  # or than this with its wings
DARK_SIGMAS = 2.5  # a template with less relief than this shows no sample
CELL_ROWS = 9

SCALARS = np.dtype(
    [
        ("gain", "f4"),
        ("continuum_gain", "f4"),  # how much more of the continuum the baseline holds
        ("flare", "f4"),  # how far the spline is from flat
        ("noise", "f4"),  # of a typical pixel in the latest frame
        ("variance_at_zero", "f4"),  # a pixel's variance is this plus slope x its level,
        ("variance_slope", "f4"),
        ("least_variance", "f4"),  # and never less than this
        ("is_dark", "?"),
        ("n_frames", "i8"),  # that were tracked on this background
    ]
)


class Background(NamedTuple):
    """Arrays are float32 (points,), in counts that were scaled to a noise of about 1."""

    scalars: Array  # one SCALARS row
    template: Array
    template_variance: Array
    bands: Array  # the template less its continuum
    continuum: Array  # the template less its bands and their wings
    edge: Array  # near 1 at the edge of the laser filter, and near 0 elsewhere
    suspect: Array  # bool: where the autoencoder took a line out of the template
    not_hot: Array  # 0 at a hot pixel, and 1 elsewhere
    excess: Array  # noise at the scale of a line, over what independent pixels would give
    least_excess: Array
    deficit: Array  # the recent mean of the filtered residual, in noise units
    noise_sums: Array  # float64 (5,): running sums for the fit of variance against level
    knots: Array  # float64 (cells + 2,): the baseline is a quadratic spline on these
    cell_px: int
    cell_work: Array  # float64 (CELL_ROWS, cells + 2): room for the fit
    # Of the latest frame:
    guide: Array  # the template as the mean of each pixel's two neighbours
    spline: Array
    level: Array  # the whole background
    variance: Array  # of the noise at that level
    residual: Array  # the frame less the level
    weight: Array  # of each pixel in the fit


def new_background(
    template: Array, template_variance: Array, hot: Array, noise: Noise, width_px: float
) -> Background:
    template, cell_px = template.astype(np.float32), round(CELL_WIDTHS * width_px)
    n_knots = -(-len(template) // cell_px) + 2
    averaged = _averaged(template, width_px)
    floor = _shaved(averaged, WING_WIDTHS * width_px)
    scalars = np.zeros(1, SCALARS)
    scalars["gain"], scalars["least_variance"] = 1, noise.least
    scalars["variance_at_zero"], scalars["variance_slope"] = noise.at_zero, noise.slope
    scalars["is_dark"] = np.ptp(averaged) < DARK_SIGMAS * np.sqrt(noise.variance(floor).mean())
    guide, spline, level, variance, residual, weight, deficit = np.zeros((7, len(template)), "f4")
    return Background(
        scalars=scalars,
        template=template,
        template_variance=template_variance.astype(np.float32),
        bands=template - _shaved(averaged, BAND_WIDTHS * width_px),
        continuum=floor,
        edge=_filter_edge(floor, width_px),
        suspect=np.zeros(len(template), bool),
        not_hot=(~hot).astype(np.float32),
        excess=np.ones_like(template),
        least_excess=np.ones_like(template),
        deficit=deficit,
        noise_sums=np.zeros(5),
        knots=np.zeros(n_knots),
        cell_px=cell_px,
        cell_work=np.zeros((CELL_ROWS, n_knots)),
        guide=guide,
        spline=spline,
        level=level,
        variance=variance,
        residual=residual,
        weight=weight,
    )


def bands_of(spectrum: Array, width_px: float) -> Array:
    """The spectrum less its continuum."""
    return np.asarray(spectrum - _shaved(_averaged(spectrum, width_px), BAND_WIDTHS * width_px))


def _averaged(spectrum: Array, width_px: float) -> Array:
    reach = round(width_px)
    mirrored = np.concatenate([spectrum[reach:0:-1], spectrum, spectrum[-2 : -reach - 2 : -1]])
    box = np.full(2 * reach + 1, 1 / (2 * reach + 1), np.float32)
    return np.correlate(mirrored.astype(np.float32), box)


def _shaved(values: Array, broadest_px: float) -> Array:
    """A morphological opening: peaks up to this broad are cut off, and steps are kept."""
    reach = round(broadest_px / 2)
    return np.asarray(running_max(-running_max(-values, reach), reach))


def _filter_edge(floor: Array, width_px: float) -> Array:
    """Where the continuum climbs out of darkness. A flare has a step there that no spline fits."""
    reach = round(BAND_WIDTHS * width_px / 2)
    high, low = running_max(floor, reach), -running_max(-floor, reach)
    return np.asarray(((high - low) / (high - floor.min() + 1)) ** 2)
