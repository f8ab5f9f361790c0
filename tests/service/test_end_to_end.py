import json
import os
import re
import socket

import numpy as np
import pytest

import ramanlive
from acquisition.recording import read_frames
from ramanlive.service.progress import is_complete
from ramanlive.settings import parse_settings
from tests.service.support import (
    assert_same_tracks_as_offline,
    recorded_counts,
    stored_peaks,
)
from tests.support import free_port, wait_until


def assert_nothing_lost(summary, n_frames):
    counted = [summary[f"frames_{fate}"] for fate in ("acquired", "recorded", "analysed", "lost")]
    assert counted == [n_frames, n_frames, n_frames, 0]


def test_live_replayed_and_offline_results_agree(service, finished_demo):
    live = finished_demo
    summary = live.summary()
    assert_nothing_lost(summary, 800)
    assert summary["events"] >= 1
    assert 0 < summary["latency_p50_ms"] <= summary["latency_p99_ms"]
    assert_same_tracks_as_offline(live.recording)
    assert not list(live.recording.glob("*.sqlite-*"))

    replayed = service("replay", live.recording, "--speed", "max")
    assert_nothing_lost(replayed.summary(), 800)
    assert stored_peaks(replayed.recording).tolist() == stored_peaks(live.recording).tolist()

    hashes = json.loads((live.recording / "model_hashes.json").read_bytes())
    assert hashes
    assert all(len(digest) == 64 for digest in hashes.values())
    log = (live.recording / "logs" / "supervisor.jsonl").read_text(encoding="utf-8")
    assert json.loads(log.splitlines()[0])["bus"].startswith("tcp://")


def test_a_plan_is_narrated_and_summed_up_and_then_has_nothing_to_resume(service, cli, tmp_path):
    (tmp_path / "list.csv").write_text("name,x_um,y_um\nP1,0,0\nP2,999,0\nP3,9,0", encoding="utf-8")
    text = """
        instrument.simulate = true
        acquisition = {exposure_s = 0.005, frames_per_scan = 40}
        plan = {particles = "list.csv", feedback = false}
        stage = {x_um = [-100, 100], y_um = [-100, 100], z_um = [-20, 20]}
    """
    (tmp_path / "plan.toml").write_text(text, encoding="utf-8")
    run = service("run", "plan.toml", headless=False)
    wait_until(lambda: "2 of 3 particles scanned" in run.stderr)  # before Ctrl-C
    assert re.search(r"(?m)^[\d:]{8} P3 \(3 of 3\): 40 frames, \d+ events?\.$", run.stderr)
    assert "Warning: Skipped P2" in run.stderr
    summary = run.interrupt()
    counts = [summary[f"particles_{fate}"] for fate in ("planned", "scanned", "skipped")]
    assert (counts, summary["scans"], summary["gaps"]) == ([3, 2, 1], 2, 0)
    assert "P2" in summary["notices"][0]

    def contents():
        return {path: path.read_bytes() for path in run.recording.rglob("*") if path.is_file()}

    before, again = contents(), cli("run", "--resume", run.recording, "--headless", "--port", 0)
    assert (again.exit_code, contents()) == (0, before)
    assert "nothing is left to do" in again.stderr
    assert_refused(cli("run", run.recording), "--resume")
    with (tmp_path / "list.csv").open("a", encoding="utf-8") as particles:
        particles.write("\nP4,20,0")
    summary = service("run", "--resume", run.recording).summary()
    assert (summary["particles_scanned"], summary["scans"], summary["gaps"]) == (3, 3, 0)


def test_a_run_of_a_set_length_is_complete_until_it_is_lengthened(finished_demo):
    lengths = [parse_settings({"acquisition": {"n_frames": n}}) for n in (800, 801, None)]
    assert [is_complete(finished_demo.recording, each) for each in lengths] == [True, False, False]


