"""One run of the service, from the checks before it to the summary after it."""

import logging
import shutil
import threading
import uuid
import webbrowser
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from acquisition.bus.client import NoAnswerError
from acquisition.bus.keys import key_pair
from acquisition.bus.protocol import Address
from acquisition.calibration.model import load_calibration
from acquisition.errors import UserError
from acquisition.lock import sole_use
from acquisition.log import log
from acquisition.recording import FRAMES_FILE, RESULTS_FILE, is_recording, read_frames
from ramanlive.logs import configure_logging
from ramanlive.monitor.access import Access
from ramanlive.service import folder
from ramanlive.service.context import Job, ReplayJob
from ramanlive.service.feeds import frames_feed, read_results, results_address
from ramanlive.service.link import Report, Role
from ramanlive.service.ports import reserved_address
from ramanlive.service.progress import is_complete
from ramanlive.service.summary import Summary, summarise
from ramanlive.service.supervisor import Supervisor
from ramanlive.settings import Settings, as_tables, require_model_files

_REMOTE_TIMEOUT_S = 15.0


@dataclass(frozen=True)
class Launch:
    """What the command line adds to the settings."""

    tell: Callable[[str], None]  # for links, which may hold a token and so are never logged
    recording: Path | None = None
    headless: bool = False
    open_browser: bool = True
    resume: bool = False
    replay: ReplayJob | None = None
    acquire_only: bool = False
    remote_frames: Address | None = None  # analyse what another machine acquires


def run_service(settings: Settings, launch: Launch) -> Summary:
    roles: list[Role] = [] if launch.remote_frames else ["acquisition"]
    roles += [] if launch.acquire_only else ["processor", "monitor"]
    # With --acquire-only, another machine may still want the frames.
    resumed = launch.recording if launch.resume and not launch.acquire_only else None
    if resumed and is_complete(resumed, settings):
        launch.tell(f"{resumed} is complete: nothing is left to do.")
        return summarise(resumed.absolute(), {}, is_analysed=True)
    if settings.calibration and not launch.resume:
        load_calibration(settings.calibration)
    if settings.bus.keys:
        key_pair(settings.bus.keys, "server")
    access = None if launch.acquire_only else Access.create(settings.monitor)
    with reserved_address(settings.bus) as address:
        return _run(settings, launch, roles, access, address)


def _run(
    settings: Settings, launch: Launch, roles: list[Role], access: Access | None, address: Address
) -> Summary:
    recording = (launch.recording or folder.unused_name(settings.recording.folder)).absolute()
    folder.require_usable_disk(recording, settings)
    is_new = _prepare(recording, settings, launch, roles)
    job = Job(
        as_tables(settings),
        recording,
        launch.remote_frames or address,
        results_address(address),
        access,
        launch.replay,
        is_acquired_elsewhere=launch.remote_frames is not None,
    )
    with sole_use(recording / ".lock"):
        if launch.resume:
            folder.take_up(recording)
        configure_logging(recording / "logs" / "supervisor.jsonl")
        serving = f", and serving the frames at {job.frames}" * launch.acquire_only
        log.info(f"Recording in {recording}{serving}. Ctrl-C stops the run.", bus=str(job.frames))
        supervisor = Supervisor(
            job,
            roles,
            partial(_close_shutter, settings, launch),
            partial(announce, access, launch.tell, launch.open_browser and not launch.headless),
        )
        reports = supervisor.run(partial(_stay_up, recording, launch))
    summary = summarise(recording, reports, is_analysed="processor" in roles)
    if is_new and summary.error and _is_empty(recording):
        # So that the same command can be given again once the fault is put right.
        logging.shutdown()
        shutil.rmtree(recording, ignore_errors=True)  # Windows keeps a folder that is in use
        raise UserError(summary.error)
    return summary


def announce(access: Access | None, tell: Callable[[str], None], open_browser: bool) -> None:
    assert access is not None
    tell(f"Monitor: {access.control_url}")
    if access.view_url:
        tell(f"View only: {access.view_url}")
    if open_browser:
        threading.Thread(target=webbrowser.open, args=(access.control_url,), daemon=True).start()


def _stay_up(recording: Path, launch: Launch, reports: dict[Role, Report]) -> bool:
    """If so, whoever comes in the morning finds the summary on the console."""
    if launch.headless or launch.acquire_only or _is_empty(recording):
        return False
    summary = summarise(recording, reports, is_analysed=True)
    if summary.error:
        log.error(summary.error)
    log.info(f"The run has ended. The monitor stays up until Ctrl-C.\n{summary.describe()}")
    return True


def _prepare(recording: Path, settings: Settings, launch: Launch, roles: Sequence[Role]) -> bool:
    """Returns whether the recording is new."""
    if launch.resume:
        read_frames(recording).close()
        if "processor" in roles:
            read_results(recording).close()
        return False
    run_id = uuid.uuid4().hex
    if launch.remote_frames:
        run_id = _remote_run_id(launch.remote_frames, settings)
        if (recording / RESULTS_FILE).exists():
            with read_results(recording) as results:
                if results.run_id == run_id:
                    return False
    if "processor" in roles and launch.replay is None:
        require_model_files(settings)
    files = {"processor": RESULTS_FILE, "acquisition": FRAMES_FILE}
    folder.create(recording, settings, [files[role] for role in files if role in roles], run_id)
    return True


def _remote_run_id(address: Address, settings: Settings) -> str:
    with frames_feed(address, settings.bus.keys, _REMOTE_TIMEOUT_S) as feed:
        try:
            feed.state()
        except NoAnswerError as error:
            raise UserError(
                f"{error} Start `ramanlive run --acquire-only` there first, and check that both "
                "machines have the same bus.keys."
            ) from error
        return str(feed.run_id)


def _is_empty(recording: Path) -> bool:
    if not is_recording(recording):
        return False
    with read_frames(recording) as frames:
        return frames.extent().n_frames == 0 and frames.last("note") is None


def _close_shutter(settings: Settings, launch: Launch) -> None:
    if launch.replay is None:
        from ramanlive.hardware.source import close_shutter

        try:
            close_shutter(settings)
        except Exception as error:
            log.critical(f"The shutter may still be open: close it by hand. {error}")
