import socket
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
from wdf import Wdf, WdfDataType, WdfDataUnit

from acquisition.errors import InstrumentError, UserError
from acquisition.items import Scan
from ramanlive.hardware.spectrometer import connect_spectrometer
from ramanlive.hardware.spectrometer_settings import InstrumentSettings, SimulatorSettings
from simulators.listener import listening
from simulators.renishaw.wire import WireTwin
from simulators.sensor import Sensor
from tests.spectrometers.support import NumberedScene, Taken, take
from tests.support import free_port


@pytest.fixture
def bench(tmp_path):
    """The driver as it is set up for a real WiRE, with the twin at its address."""

    def build(timeout_s=None, **settings):
        (template := tmp_path / "one.wxm").write_text("<wxm>µ</wxm>", encoding="utf-16")
        twin = WireTwin(Sensor(NumberedScene(), paced=False), tmp_path)
        calls, answer = [], twin.call
        twin.call = lambda method, params: calls.append((method, params)) or answer(method, params)
        address = {"host": "127.0.0.1", "port": stack.enter_context(twin.serving())}
        settings = {"template": template, "data_folder": tmp_path, **address, **settings}
        instrument = InstrumentSettings(driver="renishaw", renishaw=settings, timeout_s=timeout_s)
        wire = stack.enter_context(connect_spectrometer(instrument, SimulatorSettings()))
        wire.open()
        return SimpleNamespace(wire=wire, twin=twin, calls=calls)

    with ExitStack() as stack:
        yield build


def test_a_measurement_is_added_paused_set_up_run_and_removed(bench):
    rig = bench(laser_power_percent=0.5, remote_data_folder=r"D:\Raman data")
    take(rig.wire, 1, exposure_s=2.0)
    sent = dict(rig.calls[1:])
    assert sent["Queue.Add"] == {"paused": True, "monitor": False, "wxmString": "<wxm>µ</wxm>"}
    assert sent["Measurement.SetExposure"] == {"handle": 1, "exposure": 2000}
    assert sent["Measurement.SetFilename"]["filename"].startswith("D:\\Raman data\\ramanlive_")
    assert list(sent)[-3:] == ["Queue.Continue", "Queue.GetMeasurementState", "Queue.Remove"]
    assert "Measurement.SetMap" not in sent
    assert (rig.twin.laser_power_percent, rig.twin.queue) == (0.5, {})


def test_renishaws_own_reader_opens_the_files_which_are_kept(bench, tmp_path):
    taken = take(bench().wire, 8, exposure_s=0.1)
    spectra = []
    for path in sorted(tmp_path.glob("*.wdf")):
        with Wdf(str(path)) as file:
            spectra.append(list(file))
            assert file.xlist().units == WdfDataUnit.RamanShift
            assert file.xlist() == taken.scan.axis.values.tolist()
            assert 1e7 / file.hdr.laser_wavenumber == pytest.approx(632.8)
            started = file.origins[WdfDataType.Time][0].timestamp()
            assert started == pytest.approx(taken.scan.started_unix_s, abs=600)
    assert [len(series) for series in spectra] == [5, 3]
    np.testing.assert_array_equal(np.concatenate(spectra), taken.counts)


def test_series_can_be_done_without_and_files_deleted(bench, tmp_path):
    rig = bench(series=False, keep_files=False)
    assert take(rig.wire, 3).numbers == [0, 1, 2]
    assert "Measurement.SetMap" not in dict(rig.calls)
    assert not list(tmp_path.glob("*.wdf"))


def test_a_poll_may_fail_now_and_then(bench):
    rig = bench()
    answer, failures = rig.twin.call, [ValueError("busy")] * 2

    def call(method, params):
        if method == "Queue.GetMeasurementState" and failures:
            raise failures.pop()
        return answer(method, params)

    rig.twin.call = call
    assert take(rig.wire, 2).numbers == [0, 1] and not failures


def test_an_exposure_that_was_taken_before_is_not_blamed_on_the_user(bench):
    def busy(method, params):
        if method == "Measurement.SetExposure":
            raise ValueError("busy")
        return answer(method, params)

    take((rig := bench()).wire, 1, exposure_s=1)
    answer, rig.twin.call = rig.twin.call, busy
    with pytest.raises(InstrumentError, match="busy"):
        rig.wire.start(1, 1)
    with pytest.raises(UserError, match="exposure of 2 s"):
        rig.wire.start(2, 1)


def test_the_address_that_answered_is_used_again(bench, monkeypatch):
    hosts, look_up = [], socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *rest: hosts.append(host) or look_up("127.0.0.1", *rest)
    )
    take(bench(host="localhost").wire, 1)
    assert hosts[0] == "localhost" and set(hosts[1:]) == {"127.0.0.1"}


def test_a_moved_grating_begins_a_new_scan(bench):
    rig = bench()
    rig.wire.start(1.0, 2)
    taken = Taken().read(rig.wire, 1)
    rig.twin.sensor.axis.values[:] += 100
    first, second = taken.read(rig.wire, 2).of(Scan)
    np.testing.assert_allclose(second.axis.values - first.axis.values, 100, atol=0.001)


def test_a_power_that_wire_does_not_offer_is_refused_before_the_laser_is_let_in(bench):
    rig = bench(laser_power_percent=7)
    with pytest.raises(UserError, match=r"laser_power_percent is 7.*5, 10, 50"):
        rig.wire.start(1.0, 1)
    rig.wire.close()
    assert "Queue.Continue" not in dict(rig.calls) and rig.twin.queue == {}


def test_a_template_of_a_map_is_refused_and_its_file_kept(bench, tmp_path):
    rig = bench(keep_files=False)
    rig.twin.template_frames = 4
    with pytest.raises(UserError, match="template of one spectrum"):
        take(rig.wire, 1)
    assert len(list(tmp_path.glob("*.wdf"))) == 1


def test_a_wrong_data_folder_is_named(bench, tmp_path):
    wire = bench(timeout_s=1, data_folder=tmp_path / "elsewhere").wire
    assert take(wire, 1).n_lost == 1
    with pytest.raises(InstrumentError, match="data_folder"):
        wire.start(1.0, 1)


@pytest.mark.parametrize("key", ["template", "data_folder"])
def test_a_missing_setting_is_named(bench, key):
    with pytest.raises(UserError, match=key):
        bench(**{key: None})


def web_page(status):
    def send(connection, *_):
        connection.sendall(b"HTTP/1.0 %d Error\r\nContent-Length: 6\r\n\r\n<html>" % status)
        while connection.recv(4096):
            pass

    return listening(send)


def test_a_closed_port_a_foreign_server_and_a_refusal_are_told_apart(bench):
    with pytest.raises(InstrumentError, match="Start WiRE"):
        bench(port=free_port())
    with web_page(404) as port, pytest.raises(InstrumentError, match="not a reply of WiRE"):
        bench(port=port)
    with web_page(500) as port:
        wire = bench(port=port).wire
        with pytest.raises(InstrumentError, match=r"refused Queue\.Add"):
            wire.start(1.0, 1)
