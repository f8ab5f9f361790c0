"""The shutter, the laser and reconnection, against twins that the test holds."""

import queue

import pytest

from acquisition import commands
from acquisition.errors import InstrumentError, UserError
from acquisition.items import Frames, Gap
from drivers.andor.driver import Andor
from ramanlive.hardware.devices import device_checks
from ramanlive.hardware.source import build_source, close_shutter
from ramanlive.settings import parse_settings
from simulators.devices.matchbox import MatchBoxTwin
from simulators.devices.pm100 import Pm100Twin
from simulators.devices.sc10 import Sc10Twin
from tests.runs.conftest import Recorded, real

OURS = {"switch_on": True, "max_power_mw": 10}
GRID = {"grid": {"step_um": 5, "columns": 2, "rows": 2}}
REAL_STAGE = {"port": "loop://", "simulate": False}


def test_a_start_begins_by_closing_the_shutter_and_leaves_the_laser_alone(start, twins):
    shutter, laser = twins(Sc10Twin(is_open=True)), twins(MatchBoxTwin(is_on=True))
    run = start(acquisition={"start": "on_request"}, shutter=real(shutter), laser=real(laser))
    run.until_state("stopped")
    assert not shutter.is_open
    run.finish()
    assert laser.is_on
    assert not [command for command in laser.received if command.startswith(("e", "c"))]


def test_our_laser_is_steady_before_the_shutter_opens_and_off_after_any_error(start, twins):
    shutter, laser = twins(Sc10Twin()), twins(MatchBoxTwin())

    class FullDisk(Recorded):
        def emit(self, item):
            if isinstance(item, Frames):
                raise OSError(f"disk full, {laser.status} at {laser.power_mw}, {shutter.is_open}")

    run = start(FullDisk(), shutter=real(shutter), laser=real(laser, power_mw=4, **OURS))
    with pytest.raises(OSError, match=r"disk full, APC at 4\.0, True"):
        run.wait()
    assert not shutter.is_open
    assert not laser.is_on


def test_a_laser_set_above_the_ceiling_is_never_switched_on(start, twins):
    laser = twins(MatchBoxTwin(power_mw=80))
    with pytest.raises(UserError, match="80 mW, above"):
        start(laser=real(laser, **OURS)).wait()
    assert "e 1" not in laser.received


def test_a_reading_above_the_ceiling_ends_the_run(start, twins):
    shutter, meter = twins(Sc10Twin()), twins(Pm100Twin(light_mw=lambda: 12.0))
    run = start(shutter=real(shutter), power_meter=real(meter), laser={"max_power_mw": 10})
    with pytest.raises(UserError, match="reads 12 mW"):
        run.wait()
    assert not shutter.is_open


def test_a_rehearsal_touches_no_real_device(start, twins):
    laser = twins(MatchBoxTwin())
    run = start(acquisition={"n_frames": 2}, laser={"port": laser.address} | OURS)
    run.wait()
    close_shutter(run.settings)
    assert not laser.received


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"laser": {"switch_on": True}}, "max_power_mw"),
        ({"laser": {"power_mw": 11, "max_power_mw": 10}}, "above max_power_mw"),
        ({"laser": OURS}, r"\[laser\] port"),
        ({"plan": GRID}, r"\[stage\] port"),
        ({"plan": GRID, "stage": REAL_STAGE | {"x_um": [0, 9], "y_um": [0, 9]}}, "set z_um"),
        ({"stage": {"x_um": [5, -5]}}, "lowest, highest"),
        ({"plan": GRID, "stage": {"simulate": True, "x_um": [50, 60]}}, "reach no particle"),
    ],
)
def test_unsafe_settings_are_refused_before_anything_is_touched(tables, message):
    with pytest.raises(UserError, match=message):
        build_source(parse_settings(tables))


def test_a_device_that_is_missing_at_the_start_is_a_short_error(start, twins):
    shutter = twins(Sc10Twin())
    shutter.plugged_in = False
    run = start(shutter=real(shutter))
    with pytest.raises(UserError, match=r"The shutter on socket.*doctor"):
        run.wait()
    assert not run.sink.items


@pytest.mark.parametrize("kind", ["timeout", "disconnect", "garbage"])
def test_a_lost_camera_is_reconnected_and_the_gap_recorded(start, kind):
    faults = [{"kind": kind, "at_frame": 10, "duration_s": 0.2}]
    sink = start(
        instrument={"timeout_s": 0.3}, simulator={"faults": faults}, acquisition={"n_frames": 30}
    ).wait()
    assert sink.n_frames == 30
    assert sink.of(Gap)
    assert {scan.name for scan, _, _ in sink.scans()} == {"sample 1"}
    assert sink.notes("info")[-1].details["away_s"] > 0


def test_a_stall_that_the_driver_misses_is_noticed_and_the_retries_end(start, monkeypatch):
    monkeypatch.setattr(Andor, "read", lambda *_: [])
    monkeypatch.setattr(Andor, "stop", lambda *_: [])
    run = start(instrument={"timeout_s": 0.02}, acquisition={"reconnect_s": 0.3})
    with pytest.raises(InstrumentError, match=r"Gave up reconnecting.*No frame came"):
        run.wait()


