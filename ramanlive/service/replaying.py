"""What to expect of a replay."""

import math

from acquisition.stored import SpectraFile
from acquisition.wording import counted, roughly
from simulators.replay import frame_intervals_s

_WORTH_HURRYING_S = 60


def describe_replay(file: SpectraFile, speed: float | None) -> str:
    spectra = f"Replaying {counted(file.n_frames, 'spectrum', 'spectra')}"
    duration_s = file.n_frames * _interval_s(file) / speed if speed and file.n_frames else 0
    if duration_s < _WORTH_HURRYING_S:
        return f"{spectra}."
    return f"{spectra}, which takes {roughly(duration_s)}. --speed max goes flat out."


def _interval_s(file: SpectraFile) -> float:
    """From the start of the longest scan, since a night's file is slow to read."""
    frames = next(max(file.scans, key=lambda stored: stored.n_frames).blocks())
    return float(frame_intervals_s(frames, previous_s=math.nan).mean())
