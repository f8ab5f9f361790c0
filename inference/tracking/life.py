"""A track's life: it starts as a candidate, gathers evidence, is confirmed, and ends."""

from typing import Any

import numpy as np

from inference.background.fit import usable_gain
from inference.background.state import Background
from inference.compiling import inlined
from inference.tracking.belief import learn_line, start_belief, watch
from inference.tracking.lines import BROADEST, NARROWEST, draw_line, refine_fit, start_fit
from inference.tracking.peaks import JUMP_WIDTHS, UNSEEN_LOG_ODDS, is_maximum, log_odds
from inference.tracking.results import LATE_FRAMES
from inference.tracking.state import (
    BARELY_ALIGHT,
    CANDIDATE,
    CONFIRMED,
    FREE,
    MAYBE_ALIGHT,
    SURELY_ALIGHT,
    Tracks,
)

SEED_SCORE = 2.8  # a maximum above this starts a candidate
FAINTEST_SIGMAS = 3.0  # a track expects its line to be at least this tall, or it would follow noise
FRAME_EVIDENCE = 10.0  # at most; so one frame, such as a cosmic ray's, never confirms a track
# Noise offers about e**13 chances in 1,000 frames. Beside a known line, another is far likelier.
EVIDENCE_ALONE, EVIDENCE_IN_COMPANY = 17.0, 11.0
FLARE_ERROR = 0.01  # of a flare's height: what the baseline may miss
BAND_ERROR = 0.012  # of a nanocavity band's height: no real one keeps more still than this
SWITCH_CHANCE = 0.04  # that a line goes out, or comes back, from one frame to the next
LARGEST_LOG_ODDS = 30  # that is safe in exp
FAINTEST_LOG_ODDS = -2.0  # a frame that speaks against the line more than this is no sighting
# A line of SNR 2 has a strength of about 3.7. In real scans, much fainter ones are mostly drift.
STRENGTH_TO_CONFIRM, STRENGTH_TO_GO_ON = 3.2, 2.9
STRENGTH_RATE, GREATEST_STRENGTH = 0.1, 6  # the cap lets a bright line fade as soon as a faint one
JUMP_FRAMES = 3  # the two ends of a jump are at most this far apart
DARK_FRAMES = 24  # a track waits this long for its line to come back
STILLNESS_TO_RETIRE = 14.0  # a bright band takes 25 frames to get there, and a faint one 100
# A line that only the autoencoder vouches for must move or blink. In time the template relearns it.
MOTION_TO_CONFIRM, SUSPECT_FRAMES = 4.0, 400


@inlined
def _doubt(background: Background, pixel: int, width_px: float) -> float:
    """The variance of a line's height that is due to the background, over that due to noise."""
    scalars, reach, band = background.scalars[0], round(width_px), 0.0
    for near in range(max(pixel - reach, 0), min(pixel + reach, len(background.bands))):
        band = max(band, background.bands[near])
    of_template = background.template_variance[pixel] + width_px * (BAND_ERROR * band) ** 2
    of_flare = width_px * (scalars["flare"] * (FLARE_ERROR + background.edge[pixel])) ** 2
    of_noise = background.variance[pixel] * background.excess[pixel]
    return float((scalars["gain"] ** 2 * of_template + of_flare) / of_noise)


@inlined
def predict(background: Background, state: Tracks) -> None:
    """Carry each track's beliefs one frame on."""
    for track in state.tracks:
        if track["status"] != FREE:
            track["doubt"] = _doubt(background, round(track["position"]), state.width_px)
            track["presence"] += SWITCH_CHANCE * (1 - 2 * track["presence"])
            # Lines wander about a place, so the variance of where one is stops growing.
            grown = track["position_variance"] + track["step_variance"]
            track["position_variance"] = min(grown, 5 * track["step_variance"])


@inlined
def start_candidates(background: Background, state: Tracks) -> None:
    """At each tall maximum that no track took, if it is still tall beside the fitted lines."""
    tracks, score, width_px = state.tracks, state.score, state.width_px
    slot, frame = 0, state.counters[0]["frame"]
    for pixel in range(1, len(score) - 1):
        if not is_maximum(score, pixel, SEED_SCORE) or state.owner[pixel] >= 0:
            continue
        while slot < len(tracks) and tracks[slot]["status"] != FREE:
            slot += 1
        if slot == len(tracks):
            return
        track = tracks[slot]
        track["peak"], track["doubt"] = pixel, _doubt(background, pixel, width_px)
        start_belief(track, width_px)
        start_fit(state, track)
        refine_fit(background, state, track, 3)
        if track["fit_height"] ** 2 < SEED_SCORE**2 * track["fit_height_variance"]:
            draw_line(state.fitted, track, -1.0)
            track["peak"] = -1
            continue
        state.owner[pixel] = slot
        track["status"], track["presence"] = CANDIDATE, BARELY_ALIGHT
        track["first_frame"] = track["last_frame"] = track["next_report"] = frame
        track["position"], track["height"] = track["fit_position"], track["fit_height"]
        track["strength"] = min(score[pixel], GREATEST_STRENGTH)
        track["evidence"] = track["capped_evidence"] = 0


