import queue
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from acquisition.commands import Finish
from acquisition.items import Frames, Note, Scan, ScanEnd
from ramanlive.hardware.source import build_source
from ramanlive.settings import parse_settings
from tests.devices.conftest import quick_hang_up  # noqa: F401
from tests.support import DEADLINE_S, MemorySink, wait_until

PATIENT = {"timeout_s": 60}  # so that a busy machine causes no fault


class Recorded(MemorySink):
    def scans(self, kind=None):
        """(Scan, number of frames, why it ended) for each scan that has ended."""
        found = []
        for item in self.of(Scan, Frames, ScanEnd):
            if isinstance(item, Scan):
                scan, n_frames = item, 0
            elif isinstance(item, Frames):
                n_frames += len(item)
            elif kind in (None, scan.kind):
                found.append((scan, n_frames, item.reason))
        return found

    def notes(self, kind):
        return [note for note in self.of(Note) if note.kind == kind]

    def warned(self, words):
        return [note for note in self.notes("warning") if words in note.text]


class Run:
    """A source on a thread of its own, driving the Andor twin unless told otherwise."""

    def __init__(self, pool, sink=None, commands=(), **tables):
        tables["instrument"] = {"simulate": True} | PATIENT | tables.get("instrument", {})
        for device in ("stage", "laser", "shutter", "power_meter"):
            tables[device] = PATIENT | tables.get(device, {})
        tables["acquisition"] = {"exposure_s": 0.002, "reference_s": 0.02} | tables.get(
            "acquisition", {}
        )
        self.settings = parse_settings(tables)
        self.sink, self.inbox = sink or Recorded(), queue.Queue()
        self.send(*commands)
        self.source = build_source(self.settings)
        self._future = pool.submit(self.source.run, self.sink, self.inbox)

    def send(self, *commands):
        for command in commands:
            self.inbox.put(command)

    def until(self, condition):
        def met():
            over = self._future.done()
            value = condition()
            assert value or not over, self._future.result()
            return value

        return wait_until(met)

    def until_state(self, state):
        self.until(lambda: self.source.status().state == state)

    def until_more_frames(self, n_frames=3):
        goal = self.sink.n_frames + n_frames
        self.until(lambda: self.sink.n_frames >= goal)

    def wait(self):
        self._future.result(DEADLINE_S)
        return self.sink

    def finish(self):
        self.send(Finish())
        return self.wait()


@pytest.fixture
def twins():
    """Starts a twin that the test keeps hold of."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def start(twins, monkeypatch):
    monkeypatch.setattr("drivers.andor.driver.OVERDUE_S", 0.01)
    monkeypatch.setattr("acquisition.runs.source.FIRST_RETRY_S", 0.01)
    with ThreadPoolExecutor(4) as pool, ExitStack() as stack:

        def started(*arguments, **tables):
            run = Run(pool, *arguments, **tables)
            stack.callback(run.send, Finish())
            return run

        yield started


def real(twin, **keys):
    """The table for a device that the service takes to be real."""
    return {"port": twin.address, "simulate": False} | keys
