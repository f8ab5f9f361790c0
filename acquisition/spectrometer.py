"""The interface that every spectrometer driver implements."""

from dataclasses import dataclass
from typing import Protocol

from acquisition.items import Frames, Gap, Scan


@dataclass(frozen=True)
class SpectrometerStatus:
    identity: str
    frame_interval_s: float | None = None  # the true cycle time of the running scan
    temperature_c: float | None = None
    cooler: str | None = None


class Spectrometer(Protocol):
    """Used from one thread. Every wait has a deadline, and a fault raises `InstrumentError`."""

    def open(self) -> None:
        """Connect and configure. May follow `close`, to reconnect."""

    def close(self) -> None:
        """Shut down in order. Safe to call at any time, twice, and after a fault."""

    def start(self, exposure_s: float, n_frames: int | None) -> None:
        """Begin a scan of `n_frames`, or one that runs until `stop`."""

    def read(self, timeout_s: float) -> list[Scan | Frames | Gap]:
        """What has arrived, in order; empty after `timeout_s`.

        A `Scan` precedes the first frames after `start`: some instruments tell their axis only
        with a spectrum. Frames and lost frames together never exceed `n_frames`.
        """

    def stop(self) -> list[Scan | Frames | Gap]:
        """End the scan, wait until idle, and return what was taken but not yet read."""

    def status(self) -> SpectrometerStatus: ...
