"""A finished recording, served through the same two feeds as a live run."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from pathlib import Path

from acquisition.bus.server import FeedServer
from acquisition.recording import count_lost, read_frames
from acquisition.source import SourceStatus
from ramanlive.monitor.access import Access
from ramanlive.monitor.server import serve
from ramanlive.service.context import MonitorContext
from ramanlive.service.feeds import read_results, results_address
from ramanlive.service.launch import announce
from ramanlive.service.ports import reserved_address
from ramanlive.service.status import AcquisitionStatus, ProcessorStatus, analyses_of
from ramanlive.service.supervisor import on_stop_signal
from ramanlive.settings import BusSettings, Settings


def view(
    recording: Path, settings: Settings, tell: Callable[[str], None], open_browser: bool
) -> None:
    """Until Ctrl-C."""
    access = Access.create(settings.monitor)
    recording = recording.absolute()
    stop = threading.Event()
    with (
        reserved_address(BusSettings()) as address,
        read_frames(recording) as frames,
        read_results(recording) as results,
    ):
        context = MonitorContext(
            settings.monitor,
            access,
            address,
            results_address(address),
            None,
            recording,
            finished=True,
            sites=settings.sites,
        )
        acquisition = AcquisitionStatus(
            SourceStatus("finished", recording.name, simulated=settings.instrument.simulate),
            str(recording),
            frames_lost=count_lost(frames),
        )
        processor = ProcessorStatus(str(recording), analyses_of(settings))
        with (
            closing(FeedServer(context.frames, None, frames, lambda: acquisition)),
            closing(FeedServer(context.results, None, results, lambda: processor)),
            on_stop_signal(stop.set),
            ThreadPoolExecutor(1) as thread,
        ):
            ready = partial(announce, access, tell, open_browser)
            serving = thread.submit(serve, context, stop, ready)
            while not serving.done():
                wait([serving], timeout=0.2)  # Windows delivers Ctrl-C only between waits
            serving.result()
