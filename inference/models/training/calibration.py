"""Probabilities and intervals, from the scores of spectra whose group was held out."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from acquisition.arrays import Array
from inference.models.model import INTERVAL_COVERAGE, Classes, Quantity
from inference.models.training.samples import Samples


def calibrate(held_out: Array, samples: Samples) -> Classes | Quantity:
    rows = np.flatnonzero(np.isfinite(held_out).all(axis=1))
    if samples.classes:
        return Classes(list(samples.classes), fit_sharpness(held_out[rows], samples[rows])[0])
    return _fit_interval(held_out[rows, 0], samples[rows])


def fit_sharpness(scores: Array, samples: Samples) -> tuple[float, float]:
    """Temperature scaling, and the log loss that it reaches.

    As in Platt's method the targets fall short of 1, so that a few spectra without a mistake do
    not pass for certainty.
    """
    doubt = 1 / (len(samples) + 2)
    targets = (1 - doubt) * samples.targets + doubt / len(samples.classes)
    unit = 1 / (float(scores.std(axis=1).mean()) or 1.0)

    def log_loss(log_sharpness: float) -> float:
        log_probabilities = log_softmax(unit * np.exp(log_sharpness) * scores, axis=1)
        return float(-(targets * log_probabilities).sum(axis=1) @ samples.weights / len(samples))

    best = minimize_scalar(log_loss, bounds=(-4, 4), method="bounded")
    return float(unit * np.exp(best.x)), float(best.fun)


def _fit_interval(predicted: Array, samples: Samples) -> Quantity:
    """A conformal interval, which may widen or narrow with the predicted value."""
    errors = np.abs(predicted - samples.y) + 1e-12
    knots = np.quantile(predicted, [0.05, 0.95])
    typical = np.full(2, errors.mean())
    if len(errors) >= 50 and knots[1] > knots[0]:
        line = np.polynomial.Polynomial.fit(predicted.clip(*knots), errors, 1)
        typical = np.maximum(line(knots), 0.4 * errors.mean())
    level = min(INTERVAL_COVERAGE * (len(errors) + 1) / len(errors), 1.0)
    factor = np.quantile(errors / np.interp(predicted, knots, typical), level, method="higher")
    return Quantity(samples.target, tuple(knots.tolist()), tuple((factor * typical).tolist()))
