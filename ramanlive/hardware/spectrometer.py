"""The spectrometer that the [instrument] table names: the real one, or its driver on a twin."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from importlib.metadata import entry_points
from typing import Any

from acquisition.errors import UserError
from acquisition.spectrometer import Spectrometer
from drivers.andor.driver import Andor
from drivers.folder.source import FolderSource
from drivers.labram.bridge import LabramBridge
from drivers.labram.tcp import LabramTcp
from drivers.renishaw.driver import Renishaw
from ramanlive.hardware.scenes import build_scene
from ramanlive.hardware.spectrometer_settings import InstrumentSettings, SimulatorSettings
from ramanlive.hardware.spectrometer_twins import on_twin
from simulators.scenes.scene import Scene
from simulators.sensor import Sensor

BUILT_IN = ("andor", "renishaw", "labram")
DRIVERS_GROUP = "ramanlive.spectrometers"
TWINS_GROUP = "ramanlive.twins"


@contextmanager
def connect_spectrometer(
    instrument: InstrumentSettings,
    simulator: SimulatorSettings,
    scene: Scene | None = None,
    exposure_s: float | None = None,
) -> Iterator[Spectrometer]:
    """An unopened driver, which is closed on leaving.

    A twin looks at `scene`, which has its usual brightness at `exposure_s`.
    """
    connection: AbstractContextManager[Spectrometer]
    if instrument.simulate:
        scene = scene or build_scene(simulator)
        sensor = Sensor(scene, simulator.faults, simulator.paced, exposure_s, instrument.laser_nm)
        if instrument.driver in BUILT_IN:
            connection = on_twin(instrument, sensor)
        else:
            connection = _plug_in(TWINS_GROUP, instrument.driver)(instrument.options, sensor)
    else:
        connection = nullcontext(_real(instrument))
    with connection as spectrometer, closing(spectrometer):
        yield spectrometer


def watch_folder(instrument: InstrumentSettings, n_frames: int | None = None) -> FolderSource:
    return FolderSource(instrument.folder, instrument.laser_nm, n_frames)


def _real(instrument: InstrumentSettings) -> Spectrometer:
    common = instrument.laser_nm, instrument.timeout_s
    match instrument.driver:
        case "andor":
            return Andor.load(instrument.andor, instrument.shamrock, *common)
        case "renishaw":
            return Renishaw(instrument.renishaw, *common)
        case "labram" if instrument.labram.link == "script":
            return LabramBridge(instrument.labram, *common)
        case "labram":
            return LabramTcp(instrument.labram, *common)
    spectrometer: Spectrometer = _plug_in(DRIVERS_GROUP, instrument.driver)(instrument.options)
    return spectrometer


def _plug_in(group: str, name: str) -> Any:
    drivers = entry_points(group=DRIVERS_GROUP).names
    if name not in drivers:
        raise UserError(
            f"instrument.driver is {name!r}. Choose one of "
            f"{', '.join([*BUILT_IN, 'folder', *sorted(drivers)])}, or install its package."
        )
    for entry_point in entry_points(group=group, name=name):
        try:
            return entry_point.load()
        except (ImportError, AttributeError) as error:
            raise UserError(
                f"The driver {name!r} cannot be loaded: {error}. Install its package again."
            ) from error
    raise UserError(f"The driver {name!r} has no twin. Set instrument.simulate = false.")
