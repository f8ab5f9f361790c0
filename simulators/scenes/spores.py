"""Bacillus spores in an optical trap, at 532 nm.

The band positions are the known ones of Ca-DPA and protein. How the species differ is invented,
so a score on this scene says nothing about real spores.
"""

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from simulators.scenes.samples import SampleScene, bands

# Each constituent's bands, as (centre_cm1, fwhm_cm1, height).
CONSTITUENTS = {
    "Ca-DPA": [
        (660, 13, 0.22), (826, 13, 0.3), (1017, 10, 1), (1397, 19, 0.55), (1449, 16, 0.36),
        (1576, 16, 0.42),
    ],
    "protein": [(1004, 9, 0.1), (1250, 55, 0.11), (1335, 45, 0.07), (1657, 42, 0.22)],
    "tyrosine": [(643, 11, 0.03), (853, 15, 0.07), (1208, 14, 0.04), (1616, 15, 0.06)],
    "nucleic acid": [(725, 13, 0.04), (783, 15, 0.08), (1095, 28, 0.04), (1485, 16, 0.03)],
    "lipid": [(1127, 16, 0.04), (1302, 24, 0.06), (1445, 32, 0.1)],
    "carotenoid": [(1155, 17, 0.1), (1516, 20, 0.13)],
}  # fmt: skip
# The mean amount of each constituent, in the order above.
COMPOSITION = {
    "B. aryabhattai": (1.0, 0.8, 0.6, 0.9, 1.9, 0.0),
    "B. cereus": (0.9, 1.5, 0.8, 1.3, 1.0, 0.0),
    "B. marisflavi": (1.0, 1.0, 0.9, 0.8, 0.8, 0.7),
    "B. pumilus": (1.1, 0.9, 0.7, 1.7, 0.6, 0.1),
    "B. subtilis": (1.0, 1.1, 1.7, 0.8, 0.7, 0.0),
}
SPECIES = tuple(COMPOSITION)
WATER_AND_GLASS = [(470, 190, 170), (800, 90, 25), (1080, 130, 45), (1640, 110, 70)]

SPORES_PER_BATCH = 120
EMPTY_TRAP_EVERY = 6
_BATCH, _SPORE, _ORDER = range(3)


class SporeScene(SampleScene):
    """Five species, in batches that differ in growth, calibration and the optics' throughput."""

    def __init__(self, seed: int = 0, frames_per_sample: int = 54) -> None:
        axis = Axis(np.linspace(400.0, 1800.0, 1024), "cm-1", laser_nm=532.0)
        super().__init__(axis, seed, frames_per_sample)

    def species(self, index: int) -> str | None:
        """What is in the trap; None when it is empty."""
        turn, place = divmod(index, EMPTY_TRAP_EVERY)
        if place == EMPTY_TRAP_EVERY - 1:
            return None
        return str(self._random(_ORDER, turn).permutation(SPECIES)[place])

    def batch(self, index: int) -> int:
        return index // SPORES_PER_BATCH

    def signal(self, index: int) -> Array:
        batch, spore = self._random(_BATCH, self.batch(index)), self._random(_SPORE, index)
        shift_cm1 = self.axis.values + batch.normal(0, 0.6) + spore.normal(0, 0.15)
        across = np.linspace(-1, 1, len(shift_cm1))
        throughput = 1 + batch.normal(0, 0.04) * across
        counts = 120 + batch.lognormal(0, 0.15) * bands(shift_cm1, WATER_AND_GLASS)

        species = self.species(index)
        if species is not None:
            growth = batch.lognormal(0, 0.06, (len(SPECIES), len(CONSTITUENTS)))
            amounts = growth[SPECIES.index(species)] * COMPOSITION[species]
            amounts *= spore.lognormal(0, 0.09, len(CONSTITUENTS)) * spore.lognormal(7.4, 0.2)
            for amount, table in zip(amounts, CONSTITUENTS.values(), strict=True):
                counts += amount * bands(shift_cm1, table)
            counts += spore.lognormal(5, 0.5) * np.exp(spore.normal(0.3, 0.2) * across)
        result: Array = throughput * counts
        return result
