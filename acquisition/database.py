"""A SQLite file with a write-ahead log: how it is opened, and how the log reaches the disk."""

import os
import sqlite3
import threading
from contextlib import suppress
from pathlib import Path

_SYNC_INTERVAL_S = 5.0  # what a power cut can cost; a killed process loses nothing that it wrote
_SYNC_BYTES = 8 * 2**20  # under load, so that a checkpoint finds the log already on the disk
_CHECKPOINT_BYTES = 64 * 2**20
_READ_ONLY_ERRORS = (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)


def connect_to_write(path: Path) -> sqlite3.Connection:
    database = _connect(path, "mode=rw", "synchronous = NORMAL")
    (page_bytes,) = database.execute("PRAGMA page_size").fetchone()
    database.execute(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_BYTES // page_bytes}")
    return database


def connect_to_read(path: Path) -> sqlite3.Connection:
    """Changes nothing, and leaves no file beside a finished database."""
    try:
        wal_bytes = _wal_of(path).stat().st_size
    except OSError:
        wal_bytes = None
    if wal_bytes is not None or os.access(path, os.W_OK):
        try:
            # Only a connection that may write removes the -wal and -shm files that it made.
            return _connect(path, "mode=ro" if wal_bytes else "mode=rw", "query_only = ON")
        except sqlite3.Error as error:
            if error.sqlite_errorcode & 0xFF not in _READ_ONLY_ERRORS:
                raise
    # SQLite shares a WAL through the -shm file. Where that cannot be made there is no writer
    # either, and a lone reader can keep the index in its own memory.
    no_locks = "vfs=win32-none" if os.name == "nt" else "vfs=unix-none"
    options = no_locks if wal_bytes else "immutable=1"
    return _connect(path, f"mode=ro&{options}", "locking_mode = EXCLUSIVE")


def _connect(path: Path, options: str, pragma: str) -> sqlite3.Connection:
    uri = path.resolve().as_uri()
    if not uri.startswith("file:///"):  # SQLite takes a Windows share only as part of the path
        uri = uri.replace("file://", "file:////", 1)
    database = sqlite3.connect(f"{uri}?{options}", uri=True, check_same_thread=False)
    try:
        database.executescript(f"PRAGMA {pragma}; PRAGMA user_version")  # which opens the files
    except sqlite3.Error:
        database.close()
        raise
    return database


def _wal_of(path: Path) -> Path:
    return Path(f"{path}-wal")


class LogSyncer:
    """Flushes the log to the disk from a thread of its own, until it is closed.

    Not by a checkpoint, which a reader can hold up, and which SQLite before 3.51.3 can get wrong
    if another connection commits at that instant. Only the writer checkpoints.
    """

    def __init__(self, database: Path) -> None:
        self._wal = _wal_of(database)
        self._unsynced_bytes = 0
        self._is_closing = False
        self._sync_now = threading.Event()
        self._thread = threading.Thread(target=self._sync_regularly, daemon=True)
        self._thread.start()

    def count(self, written_bytes: int) -> None:
        self._unsynced_bytes += written_bytes
        if self._unsynced_bytes > _SYNC_BYTES:
            self._unsynced_bytes = 0
            self._sync_now.set()

    def close(self) -> None:
        self._is_closing = True
        self._sync_now.set()
        self._thread.join()

    def _sync_regularly(self) -> None:
        is_last = False
        while not is_last:
            self._sync_now.wait(_SYNC_INTERVAL_S)
            self._sync_now.clear()
            is_last = self._is_closing
            # The next write reports a disk that is full or has failed.
            with suppress(OSError), self._wal.open("r+b", buffering=0) as wal:
                os.fsync(wal.fileno())
