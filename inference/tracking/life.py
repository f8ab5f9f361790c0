"""A track's life: it starts as a candidate, gathers evidence, is confirmed, and ends."""

from typing import Any

import numpy as np

from inference.background.fit import usable_gain
from inference.background.kernels import kernel
from inference.background.state import Background
from inference.tracking.belief import STEP_WIDTHS, learn_line, watch
from inference.tracking.lines import BROADEST, NARROWEST, draw_line, refine_fit, start_fit
from inference.tracking.peaks import JUMP_WIDTHS, is_maximum, log_odds
from inference.tracking.results import LATE_FRAMES
from inference.tracking.state import CANDIDATE, CONFIRMED, FREE, Tracks

SEED_SCORE = 2.8  # a maximum above this starts a candidate
FAINTEST_SIGMAS = 3.0  # a track expects its line to be at least this tall, or it would follow noise
FRAME_EVIDENCE = 10.0  # at most; so one frame, such as a cosmic ray's, never confirms a track
# Noise offers about e**13 chances in 1,000 frames. Beside a known line, another is far likelier.
EVIDENCE_ALONE, EVIDENCE_IN_COMPANY = 17.0, 11.0
FLARE_ERROR = 0.01  # of a flare's height: what the baseline may miss
BAND_ERROR = 0.012  # of a nanocavity band's height: no real one keeps more still than this
SWITCH_CHANCE = 0.04  # that a line goes out, or comes back, from one frame to the next
UNSEEN_LOG_ODDS = -4.0
FAINTEST_LOG_ODDS = -2.0  # a frame that speaks against the line more than this is no sighting
# A line of SNR 2 has a strength of about 3.7. In real scans, much fainter ones are mostly drift.
STRENGTH_TO_CONFIRM, STRENGTH_TO_GO_ON = 3.2, 2.9
JUMP_FRAMES = 3  # the two ends of a jump are at most this far apart
DARK_FRAMES = 24  # a track waits this long for its line to come back
STILLNESS_TO_RETIRE = 14.0  # a bright band takes 25 frames to get there, and a faint one 100
# A line that only the autoencoder vouches for must move or blink. In time the template relearns it.
MOTION_TO_CONFIRM, SUSPECT_FRAMES = 4.0, 400


@kernel
def _doubt(background: Background, pixel: int, width_px: float) -> float:
    """The variance of a line's height that is due to the background, over that due to noise."""
    scalars = background.scalars[0]
    of_flare = width_px * (scalars["flare"] * (FLARE_ERROR + background.edge[pixel])) ** 2
    band = 0.0
    for near in range(
        max(pixel - round(width_px), 0), min(pixel + round(width_px), len(background.bands))
    ):
        band = max(band, background.bands[near])
    of_template = scalars["gain"] ** 2 * (
        background.doubt[pixel] + width_px * (BAND_ERROR * band) ** 2
    )
    return float((of_template + of_flare) / (background.variance[pixel] * background.excess[pixel]))


@kernel
def predict(background: Background, state: Tracks) -> None:
    for track in state.tracks:
        if track["status"] != FREE:
            track["doubt"] = _doubt(background, round(track["position"]), state.width_px)
            track["presence"] += SWITCH_CHANCE * (1 - 2 * track["presence"])
            # Lines wander about a place, so doubt about where one is stops growing.
            grown = track["position_variance"] + track["step_variance"]
            track["position_variance"] = min(grown, 5 * track["step_variance"])


@kernel
def start_candidates(background: Background, state: Tracks) -> None:
    """At each tall maximum that no track took, if it is still tall beside the fitted lines."""
    tracks, score, width_px = state.tracks, state.score, state.width_px
    slot = 0
    for pixel in range(1, len(score) - 1):
        if not is_maximum(score, pixel, SEED_SCORE) or state.owner[pixel] >= 0:
            continue
        while slot < len(tracks) and tracks[slot]["status"] != FREE:
            slot += 1
        if slot == len(tracks):
            return
        track = tracks[slot]
        track["peak"], track["doubt"] = pixel, _doubt(background, pixel, width_px)
        track["width"], track["width_variance"] = width_px, (0.3 * width_px) ** 2
        track["lorentzian"], track["lorentzian_variance"] = 0.7, 0.1
        start_fit(state, track)
        refine_fit(background, state, track, 3)
        if track["fit_height"] ** 2 < SEED_SCORE**2 * track["fit_height_variance"]:
            draw_line(state.fitted, track, -1.0)
            track["peak"] = -1
            continue
        state.owner[pixel] = slot
        track["status"], track["presence"] = CANDIDATE, 0.05
        track["first_frame"] = track["last_frame"] = state.counters[0]["frame"]
        track["next_report"] = track["first_frame"]
        track["position"], track["position_variance"] = track["fit_position"], (0.7 * width_px) ** 2
        track["step_variance"] = (STEP_WIDTHS * width_px) ** 2
        track["height"] = track["fit_height"]
        track["strength"] = min(score[pixel], 6)
        track["evidence"] = track["capped_evidence"] = track["n_watched"] = 0
        track["motion"] = track["stillness"] = 0


