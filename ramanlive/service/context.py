"""What the supervisor tells the processes that it starts."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from acquisition.bus.protocol import Address
from acquisition.formats.options import ReadOptions
from inference.sites.settings import SiteSettings
from ramanlive.monitor.access import Access
from ramanlive.monitor.settings import MonitorSettings


@dataclass(frozen=True)
class ReplayJob:
    file: Path
    options: ReadOptions
    speed: float | None  # None is flat out
    hold_at_end: bool  # so that the user can seek back


@dataclass(frozen=True)
class Job:
    tables: dict[str, Any]  # the settings, with every path made absolute
    recording: Path
    frames: Address  # where to connect; the feeds listen on bus.host
    results: Address
    access: Access | None  # None when there is no monitor
    replay: ReplayJob | None = None
    is_acquired_elsewhere: bool = False
    serve_only: bool = False  # acquire nothing more: see that the run has ended, and serve it
    abort_reason: str | None = None
    skip_steps: bool = False  # the processor keeps dying, perhaps in a user's step


@dataclass(frozen=True)
class MonitorContext:
    settings: MonitorSettings
    access: Access
    frames: Address  # for ramanlive.service.feeds
    results: Address
    keys: Path | None
    recording: Path
    finished: bool  # browsing a recording: nothing is acquired, and no control applies
    sites: SiteSettings = field(default_factory=SiteSettings)
