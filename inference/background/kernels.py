"""How the per-frame loops are compiled, and the filters that they share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from acquisition.arrays import Array

# Reordering sums lets them use vector instructions. The order is fixed at compile time, so results
# still do not depend on block size. No kernel makes an array, so none need count references to one,
# which would take as long as the arithmetic.
# Without inlining, the process that compiles would call each kernel as it was first optimised, and
# later processes the cached copy inside its caller, which rounds differently.
# numba notices an edit only in the file of the function that it cached: after changing a kernel,
# delete the __pycache__ folders of its callers.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "forceinline": True,
    "fastmath": True,
    "error_model": "numpy",
    "_nrt": False,
}

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    return cast(Function, numba.njit(function, cache=True, **_OPTIONS))


@kernel
def correlate(values: Array, taps: Array, out: Array) -> None:
    """Filter with an odd number of symmetric taps, as if there were zeros beyond both ends."""
    n_points, reach = len(values), len(taps) // 2
    for i in range(n_points):
        out[i] = taps[reach] * values[i]
    for shift in range(1, reach + 1):
        tap, ahead, inner = taps[reach + shift], values[2 * shift :], out[shift:]
        for i in range(len(ahead)):
            inner[i] += tap * (values[i] + ahead[i])
        for i in range(shift):
            out[i] += tap * values[i + shift]
            out[-1 - i] += tap * values[-1 - i - shift]


def running_max(values: Array, reach: int) -> Array:
    """The largest value within `reach` points, found by doubling the distance that is covered."""
    largest, covered = values.copy(), 0
    while covered < reach:
        step = min(covered + 1, reach - covered)
        pairs = np.maximum(largest[:-step], largest[step:])
        largest[:-step] = pairs
        np.maximum(largest[step:], pairs, out=largest[step:])
        covered += step
    return largest


def median(values: Array) -> float:
    """The lower middle value, in a tenth of the time that np.median takes on a spectrum."""
    middle = (len(values) - 1) // 2
    return float(np.partition(values, middle)[middle])
