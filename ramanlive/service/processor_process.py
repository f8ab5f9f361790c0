"""The processor's process: follows the frames, and stores and publishes the results."""

import gc
import hashlib
import json
import threading
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from acquisition.bus.client import NoAnswerError, Subscription
from acquisition.bus.protocol import Address
from acquisition.bus.server import FeedServer
from acquisition.commands import Finish
from acquisition.errors import UserError
from acquisition.items import Item, Note, RunEnd
from acquisition.journal import JournalWriter, WriteError
from acquisition.log import log
from acquisition.recording import MODELS_FOLDER, RESULTS_FILE
from inference.pipeline import Pipeline, model_files
from ramanlive.service.feeds import (
    RESULTS_CODEC,
    FramesFeed,
    ResultItem,
    frames_feed,
    read_results,
)
from ramanlive.service.link import Link, Report
from ramanlive.service.processor import Processor
from ramanlive.service.status import ProcessorStatus, analyses_of
from ramanlive.settings import Settings, parse_settings

_FEEDBACK_INTERVAL_S = 0.1
_REQUEST_TIMEOUT_S = 2.0


class _Processing:
    def __init__(self, link: Link, settings: Settings, frames: FramesFeed) -> None:
        self._link, self._settings, self._frames = link, settings, frames
        self._processor: Processor | None = None
        self._subscription: Subscription[Item] | None = None

    def status(self) -> ProcessorStatus:
        recent = self._processor.recent_latencies_ms.copy() if self._processor else None
        p50_ms, p99_ms = np.percentile(recent, [50, 99]).tolist() if recent else (None, None)
        return ProcessorStatus(
            str(self._link.job.recording),
            analyses_of(self._settings),
            p50_ms,
            p99_ms,
            self._subscription.n_malformed if self._subscription else 0,
        )

    def run(self, processor: Processor) -> None:
        """Until every frame of the run is analysed, or the supervisor will wait no longer."""
        self._processor = processor
        threading.Thread(target=self._send_feedback, args=(processor,), daemon=True).start()
        link = self._link
        try:
            # With the supervisor dead, a local acquisition is ending too, and is worth waiting for.
            while not link.exit.is_set() or (
                link.orphaned.is_set() and not link.job.is_acquired_elsewhere
            ):
                try:
                    if self._step(processor):
                        self._frames.send(Finish())  # acquisition need serve us no longer
                        return
                except NoAnswerError:
                    if link.orphaned.is_set():
                        return
        finally:
            if self._subscription:
                self._subscription.close()

    def _step(self, processor: Processor) -> bool:
        """Returns whether the run is over."""
        if self._subscription is None:
            self._subscription = self._frames.follow(processor.rewind(self._frames))
        entries = self._subscription.receive(timeout_s=0.5)
        processor.consume(entries)
        if entries and not isinstance(entries[-1].item, RunEnd):
            return False
        # A resumed run has an old RunEnd in it, and a full disk leaves no room for one.
        state = self._frames.state()
        is_over = state.extent.ended or state.status.error is not None
        return is_over and self._subscription.next >= state.extent.n_entries

    def _send_feedback(self, processor: Processor) -> None:
        sent = None
        job, keys = self._link.job, self._settings.bus.keys
        with frames_feed(job.frames, keys, _REQUEST_TIMEOUT_S) as feed:
            while not self._link.exit.wait(_FEEDBACK_INTERVAL_S):
                if (feedback := processor.feedback) and feedback is not sent:
                    with suppress(NoAnswerError, UserError):
                        feed.send(feedback)
                        sent = feedback


def run(link: Link) -> None:
    job, settings = link.job, parse_settings(link.job.tables)
    if job.skip_steps and settings.steps:
        log.warning("The processor keeps dying, so it now runs without your own steps.")
        settings = settings.model_copy(update={"steps": []})
    address, keys = Address(settings.bus.host, job.results.port), settings.bus.keys
    with (
        closing(JournalWriter(job.recording / RESULTS_FILE, RESULTS_CODEC)) as writer,
        read_results(job.recording) as results,
        frames_feed(job.frames, keys, _REQUEST_TIMEOUT_S) as frames,
    ):
        frames.run_id = results.run_id  # never mix in the frames of another run
        processing = _Processing(link, settings, frames)
        with closing(FeedServer(address, keys, results, processing.status)) as server:

            def write(item: ResultItem, source: int) -> None:
                server.publish(writer.append(item, source))

            last = results.last()
            last_source = -1 if last is None or last.source is None else last.source
            if last and not isinstance(last.item, RunEnd | Note):
                write(
                    Note("warning", "The analysis was restarted. No frame was lost."), last_source
                )
            processor = Processor(_load_pipeline(settings, job.recording), write, last_source)
            for path in _changed_models(settings, job.recording):
                warning = (
                    f"{path} has changed since this run began. Results now follow the new one."
                )
                log.warning(warning)
                write(Note("warning", warning), last_source)
            gc.freeze()  # a full collection of all that was imported would delay a frame by 50 ms
            link.report(Report("ready"))
            error = None
            try:
                processing.run(processor)
            except WriteError as failure:
                error = str(failure)
            p50_ms, p99_ms = map(processor.latencies.percentile_ms, (50, 99))
            link.report(Report("ended", error, latency_p50_ms=p50_ms, latency_p99_ms=p99_ms))
            link.exit.wait()


def _load_pipeline(settings: Settings, recording: Path) -> Pipeline:
    pipeline = Pipeline(settings, tolerant=True, versions_folder=recording / MODELS_FOLDER)
    for failure in pipeline.load_failures:
        log.warning(failure)
    return pipeline


def _changed_models(settings: Settings, recording: Path) -> list[str]:
    """Since the first call for this recording, which stores their hashes."""
    files = [path for path in model_files(settings) if path.is_file()]
    hashes = {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
    hashes_file = recording / "model_hashes.json"
    with suppress(OSError, ValueError):  # not written yet, or cut short by a kill
        stored = json.loads(hashes_file.read_bytes())
        return [path for path, digest in hashes.items() if stored.get(path, digest) != digest]
    hashes_file.write_text(json.dumps(hashes, indent=2), encoding="utf-8")
    return []