def test_a_shutter_lost_while_open_takes_the_laser_down_until_it_is_back(start, twins):
    shutter, laser = twins(Sc10Twin()), twins(MatchBoxTwin(warm_up_s=0))
    run = start(shutter=real(shutter), laser=real(laser, **OURS))
    run.until_more_frames()
    shutter.plugged_in = False
    run.send(commands.Pause())
    run.until_state("reconnecting")
    assert not laser.is_on
    assert run.sink.warned("may be OPEN")
    run.send(commands.MeasureOnce("too soon"))
    run.until(lambda: run.sink.warned("not connected"))
    shutter.plugged_in = True
    run.until_state("paused")
    assert (shutter.is_open, laser.is_on) == (False, False)
    run.send(commands.Start())
    run.until_more_frames()
    assert (shutter.is_open, laser.is_on) == (True, True)
    run.finish()
    assert (shutter.is_open, laser.is_on) == (False, False)


@pytest.mark.parametrize("loses_power", [False, True])
def test_a_laser_that_went_off_by_itself_waits_for_a_person(start, twins, loses_power):
    laser = twins(MatchBoxTwin(warm_up_s=0))
    run = start(laser=real(laser, **OURS))
    run.until_more_frames()
    laser.is_on, laser.plugged_in = False, not loses_power
    run.send(commands.NextParticle())
    if loses_power:
        run.until_state("reconnecting")
        laser.plugged_in = True
    run.until_state("paused")
    assert run.sink.warned("Check its interlock")
    resumed = start(run.finish(), laser=real(laser, **OURS))
    resumed.until_state("paused")
    assert laser.received.count("e 1") == 1
    resumed.send(commands.Start())
    resumed.until_more_frames()
    assert laser.is_on


def test_a_laser_that_came_back_above_the_ceiling_is_not_switched_on_again(start, twins):
    laser = twins(MatchBoxTwin(warm_up_s=0))
    run = start(laser=real(laser, **OURS))
    run.until_more_frames()
    laser.is_on, laser.power_mw = False, 80
    run.send(commands.NextParticle())
    run.until_state("paused")
    run.send(commands.Start())
    with pytest.raises(UserError, match="80 mW, above"):
        run.wait()
    assert laser.received.count("e 1") == 1


def test_a_tripped_shutter_pauses_a_plan_and_costs_no_particle(start, twins):
    shutter = twins(Sc10Twin())
    shutter.interlock_tripped = True
    run = start(
        shutter=real(shutter), plan=GRID | {"peak_up": "off"}, acquisition={"frames_per_scan": 1}
    )
    run.until_state("paused")
    assert "interlock" in run.source.status().detail
    shutter.interlock_tripped = False
    run.send(commands.Start())
    assert len(run.wait().scans()) == 4


def test_no_laser_comes_on_after_a_finish_that_came_while_connecting(start, twins, monkeypatch):
    laser, connect, runs = twins(MatchBoxTwin()), Andor.open, queue.Queue()
    monkeypatch.setattr(
        Andor, "open", lambda camera: runs.get().send(commands.Finish()) or connect(camera)
    )
    runs.put(run := start(laser=real(laser, **OURS)))
    run.wait()
    assert "r r" in laser.received and "e 1" not in laser.received


def test_a_shutter_that_was_opened_by_hand_is_closed_for_a_dark_and_at_the_end(start, twins):
    shutter = twins(Sc10Twin(travel_s=0))
    run = start(acquisition={"start": "on_request"}, shutter=real(shutter))
    run.until_state("stopped")
    shutter.enabled = True
    run.send(commands.TakeReference("dark"))
    run.until(lambda: run.sink.scans("dark"))
    assert not shutter.is_open
    shutter.enabled = True
    run.finish()
    assert not shutter.is_open


def test_the_shutter_closes_before_a_failed_camera_is_shut_down(start, twins, monkeypatch):
    shutter, shut_down, was_open = twins(Sc10Twin()), Andor.close, []
    monkeypatch.setattr(
        Andor, "close", lambda camera: was_open.append(shutter.is_open) or shut_down(camera)
    )
    faults = [{"kind": "garbage", "at_frame": 1}]
    start(shutter=real(shutter), simulator={"faults": faults}, acquisition={"n_frames": 2}).wait()
    assert was_open == [False] * 3


def test_a_lost_meter_costs_its_readings_and_no_frames(start, twins):
    meter = twins(Pm100Twin())
    run = start(power_meter=real(meter, timeout_s=0.3))
    run.until_more_frames()
    meter.plugged_in = False
    run.send(commands.NextParticle())
    run.until(lambda: run.sink.scan_index == 1)
    sink = run.finish()
    assert [scan.laser_power_mw for scan, _, _ in sink.scans()] == [1.0, None]
    assert sink.warned("no laser power")
    assert not sink.of(Gap)


def test_the_supervisor_switches_off_our_laser_even_if_the_shutter_is_gone(twins):
    shutter, laser = twins(Sc10Twin(is_open=True)), twins(MatchBoxTwin(is_on=True))
    settings = parse_settings({"shutter": real(shutter), "laser": real(laser, **OURS)})
    shutter.plugged_in = False
    with pytest.raises(InstrumentError, match="shutter"):
        close_shutter(settings)
    assert not laser.is_on
    shutter.plugged_in = True
    close_shutter(settings)
    assert not shutter.is_open


def test_checking_the_devices_changes_nothing(twins):
    shutter = twins(Sc10Twin(is_open=True))
    settings = parse_settings({"shutter": real(shutter), "stage": {"simulate": True}})
    assert {name: check() for name, check in device_checks(settings).items()} == {
        "stage": "Prior ProScan III",
        "shutter": "THORLABS SC10 (twin)",
    }
    assert shutter.is_open
