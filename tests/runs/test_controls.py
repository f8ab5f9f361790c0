"""Continuous acquisition, the controls and the references."""

import numpy as np
import pytest

from acquisition import commands
from acquisition.errors import UserError
from acquisition.items import Gap, Note
from acquisition.runs.references import sound_mean
from drivers.andor.driver import Andor
from ramanlive.hardware.scenes import build_scene
from tests.runs.conftest import Recorded

ON_REQUEST = {"start": "on_request"}
DARK, BACKGROUND = commands.TakeReference("dark"), commands.TakeReference("background")


def measure(name):
    return commands.MeasureOnce(name)


def test_a_run_has_exactly_its_frames_in_scans_of_successive_samples(start):
    sink = start(acquisition={"n_frames": 25, "frames_per_scan": 10}).wait()
    assert [(scan.name, n) for scan, n, _ in sink.scans()] == [
        ("sample 1", 10),
        ("sample 2", 10),
        ("sample 3", 5),
    ]
    first = sink.scans()[0][0]
    assert (first.kind, first.laser_power_mw) == ("series", 1.0)
    assert first.exposure_s == pytest.approx(0.002, rel=0.1)
    assert first.started_unix_s > 1e9
    assert np.corrcoef(sink.counts(0).mean(axis=0), sink.counts(1).mean(axis=0))[0, 1] < 0.99


@pytest.mark.parametrize("driver", ["andor", "renishaw", "labram"])
def test_a_run_records_every_frame_of_the_scene_through_any_driver(start, driver):
    run = start(instrument={"driver": driver}, acquisition={"n_frames": 30})
    expected = build_scene(run.settings.simulator).frames(30)
    np.testing.assert_array_equal(run.wait().counts(0), expected)


def test_lost_frames_do_not_shorten_a_run(start):
    faults = [{"kind": "overflow", "at_frame": 10, "n_frames": 7}]
    sink = start(acquisition={"n_frames": 40}, simulator={"faults": faults}).wait()
    assert sink.n_frames == 40
    assert [gap.n_lost for gap in sink.of(Gap)] == [7]


def test_finish_records_the_frames_that_were_still_in_the_camera(start, monkeypatch):
    drained = []
    read, stop = Andor.read, Andor.stop

    def lagging_read(camera, timeout_s):
        return [] if drained else drained.extend(read(camera, timeout_s)) or []

    monkeypatch.setattr(Andor, "read", lagging_read)
    monkeypatch.setattr(Andor, "stop", lambda camera: drained + stop(camera))
    run = start()
    run.until(lambda: drained)
    assert run.finish().scans()[0][1] >= len(drained[1])


def test_pause_closes_the_shutter_and_start_takes_the_rest_of_the_scan(start):
    stall = {"faults": [{"kind": "timeout", "at_frame": 5}]}  # so the scan outlasts any delay
    run = start(acquisition={"frames_per_scan": 20, "n_frames": 20}, simulator=stall)
    run.until(lambda: run.sink.n_frames == 5)
    run.send(commands.Pause())
    run.until_state("paused")
    status = run.source.status()
    assert status.shutter_open is False
    assert 0 < status.dose_mj == run.source.status().dose_mj
    assert status.time_left_s == pytest.approx(15 * status.frame_interval_s)
    run.send(commands.Start())
    (first, n_first, why), (second, n_second, _) = run.wait().scans()
    assert (why, second.name, n_first, n_second) == ("paused", first.name, 5, 15)


def test_stop_waits_and_next_particle_changes_the_sample(start):
    run = start()
    run.until_more_frames()
    run.send(commands.Stop())
    run.until_state("stopped")
    run.send(commands.NextParticle())
    run.until(lambda: run.source.status().dose_mj == 0)
    run.send(commands.Start())
    run.until_more_frames()
    assert [(scan.name, why) for scan, _, why in run.finish().scans()] == [
        ("sample 1", "stopped"),
        ("sample 2", "finished"),
    ]


