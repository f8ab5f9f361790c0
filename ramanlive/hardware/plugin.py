"""The names that a driver in another package needs. See docs/instruments/plugins.md."""

from acquisition.axis import Axis
from acquisition.errors import InstrumentError, UserError
from acquisition.items import Frames, Gap, Scan
from acquisition.spectrometer import Spectrometer, SpectrometerStatus
from simulators.sensor import Sensor

__all__ = [
    "Axis",
    "Frames",
    "Gap",
    "InstrumentError",
    "Scan",
    "Sensor",
    "Spectrometer",
    "SpectrometerStatus",
    "UserError",
]
