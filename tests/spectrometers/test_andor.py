import threading
from contextlib import ExitStack, closing
from types import SimpleNamespace

import numpy as np
import pytest
from pydantic import ValidationError

from acquisition.errors import InstrumentError, UserError
from acquisition.items import Frames, Gap
from drivers.andor import driver
from drivers.andor.binding import CAMERA_CALLS, SHAMROCK_CALLS, Library
from drivers.andor.driver import Andor
from drivers.andor.settings import AndorSettings, ShamrockSettings
from drivers.andor.shamrock import Shamrock
from simulators.andor.camera import CameraTwin, answer
from simulators.andor.shamrock import ShamrockTwin
from simulators.sensor import Sensor
from tests.spectrometers.support import EXPOSURE_S, OFFSET, PEAK, NumberedScene, Taken, take
from tests.support import DEADLINE_S, wait_until


@pytest.fixture
def bench():
    def build(shamrock=(), twin=(), paced=True, laser_nm=632.8, **settings):
        sensor = Sensor(NumberedScene(), paced=paced)
        camera = CameraTwin(sensor, **dict(twin))
        spectrograph = ShamrockTwin(camera, sensor.wavelengths_nm)
        andor = Andor(
            Library(camera, CAMERA_CALLS),
            AndorSettings(**settings),
            Shamrock(Library(spectrograph, SHAMROCK_CALLS), ShamrockSettings(**dict(shamrock))),
            laser_nm,
            DEADLINE_S,
        )
        stack.enter_context(closing(andor))
        return SimpleNamespace(andor=andor, camera=camera, shamrock=spectrograph)

    with ExitStack() as stack:
        yield build


def scan_on(rig, n_frames=1):
    rig.andor.open()
    return take(rig.andor, n_frames)


def line_cm1(taken):
    return taken.scan.axis.values[taken.counts[0].argmax()]


def test_the_defaults_are_safe(bench):
    scan_on(rig := bench())
    values = rig.camera.values
    assert values["SetOutputAmplifier"] == (1,)
    assert values["SetFanMode"] == values["SetCoolerMode"] == values["SetReadMode"] == (0,)
    assert not {"SetEMAdvanced", "SetEMCCDGain"} & values.keys()


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"amplifier": "em", "em_gain": 301}, "allow_advanced_em_gain"),
        ({"em_gain": 10}, 'amplifier = "em"'),
        ({"fan": "off"}, "water_cooled"),
        ({"read_mode": "single_track", "track_centre": 100}, "go together"),
        ({"track_centre": 100, "track_height": 20}, "go together"),
    ],
)
def test_unsafe_or_half_given_settings_are_refused(settings, remedy):
    with pytest.raises(ValidationError, match=remedy):
        AndorSettings(**settings)


@pytest.mark.parametrize(("gain", "advanced"), [(300, 0), (301, 1)])
def test_advanced_gain_is_switched_on_only_when_needed(bench, gain, advanced):
    scan_on(rig := bench(amplifier="em", em_gain=gain, allow_advanced_em_gain=True))
    assert rig.camera.values["SetEMAdvanced"] == (advanced,)
    assert rig.camera.values["SetEMCCDGain"] == (gain,)


@pytest.mark.parametrize("amplifier", ["conventional", "em"])
def test_a_line_is_in_the_same_place_on_both_amplifiers(bench, amplifier):
    taken = scan_on(bench(amplifier=amplifier))
    assert line_cm1(taken) == pytest.approx(NumberedScene().axis.values[PEAK], abs=0.01)
    assert taken.counts[0].argmax() == (PEAK if amplifier == "conventional" else 63 - PEAK)


def test_the_direction_can_be_set_for_an_installation(bench):
    axis = scan_on(bench(reverse_conventional=True)).scan.axis
    np.testing.assert_allclose(axis.values[::-1], NumberedScene().axis.values, atol=0.01)


def test_without_a_laser_the_axis_stays_in_nm(bench):
    assert scan_on(bench(laser_nm=None)).scan.axis.unit == "nm"


