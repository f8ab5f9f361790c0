"""Tells the console how a run is getting on."""

from acquisition.items import Frames, Item, Note, Scan, ScanEnd
from acquisition.log import log
from acquisition.wording import counted

_ENDINGS = {"complete": "", "finished": " (the run was stopped)"}


class Narrator:
    """A line for each scan of a plan's particle, and for each note that is good news."""

    def __init__(self) -> None:
        self._title: str | None = None
        self._n_frames = 0

    def hear(self, item: Item, n_events: int | None = None, is_new: bool = True) -> None:
        """`n_events` is that of the current scan, if it is tracked."""
        match item:
            case Scan(kind="series", metadata={"particle": number, "n_particles": n_particles}):
                self._title, self._n_frames = f"{item.name} ({number} of {n_particles})", 0
            case Scan():
                self._title = None
            case Frames():
                self._n_frames += len(item)
            case ScanEnd(reason=reason) if self._title and is_new:
                events = "" if n_events is None else f", {counted(n_events, 'event')}"
                why = _ENDINGS.get(reason, f" ({reason.rstrip('.')})")
                log.info(f"{self._title}: {counted(self._n_frames, 'frame')}{events}{why}.")
            case Note(kind="info", text=text) if is_new:
                log.info(text)
