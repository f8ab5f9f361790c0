"""The settings that vendors store beside their spectra, as names and values."""

from contextlib import suppress
from datetime import datetime

from acquisition.arrays import Array
from acquisition.axis import Axis, XUnit
from acquisition.formats.units import first_number, laser_or_none, snake_name
from acquisition.items import Metadata, Scan

_LASER_KEYS = ["laser_nm", "laser_wavelength", "laser_wavelength_nm", "laser"]
_LASER_KEYS += ["excitation_wavelength", "excitation_wavelength_nm", "excitation_nm"]
_SECONDS_BY_EXPOSURE_KEY = {
    "acq_time_s": 1.0,  # LabSpec 6
    "exposition": 1.0,  # LabSpec 5
    "exposure_time_secs": 1.0,  # Solis
    "exposure_s": 1.0,
    "exposure_length": 1e-3,  # Kaiser
    "intigration_times_ms": 1e-3,  # B&W Tek's spelling
}
_START_KEYS = ("acquired", "date_and_time", "acquisition_date_time", "date")
# Dates with slashes are left out: nothing says whether the day or the month comes first.
_START_FORMATS = ["%d.%m.%Y %H:%M:%S", "%Y-%m-%d %H:%M:%S"]
_START_FORMATS += ["%a %b %d %H:%M:%S %Y", "%a %b %d %H:%M:%S.%f %Y"]


def described_scan(name: str, x: Array, unit: XUnit, settings: Metadata) -> Scan:
    """A scan with the laser, exposure and start that these settings give."""
    values = {snake_name(key): str(value) for key, value in settings.items()}
    lasers = (laser_or_none(first_number(values.get(key))) for key in _LASER_KEYS)
    exposures = (
        (first_number(values.get(key)) or 0.0) * seconds
        for key, seconds in _SECONDS_BY_EXPOSURE_KEY.items()
    )
    starts = (_local_time(values[key]) for key in _START_KEYS if key in values)
    return Scan(
        Axis(x.astype(float), unit, next(filter(None, lasers), None)),
        name=name,
        started_unix_s=next(filter(None, starts), None),
        exposure_s=next(filter(None, exposures), None),
        metadata=settings,
    )


def _local_time(text: str) -> float | None:
    for pattern in _START_FORMATS:
        with suppress(ValueError, OverflowError, OSError):
            return datetime.strptime(text, pattern).timestamp()
    return None
