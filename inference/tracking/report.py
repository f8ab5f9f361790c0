"""Turns sightings into rows, once a few later frames have had their say."""

from typing import Any

import numpy as np

from acquisition.arrays import Array
from inference.compiling import inlined
from inference.tracking.belief import JUMP_SQUARE
from inference.tracking.life import FAINTEST_LOG_ODDS, LARGEST_LOG_ODDS, SWITCH_CHANCE
from inference.tracking.results import LATE_FRAMES
from inference.tracking.state import Tracks

HELD_FRAMES = 2


@inlined
def report_rows(state: Tracks, slot: int, n_held: int, rows: Array) -> None:
    """Write the track's rows, but for its `n_held` newest frames."""
    track, counters, sightings = state.tracks[slot], state.counters[0], state.sightings[slot]
    now = counters["frame"]
    for frame in range(track["next_report"], now + 1 - n_held):
        track["next_report"] = frame + 1
        sighting = sightings[frame % LATE_FRAMES]
        odds, position, variance = _hindsight(track, sightings, frame, now)
        is_alight = sighting["presence"] * odds > 1 - sighting["presence"]
        if is_alight and sighting["log_odds"] > FAINTEST_LOG_ODDS:
            row = rows[counters["n_rows"]]
            counters["n_rows"] += 1
            row["reported_at"], row["frame"], row["id"] = now, frame, track["id"]
            row["position"], _ = _merge(
                sighting["position"], sighting["position_variance"], position, variance
            )
            row["height"], row["width"] = sighting["height"], sighting["width"]
            row["snr"] = sighting["snr"]


@inlined
def _hindsight(track: Any, sightings: Array, frame: int, now: int) -> tuple[float, float, float]:
    """The odds that later frames give the line in `frame`, where they put it, and the variance."""
    odds, position, variance = 1.0, 0.0, 1e12
    for later_frame in range(min(frame + HELD_FRAMES + 1, now), frame, -1):
        later = sightings[later_frame % LATE_FRAMES]
        odds *= np.exp(min(later["log_odds"], LARGEST_LOG_ODDS))
        odds = (odds + SWITCH_CHANCE * (1 - odds)) / (1 + SWITCH_CHANCE * (odds - 1))
        if later["log_odds"] > 0:
            position, variance = _merge(
                later["fit_position"], later["fit_position_variance"], position, variance
            )
        variance += track["step_variance"]
    return odds, position, variance


@inlined
def _merge(
    position: float, variance: float, other: float, other_variance: float
) -> tuple[float, float]:
    """The weighted mean of two estimates; or the first, if a jump lies between them."""
    total = variance + other_variance
    if (position - other) ** 2 > JUMP_SQUARE * total:
        return position, variance
    return position + (other - position) * variance / total, variance * other_variance / total
