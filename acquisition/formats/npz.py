"""NumPy archives."""

from pathlib import Path

import numpy as np

from acquisition.axis import Axis
from acquisition.formats.blocks import loaded_scan
from acquisition.formats.options import ReadOptions
from acquisition.items import Scan
from acquisition.stored import SpectraFile


def read(path: Path, options: ReadOptions) -> SpectraFile:
    with np.load(path, allow_pickle=False) as archive:
        unit = str(archive["x_unit"]) if "x_unit" in archive else options.x_unit or "cm-1"
        laser_nm = float(archive["laser_nm"]) if "laser_nm" in archive else None
        axis = Axis(archive["x"].astype(float), unit, laser_nm)
        time_s = archive["time_s"].astype(float) if "time_s" in archive else None
        stored = loaded_scan(Scan(axis, name=path.stem), np.atleast_2d(archive["spectra"]), time_s)
    return SpectraFile(path, "NumPy .npz", [stored])
