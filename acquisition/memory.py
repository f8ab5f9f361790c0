"""Tuning of Python's garbage collector and the C allocator, for processes that do batch work."""

import atexit
import gc
import sys

_LARGEST_REUSED_BYTES = 30 * 2**20


def tune_for_batch_work() -> None:
    # Imports make a million objects that never die. Searching them for cycles costs 0.5 s.
    gc.set_threshold(50_000, 20, 100)
    atexit.register(_skip_last_collection)
    # glibc keeps freed blocks up to the largest that it has seen, and gives the rest back. Fetching
    # fresh pages for every block of frames costs a sixth of the analysis.
    bytes(_LARGEST_REUSED_BYTES)


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # torch loads it to train, and it lists what is left as leaks
        gc.freeze()
