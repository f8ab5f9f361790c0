"""A real monitor on real feeds and journals, whose frames, results and status a test dictates."""

import http.client
import json
import socket
import threading
from contextlib import ExitStack, closing
from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np

from acquisition.axis import Axis
from acquisition.bus.protocol import Address
from acquisition.bus.server import FeedServer
from acquisition.errors import UserError
from acquisition.items import Frames, Scan
from acquisition.journal import JournalReader, JournalWriter, create_journal
from acquisition.source import SourceStatus
from acquisition.wire import FRAMES_CODEC
from inference.results import Results
from inference.sites.settings import SiteSettings
from ramanlive.monitor.access import Access
from ramanlive.monitor.server import serve
from ramanlive.monitor.settings import MonitorSettings
from ramanlive.service.context import MonitorContext
from ramanlive.service.feeds import RESULTS_CODEC
from ramanlive.service.status import AcquisitionStatus, ProcessorStatus
from tests.support import DEADLINE_S, free_port, wait_until

AXIS = Axis(np.linspace(400, 1600, 301), "cm-1")
CONTROLS = ("start", "pause", "stop", "exposure", "next_particle", "measure", "reference")


class Stream:
    """One journal and the feed that serves it, which can be taken down and brought back."""

    def __init__(self, path, codec, status):
        create_journal(path, "scripted")
        self.writer, self._reader = JournalWriter(path, codec), JournalReader(path, codec)
        self.status, self.commands, self.queries = status, [], []
        self.codec, self.run_id, self.extent = codec, self._reader.run_id, self._reader.extent
        self._server = None
        while self._server is None:
            self.address = Address("127.0.0.1", free_port())
            try:
                self.up()
            except UserError:  # the port after a free one may be taken
                continue

    def page(self, query):
        self.queries.append(query)
        return self._reader.page(query)

    def up(self):
        self._server = FeedServer(
            self.address, None, self, lambda: self.status, self.commands.append
        )

    def down(self):
        if self._server:
            self._server.close()
        self._server = None

    def close(self):
        self.down()
        self._reader.close()
        self.writer.close()


class ScriptedRun(ExitStack):
    def __init__(self, folder, analyses=("tracking", "correlation"), sites=None, **settings):
        super().__init__()
        source = SourceStatus("acquiring", "Scripted camera", CONTROLS)
        streams = [
            Stream(folder / "frames.sqlite", FRAMES_CODEC, AcquisitionStatus(source, "")),
            Stream(folder / "results.sqlite", RESULTS_CODEC, ProcessorStatus("", analyses)),
        ]
        self.frames, self.results = (self.enter_context(closing(stream)) for stream in streams)
        settings = MonitorSettings(port=0, **settings)
        # The rules of the lab network are tested without listening on it.
        self.access = replace(Access.create(settings), host="127.0.0.1")
        addresses = (self.frames.address, self.results.address)
        sites = SiteSettings(enabled=bool(sites), table=sites)
        self._context = MonitorContext(
            settings, self.access, *addresses, None, folder, False, sites
        )
        self.start_monitor()
        self.callback(self.stop_monitor)

    def url(self, role="control"):
        link = self.access.control_url if role == "control" else self.access.view_url
        return f"http://127.0.0.1:{self.access.port}{urlsplit(link).path}"

    def start_monitor(self):
        self._stop, ready = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=serve, args=(self._context, self._stop, ready.set))
        self._thread.start()
        assert ready.wait(DEADLINE_S)
        wait_until(lambda: (status := self.status())["answering"] and status["analyses"])

    def stop_monitor(self):
        self._stop.set()
        self._thread.join()

    def request(self, url, method="GET", body=None, **headers):
        """The status, body and headers of the reply."""
        address = ("127.0.0.1", self.access.port)
        with closing(http.client.HTTPConnection(*address, timeout=DEADLINE_S)) as connection:
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(method, urlsplit(url).path, body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read(), reply.headers

    def socket(self):
        return socket.create_connection(("127.0.0.1", self.access.port))

    def status(self):
        return json.loads(self.request(self.url() + "api/status")[1])

    def report(self, **changes):
        """Change what acquisition says of itself, or of its source."""
        status = self.frames.status
        own = {name: changes.pop(name) for name in list(changes) if hasattr(status, name)}
        self.frames.status = replace(status, source=replace(status.source, **changes), **own)

    def scan(self, axis=AXIS, **details):
        for stream in (self.frames, self.results):
            stream.writer.append(Scan(axis, **details))

    def note(self, item):
        self.frames.writer.append(item)

    def block(self, counts, residual=None, flags=0, **results):
        """Frames 0.1 s apart, and their results. The noise is 2 counts."""
        n_frames = len(counts)
        time_s = 0.1 * (self.frames.writer.extent.n_frames + np.arange(n_frames))
        if residual is not None:
            results["residual_snr"] = (residual / 2).astype(np.float16)
            results["noise"] = np.full(n_frames, 2, np.float32)
        self.frames.writer.append(Frames(counts, time_s))
        self.results.writer.append(Results(time_s, np.full(n_frames, flags, np.uint8), **results))


def flat(n_frames, level=100, axis=AXIS):
    return np.full((n_frames, len(axis)), level, np.float32)
