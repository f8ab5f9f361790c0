"""Summarises the first frames of a scan, in which no background has been learnt yet.

A line that is there from frame 0 looks like background in a mean. But it wanders and blinks, and
background does neither, so the summary describes how each pixel changed as well as its level.
"""

from dataclasses import dataclass

import numpy as np

from acquisition.arrays import Array
from inference.background.filters import correlate, median, running_max
from inference.background.noise import MEDIAN_SQUARE, MOST_FRAMES, Noise, measure_noise
from inference.background.scale import RESOLVED_PX, line_taps
from inference.background.state import Background, bands_of, new_background
from inference.background.statistics import flatten, weigh_quiet

# The background is estimated afresh when this many frames have come. Each costs a pass over them.
CHECKPOINTS = (1, 5, 24, 100)
N_STATISTICS = 11
HOT_SIGMAS = 6.0
FLARE_SIGMAS = 3.0
NEVER_SEEN_VARIANCE = 1e4
SELECTION_FACTOR = 1.3  # picking the low frames makes their mean err more than its weights say


@dataclass(frozen=True, eq=False)
class Opening:
    """Arrays are float32 (points,) unless stated, in scaled counts at gain 1."""

    quiet: Array  # the mean of each pixel's quiet frames; a line that never left is still in it
    quiet_variance: Array  # from noise alone
    calm: Array  # bool (frames,): without a flare
    weights: Array  # (calm frames, points): of each one in that mean
    hot: Array  # bool
    noise: Noise
    excess: Array  # noise at the scale of a line, over what independent pixels would give
    unit: Array  # the error of a line's height in one frame: the unit of the statistics
    statistics: Array  # (N_STATISTICS, points)


