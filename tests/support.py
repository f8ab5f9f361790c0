"""Helpers for tests that use real processes and sockets."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psutil

from acquisition.bus.protocol import Address
from acquisition.items import Frames, Note, Scan
from acquisition.recording import is_recording, read_frames
from ramanlive.service.ports import reserved_address
from ramanlive.settings import BusSettings

DEADLINE_S = 240  # a busy machine that is compiling kernels


def wait_until(condition, timeout_s=DEADLINE_S):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{condition} was not met in {timeout_s} s"
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class MemorySink:
    """A Sink that keeps its items in a list."""

    def __init__(self, items=()):
        self.items = list(items)

    def of(self, *types):
        return [item for item in self.items if isinstance(item, types)]

    @property
    def scan_index(self):
        return len(self.of(Scan)) - 1

    @property
    def n_frames(self):
        return sum(len(frames) for frames in self.of(Frames))

    def emit(self, item):
        self.items.append(item)

    def history(self):
        return self.of(Scan, Note)

    def counts(self, scan_index):
        scans = []
        for item in self.of(Scan, Frames):
            if isinstance(item, Scan):
                scans.append([])
            else:
                scans[-1].append(item.counts)
        return np.concatenate(scans[scan_index])


class Service:
    """`ramanlive ARGUMENTS --json` as a real process, recording in `folder`. A context manager.

    With `headless=False` it stays up when its source ends, but still opens no browser.
    """

    def __init__(self, folder, *arguments, headless=True, recording=None, **popen_options):
        self._held = ExitStack()
        self.port = self._held.enter_context(reserved_address(BusSettings())).port
        self.url = f"http://127.0.0.1:{self.port}/"
        own = Path(tempfile.mkdtemp(dir=folder, prefix="service-"))
        self.recording = recording or own / "recording"
        command = [sys.executable, "-m", "ramanlive", *map(str, arguments), f"--port={self.port}"]
        if arguments[0] != "view":
            command += ["--json"] + ["--headless"] * headless
            command += [] if "--resume" in arguments else [f"--recording={self.recording}"]
        self._stdout, self._stderr = own / "stdout", own / "stderr"
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self.process = psutil.Popen(
                [*command, "--no-browser"],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # for Ctrl-Break
                **popen_options,
            )
        self._seen = set()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._held:
            self.kill_all()

    @property
    def stderr(self):
        return self._stderr.read_text(encoding="utf-8", errors="replace")

    @property
    def bus(self):
        """The address of the frames feed."""
        wait_until(lambda: "Recording in" in self.stderr)
        log = self.recording / "logs" / "supervisor.jsonl"
        pattern = r'"bus": "(.+?)"'
        return Address.parse(wait_until(lambda: re.findall(pattern, log.read_text("utf-8")))[-1])

    def wait_for_monitor(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def answers():
            assert self.process.poll() is None, self.stderr
            with suppress(OSError), opener.open(self.url + "api/bus", timeout=5):
                return True
            return False

        wait_until(answers)
        return self

    def wait_for_frames(self, n_frames=1):
        """Until this many are in the recording."""

        def has_enough():
            exited = self.process.poll() is not None
            if is_recording(self.recording):
                with read_frames(self.recording) as journal:
                    if journal.extent().n_frames >= n_frames:
                        return True
            assert not exited, self.stderr
            return False

        wait_until(has_enough)
        return self

    def children(self):
        with suppress(psutil.Error):
            self._seen.update(self.process.children(recursive=True))
        return [child for child in self._seen if _is_alive(child)]

    def child(self, role):
        """The "acquisition", "processor" or "monitor" process."""

        def find():
            with suppress(psutil.Error):
                found = [child for child in self.children() if child.cmdline()[-1:] == [role]]
                # On Windows an environment's python.exe only starts the real one.
                return max(found, key=psutil.Process.create_time, default=None)

        return wait_until(find)

    def kill(self, *roles):
        victims = [self.child(role) for role in roles]
        for victim in victims:
            victim.kill()
        wait_until(lambda: not any(map(_is_alive, victims)))

    def wait(self):
        """The exit status."""
        return self.process.wait(DEADLINE_S)

    def summary(self):
        """Waits for a clean exit, and returns what --json printed."""
        assert self.wait() == 0, self.stderr
        return self.printed()

    def printed(self):
        return json.loads(self._stdout.read_text(encoding="utf-8"))

    def interrupt(self):
        """Ctrl-C, which reaches every process. Returns the summary."""
        children = self.children()
        if os.name == "nt":
            self.process.send_signal(signal.CTRL_BREAK_EVENT)
        else:
            for process in [self.process, *children]:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(signal.SIGINT)
        return self.summary()

    def kill_all(self):
        if self.process.poll() is None:
            self.process.suspend()  # so that it restarts nothing
        for process in [*self.children(), self.process]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.wait()
        wait_until(lambda: not self.children())


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
