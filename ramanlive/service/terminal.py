"""Shows what the children print. A click pauses a Windows console, which must not pause them."""

import io
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from typing import IO

_writer = ThreadPoolExecutor(1)
_room = threading.Semaphore(10_000)  # lines that may wait; any more are dropped


def show(pipe: IO[bytes]) -> None:
    """Until the pipe closes."""
    with io.TextIOWrapper(pipe, "utf-8", "replace") as lines:
        for line in lines:
            if _room.acquire(blocking=False):
                _writer.submit(sys.stderr.write, line).add_done_callback(lambda _: _room.release())


def catch_up() -> None:
    wait([_writer.submit(sys.stderr.flush)])
