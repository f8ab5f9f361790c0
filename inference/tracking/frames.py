"""The loop over frames: fit the background, follow the lines, and learn from what is left."""

from numpy import float32 as f32

from acquisition.arrays import Array
from inference.background.adapt import (
    DRIFT_FRAMES,
    absorb_spline,
    follow_drift,
    learn_excess,
    learn_noise,
    learn_template,
)
from inference.background.fit import fit_frame, has_lit_up
from inference.background.state import Background
from inference.compiling import inlined, kernel
from inference.tracking import life
from inference.tracking.lines import draw_line, refine_fit, start_fit
from inference.tracking.peaks import assign_maxima, filter_residual
from inference.tracking.report import HELD_FRAMES, report_rows
from inference.tracking.state import (
    CANDIDATE,
    CONFIRMED,
    FREE,
    MOST_ROWS_PER_FRAME,
    SURELY_ALIGHT,
    Tracks,
)


@kernel
def track_frames(
    background: Background,
    state: Tracks,
    frames: Array,
    valid: Array,
    usable: Array,
    is_learning: bool,
    residuals: Array,
    noises: Array,
    rows: Array,
) -> int:
    """Work through scaled frames, in which `valid` is 0 at saturated pixels. Returns how many.

    It stops early when `rows` is nearly full, or at a frame that needs a new background.
    """
    counters, is_valid = state.counters[0], state.valid
    counters["n_rows"] = 0
    for index in range(len(frames)):
        if counters["n_rows"] + MOST_ROWS_PER_FRAME > len(rows):
            return index
        unsaturated, not_hot = valid[index], background.not_hot
        for i in range(len(is_valid)):
            is_valid[i] = unsaturated[i] * not_hot[i]
        if usable[index]:
            fit_frame(background, frames[index], is_valid, state.lines)
            if has_lit_up(background):
                return index
            background.scalars[0]["n_frames"] += 1
            filter_residual(background, state)
        else:
            _clear(state.score)
        life.predict(background, state)
        assign_maxima(state)
        _fit_lines(background, state)
        life.start_candidates(background, state)
        _advance_tracks(background, state, rows)

        noises[index] = background.scalars[0]["noise"]
        target, residual = residuals[index], background.residual
        for i in range(len(target)):
            target[i] = residual[i] * is_valid[i] * f32(usable[index])
        if usable[index]:
            _adapt(background, state, is_learning)
        counters["frame"] += 1
    return len(frames)


@inlined
def _clear(values: Array) -> None:
    for i in range(len(values)):
        values[i] = 0


@inlined
def _fit_lines(background: Background, state: Tracks) -> None:
    """Each in turn beside its neighbours, twice over."""
    _clear(state.fitted)
    for track in state.tracks:
        if track["peak"] >= 0:
            start_fit(state, track)
    for n_steps in (2, 1):
        for track in state.tracks:
            if track["peak"] >= 0:
                refine_fit(background, state, track, n_steps)


@inlined
def _advance_tracks(background: Background, state: Tracks, rows: Array) -> None:
    """Update, confirm, report and end tracks. Leaves the confirmed ones' lines in `state.lines`."""
    tracks, in_company = state.tracks, False
    for slot in range(len(tracks)):
        if tracks[slot]["status"] != FREE:
            life.update(background, state, slot)
            is_alight = tracks[slot]["presence"] > SURELY_ALIGHT
            in_company |= tracks[slot]["status"] == CONFIRMED and is_alight
    for track in tracks:
        if track["status"] == CANDIDATE:
            life.judge_candidate(background, state, track, in_company)
    _clear(state.lines)
    for slot in range(len(tracks)):
        track = tracks[slot]
        if track["status"] == CONFIRMED:
            if track["peak"] >= 0 and track["strength"] > life.STRENGTH_TO_GO_ON:
                draw_line(state.lines, track, track["presence"])
            is_over = life.is_over(background, state, track)
            report_rows(state, slot, 0 if is_over else HELD_FRAMES, rows)
            track["status"] = FREE if is_over else CONFIRMED


@inlined
def _adapt(background: Background, state: Tracks, is_learning: bool) -> None:
    valid, lines, score = state.valid, state.lines, state.score
    if state.counters[0]["frame"] % DRIFT_FRAMES == 0:
        follow_drift(background, lines)
    if is_learning:
        absorb_spline(background)
        learn_excess(background, valid, lines, score)
        learn_noise(background, valid, lines)
        learn_template(background, valid, lines, score)


@kernel
def report_held(state: Tracks, rows: Array) -> None:
    """At the end of a scan, write the rows that were waiting for later frames."""
    counters = state.counters[0]
    counters["n_rows"] = 0
    counters["frame"] -= 1
    for slot in range(len(state.tracks)):
        if state.tracks[slot]["status"] == CONFIRMED:
            report_rows(state, slot, 0, rows)
    counters["frame"] += 1
