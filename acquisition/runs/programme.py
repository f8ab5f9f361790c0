"""What a run does when it is left alone, and the simplest such programme: keep acquiring."""

from dataclasses import dataclass
from typing import Protocol

from acquisition.items import Metadata, Scan
from acquisition.runs.scanner import OpenScan, Scanner


@dataclass(frozen=True)
class Progress:
    particle: int | None = None  # counts from 1
    n_particles: int | None = None
    time_left_s: float | None = None


class Programme(Protocol):
    @property
    def done(self) -> bool: ...

    def advance(self) -> None:
        """Take the next scan, or the rest of one that a command or a fault cut short."""

    def end_scan(self) -> None:
        """Give up the rest of the scan that was cut short."""

    def next_sample(self) -> None:
        """The user asks to go on."""

    def measure_once(self, name: str) -> None: ...

    def progress(self) -> Progress:
        """Called from another thread."""


class Continuous:
    """Scan after scan of whatever is under the objective."""

    done = False

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._n_taken = 0
        scans = (item for item in scanner.sink.history() if isinstance(item, Scan))
        self._sample = max(
            (int(scan.metadata.get("sample_number") or 1) for scan in scans), default=1
        )
        if self._sample > 1 or scanner.settings.frames_per_scan:
            scanner.samples.select_sample(self._sample - 1)

    @property
    def _metadata(self) -> Metadata:
        return {"sample_number": self._sample}

    def advance(self) -> None:
        length = self._scanner.settings.frames_per_scan
        scan = OpenScan("series", f"sample {self._sample}", self._metadata)
        try:
            self._scanner.take(scan, None if length is None else length - self._n_taken)
        finally:
            self._n_taken += scan.n_taken
            if length is not None and self._n_taken >= length:
                self.next_sample()

    def end_scan(self) -> None:
        self._n_taken = 0

    def next_sample(self) -> None:
        self._n_taken = 0
        self._sample += 1
        self._scanner.samples.select_sample(self._sample - 1)
        self._scanner.rig.reset_dose()

    def measure_once(self, name: str) -> None:
        self._scanner.take(OpenScan("single", name, self._metadata), 1)
        self.next_sample()

    def progress(self) -> Progress:
        frames_left = self._scanner.frames_left
        if frames_left is None:
            return Progress()
        return Progress(time_left_s=frames_left * self._scanner.frame_interval_s)
