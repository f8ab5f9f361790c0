"""How long the short commands take, from the shell to their exit."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.batch_support import simulated_scans


def show(title, arguments, target=""):
    times_s = []
    for run in range(6):  # the first fills the caches
        command = [str(part).format(run=run) for part in (sys.executable, *arguments)]
        started_s = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times_s.append(time.perf_counter() - started_s)
    print(f"{title:36}{statistics.median(times_s[1:]):6.2f} s   {target}")


def main():
    axis, (spectra,) = simulated_scans(1, lively=True)
    with tempfile.TemporaryDirectory() as name:
        scan, small = Path(name) / "scan.npz", Path(name) / "small.npz"
        np.savez(scan, x=axis.values, spectra=spectra)
        np.savez(small, x=axis.values, spectra=spectra[:10])
        ours, out = ["-m", "ramanlive"], ["--out", Path(name) / "out{run}"]
        show("--help", [*ours, "--help"], "(target: 0.3)")
        show("info, a small file", [*ours, "info", small], "(target: 0.7)")
        show("analyze, one scan", [*ours, "analyze", scan, *out], "(target: 2.5)")
        out[1] = Path(name) / "bare{run}"
        show("analyze --no-report", [*ours, "analyze", scan, *out, "--no-report"])
        show("import ramanspy", ["-c", "import ramanspy"])


if __name__ == "__main__":
    main()
