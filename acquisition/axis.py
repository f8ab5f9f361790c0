"""The spectral axis and its unit."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import UserError

XUnit = Literal["cm-1", "nm", "pixel", "unknown"]

# How each unit appears in a column name, such as position_cm1.
COLUMN_SUFFIX: dict[XUnit, str] = {"cm-1": "cm1", "nm": "nm", "pixel": "px", "unknown": "x"}
AXIS_LABEL: dict[XUnit, str] = {
    "cm-1": "Raman shift (cm⁻¹)",
    "nm": "Wavelength (nm)",
    "pixel": "Pixel",
    "unknown": "x (unit not stated)",
}


def shift_cm1(wavelength_nm: Array, laser_nm: float) -> Array:
    return 1e7 / laser_nm - 1e7 / wavelength_nm


def wavelength_nm(shift_cm1: Array, laser_nm: float) -> Array:
    return 1e7 / (1e7 / laser_nm - shift_cm1)


@dataclass(frozen=True, eq=False)
class Axis:
    """One x value for each point, in the instrument's order: it may descend or repeat a value."""

    values: Array  # float64 (points,)
    unit: XUnit
    laser_nm: float | None = None

    def __len__(self) -> int:
        return len(self.values)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Axis)
            and (self.unit, self.laser_nm) == (other.unit, other.laser_nm)
            and np.array_equal(self.values, other.values)
        )

    def in_shift_if_known(self) -> Axis:
        """In cm-1 if this axis is in nm and the laser is known, and otherwise as it is."""
        return self.as_shift() if self.unit == "nm" and self.laser_nm else self

    def as_shift(self) -> Axis:
        """This axis in cm-1, or an error that names the option which is missing."""
        if self.unit == "cm-1":
            return self
        if self.unit == "unknown":
            raise UserError("The x axis names no unit. Give --x-unit cm-1, or --x-unit nm.")
        if self.unit == "pixel":
            raise UserError(
                "The x axis is in pixels, and Raman shift is needed. Measure a standard, "
                "run `ramanlive calibrate` on it, and give --calibration."
            )
        if self.laser_nm is None:
            raise UserError("The x axis is in nm and the laser is not known. Give --laser-nm.")
        return Axis(shift_cm1(self.values, self.laser_nm), "cm-1", self.laser_nm)
