"""The example in the manual, installed as another package would be."""

import re
import sys
from pathlib import Path

import pytest

from acquisition.errors import UserError
from ramanlive.hardware.spectrometer import connect_spectrometer
from ramanlive.hardware.spectrometer_settings import InstrumentSettings, SimulatorSettings
from tests.spectrometers.support import NumberedScene, take

MANUAL = Path(__file__).parents[2] / "docs" / "instruments" / "plugins.md"


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    (example,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "acme_raman.py").write_text(example, encoding="utf-8")
    (record := tmp_path / "acme_raman-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: acme-raman\nVersion: 1\n")
    (record / "entry_points.txt").write_text(
        "[ramanlive.spectrometers]\nacme = acme_raman:connect\nplain = acme_raman:connect\n"
        "broken = acme_raman:absent\n[ramanlive.twins]\nacme = acme_raman:twin\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("acme_raman", None)


def connect(**instrument):
    return connect_spectrometer(
        InstrumentSettings(**instrument), SimulatorSettings(), NumberedScene()
    )


def test_a_plug_in_runs_on_its_twin():
    with connect(driver="acme", simulate=True) as acme:
        acme.open()
        assert take(acme, 3).numbers == [0, 1, 2]


def test_a_plug_in_is_given_its_options(monkeypatch):
    class Vendor:
        Camera = staticmethod(lambda serial: f"camera {serial}")

    monkeypatch.setitem(sys.modules, "acme_sdk", Vendor)
    with connect(driver="acme", options={"serial": "A7"}) as acme:
        assert acme.camera == "camera A7"


@pytest.mark.parametrize(
    ("instrument", "message"),
    [
        ({"driver": "andorr"}, "'andorr'. Choose one of andor, renishaw, labram, folder, acme"),
        ({"driver": "plain", "simulate": True}, "has no twin"),
        ({"driver": "broken"}, "cannot be loaded"),
    ],
)
def test_a_driver_that_cannot_be_had_is_explained(instrument, message):
    with pytest.raises(UserError, match=message), connect(**instrument):
        pass
