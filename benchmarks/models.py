"""Accuracy on the stored folds of the real labelled sets, and on the simulated scenes.

    python -m benchmarks.models                    auto, against its targets
    python -m benchmarks.models --models all       the papers' models too: a few core-hours

RAMANLIVE_TEST_DATA names the folder that holds labelled/.
"""

import argparse
import os
import sys
from pathlib import Path

import numpy as np

from acquisition.executor import open_executor
from inference.models.options import CLASSICAL, METHODS, NETWORKS, TrainOptions
from ramanlive.learning.data.dataset import Dataset, read_dataset
from ramanlive.learning.data.rows import DataOptions
from ramanlive.learning.evaluation import Protocol, evaluate_dataset
from ramanlive.learning.simulated import dna_samples, spore_samples
from simulators.scenes.dna import SPOTS_PER_BATCH, DnaScene

TARGETS = {
    "bioprocess_glucose": 1.25,
    "sugars_low_snr": 0.035,
    "mouse_colon": 0.845,
    "ecoli_growth_phase": 0.73,
}
SIMULATED = ("simulated_spores", "simulated_dna", "simulated_dna_new_values")


def load(name):
    if name in TARGETS:
        path = Path(os.environ["RAMANLIVE_TEST_DATA"]) / "labelled" / f"{name}.npz"
        return read_dataset(path, None, DataOptions())
    if name == "simulated_spores":  # dim, since at the demo's brightness every model is right
        samples = spore_samples(3, 100, seed=1, lights=[0.05])
    else:  # clean spots only, as in the paper: the few dusty ones would make most of the error
        scene, samples = DnaScene(1), dna_samples(3, SPOTS_PER_BATCH, seed=1)
        samples = samples[np.array([not scene.is_dusty(spot) for spot in range(len(samples))])]
    return Dataset(name, samples, [], ["1", "2", "3"], None, [], [])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", default="auto", help="names with commas, or all")
    parser.add_argument("--sets", default=",".join(TARGETS), help="names with commas, or all")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    names = [*TARGETS, *SIMULATED] if arguments.sets == "all" else arguments.sets.split(",")
    if "RAMANLIVE_TEST_DATA" not in os.environ and TARGETS.keys() & names:
        sys.exit("Set RAMANLIVE_TEST_DATA to the folder that holds labelled/.")
    sets = {name: load(name) for name in names}
    pairs = [
        (name, method)
        for name, data in sets.items()
        for method in METHODS[data.task]
        if (arguments.models == "all" or method in arguments.models.split(","))
        and not ("dna" in name and method in NETWORKS + CLASSICAL)  # those are the spore paper's
    ]
    pairs.sort(key=lambda pair: (pair[1] != "auto", pair[1] in NETWORKS))

    print(f"{'set':<26}{'model':<15}{'score':>8}  {'check':<26}{'unknown':>7}  target", flush=True)
    with open_executor(arguments.jobs) as executor:
        for name, method in pairs:
            protocol = Protocol("values" if name.endswith("values") else "groups", n_folds=6)
            evaluation = evaluate_dataset(sets[name], [method], protocol, TrainOptions(), executor)
            print(line(name, method, evaluation.summary()), flush=True)


def line(name, method, summary):
    target = TARGETS.get(name) if method == "auto" else None
    if "rmse" in summary:
        score, check = (
            f"{summary['rmse']:.4g}",
            f"in 95% interval {summary['interval_coverage']:.1%}",
        )
        verdict = target and f"{target} {'met' if summary['rmse'] <= target else 'MISSED'}"
    else:
        accuracy = summary["balanced_accuracy"]
        score, check = f"{accuracy:.1%}", f"calibration error {summary['calibration_error']:.1%}"
        verdict = target and f"{target:.1%} {'met' if accuracy >= target else 'MISSED'}"
    unknown = summary["unknown_share"]
    return f"{name:<26}{method:<15}{score:>8}  {check:<26}{unknown:>7.1%}  {verdict or ''}"


if __name__ == "__main__":
    main()
