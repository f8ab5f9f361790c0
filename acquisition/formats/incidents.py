"""What happened during a recorded run that its frames do not show."""

from collections import defaultdict
from pathlib import Path

from acquisition.items import Gap, Item, Note
from acquisition.recording import read_frames
from acquisition.wording import counted, first_few

_MOST_NAMED = 5


def incident_notices(recording: Path) -> list[str]:
    """A sentence for each kind of incident, which names the first few."""
    by_kind: dict[str, list[str]] = defaultdict(list)
    with read_frames(recording) as journal:
        for entry in journal.entries(kinds=["gap", "note"]):
            if incident := _incident(entry.item, f"frame {entry.frame:,}"):
                by_kind[incident[0]].append(incident[1])
    return [
        f"{counted(len(told), kind)}: {first_few(told, '; ', _MOST_NAMED)}."
        for kind, told in by_kind.items()
    ]


def _incident(item: Item, where: str) -> tuple[str, str] | None:
    """Its kind, and a few words on it."""
    match item:
        case Note(kind="skip", details={"name": name, "reason": str(reason)}):
            return "skipped particle", f"{name} ({reason.rstrip('.')})"
        case Note(kind="skip", text=text):
            return "skipped file", text.removeprefix("Skipped ").rstrip(".")
        case Note(kind="marker" | "warning" as kind, text=text):
            return kind, f"at {where} ({text.rstrip('.')})"
        case Gap(n_lost=n_lost, reason=reason):
            lost = f"{counted(n_lost, 'frame')} lost: " * (n_lost > 0)
            return "gap", f"before {where} ({lost}{reason.rstrip('.')})"
    return None
