"""Finding the files that have stopped changing.

The folder is polled, because change notices go missing on network shares.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from time import monotonic

from acquisition.formats.units import natural_key
from acquisition.recording import is_recording

HIDDEN_PREFIXES = (".", "~", "$RECYCLE")
IGNORED_ENDINGS = (
    *(".tmp", ".temp", ".part", ".partial", ".crdownload", ".lock", "~"),
    *("thumbs.db", "desktop.ini", ".toml", ".log", ".sqlite", ".sqlite-journal"),
)
TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".asc", ".dat")
MID_LINE_PATIENCE = 5


@dataclass(frozen=True)
class FileState:
    path: Path
    size: int
    modified_ns: int

    @classmethod
    def of(cls, path: Path) -> FileState:
        stat = path.stat()
        return cls(path, stat.st_size, stat.st_mtime_ns)


class Listing:
    def __init__(self, folder: Path, pattern: str, settle_s: float) -> None:
        self._folder = folder
        self._pattern = pattern.lower()
        self._settle_s = settle_s
        self._unchanged_since: dict[FileState, float] = {}
        self._handled: set[FileState] = set()

    def settled(self) -> list[FileState]:
        """Those that are not handled yet, oldest first. Raises OSError if the folder is away."""
        present = set(self._walk(self._folder))
        now = monotonic()
        self._handled &= present
        self._unchanged_since = {
            file: self._unchanged_since.get(file, now) for file in present - self._handled
        }
        whole = (f for f, since in self._unchanged_since.items() if self._is_whole(f, now - since))
        return sorted(whole, key=lambda file: (file.modified_ns, natural_key(str(file.path))))

    def handled(self, file: FileState) -> None:
        """It is not offered again unless it changes."""
        self._handled.add(file)

    def postpone(self, file: FileState) -> None:
        """It is offered again once it has settled anew."""
        self._unchanged_since[file] = monotonic()

    def _is_whole(self, file: FileState, unchanged_s: float) -> bool:
        if unchanged_s < self._settle_s:
            return False
        if unchanged_s >= MID_LINE_PATIENCE * self._settle_s:
            return True
        # Half a text file is still a table, so one that stops in mid-line is given longer.
        return file.size > 0 and not _stops_in_mid_line(file)

    def _walk(self, folder: Path) -> Iterator[FileState]:
        with os.scandir(folder) as scan:
            entries = [entry for entry in scan if not entry.name.startswith(HIDDEN_PREFIXES)]
        for entry in entries:
            name, path = entry.name.lower(), Path(entry.path)
            with suppress(OSError):  # it has just been moved, or is not ours to see
                if entry.is_dir(follow_symlinks=False):
                    if not is_recording(path):
                        yield from self._walk(path)
                elif (
                    entry.is_file()
                    and fnmatchcase(name, self._pattern)
                    and not name.endswith(IGNORED_ENDINGS)
                ):
                    # Not entry.stat(): on Windows that is stale while a file is being written.
                    yield FileState.of(path)


def _stops_in_mid_line(file: FileState) -> bool:
    if file.path.suffix.lower() not in TEXT_SUFFIXES:
        return False
    with suppress(OSError), file.path.open("rb") as stream:
        stream.seek(max(0, file.size - 2))  # two bytes hold a line's end in UTF-16 too
        return not {*stream.read(2)} & {*b"\r\n"}
    return False