@kernel
def update(background: Background, state: Tracks, slot: int) -> None:
    """Weigh this frame's fit, learn from it, and keep it as a sighting."""
    track, frame = state.tracks[slot], state.counters[0]["frame"]
    sighting = state.sightings[slot, frame % LATE_FRAMES]
    odds, z = UNSEEN_LOG_ODDS, 0.0
    if track["peak"] >= 0:
        position, position_variance = track["fit_position"], track["fit_position_variance"]
        height, variance = track["fit_height"], track["fit_height_variance"]
        # A broad hump is significant while still very low, and then it is often only drift.
        variance = max(variance, 1 / state.precision[track["peak"]])
        track["fit_height_variance"] = variance
        z = height * np.sqrt(state.precision[track["peak"]])
        odds = max(
            odds, log_odds(track, position, position_variance, height, variance, state.width_px)
        )
        sighting["fit_position"], sighting["fit_position_variance"] = position, position_variance
        sighting["height"], sighting["width"] = height, track["fit_width"]
        sighting["snr"] = height / np.sqrt(background.variance[track["peak"]])
    track["strength"] += 0.1 * max(track["presence"], 0.3) * (min(z, 6) - track["strength"])
    alight = track["presence"] * np.exp(min(odds, 30))
    track["presence"] = alight / (alight + 1 - track["presence"])
    track["evidence"] += odds
    track["capped_evidence"] += min(odds, FRAME_EVIDENCE)
    is_new = track["first_frame"] == frame
    if is_new or (odds > FAINTEST_LOG_ODDS and track["presence"] > 0.3):
        learn_line(track, 1.0 if is_new else 1 / (1 + np.exp(-min(odds, 30) - 1)), state.width_px)
        if track["presence"] > 0.9 and track["strength"] > STRENGTH_TO_GO_ON:
            track["last_frame"] = frame
            watch(track, float(usable_gain(background)), background.suspect[track["peak"]])
        track["height"] = max(
            track["height"], FAINTEST_SIGMAS * np.sqrt(track["fit_height_variance"])
        )
    sighting["log_odds"], sighting["presence"] = odds, track["presence"]
    sighting["position"] = track["position"]
    sighting["position_variance"] = track["position_variance"]


@kernel
def judge_candidate(background: Background, state: Tracks, track: Any, in_company: bool) -> None:
    frame = state.counters[0]["frame"]
    age = frame - track["first_frame"] + 1
    # The template's error is the same in every frame, so it does not average out.
    repeats = (1 + age * track["doubt"]) / (1 + track["doubt"])
    is_suspect = background.suspect[round(track["position"])] and frame < SUSPECT_FRAMES
    needed = EVIDENCE_IN_COMPANY if in_company else EVIDENCE_ALONE
    if (
        track["capped_evidence"] >= needed
        and track["evidence"] >= needed * repeats
        and track["presence"] > 0.9
        and (track["motion"] >= MOTION_TO_CONFIRM or not is_suspect)
        and track["strength"] > STRENGTH_TO_CONFIRM
        and 1.1 * NARROWEST < track["width"] / state.width_px < 0.9 * BROADEST
    ):
        _confirm(state, track)
    elif track["capped_evidence"] < 0 or age >= LATE_FRAMES:
        track["status"] = FREE


@kernel
def _confirm(state: Tracks, track: Any) -> None:
    """A line that appears just as one nearby goes out is that line, after a jump."""
    counters, nearest, distance = state.counters[0], -1, JUMP_WIDTHS * state.width_px
    for slot in range(len(state.tracks)):
        other = state.tracks[slot]
        gap = track["first_frame"] - other["last_frame"]
        apart = abs(other["position"] - track["position"])
        could_be = -JUMP_FRAMES <= gap <= JUMP_FRAMES or (gap > 0 and apart < 2 * state.width_px)
        if (
            other["status"] == CONFIRMED
            and other["presence"] < 0.5
            and could_be
            and apart < distance
        ):
            nearest, distance = slot, apart
    track["status"] = CONFIRMED
    if nearest < 0:
        track["id"] = counters["n_ids"]
        counters["n_ids"] += 1
    else:
        track["id"] = state.tracks[nearest]["id"]
        state.tracks[nearest]["last_frame"] = -DARK_FRAMES  # it ends, once its rows are out


@kernel
def is_over(background: Background, state: Tracks, track: Any) -> bool:
    """Whether a confirmed line has gone, or has kept so still that it joins the template."""
    if track["stillness"] > STILLNESS_TO_RETIRE and track["peak"] >= 0:
        gain = float(usable_gain(background))
        draw_line(background.template, track, 1 / gain)
        draw_line(background.doubt, track, track["fit_height"] / gain**2)
        return True
    return bool(state.counters[0]["frame"] - track["last_frame"] > DARK_FRAMES)
