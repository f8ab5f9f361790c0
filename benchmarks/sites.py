"""Binding sites: `python -m benchmarks.sites [--trials 10] [--scan]`.

Simulated scans whose lines follow one site's calculated shifts go through the real tracker and
pair classifier, and that site should come first. `--scan` also times the full BPT scan.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from inference.sites.table import load_table
from tests.sites.simulation import rank_simulated


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--scans", type=int, default=6, help="of 1,000 frames, in each trial")
    parser.add_argument("--seed", type=int, default=1000, help="of the first trial")
    parser.add_argument("--all-sites", action="store_true")
    parser.add_argument("--scan", action="store_true")
    options = parser.parse_args()
    for site in load_table().sites:
        if site.favourable or options.all_sites:
            seeds = range(options.seed, options.seed + options.trials)
            best = [
                rank_simulated(site, seed, options.scans, options.all_sites)[0] for seed in seeds
            ]
            n_first = sum(score.site == site.name for score in best)
            winners = " ".join(f"{s.site}:{s.n_agreeing}/{s.n_pairs}" for s in best)
            print(
                f"Site {site.name:3} first in {n_first} of {len(best)} (target: 9 in 10)  {winners}"
            )
    if options.scan:
        with tempfile.TemporaryDirectory() as folder:
            command = ["sites", "scan", "bpt", "--out", Path(folder) / "bpt.json"]
            started_s = time.perf_counter()
            subprocess.run([sys.executable, "-m", "ramanlive", *command], check=True)
            print(f"Full BPT scan: {(time.perf_counter() - started_s) / 60:.1f} min (target: 30)")


if __name__ == "__main__":
    main()
