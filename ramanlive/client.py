"""`ramanlive.connect`: a running service, from a notebook or a script."""

import json
import time
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from http.client import HTTPException
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from acquisition import commands
from acquisition.arrays import Array
from acquisition.axis import XUnit
from acquisition.bus.client import Feed, NoAnswerError
from acquisition.bus.protocol import Address, is_loopback
from acquisition.errors import UserError
from acquisition.items import Frames, RunEnd, Scan
from acquisition.journal import JournalReader
from acquisition.recording import FRAMES_FILE, RESULTS_FILE
from acquisition.wire import Entry
from inference.results import Results
from inference.tracking.results import Event
from ramanlive.service.feeds import frames_feed, results_address, results_feed
from ramanlive.service.status import AcquisitionStatus

_REQUEST_TIMEOUT_S = 3.0


@dataclass(frozen=True, eq=False, slots=True)
class Frame:
    frame: int
    scan: int
    time_s: float  # since the scan started
    counts: Array  # (points,), raw and read-only
    x: Array
    x_unit: XUnit


@dataclass(frozen=True, eq=False, kw_only=True)
class ResultBlock(Results):
    """The results of `len(block)` frames from `first_frame`. The last of a scan covers none."""

    first_frame: int
    scan: int
    x: Array
    x_unit: XUnit


@dataclass(frozen=True)
class LiveEvent(Event):
    scan: int


def connect(
    address: str = "http://127.0.0.1:8750",
    *,
    keys: str | PathLike[str] | None = None,
    patience_s: float = 60.0,
) -> Connection:
    """Connect by the monitor's link, or by the bus address, `tcp://HOST:PORT`.

    `keys` is the folder from `ramanlive keys`, if the bus uses one. An iterator waits `patience_s`
    for a service that has stopped answering, and then raises `ConnectionError`.
    """
    if address.startswith("tcp://"):
        frames = Address.parse(address)
        results = results_address(frames)
    else:
        frames, results = _ask_monitor(address, has_keys=keys is not None)
    return Connection(frames, results, None if keys is None else Path(keys), patience_s)


