"""NumPy archives with `x` and `spectra`, read in blocks and never through pickle."""

import math
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.lib import format as npy

from acquisition.arrays import Array
from acquisition.axis import Axis, XUnit
from acquisition.errors import UserError
from acquisition.formats.blocks import (
    block_slices,
    incomplete,
    loaded_scan,
    native,
    raw_blocks,
    streamed_scan,
)
from acquisition.formats.limits import MAX_LOADED_BYTES, check_shape
from acquisition.formats.options import ReadOptions
from acquisition.formats.units import laser_or_none, named_unit
from acquisition.items import Scan
from acquisition.stored import SpectraFile, StoredScan

_ZIP_HEADER = struct.Struct("<26xHH")


class _Layout(NamedTuple):
    shape: tuple[int, ...]
    is_transposed: bool
    dtype: np.dtype[np.generic]


class Archive:
    """An .npz whose arrays are checked before memory is set aside for them."""

    def __init__(self, path: Path, members: zipfile.ZipFile) -> None:
        self.path, self._members = path, members
        self.names = {name.removesuffix(".npy") for name in members.namelist()}

    def get(self, name: str) -> Array | None:
        return self[name] if name in self.names else None

    def __getitem__(self, name: str) -> Array:
        with self.member(name) as (stream, (shape, is_transposed, dtype)):
            size = math.prod(shape) * dtype.itemsize
            if size > MAX_LOADED_BYTES:
                raise UserError(
                    f"{self.path}: `{name}` is over {MAX_LOADED_BYTES / 1e9:g} GB, the limit for "
                    "an array that cannot be streamed. Save `spectra` in C order, one to a row."
                )
            values = np.frombuffer(stream.read(size), dtype)
            return native(values.reshape(shape, order="F" if is_transposed else "C"))

    def numbers(self, name: str, length: int) -> Array | None:
        """A float64 array of this length, if the archive has one by this name."""
        values = self.get(name)
        if values is not None and (values.dtype.kind not in "iuf" or values.size != length):
            raise UserError(
                f"{self.path}: `{name}` should hold {length} numbers, but it is {values.dtype} "
                f"with shape {values.shape}. Save it again."
            )
        return None if values is None else values.astype(float).ravel()

    @contextmanager
    def member(self, name: str) -> Iterator[tuple[IO[bytes], _Layout]]:
        """An array's layout, and a stream at its first value."""
        with self._members.open(f"{name}.npy") as stream:
            is_first_version = npy.read_magic(stream) == (1, 0)
            read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
            layout = _Layout(*read(stream))
            if layout.dtype.hasobject:
                raise UserError(
                    f"{self.path}: `{name}` holds Python objects, which are unsafe to load. Save "
                    "it as numbers, or as text with .astype(str)."
                )
            yield stream, layout

    def offset(self, name: str) -> int | None:
        """Where an array's values start in the file, if they are not compressed."""
        entry = self._members.getinfo(f"{name}.npy")
        if entry.compress_type != zipfile.ZIP_STORED:
            return None
        with self.member(name) as (stream, _), self.path.open("rb") as file:
            file.seek(entry.header_offset)
            lengths: tuple[int, int] = _ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size))
            return file.tell() + sum(lengths) + stream.tell()

    def size(self, name: str) -> int:
        return self._members.getinfo(f"{name}.npy").file_size


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    try:
        with zipfile.ZipFile(path) as members:
            yield Archive(path, members)
    except UserError, FileNotFoundError, PermissionError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        LookupError,
        RuntimeError,
        ValueError,
    ) as error:
        raise incomplete(path, f"it is not a sound .npz archive ({error})") from None


def read(path: Path, options: ReadOptions) -> SpectraFile:
    with open_archive(path) as archive:
        if "xl/workbook.xml" in archive.names:
            raise UserError(f"{path} is an Excel workbook. Save the sheet as CSV.")
        if "model.json" in archive.names:
            raise UserError(
                f"{path} is a trained model, not spectra. Apply it to a file of spectra with "
                "`ramanlive predict MODEL FILE`."
            )
        if not {"x", "spectra"} <= archive.names:
            raise UserError(
                f"{path} holds {', '.join(sorted(archive.names)[:8])}, but `x` and `spectra` are "
                "needed. Save it with numpy.savez(path, x=..., spectra=...)."
            )
        if "contents" in archive.names:
            return _exported(archive)
        return SpectraFile(path, "NumPy .npz", [_plain(archive, options)])


