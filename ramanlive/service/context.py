"""What the supervisor tells the processes that it starts."""

from dataclasses import dataclass
from pathlib import Path

from acquisition.bus.protocol import Address
from ramanlive.monitor.access import Access
from ramanlive.monitor.settings import MonitorSettings


@dataclass(frozen=True)
class MonitorContext:
    settings: MonitorSettings
    access: Access
    frames: Address  # for ramanlive.service.feeds
    results: Address
    keys: Path | None
    recording: Path
    finished: bool  # browsing a recording: nothing is acquired, and no control applies
