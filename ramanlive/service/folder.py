"""Making a run's recording folder, or taking it up again."""

import json
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from acquisition.disk import free_bytes, require_local_disk
from acquisition.errors import UserError
from acquisition.journal import create_journal
from acquisition.recording import SETTINGS_FILE
from ramanlive.settings import Settings, as_tables


def unused_name(folder: Path) -> Path:
    start = time.strftime("%Y-%m-%d_%H%M%S")
    names = (start if number == 1 else f"{start}_{number}" for number in count(1))
    return next(folder / name for name in names if not (folder / name).exists())


def require_usable_disk(recording: Path, settings: Settings) -> None:
    require_local_disk(recording)
    if (free_mb := free_bytes(recording) / 1e6) < settings.recording.min_free_mb:
        raise UserError(
            f"The disk that holds {recording} has only {free_mb:.0f} MB free, which is under "
            "recording.min_free_mb. Free some space, or record elsewhere with --recording."
        )


def create(recording: Path, settings: Settings, journals: Sequence[str], run_id: str) -> None:
    if recording.exists() and (recording.is_file() or any(recording.iterdir())):
        raise UserError(
            f"{recording} already exists, and nothing overwrites a recording. Give --recording "
            "a new path, or carry on with `ramanlive run --resume`."
        )
    recording.mkdir(parents=True, exist_ok=True)
    with (recording / SETTINGS_FILE).open("x", encoding="utf-8") as file:
        json.dump(as_tables(settings), file, indent=2)
    (recording / "made_by.txt").write_text(f"ramanlive {version('ramanlive')}\n", encoding="utf-8")
    if settings.calibration:
        shutil.copyfile(settings.calibration, recording / "calibration.json")
    for name in journals:
        create_journal(recording / name, run_id)


@contextmanager
def in_sole_use(recording: Path) -> Iterator[None]:
    """The system lets go of the lock when its holder dies."""
    lock = FileLock(recording / ".lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"{recording} is in use by a running service. Stop that first.") from None
    try:
        yield
    finally:
        lock.release()
