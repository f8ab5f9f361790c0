"""The one analysis core. Live runs, replays and `analyze` all feed it the same items."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from acquisition.errors import UserError
from acquisition.items import SAMPLE_KINDS, Frames, Label, Scan
from acquisition.log import log
from inference.block import UNUSABLE, Block
from inference.compiling import announcing_compilation
from inference.models.results import BandTrace, Classified, Regressed
from inference.picocavities import Picocavities
from inference.picocavities import model_files as picocavity_files
from inference.results import Results, StepOutput
from inference.screening import screen
from inference.settings import AnalysisSettings
from inference.user_step import UserStep

if TYPE_CHECKING:
    from inference.models.live import LiveModel

__all__ = ["AnalysisSettings", "Pipeline", "model_files"]


_TRACKING = "Tracking"


class _Step(Protocol):
    def start(self, scan: Scan) -> None: ...

    def process(self, block: Block) -> Classified | Regressed | BandTrace | StepOutput: ...


def model_files(settings: AnalysisSettings) -> list[Path]:
    """Every file, besides the frames, on which the results depend."""
    return [
        *(picocavity_files(settings) if settings.tracking.enabled else []),
        *(model.path for model in settings.models),
        *(step.file for step in settings.steps),
    ]


class Pipeline:
    """Causal, and independent of block size. Only learnt labels carry over from scan to scan.

    Making one loads the models and compiles the kernels. If `tolerant`, as in a live run, an
    analysis that fails is reported in the results' notices and left out until the next scan. A
    user's own step is always treated so.
    """

    def __init__(
        self,
        settings: AnalysisSettings,
        *,
        tolerant: bool = False,
        keep_residual: bool = True,
        versions_folder: Path | None = None,
    ) -> None:
        self._settings, self._tolerant = settings, tolerant
        self._notices: list[str] = []
        self._picocavities: Picocavities | None = None
        self._steps: dict[str, _Step] = {}
        self._models: list[LiveModel] = []
        with announcing_compilation():
            self._load(keep_residual, versions_folder)
        self.load_failures = tuple(self._notices)
        self._failed: set[str] = set()
        self._is_tracking = False

    def _load(self, keep_residual: bool, versions_folder: Path | None) -> None:
        settings = self._settings
        if settings.tracking.enabled:
            load = partial(Picocavities, settings, keep_residual)
            self._picocavities = self._attempt(_TRACKING, load)
        if settings.models or settings.bands:
            from inference.models import live  # a run that only tracks starts sooner without it

            for model in settings.models:
                make = partial(live.LiveModel, model, versions_folder)
                self._models += filter(None, [self._add(f"Model {model.name}", make)])
            for band in settings.bands:
                self._add(f"Band {band.name}", partial(live.LiveBand, band))
        for step in settings.steps:
            self._add(f"Step {step.name}", partial(UserStep, step))

    @property
    def signal_snr(self) -> float | None:
        """The strongest background line in the latest frame, if that was tracked."""
        if self._picocavities and self._is_tracking and _TRACKING not in self._failed:
            return self._picocavities.signal_snr
        return None

    def start(self, scan: Scan, first_frame: int) -> None:
        self._scan, self._next_frame = scan, first_frame
        self._notices = list(self.load_failures)
        self._failed = set() if scan.kind in SAMPLE_KINDS else set(self._steps)
        self._is_tracking = scan.kind == "series" or (
            scan.kind == "map" and self._settings.tracking.maps
        )
        if self._picocavities and self._is_tracking:
            self._run(_TRACKING, partial(self._picocavities.start, scan.best_axis))
        for title, step in self._steps.items():
            self._run(title, partial(step.start, scan))

    def process(self, frames: Frames) -> Results:
        """`frames` is not empty."""
        block = screen(frames, self._scan, self._next_frame)
        self._next_frame += len(block)
        results = self._track(block)
        for title, step in self._steps.items():
            match self._run(title, partial(step.process, block)):
                case None:
                    pass
                case Classified() as classified:
                    results.classified.append(classified)
                case Regressed() as regressed:
                    results.regressed.append(regressed)
                case BandTrace() as trace:
                    results.bands.append(trace)
                case output:
                    results.steps.append(output)
        return self._with_notices(results)

    def finish(self) -> Results:
        """End the scan, closing its tracks and events."""
        nothing = Frames(np.empty((0, len(self._scan.axis)), np.float32), np.empty(0))
        return self._with_notices(self._track(screen(nothing, self._scan, self._next_frame)))

    def learn(self, label: Label) -> list[str]:
        """Refit the models that learn from labels. Returns what they have to tell the user."""
        block = screen(Frames(label.counts[None], np.zeros(1)), label.scan, label.frame)
        if self._models and int(block.flags[0]) & UNUSABLE:
            return [f"Frame {label.frame} holds no spectrum, so nothing was learnt from it."]
        lesson = (
            label.text,
            block.spectra[0],
            label.scan.best_axis,
            label.scan.background is not None,
        )
        said = (self._attempt("Learning", partial(model.learn, *lesson)) for model in self._models)
        return [notice for notice in said if notice]

    def _add[StepT: _Step](self, title: str, make: Callable[[], StepT]) -> StepT | None:
        step = self._attempt(title, make)
        if step is not None:
            self._steps[title] = step
        return step

    def _track(self, block: Block) -> Results:
        results = None
        if self._picocavities and self._is_tracking:
            results = self._run(_TRACKING, partial(self._picocavities.process, block))
        return Results(block.time_s, block.flags) if results is None else results

    def _with_notices(self, results: Results) -> Results:
        results.notices.extend(self._notices)
        self._notices.clear()
        return results

    def _run[T](self, title: str, work: Callable[[], T]) -> T | None:
        return None if title in self._failed else self._attempt(title, work, self._failed)

    def _attempt[T](
        self, title: str, work: Callable[[], T], failed: set[str] | None = None
    ) -> T | None:
        try:
            return work()
        except Exception as error:
            if not (self._tolerant or title.startswith("Step ")):
                raise
            if not isinstance(error, UserError):
                log.exception(f"{title} failed.")
            if failed is not None:
                failed.add(title)
            self._notices.append(f"{title} is off: {error}")
            return None
