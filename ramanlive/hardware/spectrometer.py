"""The spectrometer that the [instrument] table names: the real one, or its driver on a twin."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from acquisition.spectrometer import Spectrometer
from drivers.andor import binding
from drivers.andor.driver import Andor
from drivers.andor.shamrock import Shamrock
from ramanlive.hardware.scenes import build_scene
from ramanlive.hardware.spectrometer_settings import InstrumentSettings, SimulatorSettings
from simulators.andor.camera import CameraTwin
from simulators.andor.shamrock import ShamrockTwin
from simulators.scenes.scene import Scene
from simulators.sensor import Sensor


@contextmanager
def connect_spectrometer(
    instrument: InstrumentSettings,
    simulator: SimulatorSettings,
    scene: Scene | None = None,
    exposure_s: float | None = None,
) -> Iterator[Spectrometer]:
    """An unopened driver, which is closed on leaving."""
    if instrument.simulate:
        scene = scene or build_scene(simulator)
        sensor = Sensor(scene, simulator.faults, simulator.paced, exposure_s, instrument.laser_nm)
        camera, shamrock = CameraTwin(sensor), None
        if (scene_nm := sensor.wavelengths_nm) is not None:
            library = binding.Library(ShamrockTwin(camera, scene_nm), binding.SHAMROCK_CALLS)
            shamrock = Shamrock(library, instrument.shamrock)
        sdk = binding.Library(camera, binding.CAMERA_CALLS)
        driver = Andor(sdk, instrument.andor, shamrock, sensor.laser_nm, instrument.timeout_s)
    else:
        driver = Andor.load(
            instrument.andor, instrument.shamrock, instrument.laser_nm, instrument.timeout_s
        )
    with closing(driver):
        yield driver
