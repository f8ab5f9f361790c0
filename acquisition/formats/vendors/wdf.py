"""Renishaw WiRE .wdf: a 512-byte header, then a chain of blocks with a tag and a length each."""

import struct
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis, XUnit
from acquisition.errors import UserError
from acquisition.formats.blocks import incomplete, raw_blocks, streamed_scan
from acquisition.formats.limits import check_shape
from acquisition.formats.options import ReadOptions
from acquisition.formats.units import laser_or_none, snake_name
from acquisition.items import Metadata, Scan
from acquisition.stored import SpectraFile

_HEADER = struct.Struct("<16xQ36xIQQIII4x24s4H8xQ12xf48x32s160s112x")
_BLOCK = struct.Struct("<4s4xQ")
_ORIGIN = struct.Struct("<II16s")
_MAX_BLOCKS = 10_000
_SETTINGS_TAIL_BYTES = 20_000  # the scan's settings come last, after WiRE's scripts
_SEPARATE_AXES = 0b1001
_X_UNITS: dict[int, XUnit] = {1: "cm-1", 2: "nm", 3: "nm", 16: "pixel"}
_OTHER_X_UNITS = {4: "eV", 5: "µm"}
_TIME, _PRIMARY = 11, 1 << 31
_POSITIONS = {3: "x_um", 4: "y_um", 5: "z_um", 14: "focus_z_um"}
_MICRONS = {3: 1e-3, 8: 1e3, 9: 1e6}  # by unit code
_TICKS_PER_S = 10**7  # Windows FILETIME
_UNIX_EPOCH_TICKS = 116_444_736 * 10**9


class _Header(NamedTuple):
    flags: int
    n_values: int  # in one readout
    n_planned: int
    n_collected: int
    n_accumulations: int
    n_rows: int
    n_points: int
    application: bytes
    major: int
    minor: int
    patch: int
    build: int
    started_ticks: int
    laser_cm1: float
    user: bytes
    title: bytes


class _Span(NamedTuple):
    start: int
    size: int


