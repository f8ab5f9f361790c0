"""What an analysis step is given."""

from dataclasses import dataclass
from enum import IntFlag

from acquisition.arrays import Array


class Flag(IntFlag):
    """What is wrong with a frame."""

    NOT_FINITE = 1
    CONSTANT = 2
    SATURATED = 4  # some pixels are at the limit; the rest are sound
    WRONG_LENGTH = 8


UNUSABLE = Flag.NOT_FINITE | Flag.CONSTANT | Flag.WRONG_LENGTH


@dataclass(frozen=True, eq=False)
class Block:
    """Consecutive frames of one scan, less its dark or background reference."""

    first_frame: int  # counted through the whole run
    spectra: Array  # float32 (frames, points), C order, finite: unusable frames are zeros
    time_s: Array  # float64 (frames,)
    flags: Array  # uint8 (frames,) of Flag
    saturated: Array | None = None  # bool (frames, points); None when no pixel is saturated

    def __len__(self) -> int:
        return len(self.spectra)
