"""SIGKILL at random moments: `python -m benchmarks.kills [--kills 100]`.

Each time, a random set of the processes dies during a paced replay, and then the rest are killed.
The recording must open, be an exact prefix of the file, and lack at most the last 250 ms.
"""

import argparse
import random
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

import ramanlive
from acquisition.recording import read_frames
from benchmarks.batch_support import simulated_scans
from ramanlive.service.feeds import read_results
from tests.support import Service

RATE_HZ = 650


def kill_once(folder, spectra, rng):
    """Returns the seconds of frames that were due when acquisition died but are not recorded."""
    with Service(folder, "replay", folder / "scan.npz") as service:
        service.wait_for_frames()
        acquisition = service.child("acquisition")
        others = [service.process, service.child("processor"), service.child("monitor")]
        rng.shuffle(others)
        time.sleep(rng.uniform(0, 0.6))
        for victim in others[: rng.randrange(4)]:
            victim.kill()
        killed_s = time.time()
        acquisition.kill()
    counts = ramanlive.read(service.recording).spectra
    assert np.array_equal(counts, spectra[: len(counts)]), "not a prefix"
    with read_frames(service.recording) as frames, read_results(service.recording) as results:
        assert results.extent().n_frames <= len(counts), "results of frames that are not recorded"
        started_s = frames.scan_at(0).unix_s
    shutil.rmtree(service.recording)
    # The first frame of a replay is due one camera cycle after its scan opens.
    return killed_s - (started_s + 0.037 + len(counts) / RATE_HZ)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    n_kills, rng = parser.parse_args().kills, random.Random(0)
    axis, scans = simulated_scans(4, lively=True)
    spectra = np.concatenate(scans)
    with tempfile.TemporaryDirectory() as name:
        time_s = np.arange(len(spectra)) / RATE_HZ
        np.savez(Path(name) / "scan.npz", x=axis.values, spectra=spectra, time_s=time_s)
        lacking_ms = [1000 * max(kill_once(Path(name), spectra, rng), 0) for _ in range(n_kills)]
    print(
        f"{n_kills} kills at {RATE_HZ} frames/s: every recording opened and was an exact prefix. "
        f"The worst lacked {max(lacking_ms):.0f} ms (target: 250), the median "
        f"{np.median(lacking_ms):.0f} ms."
    )


if __name__ == "__main__":
    main()
