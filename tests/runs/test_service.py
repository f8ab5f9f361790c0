"""A plan through the real service, whose shutter must end up closed however it dies."""

from acquisition.recording import read_frames
from simulators.devices.matchbox import MatchBoxTwin
from simulators.devices.sc10 import Sc10Twin
from tests.support import wait_until

SETTINGS = """
instrument.simulate = true
tracking.enabled = false
acquisition = {{ exposure_s = 0.01, frames_per_scan = 1_000_000 }}
plan = {{ peak_up = "off", grid = {{ step_um = 10, columns = 5, rows = 1 }} }}
shutter = {{ port = "{shutter.address}", simulate = false }}
laser = {{ port = "{laser.address}", simulate = false, switch_on = true, max_power_mw = 5 }}
"""


def test_every_death_closes_the_shutter_and_the_plan_resumes(service, twins, tmp_path):
    shutter, laser = twins(Sc10Twin()), twins(MatchBoxTwin(warm_up_s=0))
    settings = tmp_path / "service.toml"
    settings.write_text(SETTINGS.format(shutter=shutter, laser=laser), encoding="utf-8")
    running = service("run", settings, "--acquire-only").wait_for_frames()

    def is_scanning(n_particles):
        with read_frames(running.recording) as journal:
            scans = [entry.item for entry in journal.entries(kinds=["scan"])]
        series = [s.metadata["particle"] for s in scans if s.kind == "series"]
        return series == list(range(1, n_particles + 1)) and shutter.is_open

    wait_until(lambda: is_scanning(1))
    open_at_switch_off, answer = [], laser.answer

    def watchful_answer(command):
        if command == "e 0":
            open_at_switch_off.append(shutter.is_open)
        return answer(command)

    laser.answer = watchful_answer
    running.child("acquisition").kill()
    # A restart never switches the laser off, so this is the supervisor, the shutter done first.
    assert wait_until(lambda: open_at_switch_off) == [False]
    wait_until(lambda: is_scanning(2))

    running.children()
    running.process.kill()
    wait_until(lambda: not laser.is_on)
    assert open_at_switch_off == [False, False]
