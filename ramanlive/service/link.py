"""The pipe between the supervisor and one child: orders go down, and reports come up, as lines."""

import os
import sys
import threading
from pathlib import Path
from typing import Literal

import msgspec

from ramanlive.service.context import Job

Role = Literal["acquisition", "processor", "monitor"]
Order = Literal["go", "finish", "exit"]


class Report(msgspec.Struct, frozen=True):
    # finishing: a user has ended the run. refused: it cannot start, and a restart is futile.
    state: Literal["ready", "finishing", "ended", "refused"]
    error: str | None = None
    frames_unwritten: int = 0
    latency_p50_ms: float | None = None
    latency_p99_ms: float | None = None


def encode_job(job: Job) -> bytes:
    return msgspec.json.encode(job, enc_hook=str) + b"\n"


class Link:
    """The child's end. When the supervisor dies the pipe closes, which counts as `finish`."""

    def __init__(self, encoded_job: bytes) -> None:
        # Private copies, so that a library or a user's step can print or read without harm. On
        # Windows, loading a DLL also hangs while a thread is reading the standard input.
        self._orders = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
        self._reports = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
        self.job = msgspec.json.decode(encoded_job, type=Job, dec_hook=lambda _, text: Path(text))
        self.orphaned = threading.Event()
        self.go, self.finish, self.exit = threading.Event(), threading.Event(), threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()

    def report(self, report: Report) -> None:
        try:
            self._reports.write(msgspec.json.encode(report) + b"\n")
        except OSError:
            self.orphaned.set()

    def _listen(self) -> None:
        events = {b"go": self.go, b"finish": self.finish, b"exit": self.exit}
        for line in self._orders:
            events[line.strip()].set()
        for event in (self.orphaned, self.finish, self.go, self.exit):
            event.set()
