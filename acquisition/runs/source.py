"""The source that runs an instrument: it obeys the controls and rides out faults."""

import math
import queue
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Literal, TypeAlias

import numpy as np

from acquisition import commands
from acquisition.commands import Command
from acquisition.errors import InstrumentError, UserError
from acquisition.items import Gap, Note, Scan
from acquisition.runs.controls import CONTROLS, Controls, Interrupted
from acquisition.runs.programme import Continuous, Programme, Progress
from acquisition.runs.references import sound_mean
from acquisition.runs.rig import Rig
from acquisition.runs.scanner import ExposureRefused, OpenScan, Samples, Scanner
from acquisition.runs.settings import AcquisitionSettings
from acquisition.source import Sink, SourceStatus

FIRST_RETRY_S, LONGEST_RETRY_S = 0.1, 30.0
RESUME_PATIENCE_S = 20.0  # a killed run may leave its instrument busy for a moment
LIT_DARK_SNR = 6.0

# Starts any twins, and gives an unopened rig.
RigMaker: TypeAlias = Callable[[], AbstractContextManager[tuple[Rig, Samples]]]


class InstrumentSource:
    def __init__(
        self,
        make_rig: RigMaker,
        settings: AcquisitionSettings,
        make_programme: Callable[[Scanner], Programme] = Continuous,
        *,
        name: str,
        simulated: bool = False,
    ) -> None:
        self._make_rig = make_rig
        self._settings = settings
        self._make_programme = make_programme
        self._name = name
        self._simulated = simulated
        self._run: _Run | None = None

    def run(self, sink: Sink, inbox: "queue.Queue[Command]") -> None:
        with self._make_rig() as (rig, samples):
            scanner = Scanner(rig, sink, Controls(inbox, rig.clock), self._settings, samples)
            rig.warn = scanner.warn
            self._run = _Run(scanner, self._make_programme(scanner))
            try:
                self._run.run()
            finally:
                scanner.activity = ("finished", "")
                rig.close()

    def status(self) -> SourceStatus:
        if self._run is None:
            return SourceStatus("starting", self._name, CONTROLS, simulated=self._simulated)
        scanner = self._run.scanner
        (state, detail), instrument = scanner.activity, scanner.instrument
        progress = self._run.programme.progress() if scanner.instrument else Progress()
        return SourceStatus(
            state,
            instrument.identity if instrument else self._name,
            CONTROLS,
            detail,
            self._simulated,
            frame_interval_s=scanner.frame_interval_s,
            exposure_s=scanner.exposure_s,
            temperature_c=instrument.temperature_c if instrument else None,
            cooler=instrument.cooler if instrument else None,
            shutter_open=scanner.rig.shutter_open,
            laser_power_mw=scanner.rig.power_mw,
            dose_mj=scanner.rig.dose_mj,
            particle=progress.particle,
            n_particles=progress.n_particles,
            time_left_s=progress.time_left_s,
        )


