"""The promises of docs/service.md, against real processes."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from itertools import islice

import numpy as np
import pytest

import ramanlive
from acquisition.commands import Seek
from acquisition.errors import UserError
from acquisition.items import Gap, RunEnd
from acquisition.recording import read_frames
from ramanlive.service.feeds import frames_feed, read_results
from tests.service.support import assert_same_tracks_as_offline, recorded_counts, stored_results
from tests.support import DEADLINE_S, wait_until

pytestmark = pytest.mark.skipif(os.name == "nt", reason="uses POSIX signals and limits")


def n_analysed(recording):
    with read_results(recording) as results:
        return results.extent().n_frames


def settings_file(folder, text):
    path = folder / "lab.toml"
    path.write_text(f"[instrument]\nsimulate = true\n{text}", encoding="utf-8")
    return path


@pytest.fixture
def held_replay(service, scan):
    """So slow that it moves only when `advance` says, however busy the machine is."""
    return service("replay", scan.path, "--speed", 1e-6)


def advance(replay, n_frames):
    with frames_feed(replay.bus, None, DEADLINE_S) as feed:
        feed.send(Seek(n_frames - 1))


def test_killing_everything_leaves_an_exact_prefix_with_all_that_was_published(service, scan):
    replay = service("replay", scan.path, "--speed", "10x", headless=False).wait_for_frames()
    with ramanlive.connect(str(replay.bus)) as connection:
        n_seen = len(list(islice(connection.frames(0), 150)))
        replay.kill_all()
    counts = recorded_counts(replay.recording)
    assert len(counts) >= max(n_seen, n_analysed(replay.recording))
    assert np.array_equal(counts, scan.counts[: len(counts)])


def test_a_killed_processor_and_monitor_change_no_result(held_replay):
    replay = held_replay
    advance(replay, 200)
    wait_until(lambda: n_analysed(replay.recording) == 200)
    advance(replay, 600)
    replay.kill("processor", "monitor")
    replay.wait_for_monitor()
    advance(replay, 1000)
    assert replay.summary()["frames_analysed"] == 1000
    times_s = np.concatenate([results.time_s for results in stored_results(replay.recording)])
    assert np.array_equal(times_s, np.arange(1000) / 27)
    assert_same_tracks_as_offline(replay.recording)


def test_killed_acquisition_carries_on_in_the_same_recording(held_replay, scan):
    replay = held_replay
    advance(replay, 200)
    replay.wait_for_frames(200).kill("acquisition")
    advance(replay, 1000)
    assert (replay.summary()["frames_analysed"], replay.printed()["gaps"]) == (1000, 1)
    assert np.array_equal(recorded_counts(replay.recording), scan.counts)
    with read_frames(replay.recording) as frames:
        assert frames.last("gap").item == Gap(0, "acquisition was restarted")


def test_the_children_of_a_killed_supervisor_finish_the_run_and_it_can_be_resumed(service, cli):
    demo = service("demo").wait_for_frames()
    assert "in use" in cli("run", "--resume", demo.recording, "--port", 0).stderr
    assert len(demo.children()) == 3
    demo.process.kill()
    wait_until(lambda: not demo.children())
    with read_frames(demo.recording) as frames:
        assert frames.last().item == RunEnd("stopped")
    before = recorded_counts(demo.recording)
    assert n_analysed(demo.recording) == len(before)

    resumed = service("run", "--resume", demo.recording, recording=demo.recording)
    summary = resumed.wait_for_frames(len(before) + 1).interrupt()
    assert summary["frames_recorded"] == summary["frames_analysed"] > len(before)
    assert np.array_equal(recorded_counts(demo.recording)[: len(before)], before)
    assert summary["gaps"] == 0
    assert "The run was resumed." in resumed.stderr


def test_acquisition_runs_on_while_the_processor_and_a_subscriber_stall(held_replay, scan):
    replay = held_replay
    advance(replay, 1)
    with ramanlive.connect(replay.wait_for_monitor().url) as connection:
        frames = connection.frames(0)
        first = next(frames)
        processor = replay.child("processor")
        processor.suspend()
        advance(replay, 1000)
        replay.wait_for_frames(1000)
        assert n_analysed(replay.recording) <= 1
        processor.resume()
        assert replay.summary()["frames_analysed"] == 1000
        counts = [first.counts, *(frame.counts for frame in frames)]  # after the service has gone
    assert np.array_equal(counts, scan.counts)


def test_broken_models_and_steps_stop_neither_the_recording_nor_the_rest(service, tmp_path):
    (tmp_path / "broken.model").write_bytes(b"not a model")
    (tmp_path / "steps.py").write_text(
        "import os\ndef analyse(spectra, x):\n    print('5 \\xb5m', flush=True)\n    os._exit(3)\n",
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
    assert "5 µm" in run.stderr


def test_a_disk_that_fills_stops_the_run_with_the_data_intact(held_replay, scan):
    import resource

    replay = held_replay
    advance(replay, 100)
    replay.wait_for_frames(100)
    replay.child("acquisition").rlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))
    with suppress(UserError):  # the note of this control may find no room either
        advance(replay, 1000)
    assert replay.wait() == 1
    summary, counts = replay.printed(), recorded_counts(replay.recording)
    assert 0 < summary["frames_recorded"] == summary["frames_analysed"] == len(counts) < 1000
    assert summary["frames_lost"] == summary["frames_acquired"] - len(counts) > 0
    assert np.array_equal(counts, scan.counts[: len(counts)])
    assert "Free some disk space" in replay.stderr
    assert "Traceback" not in replay.stderr


def test_resuming_after_a_power_cut_drops_the_results_of_frames_that_were_lost(
    service, finished_demo, tmp_path
):
    recording = shutil.copytree(finished_demo.recording, tmp_path / "cut")
    with closing(sqlite3.connect(recording / "frames.sqlite")) as frames, frames:
        (cut,) = frames.execute("SELECT max(number) FROM entries WHERE frame < 600").fetchone()
        for table in ("entries", "bulk"):
            frames.execute(f"DELETE FROM {table} WHERE number >= ?", (cut,))
    summary = service("run", "--resume", recording).summary()
    assert (summary["frames_analysed"], summary["scans"]) == (800, 2)
    assert_same_tracks_as_offline(recording)


def test_acquisition_that_dies_after_finish_serves_its_frames_and_acquires_no_more(service):
    demo = service("demo", "--rate", 200).wait_for_monitor().wait_for_frames()
    processor = demo.child("processor")
    processor.suspend()
    demo.wait_for_frames(n_analysed(demo.recording) + 50)
    with ramanlive.connect(demo.url) as connection:
        connection.finish()
        wait_until(lambda: connection.status().source.state == "finished")
        assert connection.status().was_stopped
        n_frames = connection.n_frames
    demo.child("acquisition").kill()
    processor.kill()
    summary = demo.summary()
    assert (summary["frames_recorded"], summary["frames_analysed"]) == (n_frames, n_frames)
