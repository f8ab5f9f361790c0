"""Takes one scan at a time, from opening the shutter to closing it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from acquisition.arrays import Array
from acquisition.devices import Position
from acquisition.errors import InstrumentError, UserError
from acquisition.items import Frames, Gap, Metadata, Note, Scan, ScanEnd, ScanKind
from acquisition.runs.controls import Controls, Interrupted
from acquisition.runs.references import References
from acquisition.runs.rig import Rig
from acquisition.runs.settings import AcquisitionSettings
from acquisition.source import RunState, Sink
from acquisition.spectrometer import SpectrometerStatus

# A read returns as soon as a frame is there, so this delays only the reply to a command.
READ_TIMEOUT_S = 0.05
STATUS_EVERY_S = 1.0

# Given the number of frames so far, says why the scan should end, if it should.
type EndRule = Callable[[int], str | None]


class ExposureRefused(UserError):
    """The instrument would not start a scan as asked."""


class Samples:
    """What a person at the bench does, and a simulator must do for itself."""

    def select_sample(self, index: int) -> None:
        """Put another sample under the objective."""

    def show_blank(self, is_blank: bool) -> None:
        """Take the sample away for a background, or put it back."""


@dataclass(eq=False)
class OpenScan:
    """A scan in progress. It enters the recording with the instrument's first word on its axis."""

    kind: ScanKind
    name: str
    metadata: Metadata = field(default_factory=dict)
    stage_um: Position | None = None
    recorded: Scan | None = None
    n_taken: int = 0  # lost frames included
    end_reason: str = "complete"
    counts: list[Array] = field(default_factory=list)  # not kept for a series
    started_s: float = 0.0

    @property
    def is_brief(self) -> bool:
        """The user asked for this very scan, so other requests wait their turn."""
        return self.kind not in ("series", "focus")


