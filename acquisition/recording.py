"""A recording is a folder: raw frames and results in a journal each, the settings, and logs."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from acquisition.errors import UserError
from acquisition.items import Frames, Gap, Item, Note, RunEnd, Scan, join_frames
from acquisition.journal import PAGE_BYTES, JournalReader
from acquisition.paths import is_file
from acquisition.stored import SpectraFile, StoredScan
from acquisition.wire import FRAMES_CODEC

FRAMES_FILE = "frames.sqlite"
RESULTS_FILE = "results.sqlite"
SETTINGS_FILE = "settings.json"
CALIBRATION_FILE = "calibration.json"
MODELS_FOLDER = "models"  # the versions that were learnt during the run


def is_recording(path: Path) -> bool:
    return is_file(path / FRAMES_FILE)


def read_frames(path: Path) -> JournalReader[Item]:
    if not is_recording(path):
        raise UserError(f"{path} is not a recording. Name the folder that holds {FRAMES_FILE}.")
    return JournalReader(path / FRAMES_FILE, FRAMES_CODEC)


def count_lost(journal: JournalReader[Item]) -> int:
    """The frames that the instrument is known to have lost."""
    gaps = (entry.item for entry in journal.entries(kinds=["gap"]))
    return sum(gap.n_lost for gap in gaps if isinstance(gap, Gap))


def stored_settings(path: Path) -> dict[str, Any]:
    """The tables of service.toml with which the recording was made."""
    try:
        settings: dict[str, Any] = json.loads((path / SETTINGS_FILE).read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(
            f"{path / SETTINGS_FILE} cannot be read ({error}). Copy the whole recording folder, "
            "or give --settings."
        ) from error
    return settings


def open_recording(path: Path) -> SpectraFile:
    """The recording as it stands now. It may still be growing."""
    with read_frames(path) as journal:
        extent, n_lost = journal.extent(), count_lost(journal)
        landmarks = list(journal.entries(kinds=["scan", "note"], stop=extent.n_entries))
    starts = [(entry, entry.item) for entry in landmarks if isinstance(entry.item, Scan)]
    ends = [(entry.number, entry.frame) for entry, _ in starts[1:]]
    ends.append((extent.n_entries, extent.n_frames))
    scans = [
        StoredScan(
            scan,
            n_frames=stop_frame - entry.frame,
            # The first scan also brings the notes that were made before it.
            items=partial(_items, path, entry.number if entry.scan else 0, stop, len(scan.axis)),
        )
        for (entry, scan), (stop, stop_frame) in zip(starts, ends, strict=False)
    ]
    items = [entry.item for entry in landmarks]
    notices = []
    if not extent.ended:
        notices.append("The run is still going, or was cut off. These are its frames so far.")
    if any(isinstance(item, Note) and "wrong_length" in item.details for item in items):
        notices.append(
            f"Some frames do not fit their axis and read as zeros. {FRAMES_FILE} has their counts."
        )
    return SpectraFile(path, "ramanlive recording", scans, n_lost, notices)


def _items(path: Path, start: int, stop: int, n_points: int) -> Iterator[Item]:
    with read_frames(path) as journal:
        items = (entry.item for entry in journal.entries(start=start, stop=stop))
        yield from _in_large_blocks(
            _fitted(item, n_points) if isinstance(item, Frames) else item
            for item in items
            if not isinstance(item, Scan | RunEnd)
        )


def _fitted(frames: Frames, n_points: int) -> Frames:
    if frames.counts.shape[1] == n_points:
        return frames
    zeros = np.zeros((len(frames), n_points), frames.counts.dtype)
    return Frames(zeros, frames.time_s, frames.coordinates)


def _in_large_blocks(items: Iterable[Item]) -> Iterator[Item]:
    """A slow camera's blocks are one frame each, which is too few to analyse at speed."""
    blocks: list[Frames] = []
    n_bytes = 0
    for item in items:
        if isinstance(item, Frames):
            blocks.append(item)
            n_bytes += item.counts.nbytes
        if blocks and (n_bytes >= PAGE_BYTES or not isinstance(item, Frames)):
            yield join_frames(blocks)
            blocks, n_bytes = [], 0
        if not isinstance(item, Frames):
            yield item
    if blocks:
        yield join_frames(blocks)
