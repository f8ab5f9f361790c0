"""Tuning of Python's garbage collector for processes that do batch work."""

import atexit
import gc


def collect_rarely() -> None:
    """Imports make a million objects that never die. Searching them for cycles costs 0.5 s."""
    gc.set_threshold(50_000, 20, 100)
    atexit.register(gc.freeze)