@pytest.mark.parametrize(
    "name", ["files/renishaw/line_235.wdf", "files/horiba/timeseries_bare.txt"]
)
def test_a_real_file_is_replayed_recorded_and_exported_raw(service, cli, test_data, tmp_path, name):
    original = ramanlive.read(test_data / name)
    replay = service("replay", test_data / name, "--speed", "max")
    assert_nothing_lost(replay.summary(), len(original.spectra))
    assert cli("export", replay.recording, tmp_path / "raw.npz").exit_code == 0
    with np.load(tmp_path / "raw.npz") as exported:
        assert np.array_equal(exported["spectra"], original.spectra)
        assert np.array_equal(exported["x"], original.x)


def test_a_run_too_large_for_the_disk_is_warned_of_and_ctrl_c_loses_none_of_it(service):
    demo = service("demo", "--rate", "max", "--frames", 10**12).wait_for_frames(3000)
    assert demo.children()
    summary = demo.interrupt()
    assert_nothing_lost(summary, len(recorded_counts(demo.recording)))
    assert demo.children() == []
    assert "Traceback" not in demo.stderr
    with read_frames(demo.recording) as frames:
        warning = next(frames.entries(kinds=["note"]))
    assert (warning.frame, warning.item.kind) == (0, "warning")
    assert "GB" in warning.item.text
    assert warning.item.text in demo.stderr


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM")
def test_sigterm_while_starting_exits_cleanly(service):
    demo = service("demo")
    demo.child("monitor")
    demo.process.terminate()
    assert demo.summary()["frames_lost"] == 0
    assert demo.children() == []
    assert "Traceback" not in demo.stderr


def assert_refused(outcome, *words):
    assert outcome.exit_code != 0
    assert outcome.stdout == ""
    assert len(outcome.stderr.splitlines()) <= 3
    assert all(word in outcome.stderr for word in words), outcome.stderr


def test_mistakes_get_a_short_message_and_make_no_recording(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    (tmp_path / "typo.toml").write_text("[monitor]\nprot = 1", encoding="utf-8")
    assert_refused(cli("replay", "missing.sif"), "missing.sif")
    assert_refused(cli("replay", "photo.png"), "photo.png")
    assert_refused(cli("run"), "service.toml", "ramanlive init")
    (tmp_path / "empty.toml").touch()
    assert_refused(cli("run", "empty.toml"), "empty.toml", "[instrument]")
    assert_refused(cli("run", "typo.toml"), "monitor.prot", "monitor.port")
    assert_refused(cli("demo", "--rate", "fast"), "--rate", "max")
    assert_refused(cli("view", tmp_path), "not a recording")
    assert_refused(cli("view", "photo.png"), "ramanlive replay")
    assert_refused(cli("run", "photo.png"), "ramanlive replay")
    mistyped = '[instrument]\nsimulate = true\n[[models]]\nname = "species"\npath = "speces.model"'
    (tmp_path / "model.toml").write_text(mistyped, encoding="utf-8")
    assert_refused(cli("run", "model.toml", "--port", 0), "Model species", "speces.model")
    assert_refused(cli("replay", "photo.png", "--settings", "model.toml"), "speces.model")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert_refused(cli("demo", "--port", port), str(port), "--port")
    assert not (tmp_path / "recordings").exists()


def test_nothing_overwrites_a_recording(cli, tmp_path):
    (tmp_path / "frames.sqlite").write_bytes(b"precious")
    assert_refused(cli("demo", "--recording", tmp_path, "--port", free_port()), "already exists")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"precious"]


def test_an_instrument_that_cannot_open_leaves_no_empty_recording(service, tmp_path):
    settings = tmp_path / "lab.toml"
    settings.write_text('[instrument.andor]\nlibrary = "absent.so"', encoding="utf-8")
    run = service("run", settings)
    assert run.wait() == 1
    assert "absent.so" in run.stderr
    assert "Traceback" not in run.stderr
    assert not run.recording.exists()
