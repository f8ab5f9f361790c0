"""The form in which events are compared: where their lines are, and roughly how strong."""

from collections.abc import Sequence

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from acquisition.errors import UserError

CELL_CM1 = 3.0
MAX_CELLS = 1500
NOISE_FLOOR_SIGMAS = 3.5
WEAKEST_LINE = 0.03  # of the strongest
# A line that wanders by its width still matches itself; the broad skirt ranks the larger shifts.
CORE_CELLS, SKIRT_CELLS, SKIRT_HEIGHT = 2.0, 12.0, 0.05

_OFFSETS = np.arange(-3 * SKIRT_CELLS, 3 * SKIRT_CELLS + 1)
_BLUR = np.exp(-0.5 * (_OFFSETS / CORE_CELLS) ** 2)
_BLUR += SKIRT_HEIGHT * np.exp(-0.5 * (_OFFSETS / SKIRT_CELLS) ** 2)


def common_grid(axes: Sequence[Axis]) -> Axis:
    """Evenly spaced, ascending cells that cover all of the axes."""
    axes = [axis.in_shift_if_known() for axis in axes]
    units = sorted({axis.unit for axis in axes})
    if len(units) > 1:
        raise UserError(
            f"Events on axes in {' and '.join(units)} cannot be compared. Give --x-unit, "
            "--laser-nm or --calibration, or use files of one kind."
        )
    low = min(float(axis.values.min()) for axis in axes)
    high = max(float(axis.values.max()) for axis in axes)
    pitch = max(float(np.ptp(axis.values)) / len(axis) for axis in axes)
    cell = max(CELL_CM1 if units[0] == "cm-1" else pitch, (high - low) / MAX_CELLS) or 1.0
    return Axis(low + cell * np.arange(max((high - low) // cell + 1, 3)), units[0])


class Resampler:
    """Averages spectra of one axis, in whatever order it runs, into the cells of a grid."""

    def __init__(self, axis: Axis, grid: Axis) -> None:
        values = axis.in_shift_if_known().values
        self._order = np.argsort(values, kind="stable")
        cell = grid.values[1] - grid.values[0]
        edges = np.append(grid.values, grid.values[-1] + cell) - cell / 2
        self._points = np.arange(len(values) + 1.0)
        self._edges = np.interp(edges, values[self._order], self._points[1:] - 0.5)
        self._widths = np.maximum(np.diff(self._edges), 1e-9)

    def __call__(self, spectrum: Array) -> Array:
        """Cells beyond the axis are zero."""
        area = np.append(0.0, np.cumsum(spectrum[self._order], dtype=np.float64))
        return np.asarray(np.diff(np.interp(self._edges, self._points, area)) / self._widths)


def signature(cells: Array) -> Array:
    """A unit vector, or zeros if there is no line. Events are as far apart as their signatures.

    The root keeps one bright line from deciding alone, since relative heights vary.
    """
    smooth = np.convolve(cells, [0.25, 0.5, 0.25], "same")
    # Lines are positive, so what lies below zero is noise alone.
    noise = np.sqrt(np.square(smooth[smooth < 0]).sum() / max((smooth < 0).sum(), 1))
    floor = max(NOISE_FLOOR_SIGMAS * noise, WEAKEST_LINE * smooth.max())
    lines = np.sqrt(np.maximum(smooth - floor, 0))
    blurred = np.convolve(lines, _BLUR)[len(_BLUR) // 2 :][: len(cells)]
    return unit_length(blurred)


def unit_length(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30))
