"""A smooth axis through the matched lines, no more flexible than they can support."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.polynomial import Polynomial

from acquisition.arrays import Array

type Curve = Callable[[Array], Array]

_DEGREE_NAMES = ("constant", "linear", "quadratic", "cubic")
_LINES_PER_TERM = 2
_NEWTON_STEPS = 6
# A more flexible curve must cut the left-one-out error to this share of the best so far.
_WORTHWHILE = 0.95
# A scan that is stitched from windows has errors that neighbouring lines share.
_LINES_FOR_LOCAL_FIT = 15
_LOCAL_REACH = 0.05  # of the lines' span
_LOCAL_NOISE = 0.3  # a line's own variance, as a share of that which it has in common


@dataclass(frozen=True, eq=False)
class Fit:
    curve: Curve
    shape: str
    left_out: Array | None  # where a fit to the other lines puts each line


def fit_axis(found: Array, true: Array, is_correction: bool) -> Fit:
    """A correction to an axis in the right unit, or else a whole axis for pixels."""
    if len(found) < 3:
        degree = len(found) - 1
        return Fit(_correction(found, true, degree), f"{_DEGREE_NAMES[degree]} correction", None)
    highest = min(len(found) // _LINES_PER_TERM - 1, 3)
    shapes: dict[str, Callable[[Array, Array], Curve]] = {}
    if is_correction:
        for degree in range(highest + 1):
            shapes[f"{_DEGREE_NAMES[degree]} correction"] = partial(_correction, degree=degree)
        if len(found) >= _LINES_FOR_LOCAL_FIT:
            shapes["local correction"] = partial(_correction, degree=1, is_local=True)
    else:
        for degree in range(2, max(highest, 2) + 1):
            shapes[f"{_DEGREE_NAMES[degree]} axis"] = partial(_polynomial, degree=degree)

    best, least_error = None, np.inf
    every = np.arange(len(found))
    for name, through in shapes.items():
        left_out = np.array([through(found[every != i], true[every != i])(found[i]) for i in every])
        error = np.sqrt(np.mean((left_out - true) ** 2))
        if error < _WORTHWHILE * least_error:
            best, least_error = Fit(through(found, true), name, left_out), error
    assert best is not None
    return best


def _polynomial(x: Array, y: Array, degree: int) -> Polynomial:
    """The fit with the least sum of fourth powers, by Newton's method.

    A strong line's error is a bounded bias from its shape more than it is noise. Such errors are
    better spread evenly than least squares would spread them.
    """
    fit = Polynomial.fit(x, y, degree)
    for _ in range(_NEWTON_STEPS):
        errors = y - fit(x)
        weights = np.abs(errors) + 0.1 * np.abs(errors).mean() + 1e-12
        fit = fit + Polynomial.fit(x, errors, degree, w=weights) / 3
    return fit


def _correction(found: Array, true: Array, degree: int, is_local: bool = False) -> Curve:
    """Past the outermost lines it follows their mean slope for one span, and then stays level."""
    offsets = true - found
    trend = _polynomial(found, offsets, degree) if degree else Polynomial(offsets.mean())

    span = np.ptp(found)
    slope = (trend(found.max()) - trend(found.min())) / span if degree else 0.0

    def nearness(x: Array) -> Array:
        distance = np.abs(np.subtract.outer(x, found))
        return np.asarray(np.exp(-distance / (_LOCAL_REACH * span)))

    def curve(x: Array) -> Array:
        inside = np.clip(x, found.min(), found.max())
        change: Array = trend(inside) + slope * np.clip(x - inside, -span, span)
        if is_local:  # kriging of what the trend leaves
            covariance = nearness(found) + _LOCAL_NOISE * np.eye(len(found))
            change = change + nearness(inside) @ np.linalg.solve(covariance, offsets - trend(found))
        return x + change

    return curve
