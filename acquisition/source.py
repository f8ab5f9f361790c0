"""Where a run's items come from: an instrument, a watched folder or a replayed file."""

import queue
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from acquisition.arrays import Array
from acquisition.commands import Command
from acquisition.items import Item, Note, Scan

RunState = Literal[
    "starting", "acquiring", "moving", "focusing", "paused", "stopped", "reconnecting", "finished"
]


@dataclass(frozen=True)
class SourceStatus:
    """A snapshot for the monitor. What does not apply to a source is None."""

    state: RunState
    instrument: str
    controls: tuple[str, ...] = ()  # names of the commands that this source obeys
    detail: str = ""  # such as why it is reconnecting
    simulated: bool = False
    frame_interval_s: float | None = None  # expected, so that a stall can be told from slowness
    exposure_s: float | None = None
    temperature_c: float | None = None
    cooler: str | None = None
    shutter_open: bool | None = None
    laser_power_mw: float | None = None
    dose_mj: float | None = None  # on the current sample
    particle: int | None = None  # counts from 1
    n_particles: int | None = None
    time_left_s: float | None = None
    replay_frame: int | None = None
    replay_n_frames: int | None = None
    replay_speed: float | None = None  # None in a replay means flat out


class Sink(Protocol):
    """The recording that a source writes to."""

    @property
    def scan_index(self) -> int:
        """Of the latest scan; -1 before the first."""

    @property
    def n_frames(self) -> int: ...

    def emit(self, item: Item) -> None:
        """Record and publish one item: it is on disk on return. Raises if the disk is full."""

    def history(self) -> Sequence[Scan | Note]:
        """What the recording already holds, from which a source resumes after a crash."""

    def counts(self, scan_index: int) -> Array:
        """All frames of a recorded scan that has some, as (frames, points)."""


class Source(Protocol):
    def run(self, sink: Sink, inbox: queue.Queue[Command]) -> None:
        """Emit scans until there are no more or `Finish` arrives, then leave the hardware safe.

        The inbox holds `Finish`, `Feedback` and the commands named in `status().controls`. The
        caller records the commands, ends a scan that was left open, and emits `RunEnd`.
        """

    def status(self) -> SourceStatus:
        """Called from another thread at any time, so it must not touch the hardware."""
