import json
import socket

import pytest

from ramanlive import doctor as checks
from simulators.devices.matchbox import MatchBoxTwin
from simulators.devices.sc10 import Sc10Twin
from tests.support import free_port

TWIN = "instrument.simulate = true\n"


@pytest.fixture
def doctor(cli, tmp_path):
    def run(text, port=0):
        path = tmp_path / "service.toml"
        path.write_text(f"tracking.enabled = false\nmonitor.port = {port}\n{text}")
        outcome = cli("doctor", path, "--json")
        report = json.loads(outcome.stdout)
        found = {one["check"]: one for one in report["checks"]}
        problems = {
            name: one["detail"] for name, one in found.items() if one["status"] == "problem"
        }
        assert (outcome.exit_code, report["ok"]) == ((1, False) if problems else (0, True))
        return found, problems

    return run


def test_a_sound_set_up_passes_and_nothing_is_written(doctor, tmp_path):
    found, problems = doctor(TWIN + "stage.simulate = true\npower_meter.simulate = true")
    assert problems == {}
    assert found["spectrometer"]["detail"].startswith("simulated: Andor camera")
    assert "ProScan" in found["stage"]["detail"] and "PM100" in found["power meter"]["detail"]
    assert [path.name for path in tmp_path.iterdir()] == ["service.toml"]


@pytest.mark.parametrize(
    ("text", "check", "remedy"),
    [
        ("instrument.simulat = true", "settings", "Did you mean instrument.simulate"),
        ("instrument.andor.library = 'absent.so'", "spectrometer", "Install the Andor SDK"),
        ("instrument.driver = 'andorr'", "spectrometer", "Choose one of andor"),
        ("instrument.driver = 'folder'\ninstrument.folder.path = 'no'", "folder", "Create the"),
        (TWIN + "recording.min_free_mb = 1e12", "disk", "Free some space"),
        (TWIN + "recording.folder = 'service.toml/runs'", "disk", "another recording.folder"),
        (TWIN + "calibration = 'absent.json'", "calibration", "absent.json"),
        (TWIN + "plan.particles = 'absent.csv'", "plan", "absent.csv"),
        (TWIN + "[[models]]\nname = 'm'\npath = 'absent'", "analysis", "absent"),
    ],
)
def test_a_fault_is_found_with_its_remedy(doctor, text, check, remedy):
    _, problems = doctor(text)
    assert list(problems) == [check] and remedy in problems[check]


def test_a_busy_port_and_a_silent_device_are_both_reported(doctor):
    shutter = f"[shutter]\nsimulate = false\nport = 'socket://127.0.0.1:{free_port()}'"
    with socket.create_server(("127.0.0.1", 0)) as busy:
        _, problems = doctor(TWIN + shutter, port=busy.getsockname()[1])
    assert list(problems) == ["monitor", "shutter"]
    assert "Serial ports on this computer" in problems["shutter"]


def test_a_library_that_will_not_load_is_named(doctor, monkeypatch):
    monkeypatch.setattr(checks, "LIVE_MODULES", ("numpy", "absent_library"))
    assert "absent_library cannot be loaded" in doctor(TWIN)[1]["libraries"]


def test_the_laser_stays_off_and_the_shutter_shut(doctor):
    with MatchBoxTwin(is_on=False) as laser, Sc10Twin() as shutter:
        found, problems = doctor(
            f"{TWIN}[laser]\nsimulate = false\nport = '{laser.address}'\ntimeout_s = 60\n"
            "switch_on = true\npower_mw = 1\nmax_power_mw = 2\n"
            f"[shutter]\nsimulate = false\nport = '{shutter.address}'\ntimeout_s = 60"
        )
    assert problems == {} and {"laser", "shutter"} <= found.keys()
    assert laser.received and not [sent for sent in laser.received if sent[:2] in ("e ", "c ")]
    assert shutter.received and "ens" not in shutter.received


def test_the_plain_report_ends_with_what_to_fix(cli, tmp_path):
    (path := tmp_path / "service.toml").write_text(
        f"{TWIN}tracking.enabled = false\nmonitor.port = 0\ncalibration = 'absent.json'"
    )
    outcome = cli("doctor", path)
    assert outcome.exit_code == 1 and outcome.stdout.endswith("To fix: calibration.\n")


def test_a_plan_is_timed_and_a_particle_out_of_reach_is_named(doctor, tmp_path):
    (tmp_path / "list.csv").write_text("name,x_um,y_um\nP1,0,0\nP2,99999,4\nP3,25,-3\n")
    limits = "[stage]\nx_um = [-100, 100]\ny_um = [-100, 100]\nz_um = [-20, 20]"
    found, _ = doctor(f"{TWIN}acquisition.exposure_s = 37\nplan.particles = 'list.csv'\n{limits}")
    assert found["plan"]["status"] == "warning"
    assert "3 particles, about 3,000 frames of 37 s, in about 30.8 h" in found["plan"]["detail"]
    assert "1 particle will be skipped: for P2, x = 99999" in found["plan"]["detail"]
