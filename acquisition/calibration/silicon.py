"""Silicon has one sharp line, so it is recognised by what else its spectrum has and lacks."""

import numpy as np
from scipy.optimize import brentq

from acquisition.arrays import Array
from acquisition.axis import Axis, XUnit, shift_cm1, wavelength_nm
from acquisition.calibration.identify import MAX_ERROR_CM1, Identified, possible_units
from acquisition.calibration.peaks import Peaks
from acquisition.errors import UserError

_MAX_WIDTH_CM1 = 30.0
_MAX_OTHER_HEIGHT = 0.25
_MIN_ANTI_STOKES = 0.02  # of the main line; it is about a tenth at room temperature
_UNSURPRISING_ERROR_CM1 = 15.0
# The two-phonon plateau and the flat stretches on either side of it, from the main line.
_PLATEAU_CM1, _BELOW_CM1, _ABOVE_CM1 = (420, 460), (320, 380), (510, 570)
_MAX_GRATING_ERROR_NM = 15.0


def identify_silicon(
    axis: Axis, x: Array, counts: Array, peaks: Peaks, line_cm1: float
) -> Identified:
    """`x` rises strictly."""
    if axis.unit == "pixel":
        raise UserError(
            "silicon has one line, which cannot turn pixels into an axis. Measure neon, "
            "polystyrene or paracetamol."
        )
    for unit in possible_units(axis) if len(peaks) else ():
        laser_nm = axis.laser_nm
        if unit == "cm-1":
            found = _main_line(x, counts, peaks.x, peaks.width, peaks.height, line_cm1)
        elif unit == "nm" and (laser_nm := laser_nm or _laser_from_both_sides(peaks, line_cm1)):
            shifts, widths = shift_cm1(peaks.x, laser_nm), peaks.width * 1e7 / peaks.x**2
            found = _main_line(
                shift_cm1(x, laser_nm), counts, shifts, widths, peaks.height, line_cm1
            )
        else:
            continue
        if found is not None:
            return _with_anti_stokes(unit, peaks, found, line_cm1, laser_nm)
    if "nm" in possible_units(axis) and axis.laser_nm is None:
        remedy = "If the axis is in nm, give --laser-nm. Otherwise check --standard."
    else:
        remedy = "Check --standard."
    raise UserError(f"it does not show silicon's one strong line near {line_cm1:g} cm-1. {remedy}")


def _main_line(
    shift: Array, counts: Array, positions: Array, widths: Array, heights: Array, line_cm1: float
) -> int | None:
    stokes = np.flatnonzero(positions > line_cm1 - MAX_ERROR_CM1)
    if not len(stokes):
        return None
    main = int(stokes[np.argmax(heights[stokes])])
    error_cm1, offsets = abs(positions[main] - line_cm1), positions[stokes] - positions[main]
    is_other = (np.abs(offsets) > widths[main]) & (np.abs(offsets - np.mean(_PLATEAU_CM1)) > 50)
    if (
        error_cm1 > MAX_ERROR_CM1
        or widths[main] > _MAX_WIDTH_CM1
        or (heights[stokes][is_other] > _MAX_OTHER_HEIGHT * heights[main]).any()
    ):
        return None
    # Many things have one strong line somewhere, so a large error needs more evidence.
    if error_cm1 > _UNSURPRISING_ERROR_CM1 and not _has_plateau(
        shift - positions[main], counts, heights[main]
    ):
        return None
    return main


def _with_anti_stokes(
    unit: XUnit, peaks: Peaks, main: int, line_cm1: float, laser_nm: float | None
) -> Identified:
    """The main line, and its mirror image if that shows, which gives the scale too."""
    shifts = peaks.x - peaks.x[main] + line_cm1
    if unit == "nm" and laser_nm:
        true_nm = wavelength_nm(np.array(line_cm1), laser_nm)
        shifts = shift_cm1(peaks.x - peaks.x[main] + true_nm, laser_nm)
    heights = np.where(np.abs(shifts + line_cm1) < _UNSURPRISING_ERROR_CM1, peaks.height, 0)
    mirror = int(np.argmax(heights))
    if heights[mirror] < _MIN_ANTI_STOKES * peaks.height[main]:
        return Identified(unit, peaks.x[[main]], np.array([line_cm1]), laser_nm)
    return Identified(unit, peaks.x[[mirror, main]], np.array([-line_cm1, line_cm1]), laser_nm)


def _has_plateau(offsets_cm1: Array, counts: Array, line_height: float) -> bool:
    plateau, below, above = (
        counts[(offsets_cm1 >= low) & (offsets_cm1 <= high)]
        for low, high in (_PLATEAU_CM1, _BELOW_CM1, _ABOVE_CM1)
    )
    if min(len(plateau), len(below), len(above)) < 3:
        return False
    rise = np.median(plateau) - max(np.median(below), np.median(above))
    return bool(rise > max(0.003 * line_height, np.std(np.diff(below))))


def _laser_from_both_sides(peaks: Peaks, line_cm1: float) -> float | None:
    """Where the anti-Stokes line shows, the laser lies midway between it and the Stokes line.

    Their distance tells how far the grating is off, which moves all wavelengths alike.
    """
    stokes_nm = peaks.x[np.argmax(peaks.height)]

    def excess_cm1(error_nm: float, anti_stokes_nm: float) -> float:
        return float(
            1e7 / (anti_stokes_nm - error_nm) - 1e7 / (stokes_nm - error_nm) - 2 * line_cm1
        )

    limit = _MAX_GRATING_ERROR_NM
    for peak_nm in peaks.x[np.argsort(-peaks.height)[1:5]]:
        if peak_nm < stokes_nm and excess_cm1(-limit, peak_nm) < 0 < excess_cm1(limit, peak_nm):
            error_nm = brentq(excess_cm1, -limit, limit, args=(peak_nm,))
            return round(float(1e7 / (1e7 / (stokes_nm - error_nm) + line_cm1)), 3)
    return None
