"""What the tracker reports. Positions and widths are in the unit of the scan's axis."""

from dataclasses import dataclass

import numpy as np

from acquisition.arrays import Array

# A peak is reported at most this many frames after its own,
LATE_FRAMES = 24
# or within this many of the scan's first usable frame: those are searched again as more is known.
OPENING_FRAMES = 100

# One track in one frame. Track and event ids count from 0 in each scan.
PEAK = np.dtype(
    [
        ("frame", "<i8"),
        ("time_s", "<f8"),
        ("event", "<i4"),
        ("track", "<i4"),
        ("position", "<f8"),
        ("height", "<f4"),
        ("fwhm", "<f4"),
        ("snr", "<f4"),
    ]
)


@dataclass(frozen=True)
class Event:
    """An event as known so far. A later report with the same id replaces it."""

    event: int
    first_frame: int
    last_frame: int
    n_tracks: int
    closed: bool  # no peak of this event is reported after it has closed


@dataclass(frozen=True, eq=False)
class Tracking:
    """What one block added."""

    peaks: Array  # PEAK rows, each reported once; they may be of earlier frames, in any order
    events: list[Event]  # those that opened, grew or closed
    residual: Array  # float32 (frames, points): the block's spectra less their background
    noise: Array  # float32 (frames,): one pixel's typical noise in counts, above 0
    signal_snr: float  # strongest background line over one pixel's noise, at the last frame
    notices: list[str]  # for the user, such as that the autoencoder does not fit this sample
