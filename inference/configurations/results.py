"""What is reported of an event's spectrum."""

from dataclasses import dataclass

from acquisition.arrays import Array


@dataclass(frozen=True, eq=False)
class EventSpectrum:
    """An event's mean picocavity spectrum. A later report for the same event replaces it."""

    event: int
    spectrum: Array  # float32 (points,), in counts
    configuration: int | None  # the nearest saved prototype, if there are any and one is near
    n_frames: int = 1  # those averaged: the frames in which any of its tracks was seen
