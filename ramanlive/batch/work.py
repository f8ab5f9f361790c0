"""What a worker does: split one input into tasks, and analyse a task's scans into a part.

The analysis is imported on first use, so that a process which only hands out work stays small.
"""

import hashlib
import json
import threading
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acquisition.errors import UserError
from acquisition.export.output import replacing
from acquisition.formats.reader import open_file
from acquisition.items import SAMPLE_KINDS
from acquisition.paths import exists, is_dir
from acquisition.recording import is_recording, read_frames
from acquisition.stored import SpectraFile, StoredScan
from ramanlive.batch.folders import PARTS_FOLDER, files_of, take
from ramanlive.batch.method import Method
from ramanlive.batch.part import Part
from ramanlive.batch.waterfall import SMALL_ARCHIVE_SCANS

if TYPE_CHECKING:
    from inference.pipeline import Pipeline

_FEWEST_FRAMES_IN_TASK = 100  # single spectra are not worth a task each
_LONG_FRAMES = 20_000  # take seconds: worth a progress bar, and not worth analysing twice
_thread = threading.local()


@dataclass(frozen=True)
class Job:
    """One input. All paths are absolute."""

    path: Path
    folder: Path
    method: Method = field(hash=False)
    n_reported_inputs: int  # 0 if there is to be no report
    run: str  # tells what a worker has loaded for this run from what it loaded for another


@dataclass(frozen=True)
class Task:
    job: Job
    scans: range
    first_frame: int
    n_frames: int
    part: Path
    drawn: tuple[int, ...]  # the scans that keep a waterfall for the report
    is_done: bool


@dataclass(frozen=True)
class Survey:
    tasks: list[Task]
    n_resumed_scans: int
    notices: list[str]
    method: dict[str, Any]


def survey(job: Job) -> Survey:
    """Split the input, and see what is done. A short one is analysed now, while it is open."""
    if not is_dir(job.folder.parent):
        raise UserError(
            f"A worker cannot see {job.folder.parent}. Give --out a folder that every worker "
            "reaches by the same path."
        )
    identity, n_labels = _identity(job.path), _n_labels_to_learn(job)
    file, method = _opened(job), job.method.describe()
    fingerprint = hashlib.sha256(json.dumps([identity, n_labels, method]).encode()).hexdigest()[:16]
    tasks, first_frame, all_drawn = [], 0, _drawn_scans(job, file)
    # What a model learns from a label lasts into later scans.
    for scans in [range(len(file.scans))] if n_labels else _split(file):
        n_frames = sum(file.scans[number].n_frames for number in scans)
        part = job.folder / PARTS_FOLDER / f"{fingerprint}-{scans.start}-{scans.stop}-{n_frames}"
        drawn = tuple(number for number in scans if number in all_drawn)
        is_done = Part(part).is_sound()
        tasks.append(Task(job, scans, first_frame, n_frames, part, drawn, is_done))
        first_frame += n_frames
    n_resumed = sum(len(task.scans) for task in tasks if task.is_done)
    take(job.folder, job.path)
    if len(tasks) == 1 and not tasks[0].is_done and file.n_frames <= _LONG_FRAMES:
        analyse(tasks[0])
        tasks = [replace(tasks[0], is_done=True)]
    notices = [*file.notices, *job.method.notices, *_changed_models(job.path, method["sha256"])]
    return Survey(tasks, n_resumed, notices, method)


def analyse(task: Task, advance: Callable[[int], None] | None = None) -> None:
    from ramanlive.batch.scans import analyse_scans

    # A cluster may run a task twice, so each attempt has a draft of its own.
    with replacing(task.part, uuid.uuid4().hex[:8]) as draft, draft.open("wb") as file:
        analyse_scans(
            _opened(task.job).scans[task.scans.start : task.scans.stop],
            _pipeline(task),
            file,
            task.scans.start,
            task.first_frame,
            task.drawn,
            advance,
        )


def reopen(job: Job, scan: int) -> StoredScan:
    return _opened(job).scans[scan]


@lru_cache(maxsize=1)
def _opened(job: Job) -> SpectraFile:
    """Listing a night's scans takes longer than analysing one of them."""
    return open_file(job.path, job.method.reading)


def _pipeline(task: Task) -> Pipeline:
    """Loading one takes a fifth as long as a scan, so it is kept unless it can remember things."""
    from inference.pipeline import Pipeline

    settings = task.job.method.settings
    wanted = (task.job.run, settings, bool(task.drawn))
    if settings.steps or _n_labels_to_learn(task.job):
        return Pipeline(settings, keep_residual=bool(task.drawn))
    if getattr(_thread, "loaded_for", None) != wanted:
        _thread.pipeline = Pipeline(settings, keep_residual=bool(task.drawn))
        _thread.loaded_for = wanted
    pipeline: Pipeline = _thread.pipeline
    return pipeline


def _drawn_scans(job: Job, file: SpectraFile) -> set[int]:
    """In a large archive, the few that the report picks are analysed again instead."""
    lengths = {
        n: each.n_frames for n, each in enumerate(file.scans) if each.scan.kind in SAMPLE_KINDS
    }
    is_small = job.n_reported_inputs * len(lengths) <= SMALL_ARCHIVE_SCANS
    too_few = 0 if is_small else _LONG_FRAMES
    return {n for n, n_frames in lengths.items() if job.n_reported_inputs and n_frames > too_few}


def _identity(path: Path) -> object:
    """Changes when the input does."""
    if is_recording(path):  # it only ever grows, so its finished scans stay as they are
        with read_frames(path) as journal:
            return journal.run_id
    states = {file.name: file.stat() for file in files_of(path)}
    return {name: (s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in states.items()}


def _changed_models(path: Path, sha256_by_file: dict[str, str]) -> list[str]:
    stored = path / "model_hashes.json"
    live = json.loads(stored.read_bytes()) if is_recording(path) and exists(stored) else {}
    return [
        f"{file} has changed since the run, so these results may differ from the live ones."
        for file, sha256 in sha256_by_file.items()
        if live.get(file, sha256) != sha256
    ]


def _n_labels_to_learn(job: Job) -> int:
    if not is_recording(job.path) or not any(model.learn for model in job.method.settings.models):
        return 0
    with read_frames(job.path) as journal:
        return sum(1 for _ in journal.entries(kinds=["label"]))


def _split(file: SpectraFile) -> Iterator[range]:
    first = n_frames = 0
    for stop, stored in enumerate(file.scans, 1):
        n_frames += stored.n_frames
        if n_frames >= _FEWEST_FRAMES_IN_TASK or stop == len(file.scans):
            yield range(first, stop)
            first, n_frames = stop, 0
