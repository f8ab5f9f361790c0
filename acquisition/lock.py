"""Keeps a second process from writing where one is already."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from acquisition.errors import UserError


@contextmanager
def sole_use(lock_file: Path, patience_s: float = 0) -> Iterator[None]:
    """The system lets go of the lock when its holder dies."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(lock_file, thread_local=False).acquire(patience_s)
    except Timeout:
        raise UserError(
            f"{lock_file.parent} is in use by a running service. Stop that first."
        ) from None
    with held:
        yield
