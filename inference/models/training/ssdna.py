"""The models of the ssDNA paper: regression on a band's width and height, and a reservoir."""

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import UserError
from inference.models.cores import EchoState, Peaks, Reservoir
from inference.models.options import TrainOptions
from inference.models.peaks import PeakFeatures, PeakShape
from inference.models.training.paper import paper_recipe
from inference.models.training.ridge import MAX_FOLDS, affine, fit_ridge
from inference.models.training.samples import Fit, Samples, split
from inference.preprocessing.recipe import Recipe
from inference.preprocessing.resample import span

N_NEURONS = 400
N_STEPS = 3
SPECTRAL_RADIUS = 0.9
LEAKS = (0.3, 0.8)
INPUT_GAINS = (0.3, 1.0)  # the typical size of what drives a neuron
_BLUR_CM1 = 3.0  # without which noise decides where a minimum lies


def fit_peaks(features: PeakFeatures, samples: Samples, options: TrainOptions) -> Fit:
    x = samples.axis.as_shift().values
    band = _points(x, options.band_cm1, "--band")
    reference = band
    if features != "peak-width":
        reference = _points(x, options.reference_band_cm1, "--reference-band")
    blur_points = _BLUR_CM1 / float(np.diff(x[slice(*band)]).mean())
    recipe = Recipe(baseline="airpls", blur_points=blur_points, normalise="max")
    shape = PeakShape(features, x, band, reference)
    terms = shape.terms(recipe.apply(samples.spectra))
    scale = 1 / (terms.std(axis=0) + 1e-12)
    folds = split(samples, MAX_FOLDS, options.seed)
    line = fit_ridge(terms * scale, samples, folds, penalties=np.array([1e-8]))
    read_out = affine(line.centre / scale, line.coefficients * scale, line.bias)
    return Fit(Peaks(recipe, shape, read_out), line.held_out)


def _points(x: Array, band_cm1: tuple[float, float], option: str) -> tuple[int, int]:
    first, stop = np.searchsorted(x, band_cm1).tolist()
    if stop - first < 3:
        raise UserError(
            f"The band {span(np.array(band_cm1), 'cm-1')} holds fewer than 3 points of the "
            f"spectra, which cover {span(x, 'cm-1')}. Give another with {option} LOW-HIGH."
        )
    return first, stop


def fit_reservoir(samples: Samples, options: TrainOptions) -> Fit:
    """A ridge read-out over the bias, the input and the state."""
    recipe = paper_recipe(samples, max_points=600)
    inputs = recipe.apply(samples.spectra)
    centre = inputs.mean(axis=0)
    typical_norm = np.sqrt(np.square(inputs - centre).sum(axis=1).mean()) + 1e-12

    random = np.random.default_rng(options.seed)
    recurrence = random.normal(size=(N_NEURONS, N_NEURONS))
    recurrence *= SPECTRAL_RADIUS / np.abs(np.linalg.eigvals(recurrence)).max()
    input_weights = random.normal(size=(N_NEURONS, len(centre))) / typical_norm
    bias = random.uniform(-1, 1, N_NEURONS)

    folds = split(samples, MAX_FOLDS, options.seed)
    fits = {}
    for leak in LEAKS:
        for gain in INPUT_GAINS:
            drive = affine(centre, gain * input_weights, bias)
            echo = EchoState(drive, recurrence.astype(np.float32), leak, N_STEPS)
            ridge = fit_ridge(echo(inputs), samples, folds)
            remark = f"{N_NEURONS} neurons, leak {leak}, input gain {gain}"
            core = Reservoir(recipe, echo, ridge.read_out())
            fits[ridge.loss] = Fit(core, ridge.held_out, [remark])
    return fits[min(fits)]
