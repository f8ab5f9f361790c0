"""SERS of single-stranded DNA made of adenine and cytosine, dried on silver, at 785 nm.

The adenine band grows and broadens with the adenine fraction. The sizes of these effects are
invented, so a score on this scene says nothing about real DNA.
"""

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from simulators.scenes.samples import SampleScene, bands

ADENINE_PERCENT = (0.0, 20.0, 40.0, 60.0, 80.0, 100.0)

# Bands as (centre_cm1, fwhm_cm1, height).
ADENINE = [(960, 22, 0.25), (1245, 30, 0.2), (1330, 32, 1.1), (1460, 30, 0.35), (1570, 30, 0.2)]
CYTOSINE = [(795, 20, 1.0), (1025, 24, 0.25), (1295, 34, 0.5), (1510, 34, 0.2), (1635, 36, 0.45)]
BACKBONE = [(655, 30, 0.2), (815, 40, 0.15), (890, 35, 0.12), (1092, 34, 0.55), (1420, 35, 0.2)]
DUST = [(1350, 150, 3.0), (1590, 80, 3.5)]

SPOTS_PER_BATCH = 120
DUST_SHARE = 0.03
_BATCH, _SPOT, _ORDER, _DUST = range(4)


class DnaScene(SampleScene):
    """Spots of six compositions, on substrates that differ from day to day. A few are dusty."""

    def __init__(self, seed: int = 0, frames_per_sample: int = 54) -> None:
        axis = Axis(np.linspace(608.0, 1721.0, 1021), "cm-1", laser_nm=785.0)
        super().__init__(axis, seed, frames_per_sample)

    def adenine_percent(self, index: int) -> float:
        turn, place = divmod(index, len(ADENINE_PERCENT))
        return float(self._random(_ORDER, turn).permutation(ADENINE_PERCENT)[place])

    def batch(self, index: int) -> int:
        return index // SPOTS_PER_BATCH

    def is_dusty(self, index: int) -> bool:
        return self._random(_DUST, index).random() < DUST_SHARE

    def signal(self, index: int) -> Array:
        batch, spot = self._random(_BATCH, self.batch(index)), self._random(_SPOT, index)
        shift_cm1 = self.axis.values + batch.normal(0, 0.4) + spot.normal(0, 0.2)
        across = np.linspace(-1, 1, len(shift_cm1))
        adenine = self.adenine_percent(index) / 100

        # More adenine binds to the metal in more ways, which broadens its ring-breathing band.
        fwhm_cm1 = (13 + 11 * adenine) * spot.lognormal(0, 0.02)
        height = 0.3 * np.exp(2.1 * adenine) * spot.lognormal(0, 0.04)
        lines = bands(shift_cm1, [(732, fwhm_cm1, height), *BACKBONE])
        lines += adenine * spot.lognormal(0, 0.04) * bands(shift_cm1, ADENINE)
        lines += (1 - adenine) * spot.lognormal(0, 0.04) * bands(shift_cm1, CYTOSINE)
        if self.is_dusty(index):
            lines += bands(shift_cm1, DUST)

        plasmon = np.exp((batch.normal(0, 0.05) + spot.normal(0, 0.03)) * across)
        continuum = spot.lognormal(-0.3, 0.2) * np.exp(-0.5 * across)
        enhancement = batch.lognormal(7.8, 0.15) * spot.lognormal(0, 0.25)
        counts: Array = enhancement * plasmon * (lines + continuum)
        return counts
