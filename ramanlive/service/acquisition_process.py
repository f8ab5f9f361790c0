"""The acquisition process: runs the source, records what it gives, and takes the controls."""

import queue
import threading
import time
from contextlib import closing, suppress
from dataclasses import replace

import msgspec

from acquisition.bus.protocol import Address
from acquisition.bus.server import FeedServer
from acquisition.calibration.model import load_calibration
from acquisition.commands import Command, Feedback, Finish, LabelFrame, Mark
from acquisition.disk import free_bytes
from acquisition.errors import InstrumentError, UserError
from acquisition.items import Frames, Gap, Item, Note, RunEnd, Scan
from acquisition.journal import WriteError
from acquisition.log import log
from acquisition.paths import exists
from acquisition.recorder import Recorder
from acquisition.recording import CALIBRATION_FILE
from acquisition.source import Source, SourceStatus
from acquisition.wording import counted
from ramanlive.service.context import Job
from ramanlive.service.link import Link, Report
from ramanlive.service.narrator import Narrator
from ramanlive.service.status import AcquisitionStatus
from ramanlive.settings import Settings, parse_settings

_MAX_LEAD_FRAMES = 4096  # of an unpaced source over the analysis
_MAX_HOLD_S = 0.25  # for each block, so that a dead processor slows an unpaced source but no more
_FAREWELL_S = 10.0  # for a processor that the supervisor cannot vouch for to fetch the last frames
_MAX_PENDING_COMMANDS = 100


class _LiveRecorder(Recorder):
    """Also logs what the user should see, and keeps an unpaced source in step with the analysis."""

    def __init__(self, job: Job, settings: Settings) -> None:
        calibration = job.recording / CALIBRATION_FILE  # the user's file may have changed since
        calibrate = load_calibration(calibration).apply if exists(calibration) else None
        super().__init__(job.recording, settings.recording.min_free_mb * 1e6, calibrate)
        self.is_unpaced = False
        self.n_frames_planned: int | None = None
        self._n_analysed = self.n_frames
        self._progress = threading.Condition()
        # A processor on this machine tells more, as it knows the events.
        self._narrator = Narrator() if job.access is None else None

    def emit(self, item: Item) -> None:
        super().emit(item)
        if self._narrator:
            self._narrator.hear(item)
        match item:
            case Frames() if self.is_unpaced:
                with self._progress:
                    self._progress.wait_for(
                        lambda: self.n_frames - self._n_analysed < _MAX_LEAD_FRAMES, _MAX_HOLD_S
                    )
            case Scan() if self.n_frames_planned:
                self._warn_if_plan_will_not_fit(self.n_frames_planned, len(item.axis))
                self.n_frames_planned = None
            case Gap(n_lost=n_lost, reason=reason):
                lost = f", {counted(n_lost, 'frame')} lost" * (n_lost > 0)
                text = f"Gap at frame {self.n_frames:,}{lost}: {reason.rstrip('.')}."
                log.warning(text, frame=self.n_frames, lost=n_lost)
            case Note(kind="warning" | "skip"):
                log.warning(item.text, frame=self.n_frames)

    def note_progress(self, feedback: Feedback) -> None:
        with self._progress, suppress(IndexError):
            self._n_analysed = self.scan_starts[feedback.scan] + feedback.n_analysed
            self._progress.notify()

    def _warn_if_plan_will_not_fit(self, n_frames: int, n_points: int) -> None:
        needed, free = (n_frames - self.n_frames) * bytes_per_frame(n_points), free_bytes(self.path)
        if needed > free:
            text = (
                f"This run may need {needed / 1e9:.1f} GB, and the disk has {free / 1e9:.1f} GB "
                "free. It will stop when the disk is full: free some space now."
            )
            self.emit(Note("warning", text))


def bytes_per_frame(n_points: int) -> int:
    """At most: 32-bit counts, a 16-bit residual, and the headers of one-frame blocks."""
    return 6 * n_points + 1500


