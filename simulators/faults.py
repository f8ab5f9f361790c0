"""Faults that a spectrometer's twin injects, and when."""

import math
import time
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from acquisition.section import Section

FaultKind = Literal["timeout", "disconnect", "overflow", "garbage", "zeros"]


class Fault(Section):
    """One [[simulator.faults]] table."""

    kind: FaultKind
    """An exposure that never ends, a lost connection, lost frames, nonsense, or zero counts."""

    at_frame: int = Field(ge=0)
    """It strikes after this many frames, counted through all scans."""

    every_frames: int | None = Field(default=None, ge=1)
    """It strikes again after each further number of frames."""

    n_frames: int = Field(default=5, ge=1, le=1_000_000)
    """For "overflow" and "zeros": the frames that it hits."""

    duration_s: float = Field(default=1.0, ge=0)
    """For "disconnect": the time before the instrument can be reached again."""


class FaultSchedule:
    """Counts a twin's frames, and tells which fault hits the next."""

    def __init__(self, faults: Sequence[Fault] = ()) -> None:
        self._faults = faults
        self._due = [float(fault.at_frame) for fault in faults]
        self._frame = 0
        self._spell: tuple[FaultKind, int] | None = None  # a fault that has frames left to hit
        self._away_until = 0.0

    @property
    def disconnected(self) -> bool:
        return time.monotonic() < self._away_until

    @property
    def due(self) -> bool:
        """A fault hits the next frame."""
        return self._spell is not None or any(due <= self._frame for due in self._due)

    def advance(self, n_frames: int) -> tuple[FaultKind | None, int]:
        """Pass up to `n_frames` that share one fate: that fate, and how many they are.

        A time-out, a disconnect and garbage happen between frames, so they come with 0.
        """
        if self._spell is None and (fault := self._strike()):
            if fault.kind == "disconnect":
                self._away_until = time.monotonic() + fault.duration_s
            if fault.kind not in ("overflow", "zeros"):
                return fault.kind, 0
            self._spell = fault.kind, fault.n_frames
        kind: FaultKind | None = None
        if self._spell is None:
            n_frames = int(min([n_frames, *(due - self._frame for due in self._due)]))
        else:
            kind, left = self._spell
            n_frames = min(n_frames, left)
            self._spell = (kind, left - n_frames) if left > n_frames else None
        self._frame += n_frames
        return kind, n_frames

    def _strike(self) -> Fault | None:
        for index, fault in enumerate(self._faults):
            if self._due[index] <= self._frame:
                self._due[index] = self._frame + (fault.every_frames or math.inf)
                return fault
        return None
