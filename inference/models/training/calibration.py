"""Probabilities and intervals, from the scores of spectra whose group was held out."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from acquisition.arrays import Array
from inference.models.model import INTERVAL_COVERAGE, Classes, Quantity
from inference.models.training.samples import Samples

_OFFSET_PENALTY = 0.2


def calibrate(held_out: Array, samples: Samples) -> Classes | Quantity:
    rows = np.flatnonzero(np.isfinite(held_out).all(axis=1))
    if samples.classes:
        # With few groups, offsets would correct those groups' own effects and not the model's.
        shift = len(rows) == len(samples) and not samples.has_few_groups
        return fit_classes(held_out[rows], samples[rows], shift)[0]
    return _fit_interval(held_out[rows, 0], samples[rows])


def fit_classes(scores: Array, samples: Samples, shift: bool) -> tuple[Classes, float]:
    """Temperature scaling, and the log loss that it reaches.

    As in Platt's method the targets fall short of 1, so that a few spectra without a mistake do
    not pass for certainty. `shift` adds an offset for each class, since a flexible model leans
    towards the larger classes however they are weighted.
    """
    doubt = 1 / (len(samples) + 2)
    targets = (1 - doubt) * samples.targets + doubt / len(samples.classes)
    weights = samples.weights[:, None] / len(samples)
    unit = 1 / (float(scores.std(axis=1).mean()) or 1.0)
    stiffness = _OFFSET_PENALTY / len(np.unique(samples.groups))

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        offsets = parameters[1:]
        logs = log_softmax(parameters[0] * unit * scores + offsets, axis=1)
        slopes = weights * (np.exp(logs) - targets)
        loss = stiffness * offsets @ offsets - (weights * targets * logs).sum()
        by_offset = slopes.sum(axis=0) + 2 * stiffness * offsets
        return loss, np.append(unit * (slopes * scores).sum(), by_offset)

    bounds = [(0.02, 50.0), *[(-3.0 * shift, 3.0 * shift)] * len(samples.classes)]
    start = np.append(1.0, np.zeros(len(samples.classes)))
    best = minimize(loss_and_gradient, start, jac=True, bounds=bounds)
    classes = Classes(list(samples.classes), float(unit * best.x[0]), best.x[1:].tolist())
    return classes, float(best.fun)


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
