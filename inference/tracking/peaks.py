"""Finds the maxima of one frame's residual, and shares them out among the tracks."""

from typing import Any

import numpy as np
from numpy import float32 as f32

from acquisition.arrays import Array
from inference.background.filters import correlate
from inference.background.scale import RESOLVED_PX
from inference.background.state import Background
from inference.compiling import inlined
from inference.tracking.state import BARELY_ALIGHT, CONFIRMED, FREE, MAYBE_ALIGHT, Tracks

SPIKE_SIGMAS = 4.5
SPIKE_SHOULDER = 0.15  # a real line lights the pixels beside its top more than this
FAINTEST_SCORE = 1.0  # of a maximum that a track will consider
JUMP_WIDTHS = 5.0  # measured jumps reach 40 cm-1
JUMP_SHARE, STRIDE_SHARE = 0.01, 0.1  # of steps
STRIDE_VARIANCES = 5  # beyond a usual step's, which makes a stride some 2.5 times as long
HEIGHT_SPREAD = 0.35  # from frame to frame
LEAP = 3.0  # a maximum this many times taller than a candidate is something new
NEW_LINE_LOG_ODDS = -9.0  # that a line starts at a given pixel and frame
UNSEEN_LOG_ODDS = -4.0  # of a frame in which a track has no maximum; none worse is worth a bid
CANDIDATE_HANDICAP = 2  # in log odds, when bidding against a confirmed track


@inlined
def filter_residual(background: Background, state: Tracks) -> None:
    """Fill in the weights, and the matched filter's score and precision."""
    residual, variance, excess = background.residual, background.variance, background.excess
    weight, score, precision, valid = state.weight, state.score, state.precision, state.valid
    for i in range(len(weight)):
        # A saturated pixel still shows where a line is, though not how tall.
        is_telling = (residual[i] > 0) & (background.template_variance[i] < variance[i])
        weight[i] = (background.not_hot[i] if is_telling else valid[i]) / (variance[i] * excess[i])
    if state.width_px >= RESOLVED_PX:
        _ignore_spikes(residual[:-2], residual[1:-1], residual[2:], weight[1:-1])
    weighted = state.fitted  # which is free until the lines are fitted
    for i in range(len(weight)):
        weighted[i] = weight[i] * residual[i]
    correlate(weighted, state.taps[0], score)
    correlate(weight, state.taps[1], precision)
    below = f32(0)
    for i in range(len(weight)):
        precision[i] += f32(1e-12)
        score[i] /= np.sqrt(precision[i])
        below += min(max(score[i], f32(-4)), f32(0)) ** 2
    # Lines only add, so scores far below 0 mean that this frame is noisier than it should be.
    by_chance = 1 + 6 * np.sqrt(state.width_px / len(weight))
    trust = f32(min(by_chance * len(weight) / (2 * below + 1e-6), 1))
    root = np.sqrt(trust)
    for i in range(len(weight)):
        weight[i] *= trust * valid[i]
        precision[i] *= trust
        score[i] *= root


@inlined
def _ignore_spikes(before: Array, here: Array, after: Array, weight: Array) -> None:
    """Cosmic rays and blinking pixels. Wider cosmic rays fail by lasting only one frame."""
    for i in range(len(here)):
        is_alone = max(before[i], after[i]) < f32(SPIKE_SHOULDER) * here[i]
        is_tall = here[i] * abs(here[i]) * weight[i] > f32(SPIKE_SIGMAS**2)
        weight[i] = f32(0) if is_alone & is_tall else weight[i]


@inlined
def is_maximum(score: Array, pixel: int, least: float) -> bool:
    here = score[pixel]
    return bool(here > least and here > score[pixel - 1] and here >= score[pixel + 1])


@inlined
def log_odds(
    track: Any,
    position: float,
    position_variance: float,
    height: float,
    height_variance: float,
    width_px: float,
) -> float:
    """Of a measured peak's being this track's line, rather than noise or the template's error.

    The line's height is near the track's, and it has moved by a step, a stride or a jump.
    """
    spread = (HEIGHT_SPREAD * max(track["height"], height)) ** 2 + height_variance
    if_noise = height_variance * (1 + track["doubt"])
    of_height = height**2 / if_noise - (height - track["height"]) ** 2 / spread
    reach = 2 * width_px  # of a typical jump
    usual = track["position_variance"] + position_variance
    stride = usual + STRIDE_VARIANCES * track["step_variance"]
    square = (position - track["position"]) ** 2
    density = (
        (1 - STRIDE_SHARE) * np.exp(-square / (2 * usual)) / np.sqrt(usual)
        + STRIDE_SHARE * np.exp(-square / (2 * stride)) / np.sqrt(stride)
        + JUMP_SHARE / reach * np.exp(-np.sqrt(square) / reach)
    )
    return float(of_height / 2 + np.log(density * np.sqrt(position_variance * if_noise / spread)))


@inlined
def assign_maxima(state: Tracks) -> None:
    """Give each track the maximum that suits it best. One that is outbid takes its next best."""
    tracks, owner = state.tracks, state.owner
    for slot in range(len(tracks)):
        if tracks[slot]["peak"] >= 0:
            owner[tracks[slot]["peak"]] = -1
        tracks[slot]["peak"] = -1
    for slot in range(len(tracks)):
        bidder = slot if tracks[slot]["status"] != FREE else -1
        while bidder >= 0:
            bidder = _bid(state, bidder)


@inlined
def _bid(state: Tracks, slot: int) -> int:
    """Returns the slot of the track that lost its maximum to this one, or -1."""
    tracks, score, owner = state.tracks, state.score, state.owner
    track, width_px = tracks[slot], state.width_px
    is_candidate = track["status"] != CONFIRMED
    # Only a line that was there a moment ago can have jumped.
    may_jump = not is_candidate and track["presence"] > MAYBE_ALIGHT
    reach = JUMP_WIDTHS * width_px if may_jump else 2 * max(width_px, 0.5 * track["width"])
    standing = np.log(track["presence"] + BARELY_ALIGHT) - CANDIDATE_HANDICAP * is_candidate
    track["peak"], track["claim"] = -1, -np.inf
    first, stop = int(track["position"] - reach), int(track["position"] + reach) + 2
    for pixel in range(max(first, 1), min(stop, len(score) - 1)):
        if not is_maximum(score, pixel, FAINTEST_SCORE):
            continue
        z, variance = score[pixel], 1 / state.precision[pixel]
        height = z * np.sqrt(variance)
        if is_candidate and height > LEAP * track["height"]:
            continue
        position_variance = (0.6 * track["width"] / z) ** 2 + 0.1  # from noise, and from rounding
        odds = log_odds(track, pixel, position_variance, height, variance, width_px)
        # Against the other account of this maximum: noise or, if it is too tall, a new line.
        claim = odds + standing - max(z * z / (2 + 2 * track["doubt"]) + NEW_LINE_LOG_ODDS, 0)
        is_open = owner[pixel] < 0 or claim > tracks[owner[pixel]]["claim"]
        if odds > UNSEEN_LOG_ODDS and claim > track["claim"] and is_open:
            track["peak"], track["claim"] = pixel, claim
    if track["peak"] < 0:
        return -1
    loser, owner[track["peak"]] = owner[track["peak"]], slot
    return int(loser)
