"""Finding a standard's lines in a spectrum, and from them the unit of its axis."""

from dataclasses import dataclass

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis, XUnit
from acquisition.calibration.matching import Search, best_match
from acquisition.calibration.peaks import Peaks
from acquisition.calibration.standards import Standard
from acquisition.errors import UserError

MAX_ERROR_CM1 = 200.0  # of an axis that has a unit
_RAMAN_TOLERANCE_CM1 = 3.0
_LAMP_TOLERANCE_CM1 = 2.0


@dataclass(frozen=True, eq=False)
class Identified:
    unit: XUnit  # of the raw axis
    found_x: Array
    reference: Array
    laser_nm: float | None  # where the standard needs one to be read, and one is known


def possible_units(axis: Axis) -> list[XUnit]:
    if axis.unit != "unknown":
        return [axis.unit]
    could_be_nm = axis.values.min() > 150 and axis.values.max() < 2000
    return ["cm-1", "nm", "unknown"] if could_be_nm else ["cm-1", "unknown"]


def identify(axis: Axis, peaks: Peaks, name: str, standard: Standard) -> Identified:
    for unit in possible_units(axis):
        if match := best_match(_search(axis, unit, peaks, standard), standard):
            return Identified(
                unit, peaks.x[match.peaks], standard.lines[match.lines], axis.laser_nm
            )
    raise UserError(
        f"its {len(peaks)} peaks do not match the lines of {name}. Check --standard, and that "
        f"at least 4 of its lines show clearly, or {standard.min_free_lines} on an axis of pixels."
    )


def _search(axis: Axis, unit: XUnit, peaks: Peaks, standard: Standard) -> Search:
    x, steps, span = peaks.x, peaks.step, np.array([axis.values.min(), axis.values.max()])
    tolerance = _LAMP_TOLERANCE_CM1 if standard.is_lamp else _RAMAN_TOLERANCE_CM1
    lines, tolerances = standard.lines, np.full(len(standard.lines), tolerance)
    if unit not in ("cm-1", "nm"):
        if standard.is_lamp:  # a grating spreads wavelengths almost evenly over the pixels
            tolerances = tolerances * lines**2 / 1e7
        return Search(x, peaks.height, steps, tuple(span), lines, tolerances, free=True)
    # In wavenumbers, a wavelength and a Raman shift differ only by the laser's.
    if unit == "nm":
        x, steps, span = -1e7 / x, steps * 1e7 / x**2, -1e7 / span
    if standard.is_lamp:
        lines = -1e7 / lines
    shift: float | None = 0.0
    if standard.is_lamp != (unit == "nm"):
        shift = axis.laser_nm and (-1e7 if standard.is_lamp else 1e7) / axis.laser_nm
    return Search(
        x, peaks.height, steps, tuple(span), lines, tolerances, False, shift, MAX_ERROR_CM1
    )