class Acquisition:
    def __init__(self, link: Link, settings: Settings, recorder: _LiveRecorder) -> None:
        self._link, self._job, self._recorder = link, link.job, recorder
        self._source = None if link.job.serve_only else _build_source(link.job, settings, recorder)
        self._inbox: queue.Queue[Command] = queue.Queue()
        self._has_ended = False
        self._end_lock = threading.Lock()  # nothing may follow RunEnd
        self._was_stopped = False  # by the user, before it would have ended
        self.error: str | None = None
        self.collected = threading.Event()  # the processor has had every frame

    def run(self) -> None:
        error = self._job.abort_reason
        try:
            if self._source and not self._was_stopped:
                self._source.run(self._recorder, self._inbox)
        except (UserError, InstrumentError) as failure:
            error = str(failure)
        with self._end_lock:
            try:
                if not self._recorder.journal.extent().ended:
                    reason = "stopped" if self._was_stopped else "complete"
                    self._recorder.emit(RunEnd(error or reason))
            except WriteError as failure:
                error = error or str(failure)
            self._has_ended, self.error = True, error

    def finish(self) -> None:
        self._was_stopped |= not self._has_ended
        self._link.report(Report("finishing"))  # so that a crash on the way out restarts nothing
        self._inbox.put(Finish())

    def control(self, command: Command) -> None:
        with self._end_lock:
            if isinstance(command, Feedback):
                self._recorder.note_progress(command)
                if self._inbox.qsize() < _MAX_PENDING_COMMANDS // 2:
                    self._inbox.put(command)
            elif self._has_ended and isinstance(command, Finish):
                self.collected.set()
            elif self._has_ended:
                raise UserError(f"The run has ended, so `{command.name}` was not carried out.")
            elif isinstance(command, Mark):
                self._recorder.emit(Note("marker", command.text))
            elif isinstance(command, LabelFrame):
                self._recorder.emit(self._recorder.label(command.text.strip(), command.frame))
            else:
                self._pass_on(command)

    def status(self) -> AcquisitionStatus:
        source = self._source.status() if self._source else SourceStatus("starting", "")
        if self._has_ended:
            source = replace(source, state="finished", controls=())
        last_frame_at = self._recorder.last_frame_at
        return AcquisitionStatus(
            source,
            str(self._job.recording),
            self._recorder.n_lost + self._recorder.n_unwritten,
            None if last_frame_at is None else time.monotonic() - last_frame_at,
            free_bytes(self._job.recording),
            self.error,
            self._was_stopped,
        )

    def _pass_on(self, command: Command) -> None:
        controls = self.status().source.controls
        if command.name not in (*controls, "finish"):
            raise UserError(
                f"`{command.name}` does not apply now. This run takes: "
                f"{', '.join([*controls, 'marker', 'label', 'finish'])}."
            )
        if self._inbox.qsize() >= _MAX_PENDING_COMMANDS:
            raise UserError("The instrument is busy with earlier controls. Try again shortly.")
        details = msgspec.to_builtins(command)
        values = (f"{key} = {value}" for key, value in details.items() if key != "command")
        if isinstance(command, Finish):
            self.finish()
        else:
            self._inbox.put(command)  # first: a full disk must not keep a shutter from closing
        self._recorder.emit(Note("control", ", ".join([command.name, *values]), details))
        if command.name == "speed":
            self._recorder.is_unpaced = details["speed"] is None


def _build_source(job: Job, settings: Settings, recorder: _LiveRecorder) -> Source:
    if job.replay is None:
        from ramanlive.hardware.source import build_source, expected_frames

        recorder.is_unpaced = settings.instrument.simulate and not settings.simulator.paced
        recorder.n_frames_planned = expected_frames(settings)
        return build_source(settings)

    from acquisition.formats.reader import open_file
    from simulators.replay import Replay

    file = open_file(job.replay.file, job.replay.options)
    recorder.is_unpaced, recorder.n_frames_planned = job.replay.speed is None, file.n_frames
    first_frame = 0
    if scan := recorder.journal.scan_at(recorder.n_frames):
        first_frame = (scan.item.source_frame or 0) + recorder.n_frames - scan.frame
    return Replay(
        file, job.replay.speed, first_frame=first_frame, hold_at_end=job.replay.hold_at_end
    )


def run(link: Link) -> None:
    job, settings = link.job, parse_settings(link.job.tables)
    with closing(_LiveRecorder(job, settings)) as recorder:
        acquisition = Acquisition(link, settings, recorder)
        extent = recorder.journal.extent()
        if extent.n_entries and not job.serve_only:
            recorder.end_scan("interrupted")
            resumed = Note("info", "The run was resumed.")
            recorder.emit(resumed if extent.ended else Gap(0, "acquisition was restarted"))
        address = Address(settings.bus.host, job.frames.port)
        server = FeedServer(
            address, settings.bus.keys, recorder.journal, acquisition.status, acquisition.control
        )
        with closing(server):
            recorder.publish = server.publish
            _acquire_and_serve(link, acquisition, recorder)


def _acquire_and_serve(link: Link, acquisition: Acquisition, recorder: Recorder) -> None:
    def finish_when_told() -> None:
        link.finish.wait()
        acquisition.finish()

    threading.Thread(target=finish_when_told, daemon=True).start()
    link.report(Report("ready"))
    link.go.wait()
    if link.finish.is_set():  # before the hardware has been touched
        acquisition.finish()
    acquisition.run()
    is_processor_elsewhere = link.job.access is None
    if is_processor_elsewhere and not acquisition.error:
        log.info("The run has ended. Waiting for the processor to fetch it; Ctrl-C does not wait.")
        while not (acquisition.collected.wait(0.1) or link.finish.is_set()):
            pass
    link.report(Report("ended", acquisition.error, recorder.n_unwritten))
    link.exit.wait()
    if recorder.n_frames and (link.orphaned.is_set() or is_processor_elsewhere):
        acquisition.collected.wait(_FAREWELL_S)
