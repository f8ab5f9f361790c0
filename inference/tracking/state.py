"""What the tracking kernels work on. Lengths are in pixels and heights in scaled counts."""

from typing import NamedTuple

import numpy as np

from acquisition.arrays import Array
from inference.background.scale import line_taps
from inference.tracking.results import LATE_FRAMES

MOST_TRACKS = 96  # at one time, candidates included
FREE, CANDIDATE, CONFIRMED = 0, 1, 2
# Levels of a track's presence.
SURELY_ALIGHT, MAYBE_ALIGHT, BARELY_ALIGHT = 0.9, 0.3, 0.05

TRACK = np.dtype(
    [
        ("status", "i8"),
        ("id", "i8"),
        ("first_frame", "i8"),
        ("last_frame", "i8"),  # in which it was seen
        ("next_report", "i8"),  # the first frame whose row is still held back
        # What is believed of the line:
        ("presence", "f8"),  # the probability that it is alight
        ("position", "f8"),
        ("position_variance", "f8"),
        ("step_variance", "f8"),
        ("height", "f8"),
        ("strength", "f8"),  # its recent mean height in noise units
        ("width", "f8"),
        ("width_variance", "f8"),
        ("lorentzian", "f8"),  # the share of its shape; the rest is Gaussian
        ("lorentzian_variance", "f8"),
        # What this frame shows:
        ("doubt", "f8"),  # the background's variance beneath it, over that of noise
        ("peak", "i8"),  # the pixel of the maximum that it was given, or -1
        ("claim", "f8"),  # how well that maximum suits it
        ("fit_position", "f8"),
        ("fit_position_variance", "f8"),
        ("fit_height", "f8"),
        ("fit_height_variance", "f8"),
        ("fit_width", "f8"),
        ("fit_width_precision", "f8"),
        ("fit_lorentzian_pull", "f8"),
        ("fit_lorentzian_precision", "f8"),
        # The case for a candidate, as log odds:
        ("evidence", "f8"),
        ("capped_evidence", "f8"),
        # Whether it wanders or blinks, from how it strays about its recent means:
        ("n_watched", "i8"),
        ("mean_position", "f8"),
        ("mean_height", "f8"),
        ("motion", "f8"),  # log odds that it does, from all its frames
        ("stillness", "f8"),  # log odds that it has stopped
    ]
)

# One track in one frame, while it waits to be reported.
SIGHTING = np.dtype(
    [
        ("log_odds", "f8"),  # for the line, from this frame alone
        ("presence", "f8"),  # given the frames so far
        ("position", "f8"),  # likewise
        ("position_variance", "f8"),
        ("fit_position", "f8"),
        ("fit_position_variance", "f8"),
        ("height", "f8"),
        ("width", "f8"),
        ("snr", "f8"),
    ]
)

ROW = np.dtype(
    [
        ("reported_at", "i8"),
        ("frame", "i8"),
        ("id", "i8"),
        ("position", "f8"),
        ("height", "f8"),
        ("width", "f8"),
        ("snr", "f8"),
    ]
)

COUNTERS = np.dtype([("frame", "i8"), ("n_ids", "i8"), ("n_rows", "i8")])
MOST_ROWS_PER_FRAME = MOST_TRACKS * (LATE_FRAMES + 1)


class Tracks(NamedTuple):
    """Arrays are float32 (points,) unless stated."""

    counters: Array  # one COUNTERS row; frames count from the scan's first usable one
    tracks: Array  # TRACK (MOST_TRACKS,)
    sightings: Array  # SIGHTING (MOST_TRACKS, LATE_FRAMES), at frame % LATE_FRAMES
    width_px: float  # of a typical line
    taps: Array  # (2, taps): the matched filter, and its square
    valid: Array  # 0 at this frame's hot and saturated pixels, and 1 elsewhere
    weight: Array  # 1 / variance, or 0 at a pixel that is ignored
    score: Array  # the filtered residual in noise units
    precision: Array  # 1 / variance of the height of a typical line
    owner: Array  # int64: the track that was given the maximum at this pixel, or -1
    fitted: Array  # the lines of all tracks in this frame
    lines: Array  # those of confirmed tracks


def new_tracks(n_points: int, width_px: float) -> Tracks:
    taps = line_taps(width_px)
    valid, weight, score, precision, fitted, lines = np.zeros((6, n_points), np.float32)
    return Tracks(
        counters=np.zeros(1, COUNTERS),
        tracks=np.zeros(MOST_TRACKS, TRACK),
        sightings=np.zeros((MOST_TRACKS, LATE_FRAMES), SIGHTING),
        width_px=float(width_px),
        taps=np.stack([taps, taps**2]),
        valid=valid,
        weight=weight,
        score=score,
        precision=precision,
        owner=np.full(n_points, -1),
        fitted=fitted,
        lines=lines,
    )
