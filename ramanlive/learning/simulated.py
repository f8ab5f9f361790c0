"""Labelled spectra from the simulated scenes. A score on them confirms no paper's figure."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from acquisition.arrays import Array
from inference.models.training.samples import Samples
from inference.preprocessing.despike import despike
from simulators.scenes import dna, spores
from simulators.scenes.samples import SampleScene


def spore_samples(
    n_batches: int, per_batch: int, seed: int, lights: Sequence[float] = (1.0,)
) -> Samples:
    """Up to 100 spores of each batch. `lights` are exposures, as multiples of the usual one."""
    scene = spores.SporeScene(seed)
    trapped = [index for index in range(spores.SPORES_PER_BATCH) if scene.species(index)]
    starts = spores.SPORES_PER_BATCH * np.arange(n_batches)
    indices = np.add.outer(starts, trapped[:per_batch]).ravel().tolist()
    y = np.array([spores.SPECIES.index(scene.species(index)) for index in indices])
    groups = np.array([scene.batch(index) for index in indices])
    return Samples(scene.axis, _measure(scene, indices, lights), y, groups, spores.SPECIES)


def dna_samples(
    n_batches: int, per_batch: int, seed: int, lights: Sequence[float] = (1.0,)
) -> Samples:
    """Up to 120 spots of each batch, of which a few are dusty."""
    scene = dna.DnaScene(seed)
    starts = dna.SPOTS_PER_BATCH * np.arange(n_batches)
    indices = np.add.outer(starts, np.arange(per_batch)).ravel().tolist()
    y = np.array([scene.adenine_percent(index) for index in indices])
    groups = np.array([scene.batch(index) for index in indices])
    return Samples(scene.axis, _measure(scene, indices, lights), y, groups, target="adenine (%)")


def _measure(scene: SampleScene, indices: list[int], lights: Sequence[float]) -> Array:
    pairs = zip(indices, cycle(lights))
    return despike(np.array([scene.measure(index, light) for index, light in pairs]))
