"""The promises of docs/service.md, against real processes."""

import os
import random
import sqlite3
from contextlib import closing
from itertools import islice

import numpy as np
import pytest

import ramanlive
from acquisition.items import Gap, RunEnd
from acquisition.recording import read_frames
from ramanlive.service.feeds import read_results
from tests.service.support import assert_same_tracks_as_offline, recorded_counts, stored_results
from tests.support import wait_until

pytestmark = pytest.mark.skipif(os.name == "nt", reason="uses POSIX signals and limits")


def n_analysed(recording):
    with read_results(recording) as results:
        return results.extent().n_frames


def settings_file(folder, text):
    path = folder / "lab.toml"
    path.write_text(f"[instrument]\nsimulate = true\n{text}", encoding="utf-8")
    return path


@pytest.mark.parametrize("seed", range(2))
def test_killing_everything_leaves_an_exact_prefix_with_all_that_was_published(service, scan, seed):
    replay = service("replay", scan.path, "--speed", 10).wait_for_monitor()
    with ramanlive.connect(replay.url) as connection:
        n_seen = len(list(islice(connection.frames(0), random.Random(seed).randrange(50, 400))))
        replay.kill_all()
    counts = recorded_counts(replay.recording)
    assert len(counts) >= max(n_seen, n_analysed(replay.recording))
    assert np.array_equal(counts, scan.counts[: len(counts)])


def test_a_killed_processor_and_monitor_change_no_result(service, scan):
    replay = service("replay", scan.path, "--speed", 8, headless=False)
    replay.wait_for_frames()
    for n_frames in (200, 600):
        wait_until(lambda n_frames=n_frames: n_analysed(replay.recording) > n_frames)
        replay.child("processor").kill()
        replay.child("monitor").kill()
        wait_until(lambda: len(replay.children()) < 3)
    replay.wait_for_frames(1000).wait_for_monitor()
    assert replay.interrupt()["frames_analysed"] == 1000
    times_s = np.concatenate([results.time_s for results in stored_results(replay.recording)])
    assert np.array_equal(times_s, np.arange(1000) / 27)
    assert_same_tracks_as_offline(replay.recording)


def test_killed_acquisition_carries_on_in_the_same_recording(service, scan):
    replay = service("replay", scan.path, "--speed", 10).wait_for_frames(200)
    replay.child("acquisition").kill()
    assert replay.summary()["frames_analysed"] == 1000
    assert np.array_equal(recorded_counts(replay.recording), scan.counts)
    with read_frames(replay.recording) as frames:
        assert frames.last("gap").item == Gap(0, "acquisition was restarted")


def test_the_children_of_a_killed_supervisor_finish_the_run_and_it_can_be_resumed(service, cli):
    demo = service("demo", "--rate", 200, "--frames", 1200).wait_for_frames(50)
    assert "in use" in cli("run", "--resume", demo.recording, "--port", 0).stderr
    assert len(demo.children()) == 3
    demo.process.kill()
    wait_until(lambda: not demo.children())
    with read_frames(demo.recording) as frames:
        assert frames.last().item == RunEnd("stopped")
    before = recorded_counts(demo.recording)
    assert n_analysed(demo.recording) == len(before)

    summary = service("run", "--resume", demo.recording).summary()
    assert (summary["frames_recorded"], summary["frames_analysed"]) == (1200, 1200)
    assert np.array_equal(recorded_counts(demo.recording)[: len(before)], before)


def test_acquisition_runs_on_while_the_processor_and_a_subscriber_stall(service, scan):
    replay = service("replay", scan.path, "--speed", 20).wait_for_monitor()
    with ramanlive.connect(replay.url) as connection:
        frames = connection.frames(0)
        first = next(frames)
        processor = replay.child("processor")
        processor.suspend()
        replay.wait_for_frames(1000)
        assert n_analysed(replay.recording) < 1000
        processor.resume()
        assert replay.summary()["frames_analysed"] == 1000
        counts = [first.counts, *(frame.counts for frame in frames)]  # after the service has gone
    assert np.array_equal(counts, scan.counts)


def test_broken_models_and_steps_stop_neither_the_recording_nor_the_rest(service, tmp_path):
    (tmp_path / "broken.model").write_bytes(b"not a model")
    (tmp_path / "steps.py").write_text(
        "import os\ndef analyse(spectra, x):\n    print('chatter')\n    os._exit(3)\n",
        encoding="utf-8",
    )
    text = """
        [acquisition]
        exposure_s = 0.005
        n_frames = 100
        [[models]]
        name = "species"
        path = "broken.model"
        [[steps]]
        name = "crash"
        file = "steps.py"
    """
    run = service("run", settings_file(tmp_path, text))
    assert run.summary()["frames_analysed"] == 100
    first = stored_results(run.recording)[0]
    assert "Model species is off" in " ".join(first.notices)
    assert first.residual_snr is not None
    assert "without your own steps" in run.stderr


def test_a_disk_that_fills_stops_the_run_with_the_data_intact(service, scan):
    import resource

    replay = service("replay", scan.path, "--speed", 20)
    replay.child("acquisition").rlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))
    assert replay.wait() == 1
    summary, counts = replay.printed(), recorded_counts(replay.recording)
    assert 0 < summary["frames_recorded"] == summary["frames_analysed"] == len(counts) < 1000
    assert summary["frames_lost"] == summary["frames_acquired"] - len(counts) > 0
    assert np.array_equal(counts, scan.counts[: len(counts)])
    assert "Free some disk space" in replay.stderr
    assert "Traceback" not in replay.stderr


def test_a_run_too_large_for_the_disk_is_warned_of_before_its_first_frame(service, tmp_path):
    run = service("run", settings_file(tmp_path, "[acquisition]\nn_frames = 1_000_000_000_000"))
    run.wait_for_frames().interrupt()
    with read_frames(run.recording) as frames:
        warning = next(frames.entries(kinds=["note"]))
    assert (warning.frame, warning.item.kind) == (0, "warning")
    assert "GB" in warning.item.text
    assert warning.item.text in run.stderr


def test_resuming_after_a_power_cut_drops_the_results_of_frames_that_were_lost(service, tmp_path):
    text = "[acquisition]\nexposure_s = 0.005\nn_frames = 400"
    run = service("run", settings_file(tmp_path, text))
    run.summary()
    with closing(sqlite3.connect(run.recording / "frames.sqlite")) as frames, frames:
        frames.execute(
            "DELETE FROM bulk WHERE number IN (SELECT number FROM entries WHERE frame > 99)"
        )
        frames.execute("DELETE FROM entries WHERE frame > 99")
    summary = service("run", "--resume", run.recording).summary()
    assert (summary["frames_analysed"], summary["scans"]) == (400, 2)
    assert_same_tracks_as_offline(run.recording)


def test_acquisition_that_dies_after_finish_serves_its_frames_and_acquires_no_more(service):
    demo = service("demo", "--rate", 200).wait_for_monitor().wait_for_frames()
    processor = demo.child("processor")
    processor.suspend()
    demo.wait_for_frames(n_analysed(demo.recording) + 200)
    with ramanlive.connect(demo.url) as connection:
        connection.finish()
        wait_until(lambda: connection.status().source.state == "finished")
        n_frames = connection.n_frames
    demo.child("acquisition").kill()
    processor.kill()
    summary = demo.summary()
    assert (summary["frames_recorded"], summary["frames_analysed"]) == (n_frames, n_frames)
