"""Summarises the first frames of a scan, in which no background has been learnt yet.

A line that is there from frame 0 looks like background in a mean. But it wanders and blinks, and
background does neither, so the summary describes how each pixel changed as well as its level.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from acquisition.arrays import Array
from inference.background.fit import flatten
from inference.background.noise import MEDIAN_SQUARE, Noise, measure_noise
from inference.background.scale import RESOLVED_PX, line_taps
from inference.background.state import continuum, new_background

# The background is estimated afresh when this many frames have come. Each costs a pass over them.
CHECKPOINTS = (1, 4, 12, 36, 100)
N_STATISTICS = 11
QUIET_SIGMAS = 2.7  # a pixel is quiet in the frames in which it is this close to its low level
HOT_SIGMAS = 6.0
NEVER_SEEN_DOUBT = 1e4


@dataclass(frozen=True, eq=False)
class Opening:
    """Arrays are float32 (points,) unless stated, in scaled counts at gain 1."""

    quiet: Array  # the mean of each pixel's quiet frames; a line that never left is still in it
    doubt: Array  # its variance from noise alone
    shares: Array  # (frames, points): each frame's share in that mean
    hot: Array  # bool
    noise: Noise
    excess: Array  # noise at the scale of a line, over what independent pixels would give
    unit: Array  # the error of a line's height in one frame: the unit of the statistics
    statistics: Array  # (N_STATISTICS, points)


def summarise(frames: Array, sound: Array, width_px: float) -> Opening:
    """`frames` are scaled to a noise of about 1, and `sound` is 0 where they are saturated."""
    noise = measure_noise(frames)
    few = np.sort(frames[:: -(-len(frames) // 5)], axis=0)
    rough = few[(len(few) - 1) // 2]
    hot, rough = _mend_hot_pixels(rough, noise, width_px)
    sound = np.multiply(sound, ~hot, order="C")
    spectra, variances = np.empty((2, *frames.shape), np.float32)
    background = new_background(rough, noise.variance(rough) / len(few), noise, width_px)
    flatten(background, frames, sound, spectra, variances)

    # From here on, `change` is each frame's departure from `rough`, as the height of a line.
    taps = line_taps(width_px)
    taps /= taps @ taps
    change = _smooth(spectra - rough, taps)
    error = np.sqrt(variances * (taps @ taps))
    pixel_ratio = float(np.median(_noise_ratio(spectra, variances)))
    line_ratio = _local_median(_noise_ratio(change, error**2), width_px)
    error *= np.sqrt(line_ratio)

    weights = _quiet_frames(change, error) * sound / variances + np.float32(1e-12)
    total = weights.sum(axis=0)
    shares = weights / total
    quiet = np.einsum("fp,fp->p", shares, spectra)
    unit = np.mean(error**-2, axis=0) ** -0.5
    above = (change - _smooth(quiet - rough, taps)) / error
    statistics = np.stack(
        [
            _smooth(quiet - continuum(quiet, width_px), _blur(width_px)) / unit,
            total / np.sum(1 / variances, axis=0),
            np.full_like(quiet, np.log(len(frames)) / 2),
            *_motion(above, width_px),
        ]
    )
    return Opening(
        quiet=quiet,
        doubt=np.minimum(line_ratio / total, NEVER_SEEN_DOUBT),
        shares=shares,
        hot=hot,
        noise=noise.times(pixel_ratio),
        excess=line_ratio / pixel_ratio,
        unit=unit,
        statistics=np.arcsinh(statistics),
    )


def _smooth(values: Array, taps: Array) -> Array:
    """Along the last axis. Each frame is padded so that all can be filtered as one row."""
    reach, n_points = len(taps) // 2, values.shape[-1]
    padded = np.zeros((*values.shape[:-1], n_points + 2 * reach), np.float32)
    padded[..., reach : reach + n_points] = values
    filtered = np.correlate(padded.ravel(), taps, "same").reshape(padded.shape)
    return filtered[..., reach : reach + n_points]


def _blur(width_px: float) -> Array:
    """Averages fine pixels without widening a line."""
    taps = line_taps(width_px / 3)
    return np.asarray(taps / taps.sum())


def _mend_hot_pixels(spectrum: Array, noise: Noise, width_px: float) -> tuple[Array, Array]:
    """Find pixels that stand alone, far above their neighbours, and level them."""
    around = ndimage.median_filter(spectrum, 5, mode="mirror")
    beside = ndimage.maximum_filter(spectrum, footprint=[1, 0, 1], mode="mirror")
    relief = around - ndimage.minimum_filter1d(spectrum, 7)
    hot = spectrum - around > HOT_SIGMAS * np.sqrt(noise.variance(around)) + relief
    hot &= (beside - around < 0.2 * (spectrum - around)) & (width_px >= RESOLVED_PX)
    return hot, np.where(hot, around, spectrum)


def _noise_ratio(values: Array, variances: Array) -> Array:
    """Each pixel's variance from frame to frame, over what was expected."""
    n_steps = min(len(values) - 1, 24)
    if n_steps < 1:
        return np.ones(values.shape[1], np.float32)
    values, variances = values[-n_steps - 1 :], variances[-n_steps - 1 :]
    ratio = np.mean(np.diff(values, axis=0) ** 2 / (variances[1:] + variances[:-1]), axis=0)
    # The median of such means falls short of 1 (Wilson-Hilferty); neighbouring steps share a frame.
    shortfall = max((1 - 2 / (9 * (2 * n_steps + 1) / 3)) ** 3, MEDIAN_SQUARE)
    return np.asarray(np.maximum(ratio / shortfall, 0.01))


