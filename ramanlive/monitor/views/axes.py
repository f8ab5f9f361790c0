"""The axis as the page shows it: ascending, whatever order the instrument has."""

import math

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import AXIS_LABEL, Axis, XUnit

UNIT_TEXT: dict[XUnit, str] = {"cm-1": "cm⁻¹", "nm": "nm", "pixel": "px", "unknown": ""}


class ShownAxis:
    def __init__(self, axis: Axis) -> None:
        self.axis = axis
        self.order = np.argsort(axis.values, kind="stable")
        self.x = axis.values[self.order].astype(np.float64)
        self._other: tuple[Axis, Array, Array] | None = None

    def describe(self) -> dict[str, object]:
        spacing = float(self.x[-1] - self.x[0]) / len(self.x) or 1.0
        return {
            "x": self.x,
            "label": AXIS_LABEL[self.axis.unit],
            "unit": UNIT_TEXT[self.axis.unit],
            # Enough for a position to about a tenth of a point.
            "decimals": min(max(1 - round(math.log10(spacing)), 0), 9),
        }

    def place(self, values: Array, axis: Axis) -> Array:
        """`values` along `axis`, as float32 on this one. NaN where they have nothing to show."""
        if axis.unit != self.axis.unit or len(values) != len(axis):
            return np.full(len(self.x), np.nan, np.float32)
        if self._other is None or self._other[0] is not axis:
            self._other = (axis, *self._nearest_points(axis))
        _, nearest, outside = self._other
        placed = values[nearest].astype(np.float32, copy=False)
        placed[outside] = np.nan
        return placed

    def _nearest_points(self, axis: Axis) -> tuple[Array, Array]:
        if axis == self.axis:
            return self.order, np.zeros(len(self.x), bool)
        other = ShownAxis(axis)
        place = np.interp(self.x, other.x, np.arange(len(other.x)))
        return other.order[np.rint(place).astype(int)], (self.x < other.x[0]) | (
            self.x > other.x[-1]
        )