class Scanner:
    def __init__(
        self,
        rig: Rig,
        sink: Sink,
        controls: Controls,
        settings: AcquisitionSettings,
        samples: Samples,
    ) -> None:
        self.rig = rig
        self.sink = sink
        self.controls = controls
        self.settings = settings
        self.samples = samples
        self.references = References(sink)
        self.exposure_s = self.accepted_exposure_s = settings.exposure_s
        self.activity: tuple[RunState, str] = ("starting", "")
        self.instrument: SpectrometerStatus | None = None
        self._status_due_s = 0.0

    @property
    def frames_left(self) -> int | None:
        """In the whole run; None when it has no set length."""
        if self.settings.n_frames is None:
            return None
        return max(0, self.settings.n_frames - self.sink.n_frames)

    @property
    def frame_interval_s(self) -> float:
        return (self.instrument and self.instrument.frame_interval_s) or self.exposure_s

    def refresh_status(self) -> None:
        """The monitor gets a copy, because only this thread may speak to the instrument."""
        if self.rig.clock() >= self._status_due_s:
            self._status_due_s = self.rig.clock() + STATUS_EVERY_S
            self.instrument = self.rig.spectrometer_status()

    def take(self, scan: OpenScan, n_frames: int | None, until: EndRule | None = None) -> None:
        with self.opened(scan):
            self.acquire(scan, n_frames, until)

    @contextmanager
    def opened(self, scan: OpenScan) -> Iterator[None]:
        """The shutter is open inside, unless for a dark. However it is left, the scan ends."""
        scan.stage_um = self.rig.position_um()
        try:
            self._wait_until_ready(scan)
            self.rig.set_light(scan.kind != "dark")  # it may have been opened by hand
            if scan.kind != "dark":
                self.rig.read_power()
            self.activity = ("focusing" if scan.kind == "focus" else "acquiring", scan.name)
            scan.started_s = self.rig.clock()
            yield
        except BaseException as error:
            scan.end_reason = str(error) or "interrupted"
            raise
        finally:
            self.rig.make_safe()
            if scan.recorded is not None:
                self.sink.emit(ScanEnd(scan.end_reason))

    def _wait_until_ready(self, scan: OpenScan) -> None:
        """The camera's driver and the laser's guard each put a deadline on this."""
        while True:
            self.controls.give_way(scan.is_brief)  # no light may follow a pause
            self.instrument = self.rig.spectrometer_status()
            is_laser_ready = scan.kind == "dark" or self.rig.ensure_laser_on()
            if self.instrument.cooler == "cooling":
                self.activity = ("starting", "The detector is cooling down.")
            elif not is_laser_ready:
                self.activity = ("starting", "The laser is warming up.")
            else:
                return
            self.controls.collect(wait_s=0.25)

    def acquire(
        self,
        scan: OpenScan,
        n_frames: int | None,
        until: EndRule | None = None,
        at_um: Position | None = None,
    ) -> None:
        """Record frames into an opened scan. `at_um` is where a frame of a peak-up is taken."""
        limits = [n for n in (n_frames, self.frames_left) if n is not None]
        n_wanted = min(limits, default=None)
        spectrometer, n_before = self.rig.spectrometer, scan.n_taken
        interruption = None
        if n_wanted != 0:
            with self.rig.using(spectrometer):
                try:
                    spectrometer.start(self.exposure_s, n_wanted)
                except UserError as error:
                    raise ExposureRefused(str(error)) from error
                self.accepted_exposure_s = self.exposure_s
                try:
                    interruption = self._stream(scan, n_wanted, until, at_um)
                except InstrumentError:
                    with suppress(InstrumentError):
                        self._record(scan, spectrometer.stop(), at_um)
                    raise
                self._record(scan, spectrometer.stop(), at_um)
        if scan.n_taken - n_before == n_frames:
            return
        if interruption is not None:
            raise Interrupted(interruption)
        if scan.n_taken - n_before == n_wanted:
            raise Interrupted("complete" if n_frames is None else "the run reached its length")

    def _stream(
        self, scan: OpenScan, n_wanted: int | None, until: EndRule | None, at_um: Position | None
    ) -> str | None:
        """The hot loop. Returns the reason, if a command interrupted it."""
        read, clock = self.rig.spectrometer.read, self.rig.clock
        only_urgent = scan.is_brief
        stop_at = float("inf") if n_wanted is None else scan.n_taken + n_wanted
        self._status_due_s = 0.0
        heard_s = clock()
        while True:
            if items := read(READ_TIMEOUT_S):
                self._record(scan, items, at_um)
                if scan.n_taken >= stop_at:
                    return None
                heard_s = clock()
            elif clock() - heard_s > self.rig.stall_s + 3 * self.frame_interval_s:
                raise InstrumentError(
                    f"No frame came for {clock() - heard_s:.0f} s. If the instrument is "
                    "that slow by design, raise [instrument] timeout_s."
                )
            if interruption := self.controls.interruption(only_urgent):
                return interruption
            if until is not None and (reason := until(scan.n_taken)):
                scan.end_reason = reason
                return None
            self.refresh_status()

    def _record(
        self, scan: OpenScan, items: list[Scan | Frames | Gap], at_um: Position | None
    ) -> None:
        for item in items:
            if isinstance(item, Frames):
                if at_um is not None:
                    # Each point of a peak-up is a start of its own, with times from zero.
                    time_s = np.full(len(item), self.rig.clock() - scan.started_s)
                    item = Frames(item.counts, time_s, np.tile(at_um, (len(item), 1)))
                self.sink.emit(item)
                scan.n_taken += len(item)
                if scan.kind != "series":
                    scan.counts.append(item.counts)
            elif isinstance(item, Gap):
                self.sink.emit(item)
                scan.n_taken += item.n_lost
            elif scan.recorded is None or scan.recorded.axis != item.axis:
                self._begin(scan, item)

    def _begin(self, scan: OpenScan, given: Scan) -> None:
        if scan.recorded is not None:
            self.sink.emit(ScanEnd("the spectral axis changed"))
            scan.counts.clear()
        known: dict[str, Any] = {
            "started_unix_s": given.started_unix_s or time.time(),
            "exposure_s": given.exposure_s or self.exposure_s,
            "stage_um": scan.stage_um or given.stage_um,
            "metadata": given.metadata | scan.metadata | {"asked_exposure_s": self.exposure_s},
        }
        if scan.kind != "dark" and self.rig.power_mw is not None:
            known["laser_power_mw"] = self.rig.power_mw
        if scan.kind == "focus":
            known["coordinate_names"] = ("x_um", "y_um", "z_um")
        scan.recorded = self.references.attach(
            replace(given, kind=scan.kind, name=scan.name, **known)
        )
        self.sink.emit(scan.recorded)

    def warn(self, text: str) -> None:
        self.sink.emit(Note("warning", text))
