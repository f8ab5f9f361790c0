"""What a run consists of. Instruments, files, recordings and the bus all speak in these items.

A run is `Scan, Frames..., ScanEnd`, repeated, and then `RunEnd`. A `Gap`, `Note` or `Label` may
come anywhere. Frames are numbered from 0 through the whole run, and lost frames take no number.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis

# Only a series is a kinetic scan of one spot. "single" is one spectrum of one sample, and
# "focus" holds the frames taken while peaking up on a particle.
ScanKind = Literal["series", "map", "single", "dark", "background", "focus"]
SAMPLE_KINDS: tuple[ScanKind, ...] = ("series", "map", "single")
type Metadata = dict[str, str | int | float | bool | None]


@dataclass(frozen=True, eq=False)
class Scan:
    """Opens a run of frames that share an axis and a sample. It holds all that analysis needs."""

    axis: Axis  # as the instrument or file gave it
    kind: ScanKind = "series"
    name: str = ""  # the particle, sample or file
    started_unix_s: float | None = None
    exposure_s: float | None = None
    saturation_counts: float | None = None
    laser_power_mw: float | None = None
    stage_um: tuple[float, float, float] | None = None
    coordinate_names: tuple[str, ...] = ()  # the columns of Frames.coordinates, such as "x_um"
    calibrated_axis: Axis | None = None
    dark: Array | None = None  # (points,) mean counts with the shutter closed
    background: Array | None = None  # (points,) mean counts with no sample, dark included
    source_frame: int | None = None  # in a replay, where in the file this scan starts
    metadata: Metadata = field(default_factory=dict)

    @property
    def best_axis(self) -> Axis:
        """The axis to analyse and to show."""
        return self.calibrated_axis or self.axis


@dataclass(frozen=True, eq=False)
class Frames:
    """A block of consecutive frames, with the counts exactly as they were read."""

    counts: Array  # (frames, points), in the source's own dtype
    time_s: Array  # float64 (frames,), since the scan started; NaN where the source has no times
    coordinates: Array | None = None  # float64 (frames, len(Scan.coordinate_names))

    def __post_init__(self) -> None:
        if self.counts.ndim != 2 or self.time_s.shape != self.counts.shape[:1]:
            raise ValueError(f"{self.counts.shape} counts do not fit {self.time_s.shape} times")

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: slice) -> Frames:
        coordinates = None if self.coordinates is None else self.coordinates[rows]
        return Frames(self.counts[rows], self.time_s[rows], coordinates)


def join_frames(blocks: Sequence[Frames]) -> Frames:
    """One block from consecutive blocks of the same scan."""
    if len(blocks) == 1:
        return blocks[0]
    coordinates = [block.coordinates for block in blocks if block.coordinates is not None]
    return Frames(
        np.concatenate([block.counts for block in blocks]),
        np.concatenate([block.time_s for block in blocks]),
        np.concatenate(coordinates) if len(coordinates) == len(blocks) else None,
    )


@dataclass(frozen=True)
class ScanEnd:
    reason: str = "complete"


@dataclass(frozen=True)
class Gap:
    """Frames that the instrument lost, or a time in which it was away."""

    n_lost: int  # 0 when the number cannot be known
    reason: str


@dataclass(frozen=True)
class Note:
    """Something that happened: a user's marker, a control that was used, a skip or a fault."""

    kind: Literal["marker", "control", "skip", "warning", "info"]
    text: str
    details: Metadata = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Label:
    """A user's name for one frame. It carries the frame, so that a model can learn from it."""

    text: str
    frame: int
    counts: Array  # (points,)
    scan: Scan  # the scan that the frame belongs to


@dataclass(frozen=True)
class RunEnd:
    reason: str = "complete"


type Item = Scan | Frames | ScanEnd | Gap | Note | Label | RunEnd
