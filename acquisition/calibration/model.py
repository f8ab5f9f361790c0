"""A saved calibration: the true position of each point of one instrument axis."""

import json
from pathlib import Path

import msgspec
import numpy as np

from acquisition.axis import Axis, XUnit, shift_cm1
from acquisition.errors import UserError
from acquisition.formats.text import read_text

FORMAT = "ramanlive calibration"
VERSION = 1
# Text exports round x to about six digits, so the same axis differs a little between files.
_SAME_POINT_STEPS = 0.05


class Line(msgspec.Struct, frozen=True):
    """One line of the standard. Errors are measured minus true."""

    reference: float  # nm for neon, otherwise cm-1
    found_x: float  # on the raw axis
    error_before_cm1: float | None  # None on an axis that had no spectral unit
    error_after_cm1: float
    error_left_out_cm1: float | None  # from a fit to the other lines, where there are enough


class Calibration(msgspec.Struct, frozen=True, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    standard: str
    source: str  # the name of the standard's file
    method: str
    raw_unit: XUnit
    unit: XUnit
    laser_nm: float | None
    lines: list[Line]
    raw_x: list[float]
    x: list[float]

    def apply(self, axis: Axis) -> Axis:
        """The calibrated form of the axis that this was made for, or of a crop of it."""
        raw_x, index = np.unique(self.raw_x, return_index=True)
        step = float(np.median(np.diff(raw_x)))
        nearest = np.searchsorted((raw_x[1:] + raw_x[:-1]) / 2, axis.values)
        same_points = np.abs(raw_x[nearest] - axis.values).max() <= _SAME_POINT_STEPS * step
        if axis.unit not in (self.raw_unit, "unknown") or not same_points:
            raise UserError(
                f"The calibration from {self.source} is for {len(self.raw_x)} points from "
                f"{raw_x[0]:g} to {raw_x[-1]:g} ({self.raw_unit}), but this axis has {len(axis)} "
                f"from {axis.values.min():g} to {axis.values.max():g} ({axis.unit}). Measure the "
                "standard with the same grating and centre, and run `ramanlive calibrate` on it."
            )
        if self.laser_nm and axis.laser_nm and abs(self.laser_nm - axis.laser_nm) > 2:
            raise UserError(
                f"The calibration from {self.source} is for a laser of {self.laser_nm:g} nm, not "
                f"{axis.laser_nm:g} nm. Calibrate with the laser that the sample was measured with."
            )
        values = np.asarray(self.x)[index][nearest]
        laser_nm = self.laser_nm or axis.laser_nm
        if self.unit == "nm" and laser_nm:
            return Axis(shift_cm1(values, laser_nm), "cm-1", laser_nm)
        return Axis(values, self.unit, laser_nm)

    def save(self, path: Path) -> None:
        path.write_bytes(msgspec.json.format(msgspec.json.encode(self)) + b"\n")


def load_calibration(path: Path) -> Calibration:
    wrong_kind = UserError(f"{path} is not a calibration. Make one with `ramanlive calibrate`.")
    try:
        fields = json.loads(read_text(path))
        if not isinstance(fields, dict) or fields.get("format") != FORMAT:
            raise wrong_kind
        if isinstance(fields.get("version"), int) and fields["version"] > VERSION:
            raise UserError(
                f"{path} has calibration format {fields['version']}, and this release reads up "
                f"to {VERSION}. Upgrade ramanlive."
            )
        calibration = msgspec.convert(fields, Calibration)
    except (json.JSONDecodeError, msgspec.ValidationError, RecursionError):
        raise wrong_kind from None
    if len(calibration.x) != len(calibration.raw_x) or len(set(calibration.raw_x)) < 2:
        raise wrong_kind
    return calibration