class _Run:
    """Commands are carried out one at a time, and the programme runs when there are none."""

    def __init__(self, scanner: Scanner, programme: Programme) -> None:
        self.scanner = scanner
        self.programme = programme
        self._rig, self._sink, self._controls = scanner.rig, scanner.sink, scanner.controls
        self._held: tuple[Literal["paused", "stopped"], str] = ("stopped", "")
        self._told_to_block_beam = False
        self._retry_s = FIRST_RETRY_S
        self._failing: tuple[int, float] | None = None  # frames at the last fault, and since when
        self._controls.running = scanner.settings.start == "at_once"
        history = self._sink.history()
        self._resumed = bool(history) and self._sink.scan_index >= 0
        for item in history:
            self._recall(item)

    def _recall(self, item: Scan | Note) -> None:
        """A restart must not undo the user's exposure, nor open a shutter that they closed."""
        if isinstance(item, Scan):
            exposure_s = item.metadata.get("asked_exposure_s", self.scanner.exposure_s)
            self.scanner.exposure_s = self.scanner.accepted_exposure_s = float(exposure_s)
        elif "running" in item.details:
            self._controls.running = bool(item.details["running"])

    def run(self) -> None:
        if self._is_over():
            return
        self._connect_at_start()
        while not self._is_over():
            try:
                self._step()
            except Interrupted:
                pass
            except ExposureRefused as error:
                if self.scanner.exposure_s == self.scanner.accepted_exposure_s:
                    raise
                self.scanner.exposure_s = self.scanner.accepted_exposure_s
                self.scanner.warn(f"The exposure stays at {self.scanner.exposure_s:g} s. {error}")
            except InstrumentError as error:
                self._sink.emit(Gap(0, str(error)))
                self._reconnect(error, self.scanner.settings.reconnect_s)

    def _is_over(self) -> bool:
        return self._controls.finishing or self.programme.done or self.scanner.frames_left == 0

    def _step(self) -> None:
        self._rig.connect()  # a part may have been dropped to make the bench safe
        if (command := self._controls.next_command()) is not None:
            self._obey(command)
        elif self._controls.running:
            self.programme.advance()
        else:
            self.scanner.activity = self._held
            self.scanner.refresh_status()
            self._controls.collect(wait_s=0.25)

    def _connect_at_start(self) -> None:
        try:
            try:
                self._rig.connect()
            except InstrumentError as error:
                if not self._resumed:
                    raise
                self._reconnect(error, RESUME_PATIENCE_S)
            if not self._resumed:
                self._rig.connect_meter()
        except InstrumentError as error:
            raise UserError(f"{error} `ramanlive doctor` checks each instrument.") from error

    def _reconnect(self, fault: InstrumentError, patience_s: float) -> None:
        """The pauses grow until frames flow again: a connection that opens may still be broken."""
        lost_s = self._rig.clock()
        if self._failing is None or self._failing[0] != self._sink.n_frames:
            self._failing, self._retry_s = (self._sink.n_frames, lost_s), FIRST_RETRY_S
        while not self._controls.finishing:
            if self._rig.clock() - self._failing[1] > patience_s:
                raise InstrumentError(f"Gave up reconnecting after {patience_s:g} s. {fault}")
            self.scanner.activity = ("reconnecting", str(fault))
            retry_at_s = self._rig.clock() + self._retry_s
            while not self._controls.finishing and (left_s := retry_at_s - self._rig.clock()) > 0:
                self._controls.collect(wait_s=left_s)
            self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)
            if self._controls.finishing:
                return
            try:
                self._rig.connect()
            except InstrumentError as error:
                fault = error
                continue
            away_s = self._rig.clock() - lost_s
            self._sink.emit(Note("info", f"Reconnected after {away_s:.1f} s.", {"away_s": away_s}))
            if not self._controls.running:
                self._failing = None  # no frames will come to show that all is well
            return

    def _obey(self, command: Command) -> None:
        match command:
            case commands.Start():
                self._told_to_block_beam = False
                self._set_running(True)
            case commands.Pause():
                self._hold("paused")
            case commands.Stop():
                self.programme.end_scan()
                self._hold("stopped")
            case commands.SetExposure():
                self.scanner.exposure_s = command.exposure_s
            case commands.NextParticle():
                self.programme.next_sample()
            case commands.MeasureOnce():
                self._serve(f'"{command.sample}"', lambda: self._measure_once(command.sample))
            case commands.TakeReference(kind="dark"):
                self._serve("The dark", self._take_dark)
            case commands.TakeReference():
                self._serve("The background", self._take_background)

    def _hold(self, state: Literal["paused", "stopped"], detail: str = "") -> None:
        self._held = (state, detail)
        self._set_running(False)

    def _set_running(self, running: bool) -> None:
        if running != self._controls.running:
            self._controls.running = running
            text = "Acquisition is running." if running else "Acquisition is on hold."
            self._sink.emit(Note("info", text, {"running": running}))

    def _serve(self, what: str, measure: Callable[[], None]) -> None:
        try:
            measure()
        except (Interrupted, InstrumentError, ExposureRefused) as error:
            self.scanner.warn(f"{what} was not measured: {error}")
            raise

    def _measure_once(self, name: str) -> None:
        self._told_to_block_beam = False
        self.programme.measure_once(name)

    def _take_dark(self) -> None:
        if self._rig.shutter is not None:
            self._take_reference("dark")
        elif self._rig.block_detector(True):
            try:
                self._take_reference("dark")
            finally:
                self._rig.block_detector(False)
        elif not self._told_to_block_beam:
            self._told_to_block_beam = True
            text = "There is no shutter. Block the beam by hand, then ask for the dark again."
            self.scanner.warn(text)
            self._hold("paused", text)
        elif self._take_reference("dark", blocked_by_hand=True):
            self._told_to_block_beam = False
            self._hold("paused", "The dark is taken. Unblock the beam, then start.")

    def _take_background(self) -> None:
        if self._controls.running and self.programme.progress().particle is not None:
            self.scanner.warn(
                "No background was taken, because the plan has the stage on a particle. "
                "Pause, move to an empty spot, and ask again."
            )
            return
        self.scanner.samples.show_blank(True)
        try:
            self._take_reference("background")
        finally:
            self.scanner.samples.show_blank(False)

    def _take_reference(
        self, kind: Literal["dark", "background"], blocked_by_hand: bool = False
    ) -> bool:
        n_frames = math.ceil(self.scanner.settings.reference_s / self.scanner.exposure_s)
        scan = OpenScan(kind, kind)
        self.scanner.take(scan, min(max(n_frames, 5), 1000))
        mean = sound_mean(np.concatenate(scan.counts)) if scan.counts else None
        if scan.recorded is None or mean is None:
            self.scanner.warn(f"The {kind} is not used: its frames were blank or lost.")
            return False
        if blocked_by_hand:
            from acquisition.runs.lines import measure_lines  # scipy is slow to import

            if measure_lines(mean).snr > LIT_DARK_SNR:
                self.scanner.warn(
                    "The dark is not used: it shows spectral lines. Block the beam and ask again."
                )
                return False
        self.scanner.references.add(scan.recorded, mean)
        return True
