"""What to expect of a replay."""

import numpy as np

from acquisition.stored import SpectraFile
from acquisition.wording import counted
from simulators.replay import UNTIMED_INTERVAL_S

_WORTH_HURRYING_S = 60


def describe_replay(file: SpectraFile, speed: float | None) -> str:
    spectra = f"Replaying {counted(file.n_frames, 'spectrum', 'spectra')}"
    if (
        speed is None
        or (duration_s := file.n_frames * _interval_s(file) / speed) < _WORTH_HURRYING_S
    ):
        return f"{spectra}."
    about = f"{duration_s / 60:.0f} min" if duration_s < 7200 else f"{duration_s / 3600:,.1f} h"
    return f"{spectra}, which takes about {about}. --speed max goes flat out."


def _interval_s(file: SpectraFile) -> float:
    """From the start of the longest scan, since a night's file is slow to read."""
    if not file.n_frames:
        return 0.0
    frames = next(max(file.scans, key=lambda stored: stored.n_frames).blocks())
    intervals_s = np.diff(frames.time_s, prepend=np.nan).clip(min=0)
    measured_s = intervals_s[frames.counts.any(axis=1)]  # rows of zeros take no time
    return float(np.nan_to_num(measured_s, nan=UNTIMED_INTERVAL_S).sum()) / len(frames)
