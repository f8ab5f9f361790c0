"""What a track learns of its line from one fit: where it is, its shape, and whether it moves."""

from typing import Any

from inference.compiling import inlined
from inference.tracking.lines import WIDTH_JITTER

STEP_WIDTHS = 0.2  # the typical step from frame to frame
SMALLEST_STEP_WIDTHS, LARGEST_STEP_WIDTHS = 0.08, 0.6
JUMP_SQUARE = 12.0  # a step of this many variances is a jump
# The share of each frame that these running means take on.
STEP_RATE, HEIGHT_RATE, WATCH_RATE = 0.08, 0.25, 0.05
# No band, however bright, is measured better than this share of its height and of its width.
HEIGHT_ERROR, POSITION_ERROR = 0.06, 0.03
FALLEN_SHARE, FALLEN_STILLNESS = 0.5, 9.0  # a line that halves is watched afresh, from these odds
OPTIMISM = 1.4  # the variance of a faint line's fit is this much more than the fit says


@inlined
def start_belief(track: Any, width_px: float) -> None:
    """Of a new candidate, before its first fit."""
    track["width"], track["width_variance"] = width_px, (0.3 * width_px) ** 2
    track["lorentzian"], track["lorentzian_variance"] = 0.7, 0.1
    track["position_variance"] = (0.7 * width_px) ** 2
    track["step_variance"] = (STEP_WIDTHS * width_px) ** 2
    track["n_watched"] = track["motion"] = track["stillness"] = 0


@inlined
def learn_line(track: Any, trust: float, width_px: float) -> None:
    """Kalman updates, each scaled by the chance that the fit was of the line and not of noise."""
    _learn_position(track, trust, width_px)
    track["height"] += HEIGHT_RATE * trust * (track["fit_height"] - track["height"])
    _learn_shape(track, trust)


@inlined
def _learn_position(track: Any, trust: float, width_px: float) -> None:
    """And the size of the line's usual step, from how far this one surprised."""
    step, fit_variance = track["fit_position"] - track["position"], track["fit_position_variance"]
    expected = track["position_variance"] + fit_variance
    share = track["position_variance"] / expected
    surprise = min(step**2 / expected, 9) - 1
    rate = STEP_RATE * trust * track["step_variance"] / expected
    least, most = (SMALLEST_STEP_WIDTHS * width_px) ** 2, (LARGEST_STEP_WIDTHS * width_px) ** 2
    track["step_variance"] = min(max(track["step_variance"] * (1 + rate * surprise), least), most)
    if step**2 > JUMP_SQUARE * expected:  # a jump, after which the old position says nothing
        track["position_variance"] += step**2
        share = track["position_variance"] / (track["position_variance"] + fit_variance)
    track["position"] += trust * share * step
    track["position_variance"] *= 1 - trust * share


@inlined
def _learn_shape(track: Any, trust: float) -> None:
    """Its width and Lorentzian share. Both variances grow a little, so that both can drift."""
    # The fitted width was already drawn towards the track's, by its prior.
    jitter, precision = (WIDTH_JITTER * track["width"]) ** 2, track["fit_width_precision"]
    share = trust * track["width_variance"] / (track["width_variance"] + jitter)
    track["width"] += share * (track["fit_width"] - track["width"])
    gained = trust * precision / (1 + precision * jitter)
    track["width_variance"] = 1 / (1 / track["width_variance"] + gained) + 0.15 * jitter

    variance = 1 / (1 / track["lorentzian_variance"] + track["fit_lorentzian_precision"])
    mix = track["lorentzian"] + trust * variance * track["fit_lorentzian_pull"]
    track["lorentzian"], track["lorentzian_variance"] = min(max(mix, 0), 1), variance + 1e-3


@inlined
def watch(track: Any, gain: float, is_suspect: bool) -> None:
    """Weigh how far height and position stray from their recent means, against their errors."""
    height, position = track["fit_height"] / gain, track["fit_position"]
    if track["n_watched"] > 0 and track["height"] / gain < FALLEN_SHARE * track["mean_height"]:
        # If the autoencoder took too much out of the template, this is what the line leaves behind.
        track["n_watched"], track["stillness"] = 0, FALLEN_STILLNESS * is_suspect
    track["n_watched"] += 1
    if track["n_watched"] == 1:
        track["mean_height"], track["mean_position"] = height, position
        return
    share = max(1 / track["n_watched"], WATCH_RATE)
    blink, step = height - track["mean_height"], position - track["mean_position"]
    track["mean_height"] += share * blink
    track["mean_position"] += share * step
    height_variance = (
        OPTIMISM * track["fit_height_variance"] / gain**2 + (HEIGHT_ERROR * height) ** 2
    )
    position_variance = (
        OPTIMISM * track["fit_position_variance"] + (POSITION_ERROR * track["width"]) ** 2
    )
    straying = (1 - share) * (blink**2 / height_variance + step**2 / position_variance)
    # That averages just under 2 for a still band, and twice as much for the faintest real line.
    motion = min(0.28 * straying - 0.6, 3)
    track["motion"] += motion
    track["stillness"] = max(track["stillness"] - motion, 0)
