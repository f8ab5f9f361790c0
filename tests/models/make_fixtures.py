"""Writes a model of each kind to a folder: python -m tests.models.make_fixtures FOLDER.

Those in tests/fixtures/v1/models stay as they are, since every later release must open them.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from inference.models.options import TrainOptions
from inference.models.storage import save_model
from inference.models.training import auto, ssdna
from inference.models.training.fit import fit_model
from ramanlive.learning.simulated import dna_samples, spore_samples
from tests.models.support import coarse


def main(folder):
    ssdna.N_NEURONS, auto.MAX_MEMBERS = 16, 4  # to keep the files small
    spores, dna = coarse(spore_samples(3, 10, 1), 16), coarse(dna_samples(3, 12, 1), 16)
    few = spores[spores.y < 2]
    sets = {
        "auto": replace(spores, background=np.zeros(64, np.float32)),
        "pls": dna,
        "svm": spores,
        "knn": dna,
        "resnet": spores,
        "random-forest": replace(few, classes=few.classes[:2]),
        "reservoir": dna,
        "quadratic": dna,
    }
    folder.mkdir(parents=True)
    models = {name: fit_model(name, sets[name], TrainOptions(epochs=20)).model for name in sets}
    models["taught"] = models["auto"].taught(spores.spectra[0][::-1], "another")
    expected = {}
    for name, model in models.items():
        save_model(model, folder / f"{name}.model")
        spectra = sets[model.method].spectra[:3].copy()
        spectra[2] = spectra[0][::-1]
        answers = model.answer(spectra)
        expected |= {f"{name}.{key}": value for key, value in vars(answers).items()}
        expected[f"{name}.spectra"] = spectra
    np.savez_compressed(folder / "expected.npz", **expected)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
