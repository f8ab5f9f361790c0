"""Resuming, and the same results from any executor."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from acquisition.items import RunEnd, Scan
from inference.tracking import tracker
from inference.tracking.settings import TrackingSettings
from tests.batch.inputs import AXIS, csv_texts, frames, record, save_nplab, save_npz
from tests.support import free_port, wait_until

# Holds up the first worker that sees the second scan, until the test has dealt with it.
STALLING_STEP = """
import os, pathlib, time

def analyse(spectra, x):
    folder = pathlib.Path(__file__).parent
    if spectra[0, :20].tolist() == {marker} and (folder / "armed").exists():
        (folder / "armed").unlink()
        (folder / "pid.new").write_text(str(os.getpid()))
        (folder / "pid.new").rename(folder / "pid")
        time.sleep(600)
    return spectra.max(axis=1)
"""


@pytest.fixture
def night(tmp_path):
    """The arguments for four scans, of which the second stalls once a file "armed" exists."""
    marker = frames(1).counts[0, :20].tolist()
    (tmp_path / "step.py").write_text(STALLING_STEP.format(marker=marker))
    settings = tmp_path / "service.toml"
    settings.write_text('[[steps]]\nname = "own"\nfile = "step.py"\ntimeout_s = 600\n')
    return save_nplab(tmp_path / "night.h5", [0, 1, 2, 0]), "--settings", settings


@contextmanager
def running(module, *arguments, **options):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with psutil.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.kill()


def stalled_process(folder):
    wait_until((folder / "pid").exists)
    return psutil.Process(int((folder / "pid").read_text()))


def test_a_killed_run_resumes_and_gives_the_results_of_an_undisturbed_one(
    analyze, night, tmp_path, out
):
    analyze(*night, "--jobs", 1, out=tmp_path / "undisturbed")
    (tmp_path / "armed").touch()
    with running("ramanlive", "analyze", *night, "--out", out, "--no-report", "--jobs", 2):
        stalled_process(tmp_path)
        wait_until(lambda: len(list((out / "night" / ".resume").glob("[!.]*"))) == 3)
    assert not (out / "night" / "tracks.csv").exists()
    assert analyze(*night)["n_resumed_scans"] == 3
    assert csv_texts(out / "night") == csv_texts(tmp_path / "undisturbed" / "night")


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_results(analyze, night, tmp_path, out):
    analyze(*night, out=tmp_path / "local")
    (tmp_path / "armed").touch()
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    loopback = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    with ExitStack() as stack:
        stack.enter_context(running("distributed.cli.dask_scheduler", f"--port={port}", *loopback))
        for _ in range(2):
            options = ["--nthreads=1", "--no-nanny", f"--local-directory={tmp_path}"]
            stack.enter_context(
                running("distributed.cli.dask_worker", address, *options, *loopback)
            )
        arguments = [*night, "--out", out, "--no-report", "--json", "--scheduler", address]
        run = stack.enter_context(
            running("ramanlive", "analyze", *arguments, stdout=subprocess.PIPE)
        )
        worker = stalled_process(tmp_path)
        assert "distributed.cli.dask_worker" in worker.cmdline()
        worker.kill()
        summary = json.loads(run.communicate()[0])
    assert (run.returncode, summary["n_scans"]) == (0, 4)
    assert csv_texts(out / "night") == csv_texts(tmp_path / "local" / "night")


def test_a_change_of_settings_model_or_input_starts_afresh(analyze, night, tmp_path, out):
    scan, settings = save_npz(tmp_path / "scan.npz"), night[1:]

    def is_resumed(*options):
        return analyze(scan, *options)["n_resumed_scans"] == 1

    assert not is_resumed()
    assert is_resumed()
    shipped = tracker.model_files(TrackingSettings())[0].parent
    model = shutil.copytree(shipped, tmp_path / "model")
    assert not is_resumed("--background", model)
    assert is_resumed("--background", model)
    with next(model.glob("*.json")).open("a") as description:
        description.write("\n")
    assert not is_resumed("--background", model)
    assert not is_resumed(*settings)
    (tmp_path / "step.py").write_text("def analyse(spectra, x): return spectra.min(axis=1)")
    assert not is_resumed(*settings)
    before = csv_texts(out / "scan")
    save_npz(scan, seed=1)
    assert not is_resumed(*settings)
    assert csv_texts(out / "scan") != before
    (part,) = (out / "scan" / ".resume").iterdir()
    part.write_bytes(part.read_bytes()[:-50])
    assert not is_resumed(*settings)


def test_a_recording_that_has_grown_keeps_its_finished_scans(analyze, tmp_path, out):
    recording = record(tmp_path / "run", [Scan(AXIS), frames(0), Scan(AXIS), frames(1)[:200]])
    assert "still going" in analyze(recording)["stderr"]
    record(recording, [frames(1)[200:], RunEnd()])
    assert analyze(recording)["n_resumed_scans"] == 1
    analyze(recording, out=tmp_path / "fresh")
    assert csv_texts(out / "run") == csv_texts(tmp_path / "fresh" / "run")
