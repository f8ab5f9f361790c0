from contextlib import ExitStack, closing

import numpy as np
import pytest

from acquisition.axis import Axis
from acquisition.bus.client import Feed
from acquisition.bus.server import FeedServer
from acquisition.items import Frames, Scan
from acquisition.journal import create_journal
from acquisition.recorder import Recorder
from acquisition.wire import FRAMES_CODEC
from ramanlive.service.ports import reserved_address
from ramanlive.settings import BusSettings


class Bus:
    """A recorder and its feed. Every count of frame n is n."""

    def __init__(self, stack, folder, keys=None, address=None):
        folder.mkdir()
        create_journal(folder / "frames.sqlite", folder.name)
        self.stack, self.commands = stack, []
        self.address = address or stack.enter_context(reserved_address(BusSettings()))
        self.recorder = stack.enter_context(closing(Recorder(folder)))
        self.server = FeedServer(
            self.address, keys, self.recorder.journal, lambda: "well", self.commands.append
        )
        stack.callback(self.server.close)
        self.recorder.publish = self.server.publish
        self.recorder.emit(Scan(Axis(np.arange(1600.0), "pixel")))

    def emit(self, n_blocks, block_frames=1):
        for _ in range(n_blocks):
            numbers = self.recorder.n_frames + np.arange(block_frames)
            counts = np.repeat(numbers[:, None], 1600, axis=1).astype("i4")
            self.recorder.emit(Frames(counts, numbers / 27))

    def feed(self, keys=None, timeout_s=60, address=None):
        feed = Feed(address or self.address, FRAMES_CODEC, str, keys, timeout_s)
        return self.stack.enter_context(feed)


@pytest.fixture
def make_bus(tmp_path):
    with ExitStack() as stack:
        yield lambda name="run", **options: Bus(stack, tmp_path / name, **options)


@pytest.fixture
def bus(make_bus):
    return make_bus()