def test_readout_settings_reach_the_camera_and_the_scan(bench):
    rig = bench(read_mode="single_track", track_centre=90, track_height=20, readout_mhz=0.05)
    metadata = scan_on(rig).scan.metadata
    assert rig.camera.values["SetReadMode"] == (3,)
    assert rig.camera.values["SetSingleTrack"] == (90, 20)
    assert rig.camera.values["SetHSSpeed"] == (1, 2)
    assert metadata.items() >= {"readout_mhz": 0.05, "track_height": 20}.items()


def test_the_axis_follows_the_grating(bench):
    rig = bench(shamrock={"grating": 2, "centre_nm": 660, "slit": "direct", "slit_um": 50})
    taken = scan_on(rig)
    assert (rig.shamrock.grating, rig.shamrock.slits_um) == (2, {2: 50})
    assert taken.scan.metadata.items() >= {"centre_nm": 660, "grating_lines_per_mm": 1200}.items()
    assert taken.scan.axis.values[32] == pytest.approx(1e7 / 632.8 - 1e7 / 660, abs=0.01)
    assert line_cm1(taken) == pytest.approx(NumberedScene().axis.values[PEAK], abs=15)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"readout_mhz": 2}, r"readout_mhz.*3\.0, 1\.0, 0\.05"),
        ({"preamp_gain_index": 7}, "preamp_gain_index"),
        ({"shamrock": {"grating": 9}}, r"shamrock\.grating"),
        ({"shamrock": {"centre_nm": 5000}}, r"centre_nm.*from 0 to"),
        ({"amplifier": "em", "em_gain": 2000, "allow_advanced_em_gain": True}, "1 to 1000"),
    ],
)
def test_a_refused_setting_is_named_and_the_camera_is_let_go(bench, settings, message):
    rig = bench(**settings)
    with pytest.raises(UserError, match=message):
        rig.andor.open()
    assert not rig.camera.initialised


def test_zero_order_has_no_axis(bench):
    rig = bench()
    rig.shamrock.centre_nm = 0
    with pytest.raises(UserError, match="zero order"):
        rig.andor.open()


def test_an_all_zero_calibration_is_refused(bench):
    rig = bench()
    rig.shamrock.ShamrockSetPixelWidth = lambda *_: 20202
    with pytest.raises(InstrumentError, match="empty calibration"):
        rig.andor.open()


def test_calls_that_a_model_lacks_are_done_without(bench):
    rig = bench()
    rig.camera.unsupported = {"SetFanMode", "SetCoolerMode", "SetShutter"}
    assert scan_on(rig).numbers == [0]


def test_a_camera_that_another_program_holds_is_left_alone(bench):
    rig = bench()
    rig.camera.initialised = True
    with pytest.raises(InstrumentError, match="Close Solis"):
        rig.andor.open()
    assert [name for name, _ in rig.camera.calls] == ["Initialize"]


def test_a_hung_call_times_out_and_no_other_is_made_meanwhile():
    release = threading.Event()
    sdk = Library(SimpleNamespace(Initialize=lambda _: release.wait()), CAMERA_CALLS)
    with pytest.raises(InstrumentError, match="Initialize took more"):
        sdk.within(0.01, "Initialize", b"")
    with pytest.raises(InstrumentError, match="not returned from Initialize"):
        sdk("ShutDown")
    release.set()


def test_times_come_from_the_cameras_own_cycle(bench):
    taken = scan_on(bench(twin={"readout_s": 0.0015}), 4)
    np.testing.assert_allclose(taken.time_s, 0.0035 * np.arange(4))


def test_a_set_length_is_a_kinetic_series_and_an_open_one_runs_till_abort(bench):
    scan_on(rig := bench(), 2)
    assert (rig.camera.values["SetAcquisitionMode"], rig.camera.values["SetNumberKinetics"]) == (
        (3,),
        (2,),
    )
    rig.andor.start(EXPOSURE_S, None)
    assert rig.camera.values["SetAcquisitionMode"] == (5,)


@pytest.mark.parametrize("accumulations", [1, 2])
def test_a_scan_longer_than_one_series_ends_at_its_length(bench, monkeypatch, accumulations):
    monkeypatch.setattr(driver, "LONGEST_SERIES", 4)
    taken = scan_on(bench(accumulations=accumulations), 10)
    assert taken.counts.shape == (10, 64)
    assert np.all(np.diff(taken.numbers) == accumulations**2)
    assert np.all(np.diff(taken.time_s) > 0)


