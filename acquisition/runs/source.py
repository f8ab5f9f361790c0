"""The source that runs an instrument: it obeys the controls and rides out faults."""

import queue
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Literal

from acquisition import commands
from acquisition.commands import Command
from acquisition.devices import Interlocked
from acquisition.errors import InstrumentError, UserError
from acquisition.items import Gap, Note, Scan
from acquisition.runs.controls import CONTROLS, Controls, Interrupted
from acquisition.runs.programme import Continuous, Programme
from acquisition.runs.requests import Request, Requests
from acquisition.runs.rig import Rig
from acquisition.runs.scanner import ExposureRefused, Samples, Scanner
from acquisition.runs.settings import AcquisitionSettings
from acquisition.source import Sink, SourceStatus

FIRST_RETRY_S, LONGEST_RETRY_S = 0.1, 30.0
RESUME_PATIENCE_S = 20.0  # a killed run may leave its instrument busy for an exposure and a moment
HELD_AS_BEFORE = "The run was on hold when it was cut short, so it waits for Start."

# Starts any twins, and gives an unopened rig.
type RigMaker = Callable[[], AbstractContextManager[tuple[Rig, Samples]]]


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

    def run(self, sink: Sink, inbox: queue.Queue[Command]) -> None:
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
        progress = self._run.programme.progress()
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
        self._requests = Requests(scanner, programme, partial(self._hold, "paused"))
        self._held: tuple[Literal["paused", "stopped"], str] = ("stopped", "")
        self._retry_s = FIRST_RETRY_S
        self._failing: tuple[int, float] | None = None  # frames at the last fault, and since when
        self._controls.running = scanner.settings.start == "at_once"
        self._resumed = self._sink.scan_index >= 0
        for item in self._sink.history():
            self._recall(item)

    def _recall(self, item: Scan | Note) -> None:
        """A restart must not undo the user's exposure, nor open a shutter that they closed."""
        if isinstance(item, Scan):
            exposure_s = item.metadata.get("asked_exposure_s") or self.scanner.exposure_s
            self.scanner.exposure_s = self.scanner.accepted_exposure_s = float(exposure_s)
        else:
            match item.details:
                case {"command": "exposure", "exposure_s": float(exposure_s)}:
                    self.scanner.exposure_s = exposure_s
                case {"command": "start"}:
                    self._controls.running = True
                case {"command": "pause"}:
                    self._hold("paused", HELD_AS_BEFORE)
                case {"command": "stop"}:
                    self._hold("stopped", HELD_AS_BEFORE)

    def run(self) -> None:
        if self._is_over():
            self._rig.make_safe()
            return
        self._connect_at_start()
        if not self._controls.running and self._held[1] == HELD_AS_BEFORE:
            self.scanner.warn(self._held[1])
        while not self._is_over():
            try:
                self._step()
            except Interrupted:
                pass
            except Interlocked as error:
                self._wait_for_a_person(error)
            except ExposureRefused as error:
                if self.scanner.exposure_s == self.scanner.accepted_exposure_s:
                    raise
                self.scanner.exposure_s = self.scanner.accepted_exposure_s
                self.scanner.warn(f"The exposure stays at {self.scanner.exposure_s:g} s. {error}")
            except InstrumentError as error:
                self._sink.emit(Gap(0, str(error)))
                self._reconnect(error, self.scanner.settings.reconnect_s)
        while (command := self._controls.next_command()) is not None:
            if isinstance(command, Request):
                self._requests.decline(command, "the run ended first")

    def _is_over(self) -> bool:
        return self._controls.finishing or self.programme.done or self.scanner.frames_left == 0

    def _step(self) -> None:
        self._rig.connect()  # a part may have been dropped to make the bench safe
        command = self._controls.next_command()
        if isinstance(command, Request):
            self._requests.serve(command)
        elif command is not None:
            self._obey(command)
        elif self._controls.running:
            self.programme.advance()
        else:
            self.scanner.activity = self._held
            self.scanner.refresh_status()
            self._failing = None  # no frames will come to show that all is well
            self._controls.collect(wait_s=0.25)

    def _obey(self, command: Command) -> None:
        """These need no instrument."""
        match command:
            case commands.Start():
                self._requests.told_to_block_beam = False
                self._controls.running = True
            case commands.Pause():
                self._hold("paused")
            case commands.Stop():
                self.programme.end_scan()
                self._hold("stopped")
            case commands.SetExposure():
                self.scanner.exposure_s = command.exposure_s
            case commands.NextParticle():
                self.programme.next_sample()

    def _hold(self, state: Literal["paused", "stopped"], detail: str = "") -> None:
        self._held = (state, detail)
        self._controls.running = False

    def _wait_for_a_person(self, error: Interlocked) -> None:
        """The note keeps the run paused through a restart too."""
        self._hold("paused", f"{error} Start the run again when it is safe.")
        self._sink.emit(Note("warning", self._held[1], {"command": "pause"}))

    def _connect_at_start(self) -> None:
        try:
            self._rig.connect(with_meter=not self._resumed)
            self._controls.collect()  # connecting can take minutes
            if not (self._controls.finishing or self._held[1]):
                self._rig.ensure_laser_on()
        except Interlocked as error:
            self._wait_for_a_person(error)
        except InstrumentError as error:
            if not self._resumed:
                raise UserError(f"{error} `ramanlive doctor` checks each instrument.") from error
            self._reconnect(error, RESUME_PATIENCE_S + self.scanner.exposure_s)

    def _reconnect(self, fault: InstrumentError, patience_s: float) -> None:
        """The pauses grow until frames flow again: a connection that opens may still be broken."""
        lost_s = self._rig.clock()
        if self._failing is None or self._failing[0] != self._sink.n_frames:
            self._failing, self._retry_s = (self._sink.n_frames, lost_s), FIRST_RETRY_S
        while self._rig.clock() - self._failing[1] <= patience_s:
            self.scanner.activity = ("reconnecting", str(fault))
            self._wait_without_instrument(self._retry_s)
            if self._is_over():
                return
            self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)
            try:
                self._rig.connect()
            except InstrumentError as error:
                fault = error
            else:
                away_s = self._rig.clock() - lost_s
                text = f"Reconnected after {away_s:.1f} s."
                self._sink.emit(Note("info", text, {"away_s": away_s}))
                return
        raise InstrumentError(f"Gave up reconnecting after {patience_s:g} s. {fault}")

    def _wait_without_instrument(self, wait_s: float) -> None:
        """A request is not kept for later, when another sample may be under the objective."""
        until_s = time.monotonic() + wait_s
        while not self._is_over() and (left_s := until_s - time.monotonic()) > 0:
            command = self._controls.next_command()
            if isinstance(command, Request):
                self._requests.decline(command, "the instrument is not connected")
            elif command is not None:
                self._obey(command)
            else:
                self._controls.collect(left_s)
