"""Checks of a lab PC, its settings and its instruments. None opens a shutter or lights a laser.

Each check imports what it needs, so that one broken library does not hide the other findings.
"""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from importlib import import_module, metadata
from pathlib import Path
from typing import Literal

from acquisition.errors import InstrumentError, UserError
from acquisition.wording import counted, roughly
from ramanlive.settings import Settings, load_settings, parse_settings

DEFAULT_SETTINGS = Path("service.toml")
# These hold compiled code that a live run needs, so being installed is not enough.
LIVE_MODULES = ("numpy", "scipy.linalg", "numba", "onnxruntime", "zmq", "msgspec")
TYPICAL_FRAME_BYTES = 1600 * 2
NIGHT_H = 12


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "warning", "problem"]
    detail: str  # unless all is well, it says what to do


class Concern(Exception):
    """A run would work, but perhaps not as the user expects."""


def examine(settings_file: Path | None) -> Iterator[Finding]:
    yield _finding("libraries", _libraries)
    path, settings = settings_file or DEFAULT_SETTINGS, None
    try:
        settings = load_settings(path)
    except UserError as error:
        not_set_up = settings_file is None and not path.exists()
        detail = f"{error}\nThe instruments were not checked."
        yield Finding("settings", "warning" if not_set_up else "problem", detail)
    else:
        yield Finding("settings", "ok", str(path))
    for name, check in {"monitor": _monitor, "bus": _bus, "disk": _disk}.items():
        yield _finding(name, partial(check, settings or parse_settings({})))
    if settings is not None:
        yield from _examine_setup(settings)


def _examine_setup(settings: Settings) -> Iterator[Finding]:
    from ramanlive.hardware.devices import device_checks

    if settings.calibration:
        yield _finding("calibration", partial(_calibration, settings.calibration))
    yield _finding("analysis", partial(_analysis, settings))
    if settings.instrument.driver == "folder":
        yield _finding("folder", partial(_folder, settings))
        return
    yield _finding("plan", partial(_plan, settings))
    yield _finding("spectrometer", partial(_spectrometer, settings))
    for name, identify in device_checks(settings).items():
        yield _finding(name, partial(_device, identify))


def _finding(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, "ok", check())
    except Concern as concern:
        return Finding(name, "warning", str(concern))
    except (UserError, InstrumentError) as error:
        return Finding(name, "problem", str(error))
    except Exception as error:  # such as from another package's driver
        return Finding(name, "problem", f"{type(error).__name__}: {error}")


def _libraries() -> str:
    required = [
        re.split(r"[^\w.-]", requirement)[0]
        for requirement in metadata.requires("ramanlive") or []
        if ";" not in requirement
    ]
    try:
        for name in required:
            metadata.version(name)
        for name in LIVE_MODULES:
            import_module(name)
    except (ImportError, OSError) as error:
        raise UserError(
            f"{name} cannot be loaded: {error}. Install ramanlive again, in an environment of "
            "its own."
        ) from error
    return f"ramanlive {metadata.version('ramanlive')} and its {len(required)} libraries"


def _monitor(settings: Settings) -> str:
    from ramanlive.monitor.access import Access

    access = Access.create(settings.monitor)
    return f"port {access.port} is free on {access.host}"


def _bus(settings: Settings) -> str:
    from acquisition.bus.keys import key_pair
    from ramanlive.service.ports import reserved_address

    if settings.bus.keys:
        key_pair(settings.bus.keys, "server")
    with reserved_address(settings.bus):
        return f"its ports are free on {settings.bus.host}"


def _disk(settings: Settings) -> str:
    from acquisition.disk import free_bytes
    from ramanlive.service.folder import require_usable_disk

    folder = settings.recording.folder
    try:
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except (OSError, StopIteration) as error:
        raise UserError(
            f"Recordings cannot be written in {folder}. Choose another recording.folder."
        ) from error
    require_usable_disk(folder, settings)
    free = free_bytes(folder)
    room = f"{free / 1e9:.1f} GB free in {folder}"
    if settings.instrument.driver == "folder":
        return room
    n_frames = (free - 1e6 * settings.recording.min_free_mb) / TYPICAL_FRAME_BYTES
    hours = n_frames * settings.acquisition.exposure_s / 3600
    room += f", which holds about {hours:,.1f} hours of 1,600-point frames"
    if hours < NIGHT_H and n_frames < (settings.acquisition.n_frames or float("inf")):
        raise Concern(f"{room}. Free some space before a long run.")
    return room


def _calibration(path: Path) -> str:
    from acquisition.calibration.model import load_calibration

    load_calibration(path)
    return str(path)


def _analysis(settings: Settings) -> str:
    from inference.pipeline import Pipeline

    if failures := Pipeline(settings, tolerant=True).load_failures:
        raise UserError("\n".join(failures))
    return "every model and step loads"


def _folder(settings: Settings) -> str:
    from drivers.folder.ledger import Ledger
    from ramanlive.hardware.source import build_source
    from ramanlive.hardware.spectrometer import watch_folder

    build_source(settings)
    source = watch_folder(settings.instrument)
    source.check()
    if (path := settings.instrument.folder.ledger).exists():
        with closing(Ledger(path)) as ledger:
            return f"{source.folder}; {counted(len(ledger), 'file')} read so far"
    return f"{source.folder}; no file has been read yet"


def _plan(settings: Settings) -> str:
    from acquisition.particles.lists import planned_particles
    from acquisition.runs.plan import FIRST_GUESS_OVERHEAD_S
    from ramanlive.hardware.source import build_source, expected_frames, out_of_reach

    build_source(settings)
    n_frames, exposure_s = expected_frames(settings), settings.acquisition.exposure_s
    if n_frames is None:
        return f"frames of {exposure_s:g} s, until the run is stopped"
    particles = planned_particles(settings.plan)
    duration_s = n_frames * exposure_s + len(particles) * FIRST_GUESS_OVERHEAD_S
    plan = f"{counted(len(particles), 'particle')}, " * bool(particles)
    plan += f"about {counted(n_frames, 'frame')} of {exposure_s:g} s, in {roughly(duration_s)}"
    if reasons := out_of_reach(settings, particles):
        raise Concern(
            f"{plan}.\n{counted(len(reasons), 'particle')} will be skipped: {reasons[0]}. "
            "Check the positions and the limits."
        )
    return plan


def _spectrometer(settings: Settings) -> str:
    from ramanlive.hardware.spectrometer import connect_spectrometer

    instrument = settings.instrument
    with connect_spectrometer(instrument, settings.simulator) as spectrometer:
        spectrometer.open()
        status = spectrometer.status()
    detail = status.identity
    if status.temperature_c is not None:
        detail += f"; detector at {status.temperature_c:g} C"
    if instrument.simulate:
        return f"simulated: {detail}"
    tcp = instrument.driver == "labram" and instrument.labram.link == "tcp"
    if (tcp or instrument.driver == "andor") and not (instrument.laser_nm or settings.calibration):
        raise Concern(
            f"{detail}. Its axis will not be Raman shift: set instrument.laser_nm, "
            "or give a calibration."
        )
    return detail


def _device(identify: Callable[[], str]) -> str:
    from serial.tools.list_ports import comports

    try:
        return identify()
    except InstrumentError as error:
        ports = ", ".join(sorted(port.device for port in comports())) or "none"
        raise InstrumentError(f"{error}\nSerial ports on this computer: {ports}.") from error
