"""The .npz export, written block by block."""

import zipfile
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from acquisition.export.walk import Walk
from acquisition.formats.contents import ScanArrays
from acquisition.formats.summary import axis_groups


def write_npz(path: Path, walk: Walk) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for number, scans in enumerate(axis_groups(walk.file), start=1):
            _write_axis_group(archive, walk, scans, f"_{number}" if number > 1 else "")
        for index, stored in enumerate(walk.file.scans):
            _write(archive, f"dark_of_scan_{index}", stored.scan.dark)
            _write(archive, f"background_of_scan_{index}", stored.scan.background)
        _write(archive, "contents", walk.contents().json())


def _write_axis_group(archive: zipfile.ZipFile, walk: Walk, scans: list[int], suffix: str) -> None:
    scan = walk.file.scans[scans[0]].scan
    n_frames, names = walk.n_frames(scans), walk.coordinate_names(scans)
    time_s, coordinates = np.empty(n_frames), np.empty((n_frames, len(names)))
    frame_numbers, scan_numbers = np.empty(n_frames, np.int64), np.empty(n_frames, np.int32)
    dtype, rows = None, slice(0, 0)
    with archive.open(f"spectra{suffix}.npy", "w", force_zip64=True) as stream:
        for index in scans:
            for first, frames, places in walk.blocks(index, names):
                counts = walk.counts(frames, dtype)
                if dtype is None:
                    dtype = counts.dtype
                    header = npy.header_data_from_array_1_0(counts)
                    npy.write_array_header_1_0(
                        stream, header | {"shape": (n_frames, len(scan.axis))}
                    )
                stream.write(counts.data)
                rows = slice(rows.stop, rows.stop + len(frames))
                time_s[rows], coordinates[rows] = frames.time_s, places
                frame_numbers[rows], scan_numbers[rows] = np.arange(len(frames)) + first, index
    arrays = ScanArrays.of(scan)
    named: dict[str, object] = {
        "x": arrays.x,
        "x_unit": scan.best_axis.unit,
        "laser_nm": scan.best_axis.laser_nm,
        "raw_x": arrays.raw_x,
        "time_s": time_s,
        "frame": frame_numbers,
        "scan": scan_numbers,
    }
    if names:
        named |= {"coordinates": coordinates, "coordinate_names": names}
    for name, value in named.items():
        _write(archive, name + suffix, value)


def _write(archive: zipfile.ZipFile, name: str, value: object) -> None:
    if value is not None:
        with archive.open(f"{name}.npy", "w", force_zip64=True) as stream:
            npy.write_array(stream, np.asarray(value), allow_pickle=False)
