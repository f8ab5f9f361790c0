"""The run's scans and its log, from the entries that hold no frames."""

from bisect import bisect_left
from collections import Counter, deque
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from acquisition.items import SAMPLE_KINDS, Gap, Label, Note, RunEnd, Scan, ScanKind
from acquisition.wire import Entry

MAX_KEPT = 50_000  # of each kind; a night has a few thousand
_MARKER_KEYS = 9

LineKind = Literal["marker", "control", "skip", "warning", "info", "gap", "label", "notice"]


class _AtFrame(Protocol):
    @property
    def frame(self) -> int: ...


class Timeline[T: _AtFrame]:
    """The latest `MAX_KEPT` things, in order of frame."""

    def __init__(self) -> None:
        self.items: list[T] = []
        self.n_ever = 0

    def add(self, item: T) -> None:
        self.items.insert(self._index(item.frame + 1), item)
        self.n_ever += 1
        del self.items[:-MAX_KEPT]

    def between(self, first_frame: int, stop_frame: int | None, limit: int) -> list[T]:
        """The last `limit` of those in the range."""
        stop = len(self.items) if stop_frame is None else self._index(stop_frame)
        return self.items[max(self._index(first_frame), stop - limit) : stop]

    def _index(self, frame: int) -> int:
        return bisect_left(self.items, frame, key=lambda item: item.frame)


@dataclass(frozen=True, slots=True)
class ScanStart:
    frame: int
    scan: int
    kind: ScanKind
    name: str
    stage_um: tuple[float, float, float] | None
    is_of_particle: bool


@dataclass(frozen=True, slots=True)
class LogLine:
    frame: int
    unix_s: float
    kind: LineKind
    text: str


class Landmarks:
    def __init__(self, marker_notes: tuple[str, ...]) -> None:
        self.scans = Timeline[ScanStart]()
        self.scans_by_kind: Counter[ScanKind] = Counter()
        self.log = Timeline[LogLine]()
        self.latest: dict[LineKind, LogLine] = {}
        self.marker_notes = list(marker_notes)
        self.label_texts: dict[str, None] = {}  # in order of first use
        self._recent_notices: deque[str] = deque(maxlen=20)

    @property
    def n_measurements(self) -> int:
        return sum(self.scans_by_kind[kind] for kind in SAMPLE_KINDS)

    def scan_name(self, frame: int) -> str:
        return "".join(start.name for start in self.scans.between(0, frame + 1, 1))

    def add(self, entry: Entry[Any]) -> None:
        match entry.item:
            case Scan(kind=kind, name=name, stage_um=stage_um, metadata=metadata):
                in_plan = "n_particles" in metadata
                self.scans.add(ScanStart(entry.frame, entry.scan, kind, name, stage_um, in_plan))
                self.scans_by_kind[kind] += 1
            case Gap(n_lost=n_lost, reason=reason):
                self._write(entry, "gap", f"{reason} ({n_lost} lost)" if n_lost else reason)
            case Label(text=text, frame=frame):
                self.label_texts[text] = None
                self._write(entry, "label", text, frame)
            case RunEnd(reason=reason):
                self._write(entry, "info", f"Run ended: {reason}")
            case Note(kind=kind, text=text):
                self._write(entry, kind, text)
                is_new_note = kind == "marker" and text and text not in self.marker_notes
                if is_new_note and len(self.marker_notes) < _MARKER_KEYS:
                    self.marker_notes.append(text)

    def notice(self, entry: Entry[Any], text: str) -> None:
        """The analysis repeats a notice for each scan, and a night's log would hold little else."""
        if text not in self._recent_notices:
            self._recent_notices.append(text)
            self._write(entry, "notice", text)

    def _write(
        self, entry: Entry[Any], kind: LineKind, text: str, frame: int | None = None
    ) -> None:
        line = LogLine(entry.frame if frame is None else frame, entry.unix_s, kind, text)
        self.log.add(line)
        self.latest[kind] = line
