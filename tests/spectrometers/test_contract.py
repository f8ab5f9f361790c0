"""What every driver promises, checked against its twin."""

import threading
import time
from contextlib import ExitStack

import numpy as np
import pytest

from acquisition.errors import InstrumentError, UserError
from acquisition.items import Frames, Gap, Scan
from ramanlive.hardware.scenes import build_scene, file_frames
from ramanlive.hardware.spectrometer import connect_spectrometer
from ramanlive.hardware.spectrometer_settings import InstrumentSettings, SimulatorSettings
from tests.spectrometers.support import EXPOSURE_S, OFFSET, PEAK, NumberedScene, Taken, take
from tests.support import DEADLINE_S, wait_until

DRIVERS = {
    "andor": {"driver": "andor"},
    "renishaw": {"driver": "renishaw"},
    "labram-script": {"driver": "labram", "labram": {"link": "script"}},
    "labram-tcp": {"driver": "labram", "labram": {"link": "tcp"}},
}


@pytest.fixture(params=DRIVERS)
def driver(request):
    return request.param


@pytest.fixture
def connect(driver):
    def opened(scene=None, timeout_s=DEADLINE_S, accumulations=1, **simulator):
        tables = dict(DRIVERS[driver])
        name = tables["driver"]
        tables[name] = tables.get(name, {}) | {"accumulations": accumulations}
        instrument = InstrumentSettings(simulate=True, timeout_s=timeout_s, **tables)
        scene = scene or (None if {"file", "scene"} & simulator.keys() else NumberedScene())
        connection = connect_spectrometer(instrument, SimulatorSettings(**simulator), scene)
        spectrometer = stack.enter_context(connection)
        spectrometer.open()
        return spectrometer

    threads = set(threading.enumerate())
    with ExitStack() as stack:
        yield opened
    wait_until(lambda: set(threading.enumerate()) <= threads)


def test_a_scan_gives_its_axis_then_every_frame_in_order(connect):
    spectrometer = connect()
    taken = take(spectrometer, 30)
    assert isinstance(taken.items[0], Scan)
    assert (taken.scan.axis.unit, taken.scan.axis.laser_nm) == ("cm-1", 632.8)
    np.testing.assert_allclose(taken.scan.axis.values, NumberedScene().axis.values, atol=0.002)
    assert taken.scan.exposure_s == EXPOSURE_S
    np.testing.assert_array_equal(taken.counts, NumberedScene().frames(30))
    assert taken.time_s[0] == 0
    assert np.all(np.diff(taken.time_s) >= 0) and taken.time_s[-1] > 0
    assert taken.of(Gap) == []


def test_nothing_follows_the_last_frame(connect):
    spectrometer = connect()
    spectrometer.start(EXPOSURE_S, 3)
    Taken().read(spectrometer, 3)
    assert spectrometer.read(0.02) == spectrometer.stop() == spectrometer.stop() == []


def test_scans_follow_each_other_and_a_longer_exposure_is_brighter(connect):
    spectrometer = connect()
    first, second = take(spectrometer, 1, 0.004), take(spectrometer, 2, 0.008)
    assert (first.numbers, second.numbers) == ([0], [1, 2])
    assert (second.scan.exposure_s, second.time_s[0]) == (0.008, 0)
    assert [first.counts[0, PEAK], second.counts[0, PEAK]] == [OFFSET + 1000, OFFSET + 2000]


def test_stop_returns_what_was_taken_but_not_read(connect, driver):
    scene = NumberedScene()
    spectrometer = connect(scene)
    spectrometer.start(0.05, None)
    taken = Taken().read(spectrometer, 1)
    assert spectrometer.status().frame_interval_s > 0
    if driver.startswith("labram"):
        wait_until(lambda: scene.n_given > len(taken.numbers))
    else:  # these twins go by the clock, and make their frames only when asked
        next_frame_at = time.monotonic() + 0.06
        wait_until(lambda: time.monotonic() > next_frame_at)
    taken.items += (last := spectrometer.stop())
    assert any(isinstance(item, Frames) for item in last)
    assert taken.numbers == list(range(scene.n_given))
    assert spectrometer.read(0.02) == []


