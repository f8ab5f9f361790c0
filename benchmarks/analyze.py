"""`analyze` on one core: start-up, frames per second, and memory on one endless scan.

    python -m benchmarks.analyze [--scans N] [--recording-gb GB]

All data are simulated. "Usual" scans hold events at the measured rate, and "crowded" ones nearly
always hold one. The target for memory is for 9 GB, which takes several minutes.
"""

import argparse
import io
import statistics
import tempfile
import time
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import ramanlive
from acquisition.items import Frames, RunEnd, Scan
from acquisition.recorder import Recorder
from acquisition.recording import FRAMES_FILE
from benchmarks.batch_support import FRAME_INTERVAL_S, SCAN_FRAMES, simulated_scans, timed_analyze
from inference.pipeline import AnalysisSettings, Pipeline
from ramanlive.batch.folding import ScanFolder
from ramanlive.batch.part import Part, PartWriter
from ramanlive.batch.tables import Tables
from ramanlive.service.folder import create
from ramanlive.settings import parse_settings

N_PARTICLES = 10
BLOCK_FRAMES = 250
TIME_S = np.arange(SCAN_FRAMES) * FRAME_INTERVAL_S


def save_scans(folder, axis, scans):
    folder.mkdir()
    for index, counts in enumerate(scans):
        np.savez(folder / f"scan_{index}.npz", x=axis.values, spectra=counts, time_s=TIME_S)
    return sorted(folder.iterdir())


def one_scan(folder):
    (path,) = save_scans(folder / "one", *simulated_scans(1, lively=True))
    timed_analyze(path, "--out", folder / "compiling")
    for name, options in (("with its report", []), ("--no-report", ["--no-report"])):
        runs = [timed_analyze(path, "--out", folder / f"{name}{n}", *options) for n in range(3)]
        wall_s = statistics.median(run.wall_s for run in runs)
        print(f"One crowded scan, {name}, start-up included: {wall_s:.2f} s (target 2.5)")


def tables_us_per_frame(folder, axis, scans):
    """All that `analyze` does besides reading and analysing: folding results and writing CSV."""
    pipeline, streams = Pipeline(AnalysisSettings(), keep_residual=False), []
    for counts in scans:
        frames = Frames(counts, TIME_S)
        pipeline.start(Scan(axis), 0)
        blocks = (frames[i : i + BLOCK_FRAMES] for i in range(0, len(frames), BLOCK_FRAMES))
        streams.append([*map(pipeline.process, blocks), pipeline.finish()])
    started, file = time.process_time(), io.BytesIO()
    with PartWriter(file) as part:
        for number, stream in enumerate(streams):
            folding = ScanFolder(part, number, Scan(axis), 0)
            for results in stream:
                folding.add(results)
            folding.finish()
    Tables([Part(file.getvalue())]).write_csv(folder)
    return 1e6 * (time.process_time() - started) / (len(scans) * SCAN_FRAMES)


def throughput(folder, n_scans):
    print(f"\nFrames/s on one core over {n_scans} scans (target 10,000 at 1,600 points)")
    print("points  scans    command, start-up included  Python API  tables, us/frame (target 10)")
    for n_points, lively in ((512, False), (1600, False), (1600, True), (4096, False)):
        axis, distinct = simulated_scans(min(N_PARTICLES, n_scans), n_points, lively)
        scans, own = list(islice(cycle(distinct), n_scans)), folder / f"{n_points}{lively}"
        paths = save_scans(own, axis, scans)
        run = timed_analyze(*paths, "--out", own / "out", "--jobs", 1, "--no-report")
        ramanlive.analyze(distinct[0], axis.values).tracks  # noqa: B018  loads models and pandas
        started = time.perf_counter()
        n_rows = sum(len(ramanlive.analyze(s, axis.values, TIME_S).tracks) for s in distinct)
        api_rate = len(distinct) * SCAN_FRAMES / (time.perf_counter() - started)
        tables_us = tables_us_per_frame(own / "tables", axis, distinct)
        print(
            f"{n_points:6}  {'crowded' if lively else 'usual':7}  "
            f"{run.summary['n_frames'] / run.wall_s:26,.0f}  {api_rate:10,.0f}  {tables_us:.1f} "
            f"({n_rows / len(distinct) / SCAN_FRAMES:.1f} peaks a frame)"
        )


def endless_scan(folder, gigabytes):
    recording, (axis, (counts,)) = folder / "recording", simulated_scans(1, lively=True)
    create(recording, parse_settings({}), [FRAMES_FILE], "benchmark")
    with closing(Recorder(recording)) as recorder:
        recorder.emit(Scan(axis))
        for repeat in range(max(1, round(gigabytes * 1e9 / counts.nbytes))):
            recorder.emit(Frames(counts, TIME_S + repeat * SCAN_FRAMES * FRAME_INTERVAL_S))
        recorder.emit(RunEnd())
    run = timed_analyze(recording, "--out", folder / "endless", watch_memory=True)
    n_frames = run.summary["n_frames"]
    print(
        f"\nA {gigabytes:g} GB recording of one crowded scan ({n_frames:,} frames, "
        f"{run.summary['n_events']:,} events), with its report: peak memory {run.total_mb:.0f} MB "
        f"(target 500 at 9 GB), {n_frames / run.wall_s:,.0f} frames/s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scans", type=int, default=100, help="0 skips the timings")
    parser.add_argument("--recording-gb", type=float, default=0.8, help="0 skips the recording")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.scans:
            one_scan(Path(scratch))
            throughput(Path(scratch), arguments.scans)
        if arguments.recording_gb:
            endless_scan(Path(scratch), arguments.recording_gb)


if __name__ == "__main__":
    main()
