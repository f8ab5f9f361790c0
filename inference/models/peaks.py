"""The two features of the ssDNA paper: a band's width, and its height against another band."""

from typing import Literal

import numpy as np
from msgspec import Struct

from acquisition.arrays import Array

PeakFeatures = Literal["peak-width", "peak-ratio", "quadratic"]


class PeakShape(Struct, frozen=True):
    features: PeakFeatures
    x: Array  # ascending, in cm-1
    band: tuple[int, int]  # the first point, and one past the last
    reference_band: tuple[int, int]

    def terms(self, spectra: Array) -> Array:
        """What the regression is linear in, for smooth spectra less their baseline."""
        if self.features == "peak-ratio":
            return self.log_ratios(spectra)[:, None]
        width = self.widths_cm1(spectra)
        if self.features == "peak-width":
            return width[:, None]
        ratio = self.log_ratios(spectra)
        return np.column_stack([ratio, width, ratio**2, ratio * width, width**2])

    def log_ratios(self, spectra: Array) -> Array:
        band, reference = (
            np.maximum(spectra[:, slice(*points)].max(axis=1), 1e-3)
            for points in (self.band, self.reference_band)
        )
        return np.asarray(np.log(band / reference))

    def widths_cm1(self, spectra: Array) -> Array:
        """From the lowest point on one side of the band's top to the lowest on the other."""
        x, band = self.x[slice(*self.band)], spectra[:, slice(*self.band)]
        side = np.sign(np.arange(len(x)) - band.argmax(axis=1)[:, None])
        left, right = (np.where(side == far, np.inf, band).argmin(axis=1) for far in (1, -1))
        return np.asarray(x[right] - x[left])
