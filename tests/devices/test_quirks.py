"""Each driver against what is peculiar to its device."""

import math
import socket
from contextlib import ExitStack, closing

import pytest
from pyvisa.resources import MessageBasedResource

from acquisition.devices import Interlocked, OutOfReach, StageLimits
from acquisition.errors import InstrumentError, UserError
from drivers.devices.matchbox import MatchBoxLaser
from drivers.devices.pm100 import Pm100Meter
from drivers.devices.prior import PriorStage
from drivers.devices.sc10 import Sc10Shutter
from drivers.devices.serial_line import SerialLine
from simulators.devices.matchbox import MatchBoxTwin
from simulators.devices.pm100 import Pm100Twin
from simulators.devices.prior import PriorTwin
from simulators.devices.sc10 import Sc10Twin
from tests.support import wait_until

LIMITS = StageLimits(((-2000, 2000), (-2000, 2000), (-5, 5)))


@pytest.fixture
def connect():
    with ExitStack() as stack:

        def opened(twin, driver_class, *arguments, **options):
            stack.enter_context(twin)
            driver = stack.enter_context(closing(driver_class(twin.address, *arguments, **options)))
            driver.open()
            return twin, driver

        yield opened


@pytest.mark.parametrize("early_reply", [True, False])
def test_a_move_returns_only_when_the_stage_is_there(connect, early_reply):
    twin, stage = connect(PriorTwin(early_reply=early_reply), PriorStage, LIMITS)
    assert stage.move_to((500.2, -300, 1.5)) == (500, -300, 1.5)
    assert twin.position_um == (500, -300, 1.5)


@pytest.mark.parametrize("target_um", [(2001, 0, 0), (0, -2001, 0), (10, 10, 5.1)])
def test_no_axis_moves_towards_a_target_outside_the_limits(connect, target_um):
    twin, stage = connect(PriorTwin(), PriorStage, LIMITS)
    with pytest.raises(OutOfReach, match=r"outside the limits \[stage\]"):
        stage.move_to(target_um)
    assert not [command for command in twin.received if command.startswith("G")]


def test_a_stage_that_stops_short_is_noticed(connect):
    _, stage = connect(PriorTwin(travel_um=100, pace=0), PriorStage, LIMITS)
    with pytest.raises(InstrumentError, match="X = 100 µm instead of 150"):
        stage.move_to((150, 0, 0))


def test_a_move_that_takes_too_long_is_stopped(connect):
    twin, stage = connect(PriorTwin(), PriorStage, StageLimits(), move_timeout_s=0.2)
    with pytest.raises(InstrumentError):
        stage.move_to((1e9, 0, 0))
    assert twin.received[-1] == "I"
    assert twin.position_um[0] < 1e9


@pytest.mark.parametrize(
    ("reply", "meaning"), [("E,8", "range"), ("E18", "full"), ("E,128", "unl")]
)
def test_the_stage_s_refusals_are_spelt_out(connect, reply, meaning):
    class Refusing(PriorTwin):
        def answer(self, command):
            return reply if command.startswith("G") else super().answer(command)

    _, stage = connect(Refusing(), PriorStage, LIMITS)
    with pytest.raises(InstrumentError, match=meaning):
        stage.move_to((5, 0, 0))


def test_a_finer_unit_can_be_set_and_a_missing_focus_drive_is_left_alone(connect):
    twin = PriorTwin(resolution_um=(1, 0), pace=0)
    _, stage = connect(twin, PriorStage, LIMITS, xy_resolution_um=0.04)
    assert stage.move_to((0.21, 0, 3)) == (0.2, 0, 0)


def test_the_shutter_is_toggled_only_when_it_must_move(connect):
    twin, shutter = connect(Sc10Twin(is_open=True), Sc10Shutter)
    for is_open in (False, False, True, True, False):
        shutter.set_open(is_open)
        assert twin.is_open == is_open
    assert twin.received.count("ens") == 3


