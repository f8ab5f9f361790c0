"""Feeding stored scans to the analysis."""

from collections.abc import Callable, Container, Iterator, Sequence
from typing import IO

from acquisition.items import Frames, Label
from acquisition.stored import StoredScan
from inference.pipeline import Pipeline
from inference.results import Results
from inference.settings import AnalysisSettings
from ramanlive.batch.folding import ScanFolder
from ramanlive.batch.part import PartWriter
from ramanlive.batch.waterfall import Waterfall, WaterfallSampler

type Advance = Callable[[int], None]  # told how many more frames are done


def analyse_scans(
    scans: Sequence[StoredScan],
    pipeline: Pipeline,
    file: IO[bytes],
    first_scan: int,
    first_frame: int,
    drawn: Container[int] = (),
    advance: Advance | None = None,
) -> None:
    """Write the results of consecutive scans as one part, with waterfalls of those in `drawn`."""
    with PartWriter(file) as part:
        for number, stored in enumerate(scans, first_scan):
            folder = ScanFolder(part, number, stored.scan, first_frame, stored.frame_names)
            sampler = _sampler(stored) if number in drawn else None
            for frames, results in _results(pipeline, stored, first_frame):
                if frames is not None:
                    folder.locate(frames.coordinates)
                    if sampler:
                        sampler.add(frames, results)
                    if advance:
                        advance(len(frames))
                folder.add(results)
            folder.finish(sampler.waterfall() if sampler else None)
            first_frame += stored.n_frames


def make_waterfall(stored: StoredScan, settings: AnalysisSettings) -> Waterfall:
    """For a scan that kept none."""
    sampler = _sampler(stored)
    for frames, results in track_again(stored, settings):
        sampler.add(frames, results)
    return sampler.waterfall()


def track_again(stored: StoredScan, settings: AnalysisSettings) -> Iterator[tuple[Frames, Results]]:
    """Each block with its residual, which parts do not keep."""
    for frames, results in _results(Pipeline(AnalysisSettings(tracking=settings.tracking)), stored):
        if frames is not None:
            yield frames, results


def _sampler(stored: StoredScan) -> WaterfallSampler:
    return WaterfallSampler(stored.scan.best_axis, stored.n_frames)


def _results(
    pipeline: Pipeline, stored: StoredScan, first_frame: int = 0
) -> Iterator[tuple[Frames | None, Results]]:
    pipeline.start(stored.scan, first_frame)
    said: list[str] = []
    for item in stored.items():
        if isinstance(item, Label):
            said += pipeline.learn(item)
        elif isinstance(item, Frames) and len(item):
            yield item, pipeline.process(item)
    last = pipeline.finish()
    last.notices.extend(said)
    yield None, last
