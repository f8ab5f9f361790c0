"""What a user can tell a reader about a file that does not say it itself."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from acquisition.axis import XUnit

Layout = Literal["rows", "columns"]


@dataclass(frozen=True)
class ReadOptions:
    x_unit: XUnit | None = None  # for a file that names none
    laser_nm: float | None = None  # replaces the file's, which is often nominal
    calibration: Path | None = None  # written by `ramanlive calibrate`
    spectra_in: Layout | None = None  # for a table that could be read either way
    keeps_nm: bool = False  # otherwise `laser_nm` turns an axis in nm into Raman shift