def test_a_long_exposure_holds_up_neither_read_nor_stop_nor_close(connect):
    spectrometer = connect()
    spectrometer.start(3000, 1)
    assert spectrometer.read(0.02) == spectrometer.stop() == []
    spectrometer.start(3000, 1)
    spectrometer.close()
    spectrometer.close()
    spectrometer.open()
    assert spectrometer.status().identity


def test_accumulations_are_summed(connect):
    taken = take(connect(accumulations=60, paced=False), 2)
    assert taken.counts[:, PEAK].tolist() == [60 * (OFFSET + 1000)] * 2  # past 16 bits


def test_an_unpaced_twin_waits_for_its_reader(connect):
    assert take(connect(paced=False), 12, exposure_s=100).numbers == list(range(12))


def test_lost_frames_are_a_gap_in_their_place(connect):
    spectrometer = connect(faults=[{"kind": "overflow", "at_frame": 4, "n_frames": 6}])
    taken = take(spectrometer, 10)
    assert (taken.numbers, taken.n_lost) == ([0, 1, 2, 3], 6)
    assert isinstance(taken.items[-1], Gap)
    assert take(spectrometer, 2).numbers == [10, 11]


def test_a_scan_whose_only_frame_is_lost_still_ends(connect):
    taken = take(connect(faults=[{"kind": "overflow", "at_frame": 0, "n_frames": 1}]), 1)
    assert (taken.numbers, taken.n_lost) == ([], 1)


def test_zero_frames_are_passed_on_as_they_are(connect):
    fault = {"kind": "zeros", "at_frame": 2, "n_frames": 2, "every_frames": 5}
    taken = take(connect(faults=[fault]), 10)
    assert np.flatnonzero(~taken.counts.any(axis=1)).tolist() == [2, 3, 7, 8]


@pytest.mark.parametrize("kind", ["timeout", "disconnect", "garbage"])
def test_a_fault_is_an_error_that_reconnecting_cures(connect, driver, kind):
    spectrometer = connect(timeout_s=1, faults=[{"kind": kind, "at_frame": 3, "duration_s": 0.1}])
    before = Taken()
    spectrometer.start(EXPOSURE_S, 10)
    with pytest.raises(InstrumentError):
        before.read(spectrometer, 11)
    if (driver, kind) == ("renishaw", "garbage"):  # they share the spoilt file
        assert (before.numbers, before.n_lost) == ([], 10)
    else:
        assert before.numbers == [0, 1, 2]

    def reconnected():
        spectrometer.close()
        try:
            spectrometer.open()
            return take(spectrometer, 3)
        except InstrumentError:
            return None

    assert wait_until(reconnected).numbers == [3, 4, 5]


@pytest.mark.parametrize("scene", ["picocavity", "spores", "dna"])
def test_any_scene_feeds_any_twin(connect, scene):
    expected = build_scene(SimulatorSettings(scene=scene))
    taken = take(connect(build_scene(SimulatorSettings(scene=scene))), 3)
    np.testing.assert_allclose(taken.counts, expected.frames(3), atol=0.5)
    np.testing.assert_allclose(taken.scan.axis.values, expected.axis.values, atol=0.005)
    assert taken.scan.axis.laser_nm == pytest.approx(expected.axis.laser_nm)


@pytest.mark.parametrize("unit", ["cm-1", "nm", "pixel"])
def test_a_file_keeps_its_counts_as_far_as_the_wire_allows(connect, driver, tmp_path, unit):
    counts = np.random.default_rng(0).uniform(-5, 70_000, (5, 40))
    x = np.arange(40.0) if unit == "pixel" else np.linspace(900, 700, 40)
    np.savez(path := tmp_path / "scan.npz", x=x, spectra=counts, x_unit=unit)
    if (driver, unit) == ("labram-tcp", "pixel"):
        with pytest.raises(UserError, match="only wavelengths"):
            connect(file=path)
        return
    taken = take(connect(file=path), file_frames(SimulatorSettings(file=path)))
    on_the_wire = {"andor": np.rint(counts).clip(0, 65535), "renishaw": counts.astype(np.float32)}
    np.testing.assert_allclose(taken.counts, on_the_wire.get(driver, counts), rtol=1e-14)
    assert taken.scan.axis.unit == unit
    np.testing.assert_allclose(taken.scan.axis.values, x, atol=0.002)
