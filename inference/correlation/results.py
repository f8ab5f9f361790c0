"""What the pair classifier reports."""

from dataclasses import dataclass
from typing import Literal

PairLabel = Literal["correlated", "anticorrelated", "uncorrelated"]
LABELS: tuple[PairLabel, ...] = ("correlated", "anticorrelated", "uncorrelated")


@dataclass(frozen=True)
class Pair:
    """How two tracks moved together. A later report with the same `key` replaces it."""

    event: int
    track_a: int
    track_b: int
    first_frame: int
    last_frame: int
    label: PairLabel
    confidence: float
    position_a: float  # mean, in the unit of the scan's axis
    position_b: float

    @property
    def key(self) -> tuple[int, int, int]:
        return self.track_a, self.track_b, self.first_frame
