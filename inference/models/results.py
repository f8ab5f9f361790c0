"""What live models and band traces report. Each column has a value for each frame of a block."""

from dataclasses import dataclass

from acquisition.arrays import Array


@dataclass(frozen=True, eq=False)
class Classified:
    model: str
    version: int
    classes: list[str]
    best: Array  # int32 index into classes: always the best guess
    confidence: Array  # float32, the probability of that guess
    unknown: Array  # bool: unlike the training data


@dataclass(frozen=True, eq=False)
class Regressed:
    model: str
    version: int
    target: str
    value: Array  # float64
    low: Array  # float64, the prediction interval
    high: Array
    unknown: Array  # bool


@dataclass(frozen=True, eq=False)
class BandTrace:
    band: str
    value: Array  # float32; NaN for an unusable frame
    alert: Array  # bool: beyond the band's threshold
    unit: str = "counts"