def test_requests_are_served_in_order_each_with_its_own_exposure(start):
    asked = [measure("a"), commands.SetExposure(0.004), measure("b"), measure("c")]
    sink = start(commands=asked, acquisition=ON_REQUEST | {"n_frames": 3}).wait()
    assert [(s.kind, s.name, round(s.exposure_s, 3), n) for s, n, _ in sink.scans()] == [
        ("single", "a", 0.002, 1),
        ("single", "b", 0.004, 1),
        ("single", "c", 0.004, 1),
    ]


def test_a_request_that_the_run_outlives_is_not_dropped_in_silence(start):
    asked = [measure("a"), measure("b")]
    sink = start(commands=asked, acquisition=ON_REQUEST | {"n_frames": 1}).wait()
    assert sink.warned('"b" was not measured')


def test_a_refused_exposure_is_undone_and_the_run_goes_on(start, monkeypatch):
    begin = Andor.start

    def picky_start(camera, exposure_s, n_frames):
        if exposure_s > 1:
            raise UserError("That is too long.")
        begin(camera, exposure_s, n_frames)

    monkeypatch.setattr(Andor, "start", picky_start)
    run = start(commands=[commands.SetExposure(5)])
    run.until_more_frames()
    assert run.finish().warned("The exposure stays at 0.002 s")


def test_a_dark_applies_only_while_the_exposure_matches(start):
    asked = [DARK, measure("with"), commands.SetExposure(0.004), measure("without")]
    asked += [measure("still without"), commands.SetExposure(0.002), measure("again")]
    run = start(commands=asked, acquisition=ON_REQUEST)
    run.until(lambda: len(run.sink.scans()) == 5)
    sink = run.finish()
    dark, with_dark, *later = (scan for scan, _, _ in sink.scans())
    assert (dark.kind, dark.laser_power_mw) == ("dark", None)
    assert np.ptp(with_dark.dark) < 0.1 * np.ptp(sink.counts(1))
    assert [scan.dark is not None for scan in later] == [False, False, True]
    assert len(sink.warned("no longer subtracted")) == 1


def test_references_and_the_user_s_controls_survive_a_restart(start):
    run = start(commands=[commands.SetExposure(0.004), DARK, BACKGROUND], acquisition=ON_REQUEST)
    run.until(lambda: len(run.sink.notes("info")) == 2)
    sink = Recorded([*run.finish().items, Note("control", "pause", {"command": "pause"})])
    resumed = start(sink)
    resumed.until_state("paused")
    resumed.send(commands.Start())
    resumed.until_more_frames()
    scan = resumed.finish().scans("series")[0][0]
    np.testing.assert_array_equal(scan.dark, sound_mean(sink.counts(0)))
    np.testing.assert_array_equal(scan.background, sound_mean(sink.counts(1)))


def test_a_reference_leaves_out_cosmic_rays_and_blank_frames():
    counts = np.random.default_rng(0).normal(300, 1, (12, 50))
    counts[3, 7], counts[5], counts[6], counts[8, 0] = 60_000, 0, 0, np.nan
    assert np.abs(sound_mean(counts) - 300).max() < 2
    assert sound_mean(counts[5:7]) is None


def test_with_no_laser_shutter_a_dark_uses_the_spectrograph_s(start):
    run = start(commands=[DARK, measure("a")], acquisition=ON_REQUEST, shutter={"simulate": False})
    scan = run.until(lambda: run.sink.scans("single"))[0][0]
    assert np.ptp(scan.dark) < 0.1 * np.ptp(run.sink.counts(1))


def test_with_no_shutter_at_all_a_dark_is_not_pretended(start, monkeypatch):
    monkeypatch.delattr(Andor, "set_dark")
    run = start(commands=[DARK], shutter={"simulate": False})
    run.until_state("paused")
    assert "Block the beam" in run.source.status().detail
    assert not run.sink.scans()
    run.send(DARK, measure("a"))  # but nobody has blocked it
    assert run.until(lambda: run.sink.scans("single"))[0][0].dark is None
    assert run.sink.warned("shows spectral lines")
