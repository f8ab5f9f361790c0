"""Telling which peak is which line of a standard, on an axis that may be far off or absent.

Any three strong peaks and three lines define a quadratic axis. All plausible ones are scored by
the other lines that they land on, and the best few are refined.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.polynomial import Polynomial

from acquisition.arrays import Array
from acquisition.calibration.standards import Standard

_ANCHOR_PEAKS = 7
_SCORED_PEAKS = 15
_REFINED = 25
_MAX_SCALE_ERROR = 0.05


@dataclass(frozen=True, eq=False)
class Search:
    """Peaks and lines in coordinates that differ by a shift, or by any gentle curve if `free`."""

    peaks: Array  # ascending
    heights: Array
    steps: Array  # the size of a pixel at each peak
    span: tuple[float, float]  # of the whole axis
    lines: Array  # ascending
    tolerances: Array  # for each line, where pixels are finer than this
    free: bool = False
    shift: float | None = None  # what is expected of line minus peak, if anything
    max_shift_error: float = 0.0


@dataclass(frozen=True, eq=False)
class Match:
    peaks: Array  # indices
    lines: Array
    score: float


def best_match(search: Search, standard: Standard) -> Match | None:
    """The best pairing, if it leaves no doubt that the spectrum is this standard."""
    min_lines = standard.min_free_lines if search.free else 4
    if len(search.peaks) < min_lines:
        return None
    curves = _candidates(search)
    strong = np.argsort(-search.heights)[:_SCORED_PEAKS]
    powers = np.vander(search.peaks - search.peaks.mean(), 3, increasing=True).T
    positions = curves @ powers[:, strong]
    nearest = _nearest(search.lines, positions)
    pixel = np.abs(curves[:, 1:2]) * search.steps[strong]
    reach = 2 * np.maximum(search.tolerances[nearest], pixel)
    closeness = np.maximum(1 - np.abs(search.lines[nearest] - positions) / reach, 0)
    best = np.argsort(-closeness @ np.sqrt(search.heights[strong]))[:_REFINED]
    refined = (_refine(search, standard, curves[index] @ powers) for index in best)
    sound = [match for match in refined if match and len(match.lines) >= min_lines]
    return max(sound, key=lambda match: match.score, default=None)


def _candidates(search: Search) -> Array:
    """(candidates, 3): the terms of each plausible quadratic, about the mean peak."""
    anchors = np.sort(np.argsort(-search.heights)[:_ANCHOR_PEAKS])
    triples = np.array(list(combinations(search.lines, 3)))
    if search.free:  # pixels may run either way
        triples = np.concatenate([triples, triples[:, ::-1]])
    low, high = search.span
    max_bend = (0.6 if search.free else _MAX_SCALE_ERROR) / (high - low)
    found, centre = [], search.peaks.mean()
    for a, b, c in combinations(search.peaks[anchors] - centre, 3):
        slope = (triples[:, 2] - triples[:, 0]) / (c - a)
        curve = (slope - (triples[:, 1] - triples[:, 0]) / (b - a)) / (c - b)
        # A little slack, since three close peaks measure the curve poorly.
        slack = search.tolerances.mean() / ((b - a) * (c - b))
        fits = np.abs(curve) <= max_bend * np.abs(slope) + slack
        if not search.free:
            fits &= np.abs(slope - 1) <= _MAX_SCALE_ERROR
        if search.shift is not None:
            fits &= np.abs(triples[:, 1] - b - centre - search.shift) <= search.max_shift_error
        bend = np.sign(curve) * np.minimum(np.abs(curve), max_bend * np.abs(slope))
        terms = np.column_stack([triples[fits, 0], slope[fits], bend[fits]])
        found.append(terms @ [[1, 0, 0], [-a, 1, 0], [a * c, -a - c, 1]])
    return np.concatenate(found)


def _nearest(rising: Array, values: Array) -> Array:
    return np.searchsorted((rising[1:] + rising[:-1]) / 2, values)


def _refine(search: Search, standard: Standard, positions: Array) -> Match | None:
    slope = np.abs(np.gradient(positions, search.peaks))
    for looseness in (2.0, 2.0, 1.5, 1.0):
        nearest = _nearest(search.lines, positions)
        reach = looseness * np.maximum(search.tolerances[nearest], slope * search.steps)
        misses = np.abs(search.lines[nearest] - positions) / reach
        by_height = np.flatnonzero(misses <= 1)
        by_height = by_height[np.argsort(-search.heights[by_height])]
        lines, first = np.unique(nearest[by_height], return_index=True)
        peaks = by_height[first]
        if len(lines) < 4:
            return None
        degree = min(len(lines) // 3 + search.free, 3 + (len(lines) > 15))
        curve = Polynomial.fit(search.peaks[peaks], search.lines[lines], degree)
        positions, slope = curve(search.peaks), np.abs(curve.deriv()(search.peaks))

    ends = positions[[0, -1]]
    if not search.free:  # then the whole axis is known to have been measured
        ends = ends + np.subtract(search.span, search.peaks[[0, -1]])
    low, high = min(*ends, search.lines[lines[0]]), max(*ends, search.lines[lines[-1]])
    n_in_range = np.count_nonzero((search.lines >= low) & (search.lines <= high))
    # Below its first line a Raman spectrum has the laser and lattice modes, which are not listed.
    counted = (positions > search.lines[0]) & (positions < search.lines[-1])
    counted |= standard.is_lamp or (search.free and (positions > 250) & (positions < 2700))
    counted[peaks] = True
    found = len(lines) / n_in_range
    explained = search.heights[peaks].sum() / search.heights[counted].sum()
    if found < standard.min_found or explained < standard.min_explained:
        return None
    if standard.strongest and low < standard.strongest < high:
        below_stretches = np.where(search.lines[lines] < 2700, search.heights[peaks], 0)
        if search.lines[lines[np.argmax(below_stretches)]] != standard.strongest:
            return None
    if np.sqrt(np.mean(misses[peaks] ** 2)) > (0.35 if search.free else 0.5):
        return None
    return Match(peaks, lines, float(found * explained * (1 - misses[peaks] ** 2).sum()))
