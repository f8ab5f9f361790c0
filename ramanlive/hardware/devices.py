"""The stage, laser, shutter and power meter that the settings name, real or simulated."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial

from acquisition.devices import Device, Laser, PowerMeter, Shutter, Stage, StageLimits
from acquisition.errors import UserError
from acquisition.particles.lists import Particle
from drivers.devices.matchbox import MatchBoxLaser
from drivers.devices.prior import PriorStage
from drivers.devices.sc10 import Sc10Shutter
from ramanlive.hardware.device_settings import DeviceSettings
from ramanlive.settings import Settings
from simulators.bench import Bench, ParticleField
from simulators.devices.matchbox import MatchBoxTwin
from simulators.devices.pm100 import Pm100Twin
from simulators.devices.prior import PriorTwin
from simulators.devices.sc10 import Sc10Twin
from simulators.devices.twin import DeviceTwin
from simulators.scenes.scene import Scene

TWIN_RESOLUTION_UM = (0.04, 0.02)


def is_simulated(settings: Settings, device: DeviceSettings) -> bool:
    return settings.instrument.simulate if device.simulate is None else device.simulate


def real_port(settings: Settings, device: DeviceSettings) -> str | None:
    return None if is_simulated(settings, device) else device.port


def stage_limits(settings: Settings) -> StageLimits:
    return StageLimits((settings.stage.x_um, settings.stage.y_um, settings.stage.z_um))


class Devices:
    """Unopened drivers. Twins run until `stack` closes; without a stack there are none."""

    def __init__(
        self, settings: Settings, stack: ExitStack | None, particles: Sequence[Particle] = ()
    ) -> None:
        self._settings, self._stack = settings, stack
        focus_um = sum(settings.stage.z_um or ()) / 2  # of a simulated sample
        self._listed_um = [
            (p.x_um, p.y_um, focus_um if p.z_um is None else p.z_um) for p in particles
        ]
        self._pace = float(settings.simulator.paced)
        self._stage_twin: PriorTwin | None = None
        self._laser_twin: MatchBoxTwin | None = None
        self._shutter_twin: Sc10Twin | None = None
        self._usual_mw = settings.laser.power_mw or min(1.0, settings.laser.max_power_mw or 1.0)

    def _start[Twin: DeviceTwin](
        self, device: DeviceSettings, twin: Twin, needed: bool
    ) -> Twin | None:
        wanted = needed or device.port is not None or device.simulate
        if self._stack is None or not (wanted and is_simulated(self._settings, device)):
            return None
        self._stack.enter_context(twin)
        return twin

    def _port(self, device: DeviceSettings, twin: DeviceTwin | None) -> str | None:
        return real_port(self._settings, device) if twin is None else twin.address

    def stage(self) -> Stage | None:
        stage = self._settings.stage
        twin = PriorTwin(
            stage.faults,
            start_um=self._listed_um[0] if self._listed_um else (0.0, 0.0, 0.0),
            resolution_um=TWIN_RESOLUTION_UM,
            pace=self._pace,
        )
        self._stage_twin = self._start(stage, twin, needed=self._settings.plan.enabled)
        if (port := self._port(stage, self._stage_twin)) is None:
            return None
        return PriorStage(
            port,
            stage_limits(self._settings),
            stage.baud,
            stage.timeout_s,
            move_timeout_s=stage.move_timeout_s,
            tolerance_um=stage.tolerance_um,
            xy_resolution_um=stage.xy_resolution_um,
        )

    def laser(self) -> Laser | None:
        laser = self._settings.laser
        twin = MatchBoxTwin(laser.faults, is_on=not laser.switch_on, power_mw=self._usual_mw)
        self._laser_twin = self._start(laser, twin, laser.switch_on or laser.power_mw is not None)
        port = self._port(laser, self._laser_twin)
        return None if port is None else MatchBoxLaser(port, laser.timeout_s)

    def shutter(self) -> Shutter | None:
        shutter = self._settings.shutter
        twin = Sc10Twin(shutter.faults, travel_s=0.01 * self._pace)
        self._shutter_twin = self._start(shutter, twin, needed=True)
        port = self._port(shutter, self._shutter_twin)
        return None if port is None else Sc10Shutter(port, shutter.baud, shutter.timeout_s)

    def power_meter(self) -> PowerMeter | None:
        meter = self._settings.power_meter
        twin = Pm100Twin(
            meter.faults, light_mw=lambda: self._usual_mw * self._beam() / meter.sample_factor
        )
        started = self._start(meter, twin, needed=True)
        if (port := self._port(meter, started)) is None:
            return None
        from drivers.devices.pm100 import Pm100Meter  # pyvisa is slow to import

        return Pm100Meter(
            port,
            meter.wavelength_nm or self._settings.instrument.laser_nm,
            meter.timeout_s,
            sample_factor=meter.sample_factor,
            visa_library="@py" if started else meter.visa_library,
        )

    def _beam(self) -> float:
        """The share of the usual power that reaches the sample."""
        laser, shutter = self._laser_twin, self._shutter_twin
        if (shutter and not shutter.is_open) or (laser and not laser.is_on):
            return 0.0
        return laser.power_mw / self._usual_mw if laser else 1.0

    def bench(self, scene: Scene) -> Bench:
        """The scene as the twins that have been started let it be seen."""
        if (twin := self._stage_twin) is None or not self._listed_um:
            return Bench(scene, self._beam)
        field = ParticleField(self._listed_um, self._settings.simulator.seed)
        return Bench(scene, self._beam, (field, lambda: twin.position_um))


def check_devices(settings: Settings, particles: Sequence[Particle]) -> None:
    """Refuse settings that ask something of a device that is not there, or has no limits."""
    laser, stage = settings.laser, settings.stage
    drives_laser = laser.switch_on or laser.power_mw is not None
    if drives_laser and laser.port is None and not is_simulated(settings, laser):
        raise UserError("[laser] switch_on and power_mw need the laser: set [laser] port.")
    if not particles or is_simulated(settings, stage):
        return
    if stage.port is None:
        raise UserError("[plan] needs a stage: set [stage] port.")
    moves_focus = "z" in settings.plan.peak_up or particles[0].z_um is not None
    needed = {"x_um": stage.x_um, "y_um": stage.y_um} | (
        {"z_um": stage.z_um} if moves_focus else {}
    )
    if missing := [key for key, limits in needed.items() if limits is None]:
        raise UserError(
            f"[plan] moves the stage, so [stage] needs limits: set {', '.join(missing)} "
            "to [lowest, highest]."
        )


def device_checks(settings: Settings) -> dict[str, Callable[[], str]]:
    """For each device that the settings name: a call that connects and returns its identity."""

    def identify(make: Callable[[Devices], Device | None]) -> str:
        with ExitStack() as stack:
            device = make(Devices(settings, stack))
            assert device is not None
            stack.enter_context(closing(device)).open()
            return device.identity

    named = {
        "stage": (settings.stage, Devices.stage),
        "laser": (settings.laser, Devices.laser),
        "shutter": (settings.shutter, Devices.shutter),
        "power meter": (settings.power_meter, Devices.power_meter),
    }
    return {
        name: partial(identify, make)
        for name, (device, make) in named.items()
        if device.port is not None or device.simulate
    }