@pytest.mark.parametrize("fault", ["timeout", "garbage"])
@pytest.mark.parametrize("command", ["ens", "ens?"])
def test_a_spoilt_reply_never_toggles_the_shutter_twice(connect, command, fault):
    twin, shutter = connect(Sc10Twin(is_open=True), Sc10Shutter, timeout_s=0.25)
    twin.inject(fault, on=command)
    shutter.set_open(False)
    assert not twin.is_open
    assert twin.received.count("ens") == 1


def test_a_jammed_blade_and_a_tripped_interlock_are_reported(connect):
    twin, shutter = connect(Sc10Twin(), Sc10Shutter, timeout_s=0.25)
    twin.interlock_tripped = True
    with pytest.raises(Interlocked):
        shutter.set_open(True)
    assert not twin.enabled
    twin.jammed_open = True
    with pytest.raises(InstrumentError, match="stuck OPEN"):
        shutter.set_open(False)


def test_the_laser_is_set_and_switched_and_nothing_is_saved_in_it(connect):
    twin, laser = connect(MatchBoxTwin(warm_up_s=0.05), MatchBoxLaser, busy_wait_s=0)
    assert laser.state() == "off"
    twin.n_busy = 2
    laser.set_power(12.5)
    laser.set_on(True)
    laser.set_on(True)  # answered with "already on"
    wait_until(lambda: laser.state() == "on")
    laser.set_on(False)
    assert (twin.power_mw, twin.is_on) == (12.5, False)
    assert not [command for command in twin.received if command.startswith(("c a", "f s"))]


def test_a_refusal_to_switch_matters_only_if_the_laser_is_not_as_asked(connect):
    class Refusing(MatchBoxTwin):
        def answer(self, command):
            return "<ERR>" if command.startswith("e") else super().answer(command)

    _, laser = connect(Refusing(), MatchBoxLaser)
    laser.set_on(False)
    with pytest.raises(InstrumentError, match="<ERR>"):
        laser.set_on(True)


@pytest.mark.parametrize(("set_mw", "message"), [(1.0, "cannot give"), (math.nan, "cannot be set")])
def test_a_power_that_the_laser_cannot_take_is_the_user_s_to_change(connect, set_mw, message):
    _, laser = connect(MatchBoxTwin(power_mw=set_mw, rated_mw=50), MatchBoxLaser)
    with pytest.raises(UserError, match=message):
        laser.set_power(60)


@pytest.mark.parametrize("ending", [b"", b"\r"])
def test_the_laser_s_twin_takes_both_endings(ending):
    with MatchBoxTwin() as twin, socket.create_connection(("127.0.0.1", twin.port), 30) as line:
        line.sendall(b"e 1" + ending)
        assert line.recv(100) == b"<ACK>\r\n"


def test_the_meter_gives_milliwatts_at_the_sample(connect):
    light_mw = [0.25, 900.0]
    twin = Pm100Twin(light_mw=lambda: light_mw.pop(0))
    _, meter = connect(twin, Pm100Meter, 785, sample_factor=9)
    assert twin.wavelength_nm == 785
    assert meter.power_mw() == pytest.approx(2.25)
    assert meter.power_mw() == math.inf


def test_an_unplugged_usb_meter_is_a_fault_like_any_other(connect, monkeypatch):
    def write(*_):
        raise ValueError("[Errno 19] No such device")  # as pyvisa-py's USB back end does

    _, meter = connect(Pm100Twin(), Pm100Meter)
    monkeypatch.setattr(MessageBasedResource, "write", write)
    with pytest.raises(InstrumentError, match="No such device"):
        meter.power_mw()


def test_a_reply_that_waited_for_a_busy_computer_is_not_late():
    with closing(SerialLine("stage", "loop://", 9600, 30, send_end="\r", reply_end="\r")) as line:
        line.open()
        assert line.exchange("echo", timeout_s=1e-9) == "echo"


def test_a_thermometer_at_the_meter_s_address_is_refused(connect):
    with pytest.raises(InstrumentError, match="not a PM100"):
        connect(Pm100Twin(model="TSP01"), Pm100Meter)


def test_a_wavelength_outside_the_sensor_s_range_is_refused(connect):
    with pytest.raises(UserError, match="400 to 1100 nm"):
        connect(Pm100Twin(), Pm100Meter, 1550)
