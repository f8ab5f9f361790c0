"""A night's archive, 1,400 scans of 1,000 frames in one nplab file, on two workers and on one.

    python -m benchmarks.archive [--scans N]

The file takes 4.5 GB, and repeats 70 simulated particles. Times include start-up and the report.
"""

import argparse
import filecmp
import tempfile
from itertools import cycle
from pathlib import Path

import h5py

from benchmarks.batch_support import FRAME_INTERVAL_S, simulated_scans, timed

N_PARTICLES = 70


def write_archive(path, n_scans):
    axis, scans = simulated_scans(min(n_scans, N_PARTICLES))
    with h5py.File(path, "w") as file:
        for number, counts in zip(range(n_scans), cycle(scans)):
            name = f"ParticleScannerScan_0/Particle_{number}/kinetic_SERS"
            dataset = file.create_dataset(name, data=counts)
            dataset.attrs.update(wavenumbers=axis.values, cycle_time=FRAME_INTERVAL_S)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scans", type=int, default=1400)
    n_scans = parser.parse_args().scans
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        night, warm_up = folder / "night.h5", folder / "warm_up.h5"
        write_archive(warm_up, 1)
        timed("analyze", warm_up, "--out", folder / "compiling")
        write_archive(night, n_scans)

        def analyze(jobs):
            return timed("analyze", night, "--out", folder / str(jobs), "--jobs", jobs)

        # Apart from the timed runs: watching memory takes a share of a core that two workers need.
        watched = timed("analyze", night, "--out", folder / "0", "--jobs", 2, watch_memory=True)
        two = analyze(2)
        print(f"{n_scans:,} scans, {two.summary['n_events']:,} events")
        print(f"Two workers: {two.wall_s:.1f} s (target 120 for 1,400 scans)")
        print(f"Largest process: {watched.largest_mb:.0f} MB (target 1,000)")
        one = analyze(1)
        print(
            f"One worker: {one.wall_s:.1f} s; two are {one.wall_s / two.wall_s:.2f}x (target 1.7)"
        )
        tables = ["tracks.csv", "events.csv", "correlations.csv"]
        same, *_ = filecmp.cmpfiles(folder / "1/night", folder / "2/night", tables, shallow=False)
        print(f"The tables are the same either way: {same == tables}")
        print(f"Again, with every scan done: {analyze(2).wall_s:.1f} s")


if __name__ == "__main__":
    main()
