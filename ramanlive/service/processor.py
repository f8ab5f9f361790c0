"""Turns the entries of the frames stream into entries of the results stream.

Each result names the last entry that went into it. After a restart the scan is analysed again from
its start, and only what lies beyond that entry is written: the same results, with no duplicates.
"""

import time
from collections import deque
from collections.abc import Callable, Sequence
from itertools import groupby

from acquisition.commands import Feedback
from acquisition.history import History
from acquisition.items import Frames, Item, Label, Note, RunEnd, Scan, ScanEnd, join_frames
from acquisition.log import log
from acquisition.wire import Entry
from inference.pipeline import Pipeline
from inference.results import Results
from ramanlive.service.feeds import ResultItem
from ramanlive.service.latency import LatencyHistogram
from ramanlive.service.narrator import Narrator

_RECENT_BLOCKS = 200


class Processor:
    def __init__(
        self, pipeline: Pipeline, write: Callable[[ResultItem, int], None], last_source: int
    ) -> None:
        """`last_source` is the last entry of the frames that is already in the results, or -1."""
        self._pipeline, self._write, self._last_source = pipeline, write, last_source
        self.latencies = LatencyHistogram()
        self.recent_latencies_ms: deque[float] = deque(maxlen=_RECENT_BLOCKS)
        self.feedback: Feedback | None = None
        self._told = set(pipeline.load_failures)
        self._narrator = Narrator()
        self._is_tracked = False
        self._open_events: set[int] = set()
        self._n_events = self._n_analysed = 0

    def rewind(self, frames: History[Item]) -> int:
        """Learn the labels of earlier scans again. Returns the entry from which to follow."""
        scan = frames.last("scan", stop=self._last_source + 1)
        start = scan.number if scan else 0
        self.consume(list(frames.entries(kinds=["label"], stop=start)))
        return start

    def consume(self, entries: Sequence[Entry[Item]]) -> None:
        def joinable(entry: Entry[Item]) -> object:
            if isinstance(entry.item, Frames):
                return entry.item.counts.shape[1], entry.number <= self._last_source
            return entry.number

        for _, group in groupby(entries, joinable):
            batch = list(group)
            output = self._analyse(batch)
            if output is not None and batch[-1].number > self._last_source:
                self._write(output, batch[-1].number)
                self._time(batch)
            n_events = self._n_events if self._is_tracked else None
            for entry in batch:
                self._narrator.hear(entry.item, n_events, entry.number > self._last_source)

    def _analyse(self, batch: list[Entry[Item]]) -> ResultItem | None:
        entry = batch[0]
        match entry.item:
            case Frames():
                blocks = [entry.item for entry in batch if isinstance(entry.item, Frames)]
                return self._noted(self._pipeline.process(join_frames(blocks)), entry.scan)
            case Scan() as scan:
                self._pipeline.start(scan, entry.frame)
                self._open_events, self._n_events, self._n_analysed = set(), 0, 0
                return scan
            case ScanEnd():
                return self._noted(self._pipeline.finish(), entry.scan)
            case Label() as label:
                notices = self._pipeline.learn(label)
                return Note("info", " ".join(notices)) if notices else None
            case RunEnd() as end:
                return end
        return None

    def _noted(self, results: Results, scan: int) -> Results:
        self._n_analysed += len(results)
        self._is_tracked = results.noise is not None
        for event in results.events:
            self._n_events = max(self._n_events, event.event + 1)
            self._open_events.add(event.event)
            if event.closed:
                self._open_events.remove(event.event)
        self.feedback = Feedback(
            scan,
            self._n_analysed,
            bool(self._open_events),
            self._n_events,
            self._pipeline.signal_snr,
        )
        for notice in results.notices:
            if notice not in self._told:
                self._told.add(notice)
                log.warning(notice)
        return results

    def _time(self, batch: list[Entry[Item]]) -> None:
        now = time.time()
        for entry in batch:
            if isinstance(entry.item, Frames):
                latency_ms = (now - entry.unix_s) * 1000
                self.latencies.add(latency_ms, len(entry.item))
                self.recent_latencies_ms.append(latency_ms)
