"""The source of frames that the settings describe."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from acquisition.devices import Connection, Laser, OutOfReach
from acquisition.errors import InstrumentError, UserError
from acquisition.particles.lists import Particle, planned_particles
from acquisition.runs.laser import GuardedLaser
from acquisition.runs.programme import Continuous, Programme
from acquisition.runs.rig import Rig
from acquisition.runs.scanner import Samples, Scanner
from acquisition.runs.settings import PLAN_FRAMES_PER_SCAN
from acquisition.runs.source import InstrumentSource
from acquisition.source import Source
from ramanlive.hardware.device_settings import LaserSettings
from ramanlive.hardware.devices import Devices, check_devices, stage_limits
from ramanlive.hardware.scenes import build_scene, file_frames
from ramanlive.hardware.spectrometer import connect_spectrometer, watch_folder
from ramanlive.settings import Settings

STALL_S = 600.0  # a driver that keeps its own deadline reports a stall well before this


def build_source(settings: Settings) -> Source:
    """Checks the settings and reads the plan. No hardware is touched until the source runs."""
    instrument = settings.instrument
    if instrument.driver == "folder":
        _check_folder_stands_alone(settings)
        return watch_folder(instrument, settings.acquisition.n_frames)
    particles = planned_particles(settings.plan)
    check_devices(settings, particles)
    _check_some_are_in_reach(settings, particles)
    return InstrumentSource(
        partial(_rig, settings, particles),
        settings.acquisition.model_copy(update={"n_frames": _run_length(settings)}),
        partial(_programme, settings, particles),
        name=instrument.driver,
        simulated=instrument.simulate,
    )


def close_shutter(settings: Settings) -> None:
    """Make the bench safe after acquisition has died. Raises if that cannot be confirmed."""
    devices = Devices(settings, stack=None)  # twins die with the process that holds them
    with ExitStack() as afterwards:
        if settings.laser.switch_on and (laser := devices.laser()):
            afterwards.callback(_insist, laser, partial(laser.set_on, False))
        if shutter := devices.shutter():
            _insist(shutter, partial(shutter.set_open, False))


def _insist(device: Connection, act: Callable[[], None], n_tries: int = 3) -> None:
    """The dead process may hold the port for a moment more, or have left half a command in it."""
    try:
        with closing(device):
            device.open()
            act()
    except InstrumentError:
        if n_tries == 1:
            raise
        time.sleep(0.2)
        _insist(device, act, n_tries - 1)


def expected_frames(settings: Settings) -> int | None:
    """Roughly how many frames the run will record; None if it has no end."""
    length = _run_length(settings)
    if not settings.plan.enabled:
        return length
    per_particle = settings.acquisition.frames_per_scan or PLAN_FRAMES_PER_SCAN
    planned = len(planned_particles(settings.plan)) * per_particle
    return planned if length is None else min(planned, length)


def _run_length(settings: Settings) -> int | None:
    if settings.acquisition.n_frames or settings.plan.enabled or not settings.instrument.simulate:
        return settings.acquisition.n_frames
    return file_frames(settings.simulator)


@contextmanager
def _rig(settings: Settings, particles: Sequence[Particle]) -> Iterator[tuple[Rig, Samples]]:
    instrument, laser = settings.instrument, settings.laser
    with ExitStack() as stack:
        devices = Devices(settings, stack, particles)
        stage, shutter, laser_device = devices.stage(), devices.shutter(), devices.laser()
        bench = devices.bench(build_scene(settings.simulator)) if instrument.simulate else None
        spectrometer = stack.enter_context(
            connect_spectrometer(
                instrument, settings.simulator, bench, settings.acquisition.exposure_s
            )
        )
        rig = Rig(
            spectrometer,
            stage=stage,
            shutter=shutter,
            laser=None if laser_device is None else _guarded(laser_device, laser),
            meter=devices.power_meter(),
            max_power_mw=laser.max_power_mw,
            stall_s=2 * instrument.timeout_s if instrument.timeout_s else STALL_S,
        )
        # A file is played straight through, however it is cut into scans.
        yield rig, bench if bench and settings.simulator.file is None else Samples()


def _guarded(device: Laser, laser: LaserSettings) -> GuardedLaser:
    return GuardedLaser(
        device, laser.switch_on, laser.power_mw, laser.max_power_mw, laser.warm_up_s
    )


def _programme(settings: Settings, particles: Sequence[Particle], scanner: Scanner) -> Programme:
    if not particles:
        return Continuous(scanner)
    from acquisition.runs.plan import Plan  # scipy is slow to import

    has_feedback = settings.plan.feedback and settings.tracking.enabled
    return Plan(scanner, settings.plan.model_copy(update={"feedback": has_feedback}), particles)


def _check_folder_stands_alone(settings: Settings) -> None:
    devices = (settings.stage, settings.laser, settings.shutter, settings.power_meter)
    if settings.plan.enabled or any(device.port for device in devices):
        raise UserError(
            'With driver = "folder" the vendor\'s program runs the instrument. '
            "Remove [plan], [stage], [laser], [shutter] and [power_meter]."
        )


def _check_some_are_in_reach(settings: Settings, particles: Sequence[Particle]) -> None:
    reasons = out_of_reach(settings, particles)
    if particles and len(reasons) == len(particles):
        raise UserError(f"The stage may reach no particle of the plan: {reasons[0]}. Check both.")


def out_of_reach(settings: Settings, particles: Sequence[Particle]) -> list[str]:
    """The reason, for each particle that is listed beyond the stage's limits."""
    limits, reasons = stage_limits(settings), []
    for particle in particles:
        try:
            for axis, listed_um in enumerate((particle.x_um, particle.y_um, particle.z_um)):
                if listed_um is not None:
                    limits.check(axis, listed_um)
        except OutOfReach as error:
            reasons.append(f"for {particle.name}, {error}")
    return reasons
