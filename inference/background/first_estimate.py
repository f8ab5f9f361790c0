"""The background with which a scan starts: its quiet frames, less what the autoencoder finds."""

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from inference.background.autoencoder import Autoencoder
from inference.background.opening import summarise
from inference.background.scale import line_width_px
from inference.background.state import Background, new_background


def estimate_background(
    frames: Array, sound: Array, axis: Axis, autoencoder: Autoencoder
) -> tuple[Background, Array, bool]:
    """Returns it, with the pixels that are not hot and whether the sample is the model's molecule."""
    width_px = line_width_px(axis)
    opening = summarise(frames, sound, width_px)
    bands = autoencoder.reference.match(axis, opening.quiet)
    lines, error, log_odds = autoencoder.hidden_lines(opening, bands, width_px)
    from inference.tracking.state import KNOBS
    if KNOBS[10]:
        error = np.minimum(error, np.maximum(KNOBS[11] * error, np.maximum(lines, opening.unit) * np.exp(np.clip(KNOBS[9] - log_odds / 2, -20, 20))))
    # That error is shared by the pixels of a line, so it counts as a larger one in each.
    shared = (error / opening.unit) ** 2 * opening.noise.variance(opening.quiet) * opening.excess
    background = new_background(
        opening.quiet - lines, opening.doubt + shared, opening.noise, width_px
    )
    background.excess[:] = background.least_excess[:] = opening.excess
    return background, ~opening.hot, bands is not None