def read(path: Path, _: ReadOptions) -> SpectraFile:
    with path.open("rb") as stream:
        head = stream.read(_HEADER.size)
        if len(head) < _HEADER.size:
            raise incomplete(path, "its header is cut short")
        header = _Header(*_HEADER.unpack(head))
        blocks, is_whole = _sound_blocks(stream, path.stat().st_size)
        if b"XLST" not in blocks or b"DATA" not in blocks:
            raise incomplete(path, "its x axis is missing")
        n_rows, n_points = max(header.n_values // max(header.n_points, 1), 1), header.n_points
        n_frames = min(header.n_collected, header.n_planned) * n_rows
        check_shape(path, n_frames, n_points)
        if (
            blocks[b"DATA"].size < 4 * n_frames * n_points
            or blocks[b"XLST"].size < 8 + 4 * n_points
        ):
            raise incomplete(path, "it holds less than its header declares")
        if header.flags & _SEPARATE_AXES and n_frames > 1:
            raise UserError(f"{path} has an x axis for each spectrum. Save each as .txt in WiRE.")
        stream.seek(blocks[b"XLST"].start + 4)
        unit_code = int.from_bytes(stream.read(4), "little")
        x = np.frombuffer(stream.read(4 * n_points), "<f4")
        if n_points > 1 and not x[-2:].any():
            raise incomplete(path, "its x axis ends in zeros")
        origins = _origins(stream, blocks.get(b"ORGN"), header) if n_rows == 1 else {}
        exposure_s = _exposure_s(stream, blocks.get(b"WXDM"))

    started_ticks, time_s = header.started_ticks, None
    ticks = origins.pop("time", None)
    if ticks is not None and ticks[0] > 0:
        started_ticks = int(ticks[0])
        time_s = np.where(ticks > 0, (ticks - ticks[0]) / _TICKS_PER_S, np.nan)
    if n_rows > 1:
        origins = {"row": np.arange(n_frames, dtype=float) % n_rows}
    is_map = n_frames > 1 and bool(origins.keys() & {"x_um", "y_um", "z_um", "row"})
    started_s = (started_ticks - _UNIX_EPOCH_TICKS) / _TICKS_PER_S
    laser_nm = laser_or_none(round(1e7 / header.laser_cm1, 3)) if header.laser_cm1 > 0 else None
    scan = Scan(
        Axis(x.astype(float), _X_UNITS.get(unit_code, "unknown"), laser_nm),
        kind="map" if is_map else "series",
        name=path.stem,
        started_unix_s=started_s if started_s > 0 else None,
        exposure_s=exposure_s,
        coordinate_names=tuple(origins),
        metadata=_metadata(header),
    )
    notices = [] if is_whole else ["The end of the file is missing. Its spectra are whole."]
    if unit_code in _OTHER_X_UNITS:
        notices.append(f"The x axis is in {_OTHER_X_UNITS[unit_code]}.")
    stored = streamed_scan(
        scan,
        n_frames,
        partial(raw_blocks, path, blocks[b"DATA"].start, "<f4", n_points),
        time_s,
        np.column_stack(list(origins.values())) if origins else None,
    )
    return SpectraFile(
        path, "Renishaw .wdf", [stored], header.n_planned * n_rows - n_frames, notices
    )


def _sound_blocks(stream: BinaryIO, file_size: int) -> tuple[dict[bytes, _Span], bool]:
    """The blocks that were written in full, and whether that is all of them."""
    blocks: dict[bytes, _Span] = {}
    position, previous = _HEADER.size, b""
    for _ in range(_MAX_BLOCKS):
        stream.seek(position)
        head = stream.read(_BLOCK.size)
        if len(head) < _BLOCK.size:
            break
        tag, size = _BLOCK.unpack(head)
        if size < _BLOCK.size:
            # A zero-filled tail, which may have begun inside the block before.
            blocks.pop(previous, None)
            break
        if position + size > file_size:
            break
        previous = b"" if tag in blocks else tag
        blocks.setdefault(tag, _Span(position + _BLOCK.size, size - _BLOCK.size))
        position += size
    return blocks, position == file_size


def _origins(stream: BinaryIO, block: _Span | None, header: _Header) -> dict[str, Array]:
    """Each spectrum's time in ticks, its position, and whatever else the series stepped."""
    origins: dict[str, Array] = {}
    if block is None:
        return origins
    size = _ORIGIN.size + 8 * header.n_planned
    for index in range(min((block.size - 4) // size, 64)):
        stream.seek(block.start + 4 + index * size)
        code, unit, label = _ORIGIN.unpack(stream.read(_ORIGIN.size))
        values = np.frombuffer(stream.read(8 * min(header.n_collected, header.n_planned)), "<f8")
        quantity = code & ~_PRIMARY
        if quantity == _TIME:
            origins["time"] = values.view("<i8")
        elif quantity in _POSITIONS:
            origins[_POSITIONS[quantity]] = values * _MICRONS.get(unit, 1.0)
        elif code & _PRIMARY:
            origins.setdefault("series_" + snake_name(_text(label)), values)
    return origins


def _exposure_s(stream: BinaryIO, block: _Span | None) -> float | None:
    """Picked out of the property set, which takes longer to parse than a map takes to read."""
    if block is None:
        return None
    size = min(block.size, _SETTINGS_TAIL_BYTES)
    stream.seek(block.start + block.size - size)
    properties = stream.read(size)
    name_at = properties.rfind(b"\x0d\0\0\0Exposure Time")
    if name_at < 0:
        return None
    # A set lists its values by key, and then the name of each key.
    nearby = properties[:name_at]
    values = nearby.split(b"i\0" + nearby[-2:])[1:]
    return (int.from_bytes(values[0][:4], "little") / 1000 or None) if len(values) == 1 else None


def _metadata(header: _Header) -> Metadata:
    version = f"{header.major}.{header.minor}.{header.patch}.{header.build}"
    return {
        "title": _text(header.title),
        "user": _text(header.user),
        "software": f"{_text(header.application)} {version}",
        "accumulations": header.n_accumulations,
    }


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode(errors="replace")
