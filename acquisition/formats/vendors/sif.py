"""Andor Solis .sif: a text header, timestamps, float32 frames and a trailer.

The header's lines move between versions of Solis, so its parts are found by their form.
"""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.polynomial.polynomial import polyval

from acquisition.arrays import Array
from acquisition.axis import Axis, shift_cm1
from acquisition.formats.blocks import incomplete, raw_blocks, streamed_scan
from acquisition.formats.limits import MAX_SCANS, check_shape
from acquisition.formats.options import ReadOptions
from acquisition.formats.units import laser_or_none
from acquisition.items import Metadata, Scan
from acquisition.stored import SpectraFile

_HEADER_SIZES = (8_192, 16_000_000)  # the usual, and room for a calibration for each frame
_REAL = rb"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d{1,3})?"
_TIMING = re.compile(
    rb"\n655\d\d \S+ \S+ \S+ (?P<started>\d+) (?P<temperature>%s) .{10}\S+ (?P<exposure>%s) "
    rb"\S+ \S+ (?P<accumulations>\d+) . (?P<cycle>%s) [^\n]*\n(?P<camera>[^\n]*)" % ((_REAL,) * 3),
    re.DOTALL,
)
_CALIBRATION = re.compile(
    rb"\n(?P<x>%s(?: %s){3,}) *\n(?:%s(?: %s){3,} *\n){2}(?P<laser>%s)? *\n" % ((_REAL,) * 5)
)
_FRAME_CALIBRATION = re.compile(
    rb"Calibration data for frame \d+: *(%s(?:, ?%s)+)" % (_REAL, _REAL)
)
_AXIS_LABEL = re.compile(rb"\n\d+\n([A-Za-z][^\n]*?)\d+\n")
_IMAGE = re.compile(
    rb"655\d\d(?: \d+){4} (?P<frames>\d+) (?P<tracks>\d+) \d+ (?P<values>\d+) *\n"
    rb"(?=655\d\d (?P<area>\d+(?: \d+){5}))"
)
_TIMESTAMP = re.compile(rb" *-?\d*\r?\n")
_WRAP_S = 2**32 / 1e6