def _local_median(values: Array, width_px: float) -> Array:
    """The median of the whole axis, raised in long stretches that are clearly above it."""
    n_points = len(values)
    n_parts = max(round(n_points / (60 * width_px)), 1)
    size = n_points // n_parts
    parts = np.sort(values[: n_parts * size].reshape(n_parts, size))[:, size // 2]
    local = np.interp(np.arange(n_points), (np.arange(n_parts) + 0.5) * size, parts)
    return np.asarray(np.maximum(np.median(values), local / 1.5), np.float32)


def _quiet_frames(change: Array, error: Array) -> Array:
    """Whether each pixel of each frame is free of a passing line or cosmic ray."""
    n_frames = len(change)
    # Not quite the lowest, which one bad frame would decide. Noise puts it this far below the mean.
    rank = min(n_frames // 12, 2)
    bias = np.float32(0.9 * np.sqrt(np.log(n_frames / (rank + 1))))
    low = np.sort(np.ascontiguousarray((change + bias * error).T))[:, rank]
    margin = change - QUIET_SIGMAS * error
    weights = (margin <= low) / error**2
    level = np.einsum("fp,fp->p", weights, change) / weights.sum(axis=0)
    return np.asarray(margin <= level)


def _motion(above: Array, width_px: float) -> list[Array]:
    """How the height of each pixel above its quiet level changed (blinking), and its slope."""
    n_frames, step = len(above), round(width_px / 2)
    part = -(-n_frames // 4)
    mean = above.mean(axis=0)
    height = above - mean
    slope = np.zeros_like(height)
    slope[:, step:-step] = (height[:, 2 * step :] - height[:, : -2 * step]) * np.float32(0.8)
    rows = [2 * mean, 2 * above[:part].mean(axis=0), 2 * above[-part:].mean(axis=0)]
    rows.append(above.min(axis=0))
    for values in (height, slope):
        variance = np.einsum("fp,fp->p", values, values) / max(n_frames - 1, 1)
        memory = np.einsum("fp,fp->p", values[1:], values[:-1]) / max(n_frames - 1, 1)
        rows += [2 * (variance - 1), 3 * memory]
    return rows
