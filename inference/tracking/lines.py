"""Fits a line's height, position and width to a fraction of a pixel, beside its neighbours."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32

from acquisition.arrays import Array
from inference.background.state import Background
from inference.compiling import inlined
from inference.tracking.state import Tracks

DRAWN_WIDTHS = 8.0  # a Lorentzian has fallen to 0.4% here
FITTED_WIDTHS = 2.0
NEIGHBOUR_ERROR = 0.15  # the share of other lines that their fits may have left behind
WIDTH_JITTER = 0.08  # from frame to frame
NARROWEST, BROADEST = 0.3, 6.0  # in typical widths


class _Sums(NamedTuple):
    """Weighted sums of products of the misfit r and the line's derivatives.

    Those are by height h, width w, position x and Lorentzian share m, for a line of unit size.
    """

    hh: np.float32
    hw: np.float32
    ww: np.float32
    xx: np.float32
    mm: np.float32
    hr: np.float32
    wr: np.float32
    xr: np.float32
    mr: np.float32
    hh_if_absent: np.float32  # without the line's own shot noise


@inlined
def _shapes(offset_widths: np.float32) -> tuple[np.float32, np.float32]:
    """A Lorentzian and a Gaussian of unit FWHM. The series for 2**q is quicker than exp."""
    q = f32(4) * offset_widths * offset_widths
    return f32(1) / (f32(1) + q), f32(1) / (f32(1) + q * (f32(0.7) + q * (f32(0.2) + q * f32(0.1))))


@inlined
def draw_line(target: Array, track: Any, scale: float) -> None:
    """Add `scale` times this frame's fit of the track."""
    position, reach = track["fit_position"], DRAWN_WIDTHS * track["fit_width"]
    first = max(int(position - reach), 0)
    values = target[first : int(position + reach) + 1]
    start, per_width = f32(first - position), f32(1 / track["fit_width"])
    height, mix = f32(scale * track["fit_height"]), f32(track["lorentzian"])
    for i in range(len(values)):
        lorentzian, gaussian = _shapes((start + f32(i)) * per_width)
        values[i] += height * (gaussian + mix * (lorentzian - gaussian))


@inlined
def start_fit(state: Tracks, track: Any) -> None:
    """A first guess from the matched filter, so that neighbours can be fitted beside it."""
    pixel, score = track["peak"], state.score
    rise, fall = score[pixel] - score[pixel - 1], score[pixel] - score[pixel + 1]
    track["fit_position"] = pixel + 0.5 * (rise - fall) / (rise + fall)
    track["fit_height"] = score[pixel] / np.sqrt(state.precision[pixel])
    track["fit_width"] = track["width"]
    draw_line(state.fitted, track, 1.0)


@inlined
def refine_fit(background: Background, state: Tracks, track: Any, n_steps: int) -> None:
    """Gauss-Newton steps on the residual less all other lines."""
    draw_line(state.fitted, track, -1.0)
    for _ in range(n_steps):
        _step(state, track, _sum_products(background, state, track))
    draw_line(state.fitted, track, 1.0)


@inlined
def _sum_products(background: Background, state: Tracks, track: Any) -> _Sums:
    position, height, width = track["fit_position"], track["fit_height"], track["fit_width"]
    reach = FITTED_WIDTHS * max(width, state.width_px)
    first = max(int(position - reach), 0)
    span = slice(first, int(position + reach) + 2)
    residual, others, weight = background.residual[span], state.fitted[span], state.weight[span]
    start, per_width, mix = f32(first - position), f32(1 / width), f32(track["lorentzian"])
    shot_noise = f32(background.scalars[0]["variance_slope"] * height)
    hh_if_absent = hh = hw = ww = xx = mm = hr = wr = xr = mr = f32(0)
    for i in range(len(residual)):
        offset = (start + f32(i)) * per_width
        lorentzian, gaussian = _shapes(offset)
        by_mix = lorentzian - gaussian
        shape = gaussian + mix * by_mix
        by_x = offset * (f32(8) * mix * lorentzian**2 + f32(5.5) * (f32(1) - mix) * gaussian)
        by_width = offset * by_x
        unknown = (f32(NEIGHBOUR_ERROR) * others[i]) ** 2
        w = weight[i] / (f32(1) + weight[i] * (unknown + shot_noise * shape))
        r = residual[i] - others[i] - f32(height) * shape
        hh_if_absent += shape * shape * weight[i] / (f32(1) + weight[i] * unknown)
        hh += w * shape * shape
        hw += w * shape * by_width
        ww += w * by_width * by_width
        xx += w * by_x * by_x
        mm += w * by_mix * by_mix
        hr += w * shape * r
        wr += w * by_width * r
        xr += w * by_x * r
        mr += w * by_mix * r
    return _Sums(hh, hw, ww, xx, mm, hr, wr, xr, mr, hh_if_absent)


@inlined
def _step(state: Tracks, track: Any, sums: _Sums) -> None:
    """A line is symmetric, so its position is solved apart from its height and width."""
    position, height, width = track["fit_position"], track["fit_height"], track["fit_width"]
    slope, per_hh = height / width, 1 / (sums.hh + 1e-12)

    # The maximum that the track was given holds a faint line's position from running off.
    anchor = (0.5 * width) ** -2
    x_precision = slope**2 * sums.xx + anchor
    x_step = (slope * sums.xr + anchor * (track["peak"] - position)) / x_precision
    x_step = min(max(x_step, -0.4 * width), 0.4 * width)
    track["fit_position"] = min(max(position + x_step, 0), len(state.weight) - 1)
    track["fit_position_variance"] = 1 / x_precision

    # The width is solved with the height eliminated, and is drawn towards the track's.
    prior = 1 / (track["width_variance"] + (WIDTH_JITTER * track["width"]) ** 2)
    w_precision = slope**2 * max(sums.ww - sums.hw * sums.hw * per_hh, 0)
    w_pull = slope * (sums.wr - sums.hw * sums.hr * per_hh) + prior * (track["width"] - width)
    w_step = min(max(w_pull / (w_precision + prior), -0.3 * width), 0.5 * width)
    narrowest, broadest = NARROWEST * state.width_px, BROADEST * state.width_px
    track["fit_width"] = min(max(width + w_step, narrowest), broadest)
    track["fit_width_precision"] = w_precision

    h_step = (sums.hr - sums.hw * slope * (track["fit_width"] - width)) * per_hh
    track["fit_height"] = max(height + h_step, 0)
    track["fit_height_variance"] = 1 / (sums.hh_if_absent + 1e-12)

    # One frame says little about the shape, so it is only learnt by the track.
    track["fit_lorentzian_pull"] = height * sums.mr
    track["fit_lorentzian_precision"] = height**2 * sums.mm
