"""Spectra moved from the axis on which they were measured to another."""

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from acquisition.errors import UserError

# Recalibrating moves an axis by a few points. So much of the range may be missing at each end.
EDGE_ALLOWANCE = 0.005
MAX_HOLE_POINTS = 12


def ascending(axis: Axis) -> Axis:
    """The axis with each value once, in order, and as Raman shift if that can be had."""
    axis = axis.in_shift_if_known()
    return Axis(np.unique(axis.values), axis.unit, axis.laser_nm)


def span(values: Array, unit: str) -> str:
    return f"{values.min():.6g} to {values.max():.6g} {unit}".removesuffix(" unknown")


class Resampler:
    """Linear interpolation from `source`, in any order, onto `target`, which ascends.

    Refuses a source that does not cover the target. `needs` says who wants the target.
    """

    def __init__(self, source: Axis, target: Axis, needs: str) -> None:
        measured, wanted = _in_unit_of(target, source, needs), target.values
        x, self._n_pixels = np.unique(measured, return_counts=True)
        allowance = max(EDGE_ALLOWANCE * np.ptp(wanted), np.ptp(wanted) / (len(wanted) - 1))
        if len(x) < 2 or x[0] > wanted[0] + allowance or x[-1] < wanted[-1] - allowance:
            raise UserError(
                f"The spectra cover {span(x, target.unit)}, but {needs} "
                f"{span(wanted, target.unit)}. Measure that range, or train with --range on the "
                "part that is common to all."
            )
        self._left = np.clip(np.searchsorted(x, wanted, "right") - 1, 0, len(x) - 2)
        share = (wanted - x[self._left]) / np.diff(x)[self._left]
        self._share = share.clip(0, 1).astype(np.float32)
        crowded = np.bincount(self._left).argmax()
        if (self._left == crowded).sum() > max(MAX_HOLE_POINTS, 0.02 * len(wanted)):
            raise UserError(
                f"The spectra have no points from {span(x[crowded : crowded + 2], target.unit)}, "
                f"but {needs} that range. Measure it as finely as the training spectra."
            )
        self._is_identity = np.array_equal(measured, wanted)
        self._order = np.argsort(measured, kind="stable")

    def __call__(self, spectra: Array) -> Array:
        if self._is_identity:
            return spectra
        rows = spectra[:, self._order]
        if len(self._n_pixels) < len(self._order):  # pixels that share an x value are averaged
            starts = np.cumsum(self._n_pixels) - self._n_pixels
            rows = np.add.reduceat(rows, starts, axis=1) / self._n_pixels
        moved = rows[:, self._left] * (1 - self._share) + rows[:, self._left + 1] * self._share
        return np.ascontiguousarray(moved, np.float32)


def _in_unit_of(target: Axis, source: Axis, needs: str) -> Array:
    if source.unit == target.unit or _has_same_ends(source, target):
        return source.values
    if target.unit == "cm-1":
        return source.as_shift().values
    if target.unit == "unknown":
        return source.values
    raise UserError(
        f"The x axis is in {source.unit}, but {needs} {target.unit}. Give the same --x-unit, "
        "--laser-nm and --calibration as in training."
    )


def _has_same_ends(source: Axis, target: Axis) -> bool:
    """An axis that names no unit, but matches one that does, leaves no doubt."""
    ends = [source.values.min(), source.values.max()]
    tolerance = EDGE_ALLOWANCE * np.ptp(target.values)
    return "unknown" in (source.unit, target.unit) and np.allclose(
        ends, target.values[[0, -1]], rtol=0, atol=tolerance
    )
