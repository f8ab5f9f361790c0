"""A night's frames as one endless scan, flat out: `python -m benchmarks.soak [--frames N]`.

The recording takes 9 GB in the temporary folder. It is then analysed again, to
measure the memory of `analyze` at that size.
"""

import argparse
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.batch_support import timed
from tests.support import Service

ROLES = ("acquisition", "processor", "monitor")
WARM_UP = 0.1  # of the run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1_400_000)
    n_frames = parser.parse_args().frames
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder), "demo", "--rate", "max", "--frames", n_frames) as service,
    ):
        service.wait_for_frames()
        processes = [service.process, *map(service.child, ROLES)]
        samples_mb = []
        with suppress(psutil.Error):
            while all(sizes := [process.memory_info().rss / 1e6 for process in processes]):
                samples_mb.append(sizes)
                time.sleep(0.5)
        summary = service.summary()
        size_gb = sum(file.stat().st_size for file in service.recording.iterdir()) / 1e9
        print(
            f"{summary['frames_analysed']:,} of {n_frames:,} frames analysed, "
            f"{summary['frames_lost']} lost, {summary['frames_per_s']:,.0f} frames/s, "
            f"{size_gb:.1f} GB, {summary['events']:,} events"
        )
        steady_mb = np.array(samples_mb[round(WARM_UP * len(samples_mb)) : -2])
        tenths = np.array_split(np.column_stack([steady_mb, steady_mb.sum(axis=1)]), 10)
        first, last = tenths[0].mean(axis=0), tenths[-1].mean(axis=0)
        for name, early, late in zip(("supervisor", *ROLES, "all"), first, last, strict=True):
            growth = f"{late / early - 1:+.1%} (target: within 10%)"
            print(f"{name:12}{early:6.0f} MB after warm-up,{late:6.0f} MB at the end: {growth}")
        again = timed(
            "analyze", service.recording, "--out", Path(folder) / "out", watch_memory=True
        )
        print(f"analyze: {again.wall_s:.0f} s, {again.total_mb:.0f} MB (target: 500)")


if __name__ == "__main__":
    main()