class Connection:
    """Each iterator starts now, or at `from_frame`, misses nothing, and ends with the run."""

    def __init__(
        self, frames: Address, results: Address, keys: Path | None, patience_s: float
    ) -> None:
        self._patience_s = patience_s
        self._frames = frames_feed(frames, keys, _REQUEST_TIMEOUT_S)
        self._results = results_feed(results, keys, _REQUEST_TIMEOUT_S)
        try:
            self._recording = Path(self._patiently_ask(self._frames).status.recording)
        except NoAnswerError as error:
            self.close()
            raise NoAnswerError(
                f"No service answers at {frames}. Check that it is running and, if it has "
                "bus.keys, that you gave the same keys."
            ) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._frames.close()
        self._results.close()

    @property
    def n_frames(self) -> int:
        """Recorded so far."""
        return self._frames.state().extent.n_frames

    def status(self) -> AcquisitionStatus:
        return self._frames.state().status

    def frames(self, from_frame: int | None = None) -> Iterator[Frame]:
        return (
            Frame(frame, entry.scan, time_s, counts, scan.best_axis.values, scan.best_axis.unit)
            for scan, entry in self._follow(self._frames, FRAMES_FILE, from_frame)
            if isinstance(entry.item, Frames)
            for frame, (time_s, counts) in enumerate(
                zip(entry.item.time_s.tolist(), entry.item.counts, strict=True), entry.frame
            )
            if frame >= (from_frame or 0)
        )

    def results(self, from_frame: int | None = None) -> Iterator[ResultBlock]:
        """The block that holds `from_frame` comes whole."""
        return (
            ResultBlock(
                **{field.name: getattr(entry.item, field.name) for field in fields(Results)},
                first_frame=entry.frame,
                scan=entry.scan,
                x=scan.best_axis.values,
                x_unit=scan.best_axis.unit,
            )
            for scan, entry in self._follow(self._results, RESULTS_FILE, from_frame)
            if isinstance(entry.item, Results)
            and entry.frame + max(len(entry.item), 1) > (from_frame or 0)
        )

    def events(self, from_frame: int | None = None) -> Iterator[LiveEvent]:
        """Each event when it opens, and again when it has closed."""
        return _openings_and_closings(self.results(from_frame))

    def mark(self, text: str = "") -> None:
        """Store a note at the current frame."""
        self._frames.send(commands.Mark(text))

    def label(self, text: str, frame: int | None = None) -> None:
        """Name a frame, by default the latest. Models that learn are refitted."""
        self._frames.send(commands.LabelFrame(text, frame))

    def start(self) -> None:
        self._frames.send(commands.Start())

    def pause(self) -> None:
        self._frames.send(commands.Pause())

    def stop(self) -> None:
        """End the scan and wait with the shutter closed."""
        self._frames.send(commands.Stop())

    def finish(self) -> None:
        """End the run for good."""
        self._frames.send(commands.Finish())

    def set_exposure(self, exposure_s: float) -> None:
        self._frames.send(commands.SetExposure(exposure_s))

    def next_particle(self) -> None:
        self._frames.send(commands.NextParticle())

    def measure(self, sample: str) -> None:
        """Take one spectrum under this name."""
        self._frames.send(commands.MeasureOnce(sample))

    def take_reference(self, kind: Literal["dark", "background"]) -> None:
        self._frames.send(commands.TakeReference(kind))

    def set_speed(self, speed: float | None) -> None:
        """In a replay: a multiple of the recorded pace, or None for flat out."""
        self._frames.send(commands.SetSpeed(speed))

    def seek(self, frame: int) -> None:
        """In a replay: go to this frame of the file."""
        self._frames.send(commands.Seek(frame))

    def _patiently_ask(self, feed: Feed[Any, Any]) -> Any:
        """The monitor can be up a few seconds before the feeds are."""
        deadline = time.monotonic() + min(self._patience_s, 15.0)
        while time.monotonic() < deadline - feed.timeout_s:
            with suppress(NoAnswerError):
                return feed.state()
        return feed.state()

    def _follow[T](
        self, feed: Feed[T, Any], file: str, from_frame: int | None
    ) -> Iterator[tuple[Scan, Entry[T]]]:
        """Not itself a generator, so that "now" is the time of the call."""
        if from_frame is not None and from_frame < 0:
            raise UserError(f"from_frame is {from_frame}. Frames count from 0.")
        start = self._patiently_ask(feed).extent.n_entries
        if from_frame is not None:
            held = feed.entries(from_frame, from_frame + 1, light=True, stop=start)
            start = next((entry.number for entry in held), start)
        entries = self._entries(feed, self._recording / file, start)
        return _with_their_scans(feed.last("scan", stop=start), entries)

    def _entries[T](self, feed: Feed[T, Any], journal: Path, start: int) -> Iterator[Entry[T]]:
        heard_at = time.monotonic()
        with feed.follow(start) as subscription:
            while True:
                try:
                    entries = subscription.receive(timeout_s=0.5)
                    yield from entries
                    heard_at = time.monotonic()
                    if not entries or isinstance(entries[-1].item, RunEnd):
                        extent = feed.state().extent
                        if extent.ended and subscription.next >= extent.n_entries:
                            return
                except NoAnswerError:
                    # A headless service exits when its run ends, however far behind we are.
                    if journal.is_file():
                        with JournalReader(journal, feed.codec) as stored:
                            if stored.run_id == feed.run_id and stored.extent().ended:
                                yield from stored.entries(start=subscription.next)
                                return
                    if time.monotonic() - heard_at > self._patience_s:
                        raise


def _with_their_scans[T](
    opening: Entry[T] | None, entries: Iterator[Entry[T]]
) -> Iterator[tuple[Scan, Entry[T]]]:
    scan = opening.item if opening else None
    for entry in entries:
        scan = entry.item if isinstance(entry.item, Scan) else scan
        if isinstance(scan, Scan):
            yield scan, entry


def _openings_and_closings(blocks: Iterator[ResultBlock]) -> Iterator[LiveEvent]:
    open_events: set[tuple[int, int]] = set()
    for block in blocks:
        for event in block.events:
            key = block.scan, event.event
            if event.closed or key not in open_events:
                yield LiveEvent(**asdict(event), scan=block.scan)
            open_events.add(key)
            if event.closed:
                open_events.remove(key)


def _ask_monitor(link: str, has_keys: bool) -> tuple[Address, Address]:
    url = link if "://" in link else f"http://{link}"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(url.rstrip("/") + "/api/bus", timeout=15) as response:
            found = json.load(response)
        frames, results = Address.parse(found["frames"]), Address.parse(found["results"])
    except (OSError, HTTPException, ValueError, KeyError) as error:
        raise NoAnswerError(
            f"No ramanlive monitor answers at {urlsplit(url).netloc} ({error}). Give the link that "
            "the service printed when it started."
        ) from error

    def seen_from_here(feed: Address) -> Address:
        """The monitor names its feeds as it reaches them, which may be by loopback."""
        host = urlsplit(url).hostname
        return Address(host, feed.port) if has_keys and host and is_loopback(feed.host) else feed

    return seen_from_here(frames), seen_from_here(results)