@inlined
def update(background: Background, state: Tracks, slot: int) -> None:
    """Weigh this frame's fit, learn from it, and keep it as a sighting."""
    track, frame = state.tracks[slot], state.counters[0]["frame"]
    odds, z = _weigh_fit(state, track) if track["peak"] >= 0 else (UNSEEN_LOG_ODDS, 0.0)
    rate = STRENGTH_RATE * max(track["presence"], MAYBE_ALIGHT)
    track["strength"] += rate * (min(z, GREATEST_STRENGTH) - track["strength"])
    alight = track["presence"] * np.exp(min(odds, LARGEST_LOG_ODDS))
    track["presence"] = alight / (alight + 1 - track["presence"])
    track["evidence"] += odds
    track["capped_evidence"] += min(odds, FRAME_EVIDENCE)

    is_new = track["first_frame"] == frame
    if is_new or (odds > FAINTEST_LOG_ODDS and track["presence"] > MAYBE_ALIGHT):
        trust = 1.0 if is_new else 1 / (1 + np.exp(-min(odds, LARGEST_LOG_ODDS) - 1))
        learn_line(track, trust, state.width_px)
        if track["presence"] > SURELY_ALIGHT and track["strength"] > STRENGTH_TO_GO_ON:
            track["last_frame"] = frame
            watch(track, float(usable_gain(background)), background.suspect[track["peak"]])
        faintest = FAINTEST_SIGMAS * np.sqrt(track["fit_height_variance"])
        track["height"] = max(track["height"], faintest)
    _keep_sighting(background, track, odds, state.sightings[slot, frame % LATE_FRAMES])


@inlined
def _weigh_fit(state: Tracks, track: Any) -> tuple[float, float]:
    """The log odds that it is of the track's line, and its height in noise units."""
    position, position_variance = track["fit_position"], track["fit_position_variance"]
    height, precision = track["fit_height"], state.precision[track["peak"]]
    # A broad hump is significant while still very low, and then it is often only drift.
    variance = track["fit_height_variance"] = max(track["fit_height_variance"], 1 / precision)
    odds = log_odds(track, position, position_variance, height, variance, state.width_px)
    return max(UNSEEN_LOG_ODDS, odds), height * np.sqrt(precision)


@inlined
def _keep_sighting(background: Background, track: Any, odds: float, sighting: Any) -> None:
    sighting["log_odds"], sighting["presence"] = odds, track["presence"]
    sighting["position"] = track["position"]
    sighting["position_variance"] = track["position_variance"]
    if track["peak"] >= 0:
        sighting["fit_position"] = track["fit_position"]
        sighting["fit_position_variance"] = track["fit_position_variance"]
        sighting["height"], sighting["width"] = track["fit_height"], track["fit_width"]
        sighting["snr"] = track["fit_height"] / np.sqrt(background.variance[track["peak"]])


@inlined
def judge_candidate(background: Background, state: Tracks, track: Any, in_company: bool) -> None:
    """Confirm it, drop it, or leave it to gather more evidence."""
    frame = state.counters[0]["frame"]
    age = frame - track["first_frame"] + 1
    # The template's error is the same in every frame, so it does not average out.
    repeats = (1 + age * track["doubt"]) / (1 + track["doubt"])
    is_suspect = background.suspect[round(track["position"])] and frame < SUSPECT_FRAMES
    needed = EVIDENCE_IN_COMPANY if in_company else EVIDENCE_ALONE
    if (
        track["capped_evidence"] >= needed
        and track["evidence"] >= needed * repeats
        and track["presence"] > SURELY_ALIGHT
        and (track["motion"] >= MOTION_TO_CONFIRM or not is_suspect)
        and track["strength"] > STRENGTH_TO_CONFIRM
        and 1.1 * NARROWEST < track["width"] / state.width_px < 0.9 * BROADEST
    ):
        _confirm(state, track)
    elif track["capped_evidence"] < 0 or age >= LATE_FRAMES:
        track["status"] = FREE


@inlined
def _confirm(state: Tracks, track: Any) -> None:
    counters, slot = state.counters[0], _predecessor(state, track)
    track["status"] = CONFIRMED
    if slot < 0:
        track["id"] = counters["n_ids"]
        counters["n_ids"] += 1
    else:
        track["id"] = state.tracks[slot]["id"]
        state.tracks[slot]["last_frame"] = -DARK_FRAMES  # it ends, once its rows are out


@inlined
def _predecessor(state: Tracks, track: Any) -> int:
    """The slot of the nearest track whose line this is, after a jump or a dark spell; or -1."""
    nearest, distance = -1, JUMP_WIDTHS * state.width_px
    for slot in range(len(state.tracks)):
        other = state.tracks[slot]
        gap = track["first_frame"] - other["last_frame"]
        apart = abs(other["position"] - track["position"])
        is_dark = other["status"] == CONFIRMED and other["presence"] < 0.5
        has_jumped, has_returned = abs(gap) <= JUMP_FRAMES, gap > 0 and apart < 2 * state.width_px
        if is_dark and (has_jumped or has_returned) and apart < distance:
            nearest, distance = slot, apart
    return nearest


@inlined
def is_over(background: Background, state: Tracks, track: Any) -> bool:
    """Whether a confirmed line has gone, or has kept so still that it joins the template."""
    if track["stillness"] > STILLNESS_TO_RETIRE and track["peak"] >= 0:
        gain = float(usable_gain(background))
        draw_line(background.template, track, 1 / gain)
        draw_line(background.template_variance, track, track["fit_height"] / gain**2)
        return True
    return bool(state.counters[0]["frame"] - track["last_frame"] > DARK_FRAMES)
