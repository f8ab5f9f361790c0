"""A short path through many points."""

import numpy as np

from acquisition.arrays import Array

MAX_PASSES = 8


def short_route(points: Array, start: Array) -> Array:
    """The order in which to visit (n, 2) points: nearest first, and then crossings undone."""
    places = points[:, 0] + 1j * points[:, 1]
    order = _nearest_first(places, complex(*start))
    for _ in range(MAX_PASSES):
        if not _undo_crossings(places, order):
            break
    return order


def route_length(points: Array) -> float:
    return float(np.hypot(*np.diff(points, axis=0).T).sum())


def _nearest_first(places: Array, here: complex) -> Array:
    order = np.arange(len(places))
    for step in range(len(order)):
        nearest = step + int(np.abs(places[order[step:]] - here).argmin())
        order[[step, nearest]] = order[[nearest, step]]
        here = places[order[step]]
    return order


def _undo_crossings(places: Array, order: Array) -> bool:
    """One pass of 2-opt: reverse each stretch whose reversal shortens the path."""
    path, improved = places[order], False
    legs = np.abs(np.diff(path))
    for first in range(1, len(path) - 1):
        saved = legs[first - 1] - np.abs(path[first:] - path[first - 1])
        saved[:-1] += legs[first:] - np.abs(path[first + 1 :] - path[first])
        if saved.max() > 1e-9:
            stretch = slice(first, first + int(saved.argmax()) + 1)
            order[stretch], path[stretch] = order[stretch][::-1].copy(), path[stretch][::-1].copy()
            legs, improved = np.abs(np.diff(path)), True
    return improved