def read(path: Path, options: ReadOptions) -> SpectraFile:
    with path.open("rb") as stream:
        header, image = _find_image(path, stream)
        n_planned, n_tracks = int(image["frames"]), int(image["tracks"])
        left, _, right, _, _, binning = map(int, image["area"].split())
        n_points = (right - left + 1) // max(binning, 1)
        n_rows = int(image["values"]) // max(n_points, 1)
        check_shape(path, n_planned * n_rows, n_points)
        if n_rows * n_points != int(image["values"]) or n_tracks > n_rows:
            raise incomplete(path, "its tracks do not add up to a frame")
        stream.seek(image.end())
        for _ in range(n_tracks):
            stream.readline(200)
        stamps_us = _timestamps(stream, n_planned)
        offset, frame_bytes = stream.tell(), 4 * n_rows * n_points
        size = path.stat().st_size
        if size != offset + n_planned * frame_bytes:
            size = _written_size(stream, offset, size)
    n_frames = min(n_planned, (size - offset) // frame_bytes)
    calibrations = list(_CALIBRATION.finditer(header, max(image.start() - 1000, 0), image.start()))
    if n_frames < 1 or not calibrations:
        raise incomplete(path, "its x axis or its first frame is missing")

    timing = _TIMING.search(header)
    time_s, notices = _times(stamps_us, n_frames, float(timing["cycle"]) if timing else 0.0)
    calibration = calibrations[-1]
    label = _AXIS_LABEL.search(header, calibration.end(), image.start())
    axis_from = partial(
        _axis,
        columns=left + (binning - 1) / 2 + binning * np.arange(n_points),
        label=label[1].lower() if label else b"",
        laser_nm=options.laser_nm or laser_or_none(float(calibration["laser"] or 0)),
    )
    scan = Scan(
        axis_from(calibration["x"]),
        kind="map" if n_rows > 1 else "series",
        name=path.stem,
        started_unix_s=float(timing["started"]) if timing else None,
        exposure_s=float(timing["exposure"]) if timing else None,
        coordinate_names=("row",) if n_rows > 1 else (),
        metadata=_metadata(timing) if timing else {},
    )
    # A scan in which the grating moved has a calibration for each frame.
    own = _FRAME_CALIBRATION.findall(header, 0, image.start())[:n_frames]
    parts = [(scan, 0, n_frames)]
    if n_frames == len(own) <= MAX_SCANS:
        parts = [(replace(scan, axis=axis_from(text)), at, 1) for at, text in enumerate(own)]
    scans = [
        streamed_scan(
            part,
            count * n_rows,
            partial(raw_blocks, path, offset + first * frame_bytes, "<f4", n_points),
            None if time_s is None else np.repeat(time_s[first : first + count], n_rows),
            np.tile(np.arange(n_rows, dtype=float), count)[:, None] if n_rows > 1 else None,
        )
        for part, first, count in parts
    ]
    return SpectraFile(path, "Andor .sif", scans, (n_planned - n_frames) * n_rows, notices)


def _find_image(path: Path, stream: BinaryIO) -> tuple[bytes, re.Match[bytes]]:
    for size in _HEADER_SIZES:
        stream.seek(0)
        header = stream.read(size)
        image = _IMAGE.search(header)
        if image and header.find(b"\n", image.end("area")) > 0:
            return header, image
    raise incomplete(path, "its header is cut short")


def _timestamps(stream: BinaryIO, n_frames: int) -> list[float]:
    """Microseconds, NaN where blank. Leaves the stream at the first frame."""
    stamps = _number_lines(stream, n_frames)
    start = stream.tell()
    flag = stream.read(2)
    if flag == b"1\n":  # a second list, from the camera's own clock
        _number_lines(stream, n_frames)
    elif flag != b"0\n":
        stream.seek(start)
    return stamps


def _number_lines(stream: BinaryIO, count: int) -> list[float]:
    numbers: list[float] = []
    while len(numbers) < count:
        line = stream.readline(40)
        if not _TIMESTAMP.fullmatch(line):
            stream.seek(-len(line), 1)
            break
        if line != b"\n":
            numbers.append(float(line) if line.strip(b"- \r\n") else np.nan)
    return numbers


def _written_size(stream: BinaryIO, start: int, size: int) -> int:
    """The file's size without a zero-filled tail. A whole file ends in a text trailer."""
    step = 64
    while size > start:
        begin = max(size - step, start)
        stream.seek(begin)
        if written := stream.read(size - begin).rstrip(b"\0"):
            return begin + len(written)
        size, step = begin, 4_000_000
    return start


def _times(stamps_us: list[float], n_frames: int, cycle_s: float) -> tuple[Array | None, list[str]]:
    if n_frames == 1:
        return np.zeros(1), []
    steps_s = np.diff(np.array(stamps_us[:n_frames])) / 1e6
    is_usable = len(steps_s) == n_frames - 1 and np.isfinite(steps_s).all() and steps_s.all()
    if is_usable:
        steps_s %= _WRAP_S
        # Frames more than 71 minutes apart hide whole wraps, which the cycle time reveals.
        steps_s += _WRAP_S * np.maximum(np.round((cycle_s - steps_s) / _WRAP_S), 0)
        return np.concatenate([[0.0], np.cumsum(steps_s)]), []
    if cycle_s <= 0:
        return None, []
    notice = f"The file lacks timestamps. Times are estimated from its cycle of {cycle_s:g} s."
    return cycle_s * np.arange(n_frames), [notice]


def _axis(polynomial: bytes, columns: Array, label: bytes, laser_nm: float | None) -> Axis:
    x = polyval(columns, [float(word) for word in polynomial.replace(b",", b" ").split()])
    if np.array_equal(x, columns) or np.ptp(x) == 0:
        return Axis(columns, "pixel")
    if not label.startswith(b"raman"):
        # The laser field of such a file is a leftover.
        return Axis(x, "nm" if label.startswith(b"wavelength") else "unknown")
    if laser_nm is None:
        return Axis(x, "unknown")
    # The spectrograph's calibration gives nm under this label. One made by hand gives cm-1.
    is_nm = 0.6 * laser_nm < x.min() and x.max() < min(2 * laser_nm, laser_nm + 700)
    return Axis(shift_cm1(x, laser_nm) if is_nm else x, "cm-1", laser_nm)


def _metadata(timing: re.Match[bytes]) -> Metadata:
    metadata: Metadata = {
        "camera": timing["camera"].decode("latin-1").strip(),
        "accumulations": int(timing["accumulations"]),
        "cycle_time_s": float(timing["cycle"]),
    }
    if float(timing["temperature"]) > -999:
        metadata["temperature_c"] = float(timing["temperature"])
    return metadata
