"""Making a run's recording folder, or taking it up again."""

import json
import shutil
import time
import uuid
from collections.abc import Sequence
from contextlib import closing
from importlib.metadata import version
from itertools import count
from pathlib import Path

from acquisition.disk import free_bytes, require_local_disk
from acquisition.errors import UserError
from acquisition.items import Note, RunEnd
from acquisition.journal import JournalWriter, create_journal, rewind_journal
from acquisition.paths import exists, is_file
from acquisition.recording import (
    CALIBRATION_FILE,
    FRAMES_FILE,
    RESULTS_FILE,
    SETTINGS_FILE,
    read_frames,
)
from ramanlive.service.feeds import RESULTS_CODEC, read_results
from ramanlive.settings import Settings, as_tables


def unused_name(folder: Path) -> Path:
    start = time.strftime("%Y-%m-%d_%H%M%S")
    names = (start if number == 1 else f"{start}_{number}" for number in count(1))
    return next(folder / name for name in names if not exists(folder / name))


def require_usable_disk(recording: Path, settings: Settings) -> None:
    require_local_disk(recording)
    if (free_mb := free_bytes(recording) / 1e6) < settings.recording.min_free_mb:
        raise UserError(
            f"The disk that holds {recording} has only {free_mb:.0f} MB free, which is under "
            "recording.min_free_mb. Free some space, or record elsewhere with --recording."
        )


def create(recording: Path, settings: Settings, journals: Sequence[str], run_id: str) -> None:
    if exists(recording) and (is_file(recording) or any(recording.iterdir())):
        raise UserError(
            f"{recording} already exists, and nothing overwrites a recording. Give --recording "
            "a new path, or carry on with `ramanlive run --resume`."
        )
    recording.mkdir(parents=True, exist_ok=True)
    with (recording / SETTINGS_FILE).open("x", encoding="utf-8") as file:
        json.dump(as_tables(settings), file, indent=2)
    (recording / "made_by.txt").write_text(f"ramanlive {version('ramanlive')}\n", encoding="utf-8")
    if settings.calibration:
        shutil.copyfile(settings.calibration, recording / CALIBRATION_FILE)
    for name in journals:
        create_journal(recording / name, run_id)


def take_up(recording: Path) -> None:
    """Make a recording ready to be resumed. Its journals reach the disk apart from each other."""
    with read_frames(recording) as frames:
        extent, run_id = frames.extent(), frames.run_id
    if not extent.ended:
        run_id = uuid.uuid4().hex
        rewind_journal(recording / FRAMES_FILE, run_id)
    if exists(recording / RESULTS_FILE):
        rewind_journal(recording / RESULTS_FILE, run_id, extent.n_entries)
        with read_results(recording) as results:
            last = results.last()
        if last and isinstance(last.item, RunEnd):  # or subscribers would stop there
            with closing(JournalWriter(recording / RESULTS_FILE, RESULTS_CODEC)) as writer:
                writer.append(Note("info", "The analysis was resumed."), last.source)
