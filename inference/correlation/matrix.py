"""The correlation matrix: pair labels counted over ranges of position, across scans."""

from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from inference.correlation.results import LABELS, Pair
from inference.tracking.results import Event

BIN_CM1 = 10.0
N_BINS_IN_OTHER_UNITS = 200
ROWS_AT_ONCE = 1000
# An entry that has not grown for this long is final: the correlator let go of it much earlier.
SETTLED_FRAMES = 2000


@dataclass(frozen=True)
class Range:
    """One row and column of the matrix: a bin of the axis, or a vibrational mode."""

    name: str
    low: float
    high: float


def axis_bins(axis: Axis) -> list[Range]:
    """Ascending bins that cover the axis: 10 cm-1 wide, or 200 of them in any other unit."""
    low, high = float(axis.values.min()), float(axis.values.max())
    if axis.unit == "cm-1" and high - low <= 1000 * BIN_CM1:
        edges = BIN_CM1 * np.arange(low // BIN_CM1, high // BIN_CM1 + 2)
    else:
        edges = np.linspace(low, high, N_BINS_IN_OTHER_UNITS + 1)
    return [Range(f"{a:g}", a, b) for a, b in pairwise(edges.tolist())]


class CorrelationMatrix:
    """Symmetric counts of entries. Each entry counts once, so overlapping points are averaged.

    A position in several ranges goes to the one whose centre is nearest. A pair with a position
    in none is counted only in `n_outside`.
    """

    def __init__(self, ranges: Sequence[Range]) -> None:
        self.ranges = list(ranges)
        self.counts = np.zeros((len(ranges), len(ranges), len(LABELS)), np.int64)
        self.n_outside = 0
        self._low = np.array([each.low for each in ranges])
        self._high = np.array([each.high for each in ranges])
        # By event, and then in order of their latest report.
        self._replaceable: dict[int, OrderedDict[object, Pair]] = defaultdict(OrderedDict)

    def start_scan(self) -> None:
        """Track ids start again in each scan, so later pairs replace none of those so far."""
        self._replaceable.clear()

    def add(self, pairs: Iterable[Pair], events: Iterable[Event] = ()) -> None:
        """Count pairs of the current scan, each in place of any earlier one with its key.

        Live, pass the events that came with the pairs: closed ones then take no more memory.
        """
        latest = {pair.key: pair for pair in pairs}
        replaced = []
        for key, pair in latest.items():
            known = self._replaceable[pair.event]
            if key in known:
                replaced.append(known.pop(key))
            known[key] = pair
        self._count(replaced, -1)
        self._count(list(latest.values()), 1)
        for pair in latest.values():  # an event may never close
            known = self._replaceable[pair.event]
            while (
                known and next(iter(known.values())).last_frame < pair.last_frame - SETTLED_FRAMES
            ):
                known.popitem(last=False)
        for event in events:
            if event.closed:
                self._replaceable.pop(event.event, None)

    def add_final(self, position_a: Array, position_b: Array, labels: Array) -> None:
        """Count the rows of a finished table, which nothing will replace."""
        self._count_rows(position_a, position_b, labels, 1)

    @property
    def n_pairs(self) -> Array:
        """(ranges, ranges): the entries in each cell."""
        return np.asarray(self.counts.sum(axis=-1))

    @property
    def mean_sign(self) -> Array:
        """(ranges, ranges): 1 if all are correlated, -1 if all anticorrelated; NaN if empty."""
        n_pairs = self.n_pairs
        balance = self.counts[..., 0] - self.counts[..., 1]
        return np.where(n_pairs > 0, balance / np.maximum(n_pairs, 1), np.nan)

    def _count(self, pairs: Sequence[Pair], weight: int) -> None:
        if pairs:
            a, b = np.array([(pair.position_a, pair.position_b) for pair in pairs]).T
            self._count_rows(a, b, np.array([pair.label for pair in pairs]), weight)

    def _count_rows(self, position_a: Array, position_b: Array, labels: Array, weight: int) -> None:
        a, b = self._locate(position_a), self._locate(position_b)
        index = (labels[:, None] == np.array(LABELS)).argmax(axis=1)
        inside = (a >= 0) & (b >= 0)
        self.n_outside += weight * int((~inside).sum())
        np.add.at(self.counts, (a[inside], b[inside], index[inside]), weight)
        mirrored = inside & (a != b)
        np.add.at(self.counts, (b[mirrored], a[mirrored], index[mirrored]), weight)

    def _locate(self, positions: Array) -> Array:
        """Each position's range, or -1."""
        located = np.empty(len(positions), int)
        for start in range(0, len(positions), ROWS_AT_ONCE):
            some = positions[start : start + ROWS_AT_ONCE, None]
            inside = (some >= self._low) & (some <= self._high)
            off_centre = np.where(inside, np.abs(some - (self._low + self._high) / 2), np.inf)
            nearest = np.where(inside.any(axis=1), off_centre.argmin(axis=1), -1)
            located[start : start + ROWS_AT_ONCE] = nearest
        return located
