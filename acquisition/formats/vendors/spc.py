"""Galactic .spc, in its usual, big-endian and old layouts."""

import struct
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import XUnit
from acquisition.formats.blocks import incomplete, loaded_scan, native
from acquisition.formats.header import described_scan
from acquisition.formats.limits import MAX_SCANS, check_shape, read_whole
from acquisition.formats.options import ReadOptions
from acquisition.formats.units import is_counter, named_unit
from acquisition.items import Metadata, Scan
from acquisition.stored import SpectraFile, StoredScan

_BIG_ENDIAN, _OLD = 0x4C, 0x4D
_SHORT_VALUES, _MANY, _HAS_LABELS, _OWN_AXES, _HAS_X = 0x01, 0x04, 0x20, 0x40, 0x80
_Z_LISTED = 0x18  # in each spectrum's own header, not as a start and a step
_FLOATS = -128
_X_UNITS: dict[int, XUnit] = {1: "cm-1", 3: "nm", 13: "cm-1", 16: "pixel", 17: "pixel"}
_SECONDS = {4: 1.0, 5: 60.0, 11: 86400.0, 23: 1e-3, 24: 1e-6, 25: 1e-9, 30: 3600.0}
_MICRONS = {2: 1.0, 3: 1e-3, 27: 1e4, 28: 1e6, 29: 1e3}


class _Header(NamedTuple):
    order: str
    is_old: bool
    flags: int
    exponent: int
    n_points: int
    first_x: float
    last_x: float
    n_spectra: int
    x_code: int
    z_code: int = 0
    labels: bytes = b""
    log_offset: int = 0
    z_step: float = 0.0
    n_planes: int = 0
    w_step: float = 0.0


def read(path: Path, _: ReadOptions) -> SpectraFile:
    data = read_whole(path)
    if len(data) < (256 if data[1] == _OLD else 544):
        raise incomplete(path, "its header is cut short")
    header = _header(data)
    log = data[header.log_offset : header.log_offset + 64]
    if log and not any(log):
        raise incomplete(path, "it ends in zeros")
    settings = _log(data, header)
    position = 224 if header.is_old else 512
    if header.flags & _OWN_AXES:
        scans = _own_axis_scans(path, data, header, settings)
        return SpectraFile(path, "Galactic .spc", scans)

    check_shape(path, header.n_spectra, header.n_points)
    if len(data) < _data_end(header):
        raise incomplete(path, "it ends before its spectra do")
    x = np.linspace(header.first_x, header.last_x, header.n_points)
    if header.flags & _HAS_X:
        x = np.frombuffer(data, header.order + "f4", header.n_points, position)
        position += x.nbytes
    records = np.frombuffer(data, _record(header, header.n_points), header.n_spectra, position)
    counts = _counts(records, header)
    if not header.log_offset and not any(records[-1].tobytes()):
        raise incomplete(path, "it ends in zeros")
    scan = _scan(path, x, header, settings)
    return SpectraFile(path, "Galactic .spc", [_placed(scan, counts, records, header)])


