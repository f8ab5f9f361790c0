"""Windows goes to sleep when nobody touches it, however busy it is."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_ES_CONTINUOUS, _ES_SYSTEM_REQUIRED = 0x80000000, 0x1


@contextmanager
def kept_awake() -> Iterator[None]:
    """The screen may still turn off."""
    _ask_for(_ES_CONTINUOUS | _ES_SYSTEM_REQUIRED)
    try:
        yield
    finally:
        _ask_for(_ES_CONTINUOUS)


def _ask_for(state: int) -> None:
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetThreadExecutionState(ctypes.c_uint(state))
