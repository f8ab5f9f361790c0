"""What the autoencoder learns from: openings of scans whose picocavity lines are known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from inference.background.autoencoder import N_CHANNELS, POINTS_PER_WIDTH, describe, on_grid
from inference.background.noise import Scaling, rough_noise
from inference.background.opening import CHECKPOINTS, Opening, summarise
from inference.background.reference import make_reference
from inference.background.scale import LINE_FWHM_CM1, NARROWEST_PX

# Takes a seed, the numbers of frames and points, and the step in cm-1. Returns counts, the
# picocavity lines in them without noise, and the molecule's typical spectrum.
type Simulator = Callable[[int, int, int, float], tuple[Array, Array, Array]]

EXAMPLE_WIDTHS = 160
EXAMPLE_LENGTH = EXAMPLE_WIDTHS * POINTS_PER_WIDTH
CHECKPOINT_SHARES = (0.08, 0.42, 0.35, 0.15)  # long openings cost more, and are easier
UNKNOWN_SHARE = 0.3  # of examples in which the molecule's bands are withheld


@dataclass(frozen=True, eq=False)
class QuietRun:
    """Frames of a user's scan in which nothing was tracked."""

    counts: Array
    width_px: float
    bands: Array | None  # the molecule's, on this scan's axis and in its counts


def simulated_example(simulate: Simulator, seed: int) -> Array:
    """float16 (N_CHANNELS + 1, EXAMPLE_LENGTH): the network's input, and then its target."""
    rng = np.random.default_rng(seed)
    width_px = rng.uniform(3.2, 5.5) if rng.random() < 0.8 else rng.uniform(NARROWEST_PX, 10)
    n_points, step_cm1 = int(EXAMPLE_WIDTHS * width_px), LINE_FWHM_CM1 / width_px
    counts, lines, typical = simulate(seed, _draw_length(rng), n_points, step_cm1)
    opening, scale = _open(counts, width_px)
    bands = None
    if rng.random() > UNKNOWN_SHARE:
        axis = Axis(step_cm1 * np.arange(n_points), "cm-1")
        bands = make_reference([(axis, typical)]).match(axis, opening.quiet)
    return _example(opening, lines / scale, bands, width_px)


def measured_example(simulate: Simulator, run: QuietRun, seed: int) -> Array:
    """Simulated lines on a piece of a quiet run, which brings its own noise and restlessness."""
    rng = np.random.default_rng(seed)
    wanted = (_draw_length(rng), int(EXAMPLE_WIDTHS * run.width_px))
    n_frames, n_points = np.minimum(wanted, run.counts.shape).tolist()
    frame, point = rng.integers(np.subtract(run.counts.shape, (n_frames, n_points)) + 1)
    quiet = run.counts[frame : frame + n_frames, point : point + n_points]
    simulated, lines, _ = simulate(seed, n_frames, n_points, LINE_FWHM_CM1 / run.width_px)
    lines = lines * (rough_noise(quiet[0]) / rough_noise(simulated[0]))
    opening, scale = _open(quiet + lines, run.width_px)
    bands = None if run.bands is None else run.bands[point : point + n_points] / scale
    return _example(opening, lines / scale, bands, run.width_px)


def _draw_length(rng: np.random.Generator) -> int:
    """Mostly a checkpoint; but a scan that ends early is summarised at its own length."""
    n_frames = int(rng.choice(CHECKPOINTS, p=CHECKPOINT_SHARES))
    return n_frames if rng.random() < 0.8 else int(rng.integers(n_frames // 4, n_frames)) + 1


def _open(counts: Array, width_px: float) -> tuple[Opening, float]:
    scaling = Scaling.of(counts[0])
    return summarise(*scaling.apply(counts), width_px), scaling.counts


def _example(opening: Opening, lines: Array, bands: Array | None, width_px: float) -> Array:
    hidden = np.average(lines[opening.calm], axis=0, weights=opening.weights) / opening.unit
    rows = np.vstack(
        [describe(opening, bands, width_px), on_grid(np.arcsinh(hidden)[None], width_px)]
    )
    example = np.zeros((N_CHANNELS + 1, EXAMPLE_LENGTH), np.float16)
    example[:, : rows.shape[1]] = rows
    return example