def _plain(archive: Archive, options: ReadOptions) -> StoredScan:
    path = archive.path
    with archive.member("x") as (_, x_layout), archive.member("spectra") as (_, layout):
        n_points, shape = math.prod(x_layout.shape), layout.shape
    n_frames = math.prod(shape) // max(n_points, 1)
    check_shape(path, n_frames, n_points)
    in_columns = len(shape) == 2 and shape[0] == n_points
    in_columns &= options.spectra_in == "columns" or shape[-1] != n_points
    if layout.dtype.kind not in "iuf" or not (in_columns or shape[-1:] == (n_points,)):
        raise UserError(
            f"{path}: `spectra` is {layout.dtype} with shape {shape}, but `x` has {n_points} "
            f"points. Save numbers with shape (spectra, {n_points})."
        )
    if archive.size("spectra") < math.prod(shape) * layout.dtype.itemsize:
        raise incomplete(path, "it holds less than its header declares")
    x, laser = archive.numbers("x", n_points), archive.numbers("laser_nm", 1)
    assert x is not None
    laser_nm = None if laser is None else laser_or_none(float(laser[0]))
    scan = Scan(Axis(x, _unit(archive, options), laser_nm), name=path.stem)
    time_s, coordinates = archive.numbers("time_s", n_frames), None
    if len(shape) == 3:
        scan = Scan(scan.axis, "map", scan.name, coordinate_names=("x_index", "y_index"))
        coordinates = np.indices(shape[:2], float).reshape(2, -1)[::-1].T
    if in_columns or (layout.is_transposed and n_frames > 1):
        counts = archive["spectra"].T if in_columns else archive["spectra"]
        return loaded_scan(scan, counts.reshape(n_frames, n_points), time_s, coordinates)
    blocks = partial(_blocks, path, "spectra", 0, n_points)
    return streamed_scan(scan, n_frames, blocks, time_s, coordinates)


def _unit(archive: Archive, options: ReadOptions) -> XUnit:
    stated = archive.get("x_unit")
    if stated is None:
        return options.x_unit or "cm-1"
    return named_unit(" ".join(stated.astype(str).ravel())) or "unknown"


def _blocks(path: Path, name: str, first: int, n_points: int, frames: range) -> Iterator[Array]:
    """Of the scan that starts at row `first`."""
    with open_archive(path) as archive, archive.member(name) as (stream, layout):
        row_bytes = n_points * layout.dtype.itemsize
        # zipfile checks an array that it reads whole, but seeks by reading all that comes before.
        if frames.start and (offset := archive.offset(name)) is not None:
            yield from raw_blocks(path, offset + first * row_bytes, layout.dtype, n_points, frames)
            return
        stream.seek((first + frames.start) * row_bytes, 1)
        for rows in block_slices(frames, n_points):
            data = stream.read((rows.stop - rows.start) * row_bytes)
            yield native(
                np.frombuffer(data, layout.dtype).reshape(rows.stop - rows.start, n_points)
            )


def _exported(archive: Archive) -> SpectraFile:
    """Our own export. The scans on its second axis are in `spectra_2`, and so on."""
    from acquisition.formats.contents import ScanArrays, parse_contents

    path = archive.path
    contents = parse_contents(path, str(archive["contents"]))
    scans = {}
    for name in (name for name in archive.names if name.partition("_")[0] == "spectra"):
        suffix = name.removeprefix("spectra")
        x, raw_x, time_s = (
            archive["x" + suffix],
            archive.get("raw_x" + suffix),
            archive["time_s" + suffix],
        )
        coordinates = archive.get("coordinates" + suffix)
        names = [] if coordinates is None else archive["coordinate_names" + suffix].tolist()
        with archive.member(name) as (_, layout):
            offset = archive.offset(name)
        indices, firsts = np.unique(archive["scan" + suffix], return_index=True)
        for index, first in zip(indices.tolist(), firsts.tolist(), strict=True):
            facts = contents.scans[index]
            references = (archive.get(f"{kind}_of_scan_{index}") for kind in ("dark", "background"))
            rows = slice(first, first + facts.n_frames)
            columns = [names.index(name) for name in facts.coordinate_names]
            blocks = partial(_blocks, path, name, first, len(x))
            if offset is not None:  # zipfile would reach a late scan by reading all before it
                start = offset + first * len(x) * layout.dtype.itemsize
                blocks = partial(raw_blocks, path, start, layout.dtype, len(x))
            scans[index] = streamed_scan(
                facts.scan(ScanArrays(x, raw_x, *references)),
                facts.n_frames,
                blocks,
                time_s[rows],
                coordinates[rows, columns] if coordinates is not None and columns else None,
            )
    ordered = [scans[index] for index in sorted(scans)]
    return SpectraFile(path, "ramanlive .npz", ordered, contents.n_missing)
