"""Tracking beside the published method: python -m benchmarks.tracking [--scans N] [--train]

RAMANLIVE_TEST_DATA adds independently simulated and semi-real scans. --train adds the rows that
need `ramanlive train background`, which takes a few minutes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

import ramanlive
from acquisition.axis import Axis
from benchmarks import published
from simulators.scenes.picocavity import PicocavityScene, SimulatedScan
from simulators.scenes.picocavity.events import draw_event
from simulators.scenes.picocavity.particle import random_molecule
from tests.tracking.scoring import Score, Tracked, score

FIRST_SEED = 500  # no threshold or weight was chosen on these particles
TRAINING_SEED = 900
N_FRAMES = 1000
BUSY_WAIT_FRAMES = 170
OTHER = random_molecule(7)


def simulated(n_scans, first_seed=FIRST_SEED, n_frames=N_FRAMES, **options):
    seeds = range(first_seed, first_seed + n_scans)
    return [PicocavityScene(seed, **options).scan(n_frames) for seed in seeds]


def from_frame_0(n_scans, **options):
    """The hardest case: one event is all there is, and the scan begins inside it."""
    scans = []
    for seed in range(FIRST_SEED, FIRST_SEED + n_scans):
        rng = np.random.default_rng(seed)
        event = draw_event(rng, 0, int(rng.choice([10, 30, 100, 300])), rng.lognormal(-1.2, 0.65))
        scans += simulated(1, seed, 400, events=[event], **options)
    return scans


def stored(folder, pattern):
    scans = []
    for path in sorted(folder.glob(f"kinetic/{pattern}.npz")):
        table = pd.read_csv(path.with_suffix(".truth.csv"))
        truth = table.rename(columns={"position_cm1": "position"}).to_records()
        with np.load(path) as file:
            scans.append(SimulatedScan(Axis(file["x"], "cm-1"), file["spectra"], None, None, truth))
    return scans


def ours(scan, background=None):
    return Tracked(scan.axis, scan.counts, background=background).peaks


def compare(title, target, scans, methods):
    print(f"\n{title}: {len(scans)} scans (target {target})")
    for name, method in methods.items():
        if "true background" in name and scans[0].background is None:
            continue
        found = [method(scan) for scan in scans]
        total = sum(map(score, (scan.truth for scan in scans), found, strict=True), Score())
        if total.n_required:
            print(
                f"  {name:28} F1 {total.f1:.3f}  recall {total.recall:.3f}  precision "
                f"{total.precision:.3f}  error {total.error_cm1:.2f} cm-1  "
                f"continuity {total.continuity:.3f}"
            )
        else:
            n_tracks = np.mean([len(np.unique(peaks["track"])) for peaks in found])
            print(f"  {name:28} {n_tracks:.2f} false tracks in a scan")


def train(scans, out):
    out.mkdir()
    paths = [out / f"scan_{index}.npz" for index in range(len(scans))]
    for path, scan in zip(paths, scans, strict=True):
        np.savez(path, x=scan.axis.values, spectra=scan.counts)
    command = [sys.executable, "-m", "ramanlive", "train", "background", *paths]
    started = time.perf_counter()
    subprocess.run([*command, "--out", out / "model"], check=True, capture_output=True)
    print(f"\nTraining on {len(scans)} scans: {time.perf_counter() - started:.0f} s (target 300)")
    return {"ours, trained": lambda scan: ours(scan, out / "model")}


def speed(network, scans):
    def frames_per_s(method):
        method(scans[0])
        started = time.process_time()
        for scan in scans:
            method(scan)
        return len(scans) * N_FRAMES / (time.process_time() - started)

    theirs = frames_per_s(lambda scan: published.detect(network, scan.axis, scan.counts))
    whole = frames_per_s(lambda scan: ramanlive.analyze(scan.counts, scan.axis.values))
    one_by_one = frames_per_s(lambda scan: Tracked(scan.axis, scan.counts, block_frames=1))
    print("\nOn one core, 1,600 points, an event in about a quarter of the frames")
    print(f"  published, to tracks only   {theirs:7,.0f} frames/s")
    print(f"  analyze, all stages         {whole:7,.0f} frames/s (target 10,000)")
    print(f"  ratio                       {whole / theirs:7.1f} (target 10)")
    print(f"  tracker alone               {1e6 / frames_per_s(ours):7.0f} us a frame (target 55)")
    print(f"  tracker, one frame a block  {1e6 / one_by_one:7.0f} us a frame (target 400)")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scans", type=int, default=6, help="of each simulated kind")
    parser.add_argument("--steps", type=int, default=400, help="to train the published method")
    parser.add_argument("--train", action="store_true")
    arguments = parser.parse_args()
    n_scans, data = arguments.scans, Path(os.environ.get("RAMANLIVE_TEST_DATA", "."))
    torch.set_num_threads(1)
    threadpool_limits(1)

    sorted_scans = simulated(150, 1000, n_frames=20, events=[])
    network = published.train([(s.axis, s.counts) for s in sorted_scans], arguments.steps)
    methods = {
        "ours": ours,
        "published": lambda s: published.detect(network, s.axis, s.counts),
        "published, true background": lambda s: published.detect(
            network, s.axis, s.counts, s.background
        ),
    }
    busy = simulated(n_scans, wait_frames=BUSY_WAIT_FRAMES)
    speed(network, busy)
    full_target = "F1 0.96, 0.75 cm-1, continuity 0.97"
    compare("Simulated BPT", full_target, busy, methods)
    compare("Simulated, quiet", "0.1", simulated(n_scans, events=[]), methods)
    compare("Simulated, from frame 0", "none", from_frame_0(n_scans), methods)
    for title, target, pattern in (
        ("Independently simulated, 1-3", full_target, "simulated_[123]"),
        ("Independently simulated, 4-6", full_target, "simulated_[456]"),
        ("Semi-real, 1-3", "F1 0.88", "semireal_[123]"),
        ("Semi-real, 4-6", "F1 0.88", "semireal_[456]"),
        ("Independently simulated, quiet", "0.1", "simulated_quiet"),
    ):
        if scans := stored(data, pattern):
            compare(title, target, scans, methods)

    target, methods = "F1 0.90; 0.95 trained", {"ours": ours}
    with tempfile.TemporaryDirectory() as scratch:
        options = {"molecule": OTHER, "wait_frames": BUSY_WAIT_FRAMES}
        if arguments.train:
            methods |= train(simulated(20, TRAINING_SEED, **options), Path(scratch, "own"))
        compare("Another molecule", target, simulated(n_scans, **options), methods)
        compare("The same, from frame 0", "none", from_frame_0(n_scans, molecule=OTHER), methods)
        if scans := stored(data, "simulated_other_molecule"):
            if arguments.train:  # there is one scan, so it is also the one to train on
                methods |= train(scans, Path(scratch, "independent"))
            compare("Another molecule, independently simulated", target, scans, methods)


if __name__ == "__main__":
    main()