def _header(data: bytes) -> _Header:
    if data[1] == _OLD:
        flags, exponent, n_points, first_x, last_x, x_code = struct.unpack_from("<BxhfffB", data)
        count = int(n_points) if 0 <= n_points < 2**31 else 0
        header = _Header("<", True, flags, exponent, count, first_x, last_x, 1, x_code)
        size = _record(header, min(max(header.n_points, 0), len(data))).itemsize
        return header._replace(n_spectra=(len(data) - 224) // size) if flags & _MANY else header
    order = ">" if data[1] == _BIG_ENDIAN else "<"
    header = _Header(order, False, *struct.unpack_from(order + "B2xbIddIBxB187x30sI60xfIf", data))
    return header if header.flags & _MANY else header._replace(n_spectra=1)


def _record(header: _Header, n_points: int) -> np.dtype[np.void]:
    """One spectrum with its own 32-byte header."""
    is_short = header.flags & _SHORT_VALUES and header.exponent != _FLOATS
    fields = [("flags", "u1"), ("exponent", "i1"), ("index", "u2"), ("z", "f4"), ("next_z", "f4")]
    fields += [("noise", "f4"), ("n_points", "u4"), ("n_scans", "u4"), ("w", "f4"), ("_", "u4")]
    x = [("x", "f4", (n_points,))] if header.flags & _OWN_AXES else []
    y = [("y", "i2" if is_short else "i4", (n_points,))]
    return np.dtype([*fields, *x, *y]).newbyteorder(header.order)  # type: ignore[arg-type]


def _data_end(header: _Header) -> int:
    value_bytes = _record(header, 1).itemsize - 32
    start = (224 if header.is_old else 512) + (4 * header.n_points if header.flags & _HAS_X else 0)
    return start + header.n_spectra * (32 + value_bytes * header.n_points)


def _counts(records: Array, header: _Header) -> Array:
    y = native(records["y"])
    exponents = records["exponent"].astype(int)
    if header.exponent == _FLOATS or (y.itemsize == 4 and (exponents == _FLOATS).all()):
        return y.view(np.float32)
    if not header.flags & _MANY:
        exponents[:] = np.clip(header.exponent, -128, 127)
    if header.is_old and y.itemsize == 4:  # the high 16-bit word comes first
        y = (y << 16) | ((y >> 16) & 0xFFFF)
    counts: Array = np.ldexp(y.astype(float), exponents[:, None] - 8 * y.itemsize)
    return counts


def _scan(path: Path, x: Array, header: _Header, settings: Metadata) -> Scan:
    unit = _X_UNITS.get(header.x_code, "unknown")
    if header.flags & _HAS_LABELS:
        unit = named_unit(header.labels.partition(b"\0")[0].decode("latin-1")) or unit
    if unit == "unknown" and np.isfinite(x).all() and is_counter(x):
        unit = "pixel"
    return described_scan(path.stem, x, unit, settings)


def _placed(scan: Scan, counts: Array, records: Array, header: _Header) -> StoredScan:
    """The scan with its z values as times, or as the coordinates of a map."""
    n_spectra = len(counts)
    per_plane = max(n_spectra // max(header.n_planes, 1), 1)
    z, w = records["z"].astype(float), records["w"].astype(float)
    if not header.flags & _Z_LISTED:
        step = header.z_step or float(records["next_z"][0]) - z[0]
        z = z[0] + step * (np.arange(n_spectra) % per_plane)
    if header.n_planes > 1:
        if header.w_step:
            w = w[0] + header.w_step * (np.arange(n_spectra) // per_plane)
        scan = replace(scan, kind="map", coordinate_names=("z", "w"))
        return loaded_scan(scan, counts, coordinates=np.column_stack([z, w]))
    if header.z_code in _SECONDS:
        return loaded_scan(scan, counts, (z - z[0]) * _SECONDS[header.z_code])
    if n_spectra == 1 or np.ptp(z) == 0 or (is_counter(z) and header.z_code not in _MICRONS):
        return loaded_scan(scan, counts)
    name = "z_um" if header.z_code in _MICRONS else "z"
    scan = replace(scan, kind="map", coordinate_names=(name,))
    return loaded_scan(scan, counts, coordinates=z[:, None] * _MICRONS.get(header.z_code, 1.0))


def _own_axis_scans(
    path: Path, data: bytes, header: _Header, settings: Metadata
) -> list[StoredScan]:
    check_shape(path, header.n_spectra, 1)
    scans: list[StoredScan] = []
    position = 512
    for _ in range(header.n_spectra):
        n_points = int.from_bytes(
            data[position + 16 : position + 20], "little" if header.order == "<" else "big"
        )
        size = 32 + n_points * (_record(header, 1).itemsize - 32)
        if not n_points or position + size > len(data) or len(scans) == MAX_SCANS:
            raise incomplete(path, "it ends before its spectra do")
        record = np.frombuffer(data, _record(header, n_points), 1, position)
        position += record.nbytes
        scan = _scan(path, record["x"][0], header, settings)
        scans.append(loaded_scan(scan, _counts(record, header)))
    return scans


def _log(data: bytes, header: _Header) -> Metadata:
    start = header.log_offset
    if not start or len(data) < start + 12:
        return {}
    (text_offset,) = struct.unpack_from(header.order + "8xI", data, start)
    text = data[start + text_offset : start + text_offset + 100_000].partition(b"\0")[0]
    pairs = (line.partition("=") for line in text.decode("latin-1").splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs if value.strip()}
