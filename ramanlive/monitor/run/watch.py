"""Keeps up with both feeds from two threads, so that one dead process does not hide the other."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from acquisition.axis import Axis
from acquisition.bus.client import Feed, NoAnswerError
from acquisition.errors import UserError
from inference.results import Results
from ramanlive.monitor.run.findings import REPORTS, Findings
from ramanlive.monitor.run.landmarks import Landmarks
from ramanlive.monitor.run.pulse import Pulse
from ramanlive.monitor.run.sites import Sites
from ramanlive.service.context import MonitorContext
from ramanlive.service.feeds import FramesFeed, ResultsFeed, frames_feed, results_feed
from ramanlive.service.status import AcquisitionStatus, ProcessorStatus

FEED_ERRORS = (NoAnswerError, UserError)
DEAD_AFTER_S = 3.0

_POLL_S = 0.2
_POLLS_SKIPPED_UNWATCHED = 10
_CATCH_UP_ENTRIES = 5_000  # read between two looks at the processor's state
_LANDMARK_KINDS = ("scan", "gap", "note", "label", "run_end")


class Watch:
    """Hold `lock` to read `landmarks` or `findings`."""

    def __init__(self, context: MonitorContext) -> None:
        self.context = context
        self.lock = threading.Lock()
        self.acquisition = Pulse[AcquisitionStatus]()
        self.processor = Pulse[ProcessorStatus]()
        self.landmarks = Landmarks(context.settings.markers)
        self.findings = Findings(Sites(context.sites))
        self.n_pages = 0
        self.n_results_read = 0
        self.acquiring_since = self.analysis_kept_up_at = time.monotonic()
        self._n_frame_entries_read = 0

    def frames(self) -> FramesFeed:
        """A connection of the caller's own, so that its long read holds up nobody else's."""
        return frames_feed(self.context.frames, self.context.keys, DEAD_AFTER_S)

    def results(self) -> ResultsFeed:
        return results_feed(self.context.results, self.context.keys, DEAD_AFTER_S)

    @contextmanager
    def running(self) -> Iterator[None]:
        closing = threading.Event()
        jobs = [
            (self.frames(), self.acquisition, self._read_frames),
            (self.results(), self.processor, self._read_results),
        ]
        # Not joined: a thread may be waiting on a process that has already stopped.
        for job in jobs:
            threading.Thread(target=self._poll, args=(*job, closing), daemon=True).start()
        try:
            yield
        finally:
            closing.set()

    def _poll(
        self,
        feed: Feed[Any, Any],
        pulse: Pulse[Any],
        read: Callable[[Any], bool],
        closing: threading.Event,
    ) -> None:
        with feed:
            while not closing.is_set():
                try:
                    if read(feed):
                        continue
                except FEED_ERRORS as error:
                    pulse.fault = str(error)
                for _ in range(_POLLS_SKIPPED_UNWATCHED):
                    if closing.wait(_POLL_S) or self.n_pages:
                        break

    def _read_frames(self, feed: FramesFeed) -> bool:
        state = feed.state()
        acquiring = state.status.source.state == "acquiring"
        if not acquiring or not self.acquisition.answering:
            self.acquiring_since = time.monotonic()
        self.acquisition.hear(state)
        self.acquisition.time_frames(state.status.last_frame_age_s if acquiring else None)
        start, stop = self._n_frame_entries_read, state.extent.n_entries
        if start < stop:
            for entry in feed.entries(kinds=_LANDMARK_KINDS, start=start, stop=stop):
                with self.lock:
                    self.landmarks.add(entry)
                self._n_frame_entries_read = entry.number + 1
            self._n_frame_entries_read = stop
        return False

    def _read_results(self, feed: ResultsFeed) -> bool:
        """Returns whether more is waiting."""
        n_analysed_before = self.processor.extent.n_frames
        state = feed.state()
        self.processor.hear(state)
        n_analysed = state.extent.n_frames
        if n_analysed > n_analysed_before or n_analysed >= self.acquisition.extent.n_frames:
            self.analysis_kept_up_at = time.monotonic()
        if self.n_pages:
            self.findings.sites.rank_if_due()

        def axis_at(frame: int) -> Axis:
            opening = feed.scan_at(frame)
            assert opening
            return opening.item.best_axis

        start = self.n_results_read
        stop = min(state.extent.n_entries, start + _CATCH_UP_ENTRIES)
        if start >= stop:
            return False
        catching_up = stop < state.extent.n_entries
        entries = list(feed.entries(kinds=["note"], start=start, stop=stop))
        having = REPORTS if catching_up else ()
        entries += feed.entries(
            kinds=["results"], having=having, light=True, start=start, stop=stop
        )
        for entry in sorted(entries, key=lambda entry: entry.number):
            with self.lock:
                self._add_result(entry, axis_at)
            self.n_results_read = entry.number + 1
        self.n_results_read = stop
        return catching_up

    def _add_result(self, entry: Any, axis_at: Callable[[int], Axis]) -> None:
        if not isinstance(entry.item, Results):
            self.landmarks.add(entry)
            return
        self.findings.add(entry, axis_at)
        for notice in entry.item.notices:
            self.landmarks.notice(entry, notice)
