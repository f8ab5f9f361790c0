"""Recordings in which frames were labelled, or single spectra were measured under a name."""

from pathlib import Path

from acquisition.errors import UserError
from acquisition.formats.reader import open_file
from acquisition.items import Label
from acquisition.recording import read_frames
from ramanlive.learning.data.rows import DataOptions, Row


def latest_labels(path: Path) -> dict[int, Label]:
    """By frame."""
    with read_frames(path) as journal:
        items = (entry.item for entry in journal.entries(kinds=["label"]))
        return {item.frame: item for item in items if isinstance(item, Label)}


def labelled_rows(path: Path, options: DataOptions, batch: str | None) -> list[Row]:
    scans, latest = open_file(path, options.read).scans, latest_labels(path)
    rows, first = [], 0
    for index, stored in enumerate(scans):
        frames = range(first, first + stored.n_frames)
        first = frames.stop
        found = {}
        if stored.scan.kind == "single":
            spectra = (counts for block in stored.blocks() for counts in block.counts)
            found = {n: (stored.scan.name, y) for n, y in zip(frames, spectra, strict=True)}
        found |= {n: (label.text, label.counts) for n, label in latest.items() if n in frames}
        rows += [
            Row(
                f"{path}, frame {n}",
                stored.scan,
                y,
                text.strip(),
                batch,
                f"{path}/{index}",
                is_recorded=True,
            )
            for n, (text, y) in sorted(found.items())
            if text.strip()
        ]
    if not rows:
        raise UserError(
            f"{path} has no labelled spectra. During a run, label frames on the monitor, or "
            "measure once under each sample's name."
        )
    return rows
