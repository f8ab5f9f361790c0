"""The typical bands of a molecule, and whether a scan shows them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis, XUnit
from inference.background.scale import line_width_px
from inference.background.state import bands_of

LARGEST_SHIFT_WIDTHS = 16  # stored axes have been seen to be wrong by 100 cm-1
LEAST_LIKENESS = 0.7  # of simulated particles, BPT is nearly always above and others are below
LEAST_OVERLAP = 0.3  # the share of the reference's bands that an axis must cover


@dataclass(frozen=True, eq=False)
class Reference:
    x: Array  # evenly spaced and ascending
    unit: XUnit
    bands: Array  # without the continuum; the strongest has height 1

    def match(self, axis: Axis, spectrum: Array) -> Array | None:
        """The bands, shifted and scaled onto `spectrum`; or None if it is not this molecule."""
        axis = axis.in_shift_if_known()
        if axis.unit != self.unit:
            return None
        covered = (self.x >= axis.values.min()) & (self.x <= axis.values.max())
        if (self.bands * covered) @ self.bands <= LEAST_OVERLAP * (self.bands @ self.bands):
            return None
        seen = _bands_on(self.x, axis, spectrum)
        likeness, shift = self.compare(seen, covered)
        if likeness < LEAST_LIKENESS:
            return None
        scale = np.linalg.norm(seen) / np.linalg.norm(self.bands * covered)
        return np.asarray(scale * np.interp(axis.values, self.x + shift, self.bands, 0, 0))

    def compare(self, seen: Array, covered: Array) -> tuple[float, float]:
        """The best correlation with bands on the same x, and how far up the axis they lie."""
        reach = round(LARGEST_SHIFT_WIDTHS * line_width_px(Axis(self.x, self.unit)))
        ours, theirs = _compressed(self.bands, covered), _compressed(seen, covered)
        likeness = np.correlate(np.pad(theirs, reach), ours, "valid")
        return float(likeness.max()), float((likeness.argmax() - reach) * (self.x[1] - self.x[0]))


def make_reference(particles: Sequence[tuple[Axis, Array]]) -> Reference:
    """From the spectra of particles, on axes of one unit. A few dead or odd ones do no harm."""
    axis = particles[0][0].in_shift_if_known()
    x = np.linspace(axis.values.min(), axis.values.max(), len(axis))
    rows = [_bands_on(x, axis.in_shift_if_known(), spectrum) for axis, spectrum in particles]
    reference = Reference(x, axis.unit, max(rows, key=np.max))
    everywhere = np.ones(len(x), bool)
    for _ in range(2 if len(rows) > 1 else 0):
        shifts = np.array([reference.compare(row, everywhere)[1] for row in rows])
        aligned = [
            np.interp(x + shift, x, row, 0, 0) / (np.linalg.norm(row) + 1e-12)
            for row, shift in zip(rows, shifts - np.median(shifts), strict=True)
        ]
        reference = replace(reference, bands=np.median(aligned, axis=0))
    return replace(reference, bands=reference.bands / (reference.bands.max() + 1e-12))


def _bands_on(x: Array, axis: Axis, spectrum: Array) -> Array:
    bands = bands_of(spectrum, line_width_px(axis))
    order = np.argsort(axis.values, kind="stable")
    return np.asarray(np.interp(x, axis.values[order], bands[order], 0, 0))


def _compressed(bands: Array, covered: Array) -> Array:
    """Zero mean and unit length. The root lets weak bands count, so one alone makes no match."""
    root = np.sqrt(np.maximum(bands, 0) + 0.1 * bands.max(initial=0))
    root = (root - root[covered].mean()) * covered
    return np.asarray(root / (np.linalg.norm(root) + 1e-12))
