"""Each driver, joined to its twin. Addresses and folders in the settings are not used."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from acquisition.spectrometer import Spectrometer
from drivers.andor.binding import CAMERA_CALLS, SHAMROCK_CALLS, Library
from drivers.andor.driver import Andor
from drivers.andor.shamrock import Shamrock
from drivers.labram.bridge import LabramBridge
from drivers.labram.tcp import LabramTcp
from drivers.renishaw.driver import Renishaw
from ramanlive.hardware.spectrometer_settings import InstrumentSettings
from simulators.andor.camera import CameraTwin
from simulators.andor.shamrock import ShamrockTwin
from simulators.labram.link import LinkTwin
from simulators.labram.script import ScriptTwin
from simulators.renishaw.wire import WireTwin
from simulators.sensor import Sensor

LOOPBACK = "127.0.0.1"
TIMEOUT_S = 5.0  # a twin moves no optics, so its injected time-outs need not take minutes


@contextmanager
def on_twin(instrument: InstrumentSettings, sensor: Sensor) -> Iterator[Spectrometer]:
    timeout_s = instrument.timeout_s or TIMEOUT_S
    with ExitStack() as stack:
        if instrument.driver == "andor":
            yield _andor(instrument, sensor, timeout_s)
        elif instrument.driver == "renishaw":
            folder = _scratch_folder(stack)
            port = stack.enter_context(WireTwin(sensor, folder).serving())
            files = {"data_folder": folder, "remote_data_folder": None, "keep_files": False}
            template = {"template": None, "remote_template": "twin.wxm"}
            update = {"host": LOOPBACK, "port": port, **files, **template}
            yield Renishaw(
                instrument.renishaw.model_copy(update=update), sensor.laser_nm, timeout_s
            )
        elif instrument.labram.link == "script":
            folder = _scratch_folder(stack)
            stack.enter_context(ScriptTwin(sensor, folder).running())
            settings = instrument.labram.model_copy(update={"bridge_folder": folder})
            yield LabramBridge(settings, instrument.laser_nm, timeout_s)
        else:
            port = stack.enter_context(LinkTwin(sensor).serving())
            settings = instrument.labram.model_copy(update={"host": LOOPBACK, "port": port})
            yield LabramTcp(settings, sensor.laser_nm, timeout_s)


def _andor(instrument: InstrumentSettings, sensor: Sensor, timeout_s: float) -> Andor:
    camera, shamrock = CameraTwin(sensor), None
    if instrument.shamrock.enabled and (scene_nm := sensor.wavelengths_nm) is not None:
        library = Library(ShamrockTwin(camera, scene_nm), SHAMROCK_CALLS)
        shamrock = Shamrock(library, instrument.shamrock)
    sdk = Library(camera, CAMERA_CALLS)
    return Andor(sdk, instrument.andor, shamrock, sensor.laser_nm, timeout_s)


def _scratch_folder(stack: ExitStack) -> Path:
    folder = TemporaryDirectory(prefix="ramanlive-twin-", ignore_cleanup_errors=True)
    return Path(stack.enter_context(folder))
