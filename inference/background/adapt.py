"""Teaches the background what is left of each frame once the tracked lines are taken off."""

import numpy as np
from numpy import float32 as f32

from acquisition.arrays import Array
from inference.background.fit import usable_gain
from inference.background.state import Background
from inference.compiling import inlined

MEMORY_FRAMES = 150  # of the template and of the noise
# Once in this many frames, the template takes on this share of the frame's tilt and shift.
DRIFT_FRAMES, DRIFT_RATE = 3, 0.3
ABSORBED_SIGMAS = 0.03  # in one frame, at most
LINE_SHADOW = 0.3  # pixels under a line of this many noise units teach half as much
# A lasting dip can only be an error in the template, such as a line that it held and that has gone.
DEFICIT_RATE, DEFICIT_SIGMAS = 0.1, 1.5
DEFICIT_GROWTH = 0.05  # of the template's variance there in each frame, over that of noise
CALM_SIGMAS = 5.0  # a frame with a flare of this height teaches half as much
CLEAR_SHARE = 0.1  # noise is measured where lines and the template add less than this to it


@inlined
def follow_drift(background: Background, lines: Array) -> None:
    """Tilt and shift all the bands together, as a drifting focus and spectrograph do.

    Each is a least-squares pull over a mass. The tilt is about the bands' centre of mass.
    """
    weight, residual = background.weight[1:-1], background.residual[1:-1]
    bands, template = background.bands[1:-1], background.template[1:-1]
    before, after, lines = background.bands[:-2], background.bands[2:], lines[1:-1]
    per_pixel = f32(1 / max(len(bands), 1))
    # The priors hold both still where the bands are too weak to measure them.
    mass, moment, tilt_mass, shift_mass = f32(1), f32(0), f32(1e3), f32(1e3)
    pull = tilt_pull = shift_pull = f32(0)
    for i in range(len(bands)):
        x, slope = f32(i) * per_pixel, after[i] - before[i]
        left, power = weight[i] * (residual[i] - lines[i]), weight[i] * bands[i] ** 2
        mass += power
        moment += power * x
        tilt_mass += power * x * x
        pull += left * bands[i]
        tilt_pull += left * bands[i] * x
        shift_mass += weight[i] * slope * slope
        shift_pull += left * slope
    pivot, rate = moment / mass, f32(DRIFT_RATE) / max(usable_gain(background), f32(1))
    tilt = rate * (tilt_pull - pivot * pull) / max(tilt_mass - pivot * moment, f32(1e3))
    shift = rate * shift_pull / shift_mass
    for i in range(len(bands)):
        template[i] += tilt * (f32(i) * per_pixel - pivot) * bands[i]
        template[i] += shift * (after[i] - before[i])


@inlined
def absorb_spline(background: Background) -> None:
    """Move a little of the spline into the template: a hump that stays is no flare."""
    template, spline, knots = background.template, background.spline, background.knots
    scalars = background.scalars[0]
    share = ABSORBED_SIGMAS * scalars["noise"] / (scalars["flare"] + 3 * scalars["noise"])
    middle, scale = knots[len(knots) // 2], f32(share / usable_gain(background))
    for i in range(len(template)):
        template[i] += scale * (spline[i] - f32(middle))
    for i in range(len(knots)):
        knots[i] -= share * (knots[i] - middle)


@inlined
def learn_template(background: Background, valid: Array, lines: Array, score: Array) -> None:
    """A Kalman filter for each pixel. `score` is the filtered residual in noise units."""
    template, template_variance = background.template, background.template_variance
    residual, variance, excess = background.residual, background.variance, background.excess
    scalars, deficit = background.scalars[0], background.deficit
    gain, per_gain = scalars["gain"], f32(1) / usable_gain(background) ** 2
    calm = f32(1) / (f32(1) + (f32(1 / CALM_SIGMAS) * scalars["flare"] / scalars["noise"]) ** 2)
    for i in range(len(template)):  # predict
        deficit[i] += calm * f32(DEFICIT_RATE) * (min(max(score[i], f32(-3)), f32(3)) - deficit[i])
        growth = f32(DEFICIT_GROWTH) if deficit[i] < -DEFICIT_SIGMAS else f32(MEMORY_FRAMES**-2.0)
        template_variance[i] += growth * variance[i] * min(per_gain, f32(1))
    for i in range(len(template)):  # update
        expected = gain * gain * template_variance[i] + variance[i] * excess[i]
        limit = f32(3) * np.sqrt(expected)
        surprise = min(max(residual[i] - lines[i], -limit), limit)
        shadow = (lines[i] / f32(LINE_SHADOW)) ** 2
        share = calm * valid[i] * gain * template_variance[i] / (expected + shadow)
        template[i] += share * surprise
        template_variance[i] *= f32(1) - share * gain


@inlined
def learn_excess(background: Background, valid: Array, lines: Array, score: Array) -> None:
    """Each pixel's factor on the noise. Only dips are used, since an untracked line only adds."""
    excess, least, variance = background.excess, background.least_excess, background.variance
    template_variance, gain_squared = (
        background.template_variance,
        background.scalars[0]["gain"] ** 2,
    )
    for i in range(len(excess)):
        added = lines[i] ** 2 + gain_squared * template_variance[i]
        is_clear = added < f32(CLEAR_SHARE) * variance[i]
        square = f32(2) * min(max(score[i], f32(-3.5)), f32(0)) ** 2
        # Aiming a little low keeps the scatter of this estimate from costing sensitivity.
        change = (f32(0.8) * square - f32(1)) * f32(0.5 / MEMORY_FRAMES) if is_clear else f32(0)
        excess[i] = max(excess[i] * (f32(1) + change * valid[i]), least[i])


@inlined
def learn_noise(background: Background, valid: Array, lines: Array) -> None:
    """A running straight-line fit of the dips' squares y against the level x, with weights w."""
    residual, variance, level = background.residual, background.variance, background.level
    scalars, template_variance = background.scalars[0], background.template_variance
    gain_squared = scalars["gain"] ** 2
    w = wx = wxx = wy = wxy = f32(0)
    for i in range(len(level)):
        added = lines[i] ** 2 + gain_squared * template_variance[i]
        weight = valid[i] / variance[i] ** 2 if added < f32(CLEAR_SHARE) * variance[i] else f32(0)
        square = min(f32(2) * min(residual[i], f32(0)) ** 2, f32(30) * variance[i])
        w += weight
        wx += weight * level[i]
        wxx += weight * level[i] ** 2
        wy += weight * square
        wxy += weight * level[i] * square
    sums = background.noise_sums
    for i, value in enumerate((w, wx, wxx, wy, wxy)):
        sums[i] += value - sums[i] * 4 / MEMORY_FRAMES
    total, x, xx, y, xy = sums[0], sums[1], sums[2], sums[3], sums[4]
    if total > 10 * w > 0:  # enough frames to improve on the opening's estimate
        mean_level, mean_square = x / total, y / total
        slope = max((xy - mean_level * y) / (xx - mean_level * x + total), 0)
        scalars["variance_slope"] = slope
        scalars["variance_at_zero"] = mean_square - slope * mean_level