def test_a_backlog_is_read_in_batches_of_a_megabyte(bench):
    blocks = scan_on(bench(paced=False), 20_000).of(Frames)
    assert [block.counts.nbytes for block in blocks[:2]] == [2**20] * 2
    assert blocks[0].counts.dtype == np.uint16


def test_a_slow_reader_is_told_how_many_frames_were_overwritten(bench):
    rig = bench(twin={"ring_bytes": 8 * 128})
    rig.andor.open()
    rig.andor.start(0.001, 30)
    wait_until(lambda: Library(rig.camera, CAMERA_CALLS)("GetStatus") == [20073])
    taken = Taken().read(rig.andor, 30)
    assert taken.of(Gap) == [Gap(22, "the camera's buffer overflowed")]
    np.testing.assert_allclose(taken.time_s, 0.001 * np.arange(22, 30))


def test_frames_that_are_overwritten_during_a_read_are_counted(bench):
    rig = bench(paced=False)
    copy = rig.camera._GetImages16
    rig.camera._GetImages16 = lambda first, *rest: 20049 if first < 3 else copy(first, *rest)
    taken = scan_on(rig, 17)
    assert (taken.n_lost, taken.numbers) == (2, list(range(2, 17)))


def test_a_start_waits_until_the_camera_is_really_idle(bench):
    rig = bench()
    scan_on(rig)
    states = [20072, 20072, 20073]
    rig.camera._GetStatus = lambda *out: answer(out, states.pop(0) if states else 20073)
    rig.andor.start(EXPOSURE_S, 1)
    assert states == []


def test_scans_wait_for_the_set_point_but_not_for_ever(bench):
    patient, hasty = bench(temperature_c=-100), bench(temperature_c=-100, cool_down_timeout_s=0.05)
    patient.andor.open()
    assert patient.andor.status().cooler == "cooling"
    assert scan_on(hasty).scan.metadata["temperature_c"] == -80
    assert hasty.andor.status().cooler == "not reached"


def test_a_camera_that_gives_no_temperature_while_it_acquires_has_not_vanished(bench):
    scan_on(rig := bench())
    rig.camera._GetTemperatureF = lambda *out: answer(out, -999.0, code=20072)
    assert rig.andor.status().temperature_c == -60


def test_shutdown_goes_in_order(bench):
    rig = bench(amplifier="em", em_gain=100)
    rig.andor.open()
    rig.andor.start(1.0, None)
    rig.camera.calls.clear()
    rig.andor.close()
    assert list(rig.camera.calls) == [
        ("AbortAcquisition", ()),
        ("SetEMCCDGain", (1,)),
        ("SetShutter", (1, 2, 0, 0)),
        ("CoolerOFF", ()),
        ("ShutDown", ()),
    ]
    assert rig.camera.sensor.shuttered and not rig.shamrock.initialised


def test_shutdown_can_wait_for_the_head_to_warm(bench):
    rig = bench(warm_up_timeout_s=DEADLINE_S)
    rig.andor.open()
    readings = [-21.0, -19.0, 0.0]
    rig.camera._GetTemperatureF = lambda *out: answer(out, readings.pop(0), code=20034)
    rig.andor.close()
    assert readings == [0.0] and not rig.camera.initialised


def test_connecting_opens_no_shutter(bench):
    rig = bench()
    rig.camera.sensor.shuttered = True
    rig.andor.open()
    assert rig.camera.sensor.shuttered
    assert {mode[1] for name, mode in rig.camera.calls if name == "SetShutter"} == {2}


def test_a_dark_is_taken_behind_the_shamrocks_shutter(bench):
    scan_on(rig := bench())
    assert rig.andor.set_dark(True)
    assert take(rig.andor, 1).counts[0, PEAK] == OFFSET
    assert rig.andor.set_dark(False)
    assert take(rig.andor, 1).counts[0, PEAK] > OFFSET
    rig.shamrock.has_shutter = False
    assert not rig.andor.set_dark(True)
