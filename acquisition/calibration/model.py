"""A saved calibration: the true position of each point of one instrument axis."""

from pathlib import Path

import msgspec
import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis, XUnit, shift_cm1
from acquisition.errors import UserError
from acquisition.formats.document import read_document

# Text exports round x to about six digits, so the same axis differs a little between files.
_SAME_POINT_STEPS = 0.05
_SAME_RANGE = 0.003  # a scanning grating does not stop at quite the same points twice
_SAME_LASER_NM = 2.0
_FITTED_LASER_NM = 10.0  # a fitted laser takes up the axis's error


class Line(msgspec.Struct, frozen=True):
    """One line of the standard. Errors are measured minus true."""

    reference: float  # nm for neon, otherwise cm-1
    found_x: float  # on the raw axis
    error_before_cm1: float | None  # None on an axis that had no spectral unit
    error_after_cm1: float
    error_left_out_cm1: float | None  # from a fit to the other lines, where there are enough


class Calibration(msgspec.Struct, frozen=True, kw_only=True):
    format: str = "ramanlive calibration"
    version: int = 1
    standard: str
    source: str  # the name of the standard's file
    method: str
    raw_unit: XUnit
    unit: XUnit
    laser_nm: float | None
    laser_is_fitted: bool = False
    lines: list[Line]
    raw_x: list[float]
    x: list[float]

    def apply(self, axis: Axis) -> Axis:
        """The calibrated form of an axis that was measured as the standard's was."""
        raw_x, index = np.unique(self.raw_x, return_index=True)
        if axis.unit not in (self.raw_unit, "unknown") or not self._suits(raw_x, axis.values):
            raise UserError(
                f"The calibration from {self.source} is for {len(self.raw_x)} points from "
                f"{raw_x[0]:g} to {raw_x[-1]:g} ({self.raw_unit}), but this axis has {len(axis)} "
                f"from {axis.values.min():g} to {axis.values.max():g} ({axis.unit}). Measure the "
                "standard with the same grating and centre, and run `ramanlive calibrate` on it."
            )
        tolerance_nm = _FITTED_LASER_NM if self.laser_is_fitted else _SAME_LASER_NM
        if self.laser_nm and axis.laser_nm and abs(self.laser_nm - axis.laser_nm) > tolerance_nm:
            raise UserError(
                f"The calibration from {self.source} is for a laser of {self.laser_nm:g} nm, not "
                f"{axis.laser_nm:g} nm. Calibrate with the laser that the sample was measured with."
            )
        x = np.asarray(self.x)[index]
        # Less the straight line, so that points just beyond the ends carry on along it.
        slope = (x[-1] - x[0]) / (raw_x[-1] - raw_x[0])
        values = slope * axis.values + np.interp(axis.values, raw_x, x - slope * raw_x)
        laser_nm = self.laser_nm or axis.laser_nm
        if self.unit == "nm" and laser_nm:
            return Axis(shift_cm1(values, laser_nm), "cm-1", laser_nm)
        return Axis(values, self.unit, laser_nm)

    def _suits(self, raw_x: Array, x: Array) -> bool:
        """Whether `x` is the same range, or a crop of the very same points."""
        ends_error = np.abs([x.min() - raw_x[0], x.max() - raw_x[-1]]).max() / np.ptp(raw_x)
        if max(ends_error, abs(len(x) / len(self.raw_x) - 1)) <= _SAME_RANGE:
            return True
        nearest = raw_x[np.searchsorted((raw_x[1:] + raw_x[:-1]) / 2, x)]
        is_crop = np.abs(nearest - x).max() <= _SAME_POINT_STEPS * np.median(np.diff(raw_x))
        # Any pixel numbers look like a crop of a wider camera's.
        return bool(is_crop) and self.raw_unit != "pixel"


def load_calibration(path: Path) -> Calibration:
    calibration = read_document(path, Calibration, "ramanlive calibrate")
    x, raw_x = calibration.x, calibration.raw_x
    if len(x) != len(raw_x) or len(set(raw_x)) < 2 or not np.isfinite([x, raw_x]).all():
        raise UserError(f"{path} is damaged. Make it again with `ramanlive calibrate`.")
    return calibration
