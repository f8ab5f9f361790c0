"""Simulated studies of single cells with few batches, each with its own chemistry and faults.

    python -m benchmarks.cultures [--studies 30] [--batches 2]

Real sets of this kind are scarce, so `auto`'s handling of them was designed on seeds below 1,000.
"""

import argparse

import numpy as np

from acquisition.axis import Axis
from inference.models.options import TrainOptions
from inference.models.training.fit import fit_model
from inference.models.training.samples import Samples
from simulators.scenes.samples import bands

SHIFT_CM1 = np.linspace(300, 2000, 600)
N_CONSTITUENTS = 14
FIRST_SEED = 1000
METHODS = ("auto", "pca-lda", "pls")


def study(seed, batch_sizes):
    """Cells of two to five classes, in batches of these sizes."""
    random = np.random.default_rng(seed)

    def between(low, high):
        return np.exp(random.uniform(np.log(low), np.log(high)))

    def compound(n_bands, narrowest_cm1, widest_cm1):
        low, high = (450, narrowest_cm1, 0.1), (1750, widest_cm1, 1)
        return random.uniform(low, high, (n_bands, 3))

    constituents = [compound(random.integers(3, 9), 10, 50) for _ in range(N_CONSTITUENTS)]
    substrates = [compound(4, 60, 250) for _ in range(3)]
    n_classes = random.integers(2, 6)
    steps = random.normal(0, 1, (n_classes, N_CONSTITUENTS))
    if random.random() < 0.5:  # stages of growth lie along a path
        steps = 0.7 * np.cumsum(steps + steps[0], axis=0)
    compositions = random.lognormal(0, 0.7, N_CONSTITUENTS) * np.exp(between(0.05, 0.15) * steps)
    by_cell, by_culture, by_day = between(0.02, 0.15), between(0.01, 0.1), between(0.02, 0.2)
    counts = between(50, 3000)
    if seed % 2:  # noise and the cells' own variety matter more than the batches do
        by_cell, by_culture, by_day = between(0.05, 0.15), between(0.01, 0.08), between(0.02, 0.12)
        counts = between(30, 600)
    drift_cm1, optics, substrate = between(0.2, 2), between(0.01, 0.08), between(0.3, 5)

    across = np.linspace(-1, 1, len(SHIFT_CM1))
    spectra, y = [], [np.arange(size) % n_classes for size in batch_sizes]
    for classes in y:
        x = SHIFT_CM1 + np.polyval(random.normal(0, drift_cm1, 2), across)
        pure = np.array([bands(x, table) for table in constituents])
        beneath = np.array([*(bands(x, table) for table in substrates), np.exp(across)])
        amounts = compositions * random.lognormal(0, by_day, N_CONSTITUENTS)
        amounts = (amounts * random.lognormal(0, by_culture, amounts.shape))[classes]
        amounts *= random.lognormal(0, by_cell, amounts.shape)
        amounts *= random.lognormal(0, 0.25, (len(classes), 1))
        levels = random.lognormal(random.normal(0, 0.3, 4), 0.25, (len(classes), 4))
        throughput = np.exp(np.polyval(random.normal(0, optics, 3), across))
        mean = amounts @ pure + substrate * levels @ beneath
        spectra.append(random.poisson(counts * random.lognormal(0, 0.2) * throughput * mean))
    return Samples(
        Axis(SHIFT_CM1, "cm-1"),
        np.vstack(spectra).astype(np.float32),
        np.concatenate(y),
        np.repeat(np.arange(len(y)), batch_sizes),
        tuple("ABCDE"[:n_classes]),
    )


def accuracy_and_confidence(method, seed, n_batches):
    """Trained on 240 cells, and tested on 20 new batches."""
    cells = study(seed, [240 // n_batches] * n_batches + [30] * 20)
    known, new = cells[cells.groups < n_batches], cells[cells.groups >= n_batches]
    outputs = fit_model(method, known, TrainOptions()).model.answer(new.spectra).outputs
    is_right = outputs.argmax(axis=1) == new.y
    return np.average([is_right, outputs.max(axis=1)], axis=1, weights=new.weights)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=30)
    parser.add_argument("--batches", type=int, default=2, help="to train on")
    arguments = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + arguments.studies)
    for method in METHODS:
        scores = [accuracy_and_confidence(method, seed, arguments.batches) for seed in seeds]
        accuracy, confidence = np.mean(scores, axis=0)
        print(f"{method:10}balanced accuracy {accuracy:.1%}, stated confidence {confidence:.1%}")


if __name__ == "__main__":
    main()
