"""What every device's driver does, whatever its twin does to it."""

import socket
from contextlib import closing, suppress
from dataclasses import dataclass

import pytest

from acquisition.devices import StageLimits
from acquisition.errors import InstrumentError
from drivers.devices.matchbox import MatchBoxLaser
from drivers.devices.pm100 import Pm100Meter
from drivers.devices.prior import PriorStage
from drivers.devices.sc10 import Sc10Shutter
from simulators.devices.matchbox import MatchBoxTwin
from simulators.devices.pm100 import Pm100Twin
from simulators.devices.prior import PriorTwin
from simulators.devices.sc10 import Sc10Twin
from tests.support import wait_until

TIMEOUT_S = 0.05  # what must succeed is tried until it does, so a busy machine is no matter


@dataclass
class Kind:
    twin: object
    driver: object
    use: object
    gives: object
    query: str  # that `use` sends


KINDS = {
    "stage": Kind(
        lambda: PriorTwin(start_um=(3, -4, 0.5)),
        lambda address: PriorStage(address, StageLimits(), timeout_s=TIMEOUT_S),
        PriorStage.position_um,
        (3, -4, 0.5),
        "P",
    ),
    "laser": Kind(
        lambda: MatchBoxTwin(power_mw=7.5),
        lambda address: MatchBoxLaser(address, TIMEOUT_S),
        MatchBoxLaser.power_mw,
        7.5,
        "r s",
    ),
    "shutter": Kind(
        Sc10Twin,
        lambda address: Sc10Shutter(address, timeout_s=TIMEOUT_S),
        lambda shutter: shutter.set_open(False),
        None,
        "ens?",
    ),
    "power meter": Kind(
        lambda: Pm100Twin(light_mw=lambda: 2.0),
        lambda address: Pm100Meter(address, 633, TIMEOUT_S),
        Pm100Meter.power_mw,
        2.0,
        "MEAS:POW?",
    ),
}


@pytest.fixture(params=KINDS)
def name(request):
    return request.param


@pytest.fixture
def pair(name):
    kind = KINDS[name]
    with kind.twin() as twin, closing(kind.driver(twin.address)) as driver:
        yield kind, twin, driver


def open_and_use(kind, driver):
    def succeeds():
        with suppress(InstrumentError):
            driver.open()
            assert kind.use(driver) == kind.gives
            return True

    wait_until(succeeds)


def test_it_closes_at_any_time_and_opens_again(pair):
    kind, _, driver = pair
    driver.close()
    for _ in range(2):
        open_and_use(kind, driver)
        driver.close()
        driver.close()
    with pytest.raises(InstrumentError, match="not connected"):
        kind.use(driver)


@pytest.mark.parametrize("fault", ["timeout", "disconnect", "garbage"])
def test_a_lasting_fault_is_an_error_that_reconnecting_cures(pair, name, fault):
    kind, twin, driver = pair
    open_and_use(kind, driver)
    for _ in range(1 if name == "power meter" or fault == "disconnect" else 2):
        twin.inject(fault, on=kind.query)
    with pytest.raises(InstrumentError, match=name):
        kind.use(driver)
    open_and_use(kind, driver)


def test_a_port_with_nothing_on_it_is_named_in_the_error(name):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        twin = KINDS[name].twin()
        twin.port = unused.getsockname()[1]
        with (
            closing(KINDS[name].driver(twin.address)) as driver,
            pytest.raises(InstrumentError, match=str(twin.port)),
        ):
            driver.open()


@pytest.mark.parametrize(
    ("driver", "twin"), [("stage", "shutter"), ("shutter", "laser"), ("laser", "stage")]
)
def test_another_device_on_the_port_is_refused(driver, twin):
    with (
        KINDS[twin].twin() as other,
        closing(KINDS[driver].driver(other.address)) as device,
        pytest.raises(InstrumentError),
    ):
        device.open()
