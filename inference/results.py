"""All that the analysis found in one block: the unit that is published and stored."""

from dataclasses import dataclass, field

import numpy as np

from acquisition.arrays import Array
from inference.configurations.results import EventSpectrum
from inference.correlation.results import Pair
from inference.models.results import BandTrace, Classified, Regressed
from inference.tracking.results import PEAK, Event


@dataclass(frozen=True, eq=False)
class StepOutput:
    """From a user's own step: named columns, with one value for each frame."""

    step: str
    columns: dict[str, Array]


@dataclass(frozen=True, eq=False)
class Results:
    """The results at the end of a scan cover no frames, and close what was still open."""

    time_s: Array  # float64 (frames,)
    flags: Array  # uint8 (frames,) of inference.block.Flag
    # Times `noise`, this is the frame less its reference and background. None unless tracked.
    residual_snr: Array | None = None  # float16 (frames, points)
    noise: Array | None = None  # float32 (frames,)
    peaks: Array = field(default_factory=lambda: np.empty(0, PEAK))
    events: list[Event] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)
    event_spectra: list[EventSpectrum] = field(default_factory=list)
    classified: list[Classified] = field(default_factory=list)
    regressed: list[Regressed] = field(default_factory=list)
    bands: list[BandTrace] = field(default_factory=list)
    steps: list[StepOutput] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.flags)
