"""Serving a file's spectra in blocks, so that no reader holds more than it must."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.items import Frames, Scan
from acquisition.stored import StoredScan

BLOCK_POINTS = 500_000


type Blocks = Callable[[range], Iterator[Array]]  # the counts of these frames


def block_slices(frames: range, n_points: int) -> Iterator[slice]:
    step = max(1, BLOCK_POINTS // n_points)
    return (slice(start, min(start + step, frames.stop)) for start in frames[::step])


def streamed_scan(
    scan: Scan,
    n_frames: int,
    blocks: Blocks,
    time_s: Array | None = None,
    coordinates: Array | None = None,
) -> StoredScan:
    """A scan whose counts come from `blocks`, joined with their times and coordinates."""
    if n_frames == 1 and scan.kind == "series":
        scan = replace(scan, kind="single")

    def seek(frames: range) -> Iterator[Frames]:
        start = frames.start
        for counts in blocks(frames):
            rows = slice(start, start + len(counts))
            start = rows.stop
            yield Frames(
                counts,
                np.full(len(counts), np.nan) if time_s is None else time_s[rows],
                None if coordinates is None else coordinates[rows],
            )

    return StoredScan(scan, n_frames, partial(seek, range(n_frames)), seek)


def loaded_scan(
    scan: Scan, counts: Array, time_s: Array | None = None, coordinates: Array | None = None
) -> StoredScan:
    def blocks(frames: range) -> Iterator[Array]:
        for rows in block_slices(frames, counts.shape[1]):
            yield np.ascontiguousarray(counts[rows])

    return streamed_scan(scan, len(counts), blocks, time_s, coordinates)


def raw_blocks(
    path: Path, offset: int, dtype: np.dtype[np.generic] | str, n_points: int, frames: range
) -> Iterator[Array]:
    """Blocks of a (frames, points) array that lies uncompressed in a file."""
    with path.open("rb") as stream:
        stream.seek(offset + frames.start * n_points * np.dtype(dtype).itemsize)
        for rows in block_slices(frames, n_points):
            counts = np.empty((rows.stop - rows.start, n_points), dtype)
            if stream.readinto(counts.data) < counts.nbytes:
                raise incomplete(path, "its spectra end early")
            yield native(counts)


def native(values: Array) -> Array:
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def incomplete(path: Path, symptom: str) -> UserError:
    return UserError(
        f"{path} is incomplete or damaged: {symptom}. Wait until it has been written, or copy it "
        "again."
    )
