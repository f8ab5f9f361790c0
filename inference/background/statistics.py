"""The loops of the opening's summary. Arrays are float32: (frames, points) or (points,)."""

import numpy as np
from numpy import float32 as f32

from acquisition.arrays import Array
from inference.background.filters import correlate
from inference.background.fit import fit_frame, usable_gain
from inference.background.state import Background
from inference.compiling import inlined, kernel

QUIET_SIGMAS = 2.7  # a pixel is quiet in the frames in which it is this close to its low level


@kernel
def flatten(
    background: Background,
    frames: Array,
    valid: Array,
    no_lines: Array,
    taps: Array,
    departures: Array,
    heights: Array,
    precisions: Array,
    flares: Array,
) -> None:
    """Fit the background to each frame, and fill in the last four arrays.

    A departure is the frame less the template, as it would be at gain 1 and without a flare. Its
    height is the same filtered by `taps`. A flare is in noise units, one for each frame.
    """
    residual, variance, scalars = background.residual, background.variance, background.scalars[0]
    for row in range(len(frames)):
        is_valid, departure, precision = valid[row], departures[row], precisions[row]
        fit_frame(background, frames[row], is_valid, no_lines)
        flares[row] = scalars["flare"] / scalars["noise"]
        gain = usable_gain(background)
        for i in range(len(residual)):
            departure[i] = residual[i] * is_valid[i] / gain
            precision[i] = gain * gain / variance[i]
        correlate(departure, taps, heights[row])


@kernel
def weigh_quiet(heights: Array, precisions: Array, ratio: Array, work: Array, out: Array) -> None:
    """Multiply `out` by the precision where a pixel is free of passing lines, and by 0 elsewhere.

    The variance of a height is `ratio` over its precision. `work` is (5, points) of zeros.
    """
    n_frames, n_points = heights.shape
    low, total, level = work[_rank_lowest(heights, precisions, ratio, work)], work[3], work[4]
    # The mean of the frames near the low level is a better one, by which they are chosen again.
    for row in range(n_frames):
        height, precision = heights[row], precisions[row]
        for i in range(n_points):
            weight = _if_quiet(height[i] - low[i], precision[i], ratio[i])
            total[i] += weight
            level[i] += weight * height[i]
    for row in range(n_frames):
        height, precision, weights = heights[row], precisions[row], out[row]
        for i in range(n_points):
            above = height[i] - level[i] / total[i]
            weights[i] = weights[i] * _if_quiet(above, precision[i], ratio[i]) + f32(1e-12)


@inlined
def _rank_lowest(heights: Array, precisions: Array, ratio: Array, work: Array) -> int:
    """Put each pixel's three lowest heights in the first rows of `work`, and return the row to use.

    That is the lowest only if frames are few, since one bad frame would decide it.
    """
    n_frames, n_points = heights.shape
    rank = min(n_frames // 12, 2)
    bias = f32(0.9 * np.sqrt(np.log(n_frames / (rank + 1))))  # how far below the mean noise puts it
    lowest, second, third = work[0], work[1], work[2]
    for i in range(n_points):
        lowest[i] = second[i] = third[i] = 1e30
    for row in range(n_frames):
        height, precision = heights[row], precisions[row]
        for i in range(n_points):
            value = height[i] + bias * np.sqrt(ratio[i] / precision[i])
            third[i] = min(third[i], max(second[i], value))
            second[i] = min(second[i], max(lowest[i], value))
            lowest[i] = min(lowest[i], value)
    return int(rank)


@inlined
def _if_quiet(above: np.float32, precision: np.float32, ratio: np.float32) -> np.float32:
    is_quiet = above * abs(above) * precision <= f32(QUIET_SIGMAS**2) * ratio
    return precision if is_quiet else f32(1e-12)
