"""The background with which a scan starts: its quiet frames, less what the autoencoder finds."""

from acquisition.arrays import Array
from acquisition.axis import Axis
from inference.background.autoencoder import Autoencoder
from inference.background.opening import summarise
from inference.background.scale import line_width_px
from inference.background.state import Background, new_background


def estimate_background(
    frames: Array, valid: Array, axis: Axis, autoencoder: Autoencoder
) -> tuple[Background, bool]:
    """From scaled frames. Also tells whether the sample is the autoencoder's molecule."""
    width_px = line_width_px(axis)
    opening = summarise(frames, valid, width_px)
    bands = autoencoder.reference.match(axis, opening.quiet)
    lines, error = autoencoder.hidden_lines(opening, bands, width_px)
    # That error is shared by all the pixels of a line, so it counts as a larger one in each.
    of_lines = error**2 * opening.noise.variance(opening.quiet) * opening.excess
    variance = opening.quiet_variance + of_lines
    template = opening.quiet - lines * opening.unit
    background = new_background(template, variance, opening.hot, opening.noise, width_px)
    background.excess[:] = background.least_excess[:] = opening.excess
    background.suspect[:] = lines > 1
    return background, bands is not None
