"""A user's arrays, checked and presented as a scan."""

from typing import Any

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis, XUnit
from acquisition.calibration.model import load_calibration
from acquisition.errors import UserError
from acquisition.formats.blocks import loaded_scan
from acquisition.formats.options import ReadOptions
from acquisition.formats.units import is_counter, looks_spectral
from acquisition.items import Scan
from acquisition.stored import StoredScan
from acquisition.wording import first_few


def scan_of_arrays(spectra: Any, x: Any, time_s: Any, reading: ReadOptions) -> StoredScan:
    unit: XUnit = "cm-1"
    if x is None and hasattr(spectra, "iloc"):  # of pandas, which is slow to import
        x, unit = _axis_of_table(spectra)
    counts = np.atleast_2d(_numbers(spectra, "The spectra"))
    if counts.ndim != 2 or not counts.size:
        raise UserError(f"The spectra have shape {counts.shape}. Give (frames, points).")
    n_frames, n_points = counts.shape
    if x is None:
        if reading.x_unit not in (None, "pixel"):
            raise UserError(f"x_unit is {reading.x_unit}, but there is no `x`. Give it.")
        axis = Axis(np.arange(n_points, dtype=float), "pixel", reading.laser_nm)
    else:
        axis = Axis(_numbers(x, "`x`").astype(float), reading.x_unit or unit, reading.laser_nm)
    if axis.values.shape != (n_points,) or not np.isfinite(axis.values).all():
        raise UserError(
            f"The spectra have shape {counts.shape}, so `x` must be {n_points} finite numbers, "
            f"and it has shape {axis.values.shape}. Give the spectra first, a frame to a row."
        )
    times = None if time_s is None else _numbers(time_s, "`time_s`").astype(float)
    if times is not None and times.shape != (n_frames,):
        raise UserError(f"`time_s` has shape {times.shape}. Give a time for each of the frames.")
    calibrated = load_calibration(reading.calibration).apply(axis) if reading.calibration else None
    if calibrated is None and axis.unit == "nm" and axis.laser_nm:  # as for a file
        calibrated = axis.as_shift()
    return loaded_scan(Scan(axis, calibrated_axis=calibrated), counts, times)


def _axis_of_table(table: Any) -> tuple[Array | None, XUnit]:
    """A DataFrame's column labels or a Series' index, if they are an axis, and their unit."""
    import pandas as pd

    def as_numbers(labels: Any) -> Array:
        return np.asarray(pd.to_numeric(list(map(str, labels)), errors="coerce"), float)

    labels = table.axes[-1]
    x, down = as_numbers(labels), as_numbers(table.index)
    known = x[np.isfinite(x)]
    if (
        table.ndim == 2
        and looks_spectral(down)
        and not looks_spectral(known)
        and len(down) > len(x)
    ):
        raise UserError(
            "The table's index looks like the axis, but a frame must be a row. Give `table.T`, or "
            "give `x` if its rows are frames."
        )
    if 0 < len(known) < len(x):
        others = first_few(labels[~np.isfinite(x)].tolist())
        raise UserError(f"Some columns are not points of the axis: {others}. Drop them.")
    # What is left of pandas' own numbering after a crop could pass for Raman shift.
    may_be_pixels = isinstance(labels, pd.RangeIndex) and labels.name is None
    is_axis = len(known) > 0 and not is_counter(known)
    return x if is_axis else None, "unknown" if may_be_pixels else "cm-1"


def _numbers(values: Any, name: str) -> Array:
    array: Array = np.asarray(values)
    if array.dtype.kind not in "iuf":
        raise UserError(f"{name} must be real numbers, not {array.dtype}.")
    return array
