"""Small simulated sets, binned so that training takes a moment."""

from dataclasses import replace
from functools import cache

import numpy as np

from acquisition.items import Frames, Scan
from inference.models.options import TrainOptions
from inference.models.training.fit import fit_model
from inference.preprocessing.recipe import Recipe
from inference.screening import screen
from ramanlive.learning.simulated import dna_samples, spore_samples

BINNING = 4


def binned(rows, binning=BINNING):
    return np.ascontiguousarray(Recipe(binning=binning).select(np.atleast_2d(rows)))


def coarse(samples, binning=BINNING):
    axis = replace(samples.axis, values=binned(samples.axis.values, binning)[0])
    return replace(samples, axis=axis, spectra=binned(samples.spectra, binning))


@cache
def spores():
    return coarse(spore_samples(6, 25, seed=1))


@cache
def dna():
    return coarse(dna_samples(6, 24, seed=1))


def first_batches(samples):
    return samples[samples.groups < 4]


def new_batches(samples):
    return samples[samples.groups >= 4]


@cache
def trained(method, scene):
    return fit_model(method, first_batches(scene()), TrainOptions(epochs=10, augment=1))


def block_of(spectra, axis, **scan):
    return screen(Frames(spectra, np.zeros(len(spectra))), Scan(axis, **scan), 0)


def labels_of(samples):
    return np.array(samples.classes)[samples.y] if samples.classes else samples.y


def save_npz(path, samples, **changes):
    arrays = {"x": samples.axis.values, "spectra": samples.spectra, "y": labels_of(samples)}
    arrays |= {"group": samples.groups} | changes
    np.savez(path, **{name: value for name, value in arrays.items() if value is not None})
    return path
