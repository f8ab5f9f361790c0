import re
from contextlib import ExitStack, closing

import numpy as np
import pytest

from acquisition.errors import InstrumentError, UserError
from drivers.labram.bridge import SCRIPT, VERSION, LabramBridge, script_for
from drivers.labram.settings import LabramSettings
from drivers.labram.tcp import LabramTcp
from simulators.labram.link import LinkTwin
from simulators.labram.script import ScriptTwin
from simulators.listener import listening
from simulators.sensor import Sensor
from tests.spectrometers.support import NumberedScene, Taken, take
from tests.support import free_port


class FractionalScene(NumberedScene):
    def frames(self, n_frames, light=1.0):
        return np.tile([1234.5, -0.125, 1.5e-7, 2.5e20], (n_frames, 16))


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def opened(stack, driver):
    stack.enter_context(closing(driver)).open()
    return driver


def bridge(stack, folder, timeout_s=None, **settings):
    settings = LabramSettings(bridge_folder=folder, **settings)
    return opened(stack, LabramBridge(settings, timeout_s=timeout_s))


def link(stack, port, **settings):
    return opened(stack, LabramTcp(LabramSettings(host="127.0.0.1", port=port, **settings)))


@pytest.mark.parametrize("mark", ",.")
@pytest.mark.parametrize("route", ["script", "tcp"])
def test_numbers_survive_either_decimal_mark(stack, tmp_path, route, mark):
    sensor = Sensor(FractionalScene())
    if route == "script":
        stack.enter_context(ScriptTwin(sensor, tmp_path, mark).running())
        labram = bridge(stack, tmp_path)
    else:
        labram = link(stack, stack.enter_context(LinkTwin(sensor, mark).serving()))
    taken = take(labram, 1)
    np.testing.assert_array_equal(taken.counts, FractionalScene().frames(1))
    x = sensor.axis.values if route == "script" else sensor.wavelengths_nm
    np.testing.assert_allclose(taken.scan.axis.values, x, rtol=1e-14)


def test_a_request_is_whole_numbers_and_never_asks_for_auto_exposure(stack, tmp_path):
    stack.enter_context((twin := ScriptTwin(Sensor(NumberedScene()), tmp_path)).running())
    labram = bridge(stack, tmp_path, centre_nm=650.25, accumulations=2)
    assert labram.status().temperature_c == -60.5
    take(labram, 3, exposure_s=1e-9)
    assert twin.last_request == [3, 1, 2, 650_250, VERSION]


def test_without_the_script_it_is_written_out_and_no_request_is_left(stack, tmp_path):
    with pytest.raises(InstrumentError, match=f"open the script .*{SCRIPT}"):
        bridge(stack, folder := tmp_path / "new", timeout_s=0.05)
    assert [path.name for path in folder.iterdir()] == [SCRIPT]
    assert f"BRIDGE_VERSION = {VERSION}\r\n".encode() in (folder / SCRIPT).read_bytes()


def test_the_script_names_any_folder_in_plain_ascii():
    folder = 'C:\\Müller\'s "µ" 🔬'
    (expression,) = re.findall(r'bridgeFolder = (".*")\r', script_for(folder).decode("ascii"))
    parts = [chr(int(p[5:-1])) if p[0] == "C" else p[1:-1] for p in expression.split(" & ")]
    assert "".join(parts).encode("utf-16", "surrogatepass").decode("utf-16") == folder


def test_a_script_of_another_version_is_refused(stack, tmp_path):
    twin = ScriptTwin(Sensor(NumberedScene()), tmp_path)
    twin.version = VERSION + 1
    stack.enter_context(twin.running())
    with pytest.raises(UserError, match="another version"):
        bridge(stack, tmp_path)


def test_a_second_client_does_not_disturb_a_scan(stack, tmp_path):
    with ScriptTwin(Sensor(NumberedScene()), tmp_path).running():
        labram = bridge(stack, tmp_path)
        labram.start(0.01, 10)
        bridge(stack, tmp_path).close()
        assert Taken().read(labram, 10).numbers == list(range(10))
    assert [path.name for path in tmp_path.iterdir()] == [SCRIPT]


def test_the_link_sets_its_parameters_and_names_one_that_is_refused(stack):
    port = stack.enter_context((twin := LinkTwin(Sensor(NumberedScene()))).serving())
    labram = link(stack, port, centre_nm=650.25, accumulations=2)
    with pytest.raises(UserError, match="exposure of 50000 s"):
        labram.start(50_000, 1)
    take(labram, 1, exposure_s=0.00005)
    assert twin.parameters == {"Exposure": 0.00005, "Accumulations": 2, "Spectro": 650.25}


def test_a_closed_port_and_a_foreign_server_are_told_apart(stack):
    with pytest.raises(InstrumentError, match="Start its Raman-AFM server"):
        link(stack, free_port())
    with (
        listening(lambda connection, *_: connection.sendall(b"220 mail ready\r\n")) as port,
        pytest.raises(InstrumentError, match="not LabSpec's greeting"),
    ):
        link(stack, port)
