"""A part holds the results of a few consecutive scans: the unit of work, and of resuming it.

It is a zip of chunks of rows, with a summary of each scan. Chunks are written as they fill and
read one at a time, so no table is ever whole in memory.
"""

import io
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import IO, Any, Self

import msgspec
import numpy as np

from acquisition.axis import Axis, XUnit
from acquisition.items import ScanKind
from acquisition.wire import Codec, Entry, Message
from ramanlive.batch.columns import KEYS, Columns, Table, joined, picked
from ramanlive.batch.waterfall import Waterfall


@dataclass(frozen=True)
class ChunkPlace:
    table: Table
    member: str
    columns: list[str]
    lowest: int  # of the table's first key


@dataclass(frozen=True, eq=False)
class ScanSummary:
    scan: int
    name: str
    kind: ScanKind
    unit: XUnit
    first_frame: int
    n_frames: int
    start_s: float
    duration_s: float | None  # None if the frames have no sound times
    n_flagged: int
    n_events: int
    n_tracks: int
    stage_um: tuple[float, float, float] | None
    laser_power_mw: float | None
    tracked_axis: Axis | None  # None if the scan was not tracked
    notices: list[str]
    chunks: list[ChunkPlace]
    waterfall: str | None  # its member, if one was kept


@dataclass(frozen=True, eq=False)
class _Chunk:
    columns: Columns


@dataclass(frozen=True, eq=False)
class _Index:
    scans: list[ScanSummary]


_CODEC: Codec[Any] = Codec({"chunk": _Chunk, "waterfall": Waterfall, "index": _Index})


class PartWriter:
    def __init__(self, file: IO[bytes]) -> None:
        self._archive = zipfile.ZipFile(file, "w")
        self.scans: list[ScanSummary] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._archive:
            self._write(_Index(self.scans), "index")

    def add_chunk(self, table: Table, columns: Columns) -> ChunkPlace:
        lowest = int(columns[KEYS[table][0]].min())
        return ChunkPlace(table, self._write(_Chunk(columns)), list(columns), lowest)

    def add_waterfall(self, waterfall: Waterfall) -> str:
        return self._write(waterfall)

    def _write(self, item: object, member: str = "") -> str:
        member = member or str(len(self._archive.filelist))
        message = _CODEC.encode(Entry(0, 0, 0, 0.0, item))
        self._archive.writestr(member, msgspec.msgpack.encode(message))
        return member


@dataclass(frozen=True, eq=False)
class Part:
    source: Path | bytes

    @cached_property
    def scans(self) -> list[ScanSummary]:
        with self._open() as archive:
            index: _Index = _read(archive, "index")
        return index.scans

    def as_bytes(self) -> bytes:
        return self.source if isinstance(self.source, bytes) else self.source.read_bytes()

    def is_sound(self) -> bool:
        """False if it is missing, or a power cut has left it damaged."""
        try:
            with self._open() as archive:
                return archive.testzip() is None
        except OSError, zipfile.BadZipFile:
            return False

    def chunks(self, scan: ScanSummary, table: Table) -> Iterator[Columns]:
        """One scan's rows in the order of their keys, with only the last report for each key."""
        places = [place for place in scan.chunks if place.table == table]
        if not places:
            return
        # A row is final once no later chunk reaches back to it.
        later = reversed([*(place.lowest for place in places[1:]), np.inf])
        final_below = reversed(list(accumulate(later, min)))
        waiting: list[Columns] = []
        with self._open() as archive:
            for place, limit in zip(places, final_below, strict=True):
                rows = _latest(
                    joined([*waiting, _read(archive, place.member).columns]), KEYS[table]
                )
                is_final = rows[KEYS[table][0]] < limit
                waiting = [] if is_final.all() else [picked(rows, ~is_final)]
                yield picked(rows, is_final) if waiting else rows

    def waterfall(self, scan: ScanSummary) -> Waterfall | None:
        if scan.waterfall is None:
            return None
        with self._open() as archive:
            waterfall: Waterfall = _read(archive, scan.waterfall)
        return waterfall

    def _open(self) -> zipfile.ZipFile:
        source = self.source
        return zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source)


def _read(archive: zipfile.ZipFile, member: str) -> Any:
    return _CODEC.decode(msgspec.msgpack.decode(archive.read(member), type=Message)).item


def _latest(rows: Columns, keys: Sequence[str]) -> Columns:
    order = np.lexsort([rows[key] for key in reversed(keys)])  # stable: later reports stay later
    differs = np.any([np.diff(rows[key][order]) != 0 for key in keys], axis=0)
    return picked(rows, order[np.append(differs, True)])
