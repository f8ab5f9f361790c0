"""An append-only stream of entries in one SQLite file: one writer, which no reader blocks."""

import bisect
import sqlite3
import threading
import time
from collections.abc import Sized
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from acquisition.database import LogSyncer, connect_to_read, connect_to_write
from acquisition.errors import UserError
from acquisition.history import History, Page, Query
from acquisition.lock import sole_use
from acquisition.wire import Codec, Entry, Message

FORMAT_VERSION = 1
PAGE_BYTES = 2 * 2**20
_PAGE_ENTRIES = 20_000  # looked at for one page, so that a search never holds a snapshot for long
# Larger pages are faster for large blocks, but even a block of one frame writes two whole pages.
_SQLITE_PAGE_BYTES = 16 * 2**10
_BLOCK_KINDS = {"frames", "results"}

_SCHEMA = f"""
PRAGMA page_size = {_SQLITE_PAGE_BYTES};
BEGIN;
CREATE TABLE run (id TEXT NOT NULL);
CREATE TABLE entries (
    number INTEGER PRIMARY KEY, kind TEXT NOT NULL, scan INTEGER NOT NULL,
    frame INTEGER NOT NULL, n_frames INTEGER NOT NULL, header TEXT NOT NULL, arrays BLOB NOT NULL
);
CREATE TABLE bulk (number INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE INDEX landmarks ON entries (number, kind) WHERE n_frames = 0;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class WriteError(UserError):
    """The disk is full or has failed. All that was written before is intact."""


@dataclass(frozen=True)
class Extent:
    n_entries: int = 0
    n_scans: int = 0
    n_frames: int = 0
    ended: bool = False


def create_journal(path: Path, run_id: str) -> None:
    """Make an empty journal. It appears whole or not at all."""
    unfinished = path.with_suffix(".new")
    unfinished.unlink(missing_ok=True)
    with closing(sqlite3.connect(unfinished, isolation_level=None)) as database:
        database.executescript(_SCHEMA)
        database.execute("INSERT INTO run VALUES (?)", (run_id,))
        database.execute("PRAGMA journal_mode = WAL")
    unfinished.rename(path)


def rewind_journal(path: Path, run_id: str, n_sources: int | None = None) -> None:
    """After a power cut: drop the results of entries that never reached the disk.

    Those entries' numbers will be used again, and the new id tells subscribers so.
    """
    with _sole_writer(path), closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE run SET id = ?", (run_id,))
        if n_sources is not None:
            sound = "json_extract(header, '$.source') < ? ORDER BY number DESC LIMIT 1"
            last = database.execute(f"SELECT number FROM entries WHERE {sound}", (n_sources,))
            kept = last.fetchone() or (-1,)
            database.execute("DELETE FROM entries WHERE number > ?", kept)
            database.execute("DELETE FROM bulk WHERE number > ?", kept)


def _sole_writer(path: Path) -> AbstractContextManager[None]:
    """Waits for the children of a killed supervisor, which take a moment to stop."""
    return sole_use(path.with_name(f".{path.stem}.lock"), patience_s=30)


class JournalReader[T](History[T]):
    def __init__(self, path: Path, codec: Codec[T]) -> None:
        self.path, self.codec = path, codec
        self._lock = threading.Lock()
        try:
            self._database = connect_to_read(path)
        except sqlite3.Error as error:
            raise self._damaged(error) from error
        try:
            (version,) = self._select("PRAGMA user_version")[0]
            if version > FORMAT_VERSION:
                raise UserError(
                    f"{path} has format version {version}, and this ramanlive reads up to "
                    f"{FORMAT_VERSION}. Install a newer ramanlive."
                )
            self.run_id: str = self._select("SELECT id FROM run")[0][0]
        except UserError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def extent(self) -> Extent:
        rows = self._select(
            "SELECT number + 1, scan + 1, frame + n_frames, kind = 'run_end' "
            "FROM entries ORDER BY number DESC LIMIT 1"
        )
        n_entries, n_scans, n_frames, has_ended = rows[0] if rows else (0, 0, 0, False)
        return Extent(n_entries, n_scans, n_frames, bool(has_ended))

    def page(self, query: Query) -> Page:
        start, stop = self._bounds(query)
        conditions, parameters = ["number >= ? AND number < ?"], list[object](query.kinds)
        is_indexed = bool(query.kinds) and _BLOCK_KINDS.isdisjoint(query.kinds)
        if query.kinds:
            conditions.append(f"kind IN ({', '.join('?' * len(query.kinds))})")
        if is_indexed:
            conditions.append("n_frames = 0")
        if query.having:
            any_of = " OR ".join(["json_array_length(header, '$.item.' || ?)"] * len(query.having))
            conditions.append(f"({any_of})")
            parameters += query.having
        end = stop if is_indexed or query.last else min(stop, start + _PAGE_ENTRIES)
        bulk = "x''" if query.light else "(SELECT data FROM bulk WHERE number = entries.number)"
        sql = (
            f"SELECT number, CAST(header AS BLOB), arrays, {bulk} "
            f"FROM entries {'INDEXED BY landmarks' if is_indexed else ''} "
            f"WHERE {' AND '.join(conditions)} ORDER BY number {'DESC LIMIT 1' * query.last}"
        )
        messages, n_bytes = [], 0
        try:
            with (
                self._lock,
                closing(self._database.execute(sql, [start, end, *parameters])) as rows,
            ):
                for number, header, arrays, data in rows:
                    messages.append(Message(header, arrays, data or b""))
                    n_bytes += len(header) + len(arrays) + len(data or b"")
                    if n_bytes >= PAGE_BYTES:
                        end = number + 1
                        break
        except sqlite3.Error as error:
            raise self._damaged(error) from error
        return Page(messages, max(start, end), more=end < stop and not query.last)

    def _bounds(self, query: Query) -> tuple[int, int]:
        """Frame numbers rise with entry numbers, so bisection spares the writer an index."""

        def first_entry(expression: str, at_least: int) -> int:
            sql = f"SELECT {expression} FROM entries WHERE number = ?"
            return bisect.bisect_left(
                range(stop), at_least, key=lambda number: int(self._select(sql, number)[0][0])
            )

        start, stop = query.start, self.extent().n_entries
        if query.stop is not None:
            stop = min(stop, query.stop)
        if query.first_frame is not None:
            start = max(start, first_entry("frame + max(n_frames, 1) - 1", query.first_frame))
        if query.stop_frame is not None:
            stop = first_entry("frame", query.stop_frame)
        return start, stop

    def _select(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        try:
            with self._lock:
                return self._database.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._damaged(error) from error

    def _damaged(self, error: sqlite3.Error) -> UserError:
        return UserError(
            f"{self.path} cannot be read ({error}). If it is a copy, copy the whole recording "
            "folder again once the run has ended."
        )


class JournalWriter[T]:
    """Appends to a journal, new or interrupted. The caller serialises calls to `append`."""

    def __init__(self, path: Path, codec: Codec[T]) -> None:
        self.path, self.codec = path, codec
        with ExitStack() as held:
            held.enter_context(_sole_writer(path))
            with JournalReader(path, codec) as reader:
                self.extent = reader.extent()
            self._database = connect_to_write(path)
            self._held = held.pop_all()
        self._syncer = LogSyncer(path)

    def append(self, item: T, source: int | None = None) -> Message:
        before, kind = self.extent, self.codec.kind(item)
        n_frames = len(item) if isinstance(item, Sized) else 0
        number, n_scans = before.n_entries, before.n_scans + (kind == "scan")
        message = self.codec.encode(
            Entry(number, n_scans - 1, before.n_frames, time.time(), item, source)
        )
        row = (number, kind, n_scans - 1, before.n_frames, n_frames, message.header.decode())
        try:
            with self._database:
                self._database.execute(
                    "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", (*row, message.arrays)
                )
                if message.bulk:
                    self._database.execute("INSERT INTO bulk VALUES (?, ?)", (number, message.bulk))
        except sqlite3.OperationalError as error:
            raise WriteError(
                f"Cannot write to {self.path} ({error}). All that was recorded is intact. "
                "Free some disk space, or record to another disk."
            ) from error
        self.extent = Extent(number + 1, n_scans, before.n_frames + n_frames, kind == "run_end")
        self._syncer.count(len(message.bulk) + 2 * _SQLITE_PAGE_BYTES)
        return message

    def close(self) -> None:
        self._syncer.close()
        # So that the main file holds everything, even if a reader keeps the WAL in being.
        with suppress(sqlite3.OperationalError):
            self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self._database.close()
        self._held.close()
