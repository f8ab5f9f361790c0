"""What has been read from watched folders, kept from one run to the next."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path

from acquisition.errors import UserError

VERSION = 1
APPLICATION_ID = int.from_bytes(b"RLwf")
SCHEMA = f"""
    BEGIN;
    CREATE TABLE files (
        path TEXT PRIMARY KEY, size INTEGER, modified_ns INTEGER,
        n_frames INTEGER, digest TEXT, n_recorded INTEGER
    );
    CREATE INDEX by_digest ON files (digest);
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {VERSION};
    COMMIT;
"""


@dataclass(frozen=True)
class Reading:
    """One file as it was when it was last read."""

    path: str
    size: int
    modified_ns: int
    n_frames: int
    digest: str  # of the counts of those frames
    n_recorded: int  # fewer than n_frames if the run died while recording them


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._errors():
            self._database = sqlite3.connect(path, timeout=10)
            try:
                self._check_or_create()
                rows = self._database.execute("SELECT * FROM files")
                self._readings = {row[0]: Reading(*row) for row in rows}
            except BaseException:
                self.close()
                raise

    def __len__(self) -> int:
        return len(self._readings)

    def close(self) -> None:
        self._database.close()

    def get(self, path: str) -> Reading | None:
        return self._readings.get(path)

    def with_digest(self, digest: str) -> list[Reading]:
        with self._errors():
            rows = self._database.execute("SELECT * FROM files WHERE digest = ?", (digest,))
            return [Reading(*row) for row in rows]

    def put(self, reading: Reading) -> None:
        if self._readings.get(reading.path) != reading:
            with self._errors(), self._database:
                self._database.execute("REPLACE INTO files VALUES (?,?,?,?,?,?)", astuple(reading))
            self._readings[reading.path] = reading

    def _check_or_create(self) -> None:
        def value(query: str) -> int:
            return int(self._database.execute(query).fetchone()[0])

        if value("SELECT count(*) FROM sqlite_master") == 0:
            self._database.executescript(SCHEMA)
        if value("PRAGMA application_id") != APPLICATION_ID:
            raise sqlite3.DatabaseError("it is some other database")
        if value("PRAGMA user_version") > VERSION:
            raise UserError(f"{self._path} is from a newer ramanlive. Upgrade to use it.")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise UserError(
                f"{self._path}, which lists the files already read, cannot be used: {error}. "
                "Set instrument.folder.ledger to a file that may be written."
            ) from error
