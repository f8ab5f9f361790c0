"""`analyze`: every input through the workers, and then its tables."""

import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

from acquisition.errors import UserError
from acquisition.executor import finished, open_executor
from inference.correlation.modes import read_modes
from ramanlive.batch import folders, work
from ramanlive.batch.analysed import Analysed
from ramanlive.batch.method import Choices
from ramanlive.batch.part import Part
from ramanlive.batch.tables import Tables
from ramanlive.batch.wording import by_subject
from ramanlive.batch.work import Job, Survey, Task

# Less than this is analysed before a worker process could start.
SMALL_JOB_BYTES = 64_000_000


@dataclass
class Outcome:
    """What became of one input. It may have both results and errors, if only some scans fail."""

    path: Path
    folder: Path
    analysed: Analysed | None = None
    n_resumed_scans: int = 0
    errors: list[str] = field(default_factory=list)


def analyse_files(
    paths: Sequence[Path],
    out: Path,
    choices: Choices,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    advance: Callable[[float], None] = lambda share: None,
) -> list[Outcome]:
    """Write each input's tables under `out`. `advance` is told each further share of the work."""
    inputs, out = list(dict.fromkeys(map(folders.canonical, paths))), out.resolve()
    modes = choices.method().settings.correlation.modes
    if modes and report:
        read_modes(modes)  # a mistake in it must not wait for the end of a long run
    folders.prepare(out, [*inputs, *choices.paths.values()], report)
    sizes = [1 + sum(file.stat().st_size for file in folders.files_of(path)) for path in inputs]
    if jobs is None and sum(sizes) < SMALL_JOB_BYTES:
        jobs = 1
    outcomes = list(map(Outcome, inputs, folders.assign_folders(inputs, out), strict=True))
    progress: dict[Job, _Progress] = {}
    run = uuid.uuid4().hex
    for outcome, size in zip(outcomes, sizes, strict=True):
        try:
            method = choices.method(outcome.path)
        except UserError as error:
            outcome.errors.append(str(error))
            continue
        job = Job(outcome.path, outcome.folder, method, len(inputs) * report, run)
        progress[job] = _Progress(job, outcome, size / sum(sizes), advance)

    with open_executor(1) as here, open_executor(jobs, scheduler) as workers:

        def executor_for(n_tasks: int) -> Executor:
            return workers if scheduler or (n_tasks > 1 and jobs != 1) else here

        for job, surveyed in finished(executor_for(len(progress)), work.survey, progress):
            progress[job].surveyed(surveyed.exception() or surveyed.result())
        tasks = [task for each in progress.values() for task in each.waiting]
        analyse: Callable[[Task], None] = work.analyse
        if executor_for(len(tasks)) is here:
            analyse = partial(_analyse_here, progress)
        for task, ended in finished(executor_for(len(tasks)), analyse, tasks):
            progress[task.job].ended(task, ended.exception())
    return outcomes


def report_on(
    outcomes: Sequence[Outcome], out: Path, figures: Literal["svg", "png"] | None = None
) -> Path | None:
    """Write the report, if any input gave results."""
    from ramanlive.report.analysis import write_report

    analysed = [outcome.analysed for outcome in outcomes if outcome.analysed]
    errors = by_subject({outcome.path: outcome.errors for outcome in outcomes})
    return write_report(analysed, out, errors, figures) if analysed else None


def _analyse_here(progress: dict[Job, _Progress], task: Task) -> None:
    """In this process, the bar can move during a long scan."""
    work.analyse(task, partial(progress[task.job].advance, task))


class _Progress:
    """Follows one input's tasks, and writes its tables when the last has ended."""

    def __init__(
        self, job: Job, outcome: Outcome, share: float, advance: Callable[[float], None]
    ) -> None:
        self._job, self._outcome, self._share, self._advance = job, outcome, share, advance
        self.waiting: dict[Task, int] = {}  # with the frames that each has left
        self._failed: dict[Task, str] = {}

    def surveyed(self, survey: Survey | BaseException) -> None:
        if isinstance(survey, BaseException):
            self._advance(self._share)
            self._fail(_explained(survey))
            return
        self._survey = survey
        self._outcome.n_resumed_scans = survey.n_resumed_scans
        self.waiting = {task: task.n_frames for task in survey.tasks if not task.is_done}
        self._frame_share = self._share / max(sum(task.n_frames for task in survey.tasks), 1)
        self._advance(self._share - self._frame_share * sum(self.waiting.values()))
        self._write_if_complete()

    def advance(self, task: Task, n_frames: int) -> None:
        self.waiting[task] -= n_frames
        self._advance(n_frames * self._frame_share)

    def ended(self, task: Task, error: BaseException | None) -> None:
        self._advance(self.waiting.pop(task) * self._frame_share)
        if error is not None:
            self._failed[task] = _explained(error)
        self._write_if_complete()

    def _write_if_complete(self) -> None:
        if self.waiting:
            return
        tasks = self._survey.tasks
        errors = {
            f"scan {scan}": [self._failed[task]] if task in self._failed else []
            for task in tasks
            for scan in task.scans
        }
        for message in by_subject(errors, unnamed_if_all=True):
            self._fail(message)
        if not self._failed or len(self._failed) < len(tasks):
            try:
                self._write([task.part for task in tasks if task not in self._failed])
            except (UserError, OSError) as error:
                self._fail(_explained(error))

    def _write(self, parts: list[Path]) -> None:
        job, survey = self._job, self._survey
        tables = Tables([Part(path) for path in parts])
        reopen = partial(work.reopen, job)
        analysed = Analysed(job.folder.name, tables, job.method.settings, survey.notices, reopen)
        written = tables.write_csv(job.folder)
        record = {"notices": analysed.notices, "errors": self._outcome.errors}
        folders.write_record(job.folder, {"input": str(job.path), **survey.method, **record})
        folders.remove_stale(job.folder, [*parts, *written])
        self._outcome.analysed = analysed

    def _fail(self, message: str) -> None:
        self._outcome.errors.append(message)
        folders.release(self._job.folder)


def _explained(error: BaseException) -> str:
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
