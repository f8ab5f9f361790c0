"""Tracks as dense traces, and what the network is shown of them."""

import numpy as np

from acquisition.arrays import Array
from inference.compiling import pair_kernel

WINDOW_FRAMES = 100
N_PARTS = 4  # a change of sign is placed to within one part of a window
PART_FRAMES = WINDOW_FRAMES // N_PARTS

# Rows of a trace. The position is NaN in frames where the track was not seen.
POSITION, SNR, FWHM = range(3)
# Rows of a description. The first two change sign when the track is mirrored; the rest do not.
N_CHANNELS, N_SIGNED = 10, 2
LEVEL, STEP, SEEN, LEVEL_SIZE, STEP_SIZE, FOLLOWS, ERROR, BLEND, MEMORY, AGILITY = range(N_CHANNELS)


def to_traces(peaks: Array, tracks: Array, first_frame: int, n_frames: int) -> Array:
    """float64 (tracks, 3, frames) from PEAK rows. `tracks` is sorted and has every id in them."""
    traces = np.full((len(tracks), 3, n_frames), np.nan)
    rows, frames = np.searchsorted(tracks, peaks["track"]), peaks["frame"] - first_frame
    for row, column in ((POSITION, "position"), (SNR, "snr"), (FWHM, "fwhm")):
        traces[rows, row, frames] = peaks[column]
    return traces


@pair_kernel
def describe(traces: Array) -> Array:
    """float32 (tracks, channels, frames) from one window's traces; zero where a track is unseen.

    Each track is scaled by its own steps, so the unit of the axis does not matter.
    """
    described = np.zeros((len(traces), N_CHANNELS, traces.shape[2]), np.float32)
    for track in range(len(traces)):
        frames = np.flatnonzero(~np.isnan(traces[track, POSITION]))
        if len(frames):
            _describe_track(traces[track], frames, described[track])
    return described


@pair_kernel
def _describe_track(trace: Array, frames: Array, out: Array) -> None:
    n = len(frames)
    centre = fwhm = typical_step = spread = 0.0
    for i in range(n):
        centre += trace[POSITION, frames[i]] / n
        fwhm += abs(trace[FWHM, frames[i]]) / n
    fwhm = max(fwhm, 1e-12)
    # The mean of roots is barely moved by jumps, and unlike a median it is not 0 on a coarse grid.
    for i in range(n):
        spread += abs(trace[POSITION, frames[i]] - centre) / n
        if i:
            step = trace[POSITION, frames[i]] - trace[POSITION, frames[i - 1]]
            typical_step += np.sqrt(abs(step)) / (n - 1)
    typical_step = max(typical_step**2, 1e-3 * fwhm)
    spread = max(spread, typical_step / 4)
    memory, agility = np.log(spread / typical_step), np.log(8 * typical_step / fwhm)
    for i in range(n):
        frame, before = frames[i], frames[max(i - 1, 0)]
        level = _compress((trace[POSITION, frame] - centre) / spread)
        step = _compress((trace[POSITION, frame] - trace[POSITION, before]) / typical_step)
        out[LEVEL, frame] = level
        out[STEP, frame] = step
        out[SEEN, frame] = 1
        out[LEVEL_SIZE, frame] = abs(level)
        out[STEP_SIZE, frame] = abs(step)
        out[FOLLOWS, frame] = frame - before == 1
        out[ERROR, frame] = 3 / (1 + max(trace[SNR, frame], 0.0))  # of the position
        # Two lines that have blended are wider than the track usually is.
        out[BLEND, frame] = _compress(3 * (abs(trace[FWHM, frame]) / fwhm - 1))
        out[MEMORY, frame] = memory
        out[AGILITY, frame] = agility


@pair_kernel
def _compress(value: float) -> float:
    """Nearly linear for ordinary wander, and bounded for a jump."""
    return value / (1 + abs(value) / 5)
