"""From the spectrum of a standard to a calibration."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis, XUnit, shift_cm1, wavelength_nm
from acquisition.calibration.fitting import fit_axis
from acquisition.calibration.identify import Identified, identify
from acquisition.calibration.model import Calibration, Line, load_calibration
from acquisition.calibration.peaks import find_lines, ordered
from acquisition.calibration.silicon import identify_silicon
from acquisition.calibration.standards import SILICON_CM1, STANDARDS
from acquisition.errors import UserError
from acquisition.export.output import claim_output, replacing
from acquisition.formats.document import write_document
from acquisition.formats.options import ReadOptions
from acquisition.formats.reader import open_file
from acquisition.stored import SpectraFile

_MAX_FRAMES = 500
_MIN_POINTS = 16


def calibrate_file(
    path: Path, options: ReadOptions, standard: str, out: Path, silicon_cm1: float = SILICON_CM1
) -> Calibration:
    """Calibrate from the file at `path`, and save the result as `out`."""
    axis, counts = _typical_spectrum(open_file(path, options))
    # A file's "633" is a name, 4.6 cm-1 from the real line. Only neon takes the laser at its word.
    if standard == "neon" and not options.laser_nm and float(axis.laser_nm or 0).is_integer():
        axis = replace(axis, laser_nm=None)
    try:
        calibration = calibrate(axis, counts, standard, path.resolve().name, silicon_cm1)
    except UserError as error:
        raise UserError(f"Cannot calibrate from {path}: {error}") from None
    claim_output(out, [path], load_calibration)
    with replacing(out) as draft:
        write_document(draft, calibration)
    return calibration


def _typical_spectrum(file: SpectraFile) -> tuple[Axis, Array]:
    """The median of the first frames of the sample, which is free of cosmic rays."""
    kinds = ("series", "single", "map")
    scans = [stored for stored in file.scans if stored.n_frames and stored.scan.kind in kinds]
    frames: list[Array] = []
    for stored in scans:
        if stored.scan.axis != scans[0].scan.axis:
            raise UserError(f"{file.path} has several x axes. Give a file with only the standard.")
        for block in stored.blocks() if len(frames) < _MAX_FRAMES else ():
            dark = 0 if stored.scan.dark is None else stored.scan.dark
            frames += [counts.astype(float) - dark for counts in block.counts if counts.any()]
            if len(frames) >= _MAX_FRAMES:
                break
    if not frames:
        raise UserError(f"{file.path} holds no measured spectrum. Measure the standard again.")
    return scans[0].scan.axis, np.median(frames, axis=0)


def calibrate(
    axis: Axis, counts: Array, standard: str, source: str, silicon_cm1: float = SILICON_CM1
) -> Calibration:
    x, counts = ordered(axis.values, counts)
    if len(x) < _MIN_POINTS:
        raise UserError(f"it has fewer than {_MIN_POINTS} points. Measure a wider range.")
    is_lamp = standard == "neon"
    peaks = find_lines(x, counts, is_lamp)
    if standard == "silicon":
        lines = identify_silicon(axis, x, counts, peaks, silicon_cm1)
    else:
        lines = identify(axis, peaks, standard, STANDARDS[standard])
    is_correction = lines.unit in ("cm-1", "nm")
    laser_nm = lines.laser_nm or _implied_laser_nm(lines, is_lamp)

    # A grating that is off moves all wavelengths alike, so the fit is in nm where that can be.
    fit_unit: XUnit = "nm" if lines.unit != "cm-1" and (is_lamp or laser_nm) else "cm-1"
    unit: XUnit = "cm-1" if laser_nm or not is_lamp else "nm"
    true = _converted(lines.reference, "nm" if is_lamp else "cm-1", fit_unit, laser_nm)
    fit = fit_axis(lines.found_x, true, is_correction)
    steps = np.diff(fit.curve(x))
    if not ((steps > 0).all() or (steps < 0).all()):
        raise UserError("its lines cover too little of the axis. Use a standard with more lines.")

    def errors_cm1(values: Array | None) -> list[Any]:
        if values is None:
            return [None] * len(true)
        errors = 1e7 / true - 1e7 / values if fit_unit == "nm" else values - true
        return list(errors.round(4).tolist())

    columns = (
        lines.reference.tolist(),
        lines.found_x.round(4).tolist(),
        errors_cm1(lines.found_x if is_correction else None),
        errors_cm1(fit.curve(lines.found_x)),
        errors_cm1(fit.left_out),
    )
    return Calibration(
        standard=standard,
        source=source,
        method=f"{fit.shape}, in {fit_unit}",
        raw_unit=lines.unit,
        unit=unit,
        laser_nm=laser_nm,
        laser_is_fitted=laser_nm != axis.laser_nm,
        lines=[Line(*values) for values in zip(*columns, strict=True)],
        raw_x=axis.values.tolist(),
        x=_converted(fit.curve(axis.values), fit_unit, unit, laser_nm).tolist(),
    )


def _implied_laser_nm(lines: Identified, is_lamp: bool) -> float | None:
    """The laser with which the axis is right on average, where it takes one to compare them."""
    if lines.unit != ("cm-1" if is_lamp else "nm"):
        return None
    shifts, wavelengths = (lines.found_x, lines.reference)[:: 1 if is_lamp else -1]
    return round(float(1e7 / np.mean(shifts + 1e7 / wavelengths)), 4)


def _converted(values: Array, unit: XUnit, wanted: XUnit, laser_nm: float | None) -> Array:
    if unit == wanted or laser_nm is None:
        return values
    return shift_cm1(values, laser_nm) if unit == "nm" else wavelength_nm(values, laser_nm)
