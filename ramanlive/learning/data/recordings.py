"""Recordings in which frames were labelled, or single spectra were measured under a name."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from acquisition.errors import UserError
from acquisition.formats.reader import open_file
from acquisition.items import Label
from acquisition.recording import read_frames
from ramanlive.learning.data.rows import DataOptions, Row, Rows


def read_recordings(paths: Sequence[Path], options: DataOptions) -> Rows:
    """Where there are several, each is a batch."""
    rows = [row for path in paths for row in _labelled(path, options)]
    if len(paths) == 1:
        rows = [replace(row, batch=None) for row in rows]
    return Rows(rows, list(paths), is_recorded=True)


def _labelled(path: Path, options: DataOptions) -> list[Row]:
    scans = open_file(path, options.read).scans
    with read_frames(path) as journal:
        items = (entry.item for entry in journal.entries(kinds=["label"]))
        latest = {item.frame: item for item in items if isinstance(item, Label)}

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
            Row(f"{path}, frame {n}", stored.scan, y, text.strip(), str(path), f"{path}/{index}")
            for n, (text, y) in sorted(found.items())
            if text.strip()
        ]
    if not rows:
        raise UserError(
            f"{path} has no labelled spectra. During a run, label frames on the monitor, or "
            "measure once under each sample's name."
        )
    return rows