def summarise(frames: Array, valid: Array, width_px: float) -> Opening:
    """`frames` are scaled to a noise of about 1, and `valid` is 0 where they are saturated."""
    noise = measure_noise(frames)
    few = np.sort(frames[:: -(-len(frames) // 5)], axis=0)
    rough = few[(len(few) - 1) // 2]
    hot, rough = _mend_hot_pixels(rough, noise, width_px)
    background = new_background(rough, noise.variance(rough) / len(few), hot, noise, width_px)
    taps = line_taps(width_px)
    taps /= taps @ taps  # so that the filter gives the height of a line
    calm, (departures, heights, precisions, weights) = _flattened(background, frames, valid, taps)

    pixel_ratio = median(_noise_ratio(departures, precisions, 1))
    height_ratio = _local_median(_noise_ratio(heights, precisions, float(taps @ taps)), width_px)
    line_ratio = height_ratio / (taps @ taps)
    weigh_quiet(heights, precisions, height_ratio, np.zeros((5, len(rough)), np.float32), weights)
    total, precision = weights.sum(axis=0), precisions.sum(axis=0)
    quiet = rough + np.einsum("fp,fp->p", weights, departures) / total
    unit = np.sqrt(height_ratio * len(heights) / precision)

    # In place, since fresh arrays of this size cost more than the arithmetic.
    heights -= _filtered(quiet - rough, taps)
    heights *= np.sqrt(np.divide(precisions, height_ratio, out=precisions), out=precisions)
    statistics = [
        _filtered(bands_of(quiet, width_px), _blur(width_px)) / unit,
        total / precision,
        np.full_like(quiet, np.log(len(heights)) / 2),
        *_motion(heights, departures, width_px),
    ]
    return Opening(
        quiet=quiet,
        quiet_variance=np.minimum(SELECTION_FACTOR * line_ratio / total, NEVER_SEEN_VARIANCE),
        calm=calm,
        weights=weights,
        hot=hot,
        noise=noise.times(pixel_ratio),
        excess=line_ratio / pixel_ratio,
        unit=unit,
        statistics=np.arcsinh(statistics),
    )


def _flattened(
    background: Background, frames: Array, valid: Array, taps: Array
) -> tuple[Array, Array]:
    """Which frames have no flare; and the departures, heights, precisions and weights of those."""
    flat, flares = np.empty((4, *frames.shape), np.float32), np.empty(len(frames), np.float32)
    departures, heights, precisions, weights = flat
    np.multiply(valid, background.not_hot, out=weights)
    no_lines = np.zeros_like(background.template)
    flatten(background, frames, weights, no_lines, taps, departures, heights, precisions, flares)
    # What the spline misses of a flare would pass for a line, or for the level beneath one.
    calm = flares < 2 * median(flares) + FLARE_SIGMAS
    return calm, flat if calm.all() else flat.compress(calm, axis=1)


def _filtered(spectrum: Array, taps: Array) -> Array:
    filtered = np.empty_like(spectrum)
    correlate(spectrum, taps, filtered)
    return filtered


def _blur(width_px: float) -> Array:
    """Averages fine pixels without widening a line."""
    taps = line_taps(width_px / 3)
    return np.asarray(taps / taps.sum())


def _mend_hot_pixels(spectrum: Array, noise: Noise, width_px: float) -> tuple[Array, Array]:
    """Find pixels that stand alone, far above their neighbours, and level them."""
    mirrored = np.concatenate([spectrum[2:0:-1], spectrum, spectrum[-2:-4:-1]])
    beside = np.maximum(mirrored[1:-3], mirrored[3:-1])
    around = np.minimum(np.maximum(mirrored[:-4], mirrored[4:]), beside)
    relief = around + running_max(-spectrum, 3)
    hot = spectrum - around > HOT_SIGMAS * np.sqrt(noise.variance(around)) + relief
    hot &= (beside - around < 0.2 * (spectrum - around)) & (width_px >= RESOLVED_PX)
    return hot, np.where(hot, around, spectrum)


def _noise_ratio(values: Array, precisions: Array, expected: float) -> Array:
    """Each pixel's variance over time, times its precision. One frame gives `expected`."""
    n_steps = min(len(values) - 1, MOST_FRAMES)
    if n_steps < 1:
        return np.full(values.shape[1], expected, np.float32)
    values, variances = values[-n_steps - 1 :], 1 / precisions[-n_steps - 1 :]
    ratio = np.mean(np.diff(values, axis=0) ** 2 / (variances[1:] + variances[:-1]), axis=0)
    # The median of such means falls short of 1 (Wilson-Hilferty); neighbouring steps share a frame.
    shortfall = max((1 - 2 / (9 * (2 * n_steps + 1) / 3)) ** 3, MEDIAN_SQUARE)
    return np.asarray(np.maximum(ratio / shortfall, 0.01 * expected))


def _local_median(values: Array, width_px: float) -> Array:
    """The median of the whole axis, raised in long stretches that are clearly above it."""
    n_points = len(values)
    n_parts = max(round(n_points / (60 * width_px)), 1)
    size = n_points // n_parts
    parts = np.sort(values[: n_parts * size].reshape(n_parts, size))[:, size // 2]
    local = np.interp(np.arange(n_points), (np.arange(n_parts) + 0.5) * size, parts)
    return np.asarray(np.maximum(median(values), local / 1.5), np.float32)


def _motion(above: Array, slope: Array, width_px: float) -> list[Array]:
    """How each pixel's height above its quiet level changed (blinking), and its slope (wander).

    Both arrays are overwritten.
    """
    n_steps, step = max(len(above) - 1, 1), round(width_px / 2)
    part, mean = -(-len(above) // 4), above.mean(axis=0)
    rows = [2 * mean, 2 * above[:part].mean(axis=0), 2 * above[-part:].mean(axis=0)]
    rows.append(above.min(axis=0))
    above -= mean
    slope[:, :step] = slope[:, -step:] = 0
    np.subtract(above[:, 2 * step :], above[:, : -2 * step], out=slope[:, step:-step])
    for values, scale in ((above, 1), (slope, 0.64)):  # to a variance of about 1 in pure noise
        variance = np.einsum("fp,fp->p", values, values) * scale / n_steps
        memory = np.einsum("fp,fp->p", values[1:], values[:-1]) * scale / n_steps
        rows += [2 * (variance - 1), 3 * memory]
    return rows
