"""HDF5 files: those that nplab writes, with many particles in one, and our own NeXus export."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis, XUnit
from acquisition.errors import UserError
from acquisition.formats.blocks import (
    Blocks,
    block_slices,
    incomplete,
    native,
    raw_blocks,
    streamed_scan,
)
from acquisition.formats.contents import ScanArrays, parse_contents
from acquisition.formats.limits import MAX_SCANS, check_shape
from acquisition.formats.options import ReadOptions
from acquisition.formats.units import evident_unit, is_counter, laser_or_none, natural_key
from acquisition.items import Metadata, Scan
from acquisition.stored import SpectraFile, StoredScan

type _Attributes = dict[str, Any]

CONTENTS = "entry/contents/data"
_AXIS_ATTRIBUTES = ("wavenumbers", "wavenumber_axis", "wavelengths", "x_axis")
_RAMAN_NAME = re.compile(r"sers|raman|andor|^(particle_\d+)$", re.IGNORECASE)
_IMAGE_NAME = re.compile(r"(^|/)tiles?(/|_\d)|image[^/]*$", re.IGNORECASE)


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    try:
        # Without a lock, so that reading never blocks the program that is writing.
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except UserError:
        raise
    except (OSError, LookupError, RuntimeError, ValueError) as error:
        raise incomplete(path, f"it is not a sound HDF5 file ({error})") from None


def read(path: Path, options: ReadOptions) -> SpectraFile:
    with _opened(path) as file:
        if CONTENTS in file:
            return _exported(path, file)
        names, attributes_by_group = _survey(file)
        # Particle scans hold dark-field spectra from another spectrometer too.
        raman = [name for name in names if _RAMAN_NAME.search(name)]
        if len(raman or names) > MAX_SCANS:
            raise UserError(f"{path} holds more than {MAX_SCANS:,} data sets. Split it.")
        scans = []
        for name in raman or names:
            inherited = attributes_by_group.get(name.rpartition("/")[0], {})
            if scan := _nplab_scan(path, file, name, inherited, options):
                scans.append(scan)
    if not scans:
        raise UserError(
            f"{path} holds no spectra in nplab's layout: a data set with a `wavelengths` or "
            "`x_axis` attribute. Export the spectra as .npz with `x` and `spectra`."
        )
    n_other = len(names) - len(scans)
    notices = [f"Data sets that are not Raman spectra are left out: {n_other:,}."]
    return SpectraFile(path, "nplab HDF5", scans, notices=notices if n_other else [])


def _survey(file: h5py.File) -> tuple[list[str], dict[str, _Attributes]]:
    """The names of the data sets, and the attributes of the groups that have any."""
    names, attributes_by_group = [], {"": _attributes(file)}

    def note(stored_name: bytes, about: Any) -> None:
        name = stored_name.decode(errors="surrogateescape")
        if about.type == h5py.h5o.TYPE_DATASET and not _IMAGE_NAME.search(name):
            names.append(name)
        elif about.type == h5py.h5o.TYPE_GROUP and about.num_attrs:
            attributes_by_group[name] = _attributes(file[stored_name])

    # This visits each object once and follows no soft link, so loops do no harm.
    h5py.h5o.visit(file.id, note, info=True)
    return sorted(names, key=natural_key), attributes_by_group


def _nplab_scan(
    path: Path, file: h5py.File, name: str, inherited: _Attributes, options: ReadOptions
) -> StoredScan | None:
    # file[name] takes several times as long.
    stored = h5py.h5d.open(file.id, name.encode(errors="surrogateescape"))
    dataset = h5py.Dataset(stored, readonly=True)
    if not dataset.shape or not dataset.size or dataset.dtype.kind not in "iuf":
        return None
    if stored.get_offset() is None and (dataset.external or dataset.is_virtual):
        return None
    shape, attributes = dataset.shape, inherited | _attributes(dataset)
    axis = _axis(attributes, shape, options)
    if axis is None and _RAMAN_NAME.search(name.rpartition("/")[2]) and shape[-1] > 1:
        check_shape(path, 1, shape[-1])
        axis = Axis(np.arange(shape[-1], dtype=float), "pixel")
    if axis is None:
        return None
    n_frames = dataset.size // len(axis)
    check_shape(path, n_frames, len(axis))
    if shape[-1] == len(axis) and len(shape) > 1:
        check_shape(path, 1, math.prod(shape[1:]) // 50 + 1)  # one frame's rows are read together
    metadata: Metadata = {
        key: value for key, value in attributes.items() if isinstance(value, str | int | float)
    }
    started_unix_s = None
    with suppress(KeyError, ValueError, OSError, OverflowError):
        started_unix_s = datetime.fromisoformat(str(metadata["creation_timestamp"])).timestamp()
    laser = _positive(metadata, "laser_wavelength")
    scan = Scan(
        replace(axis, laser_nm=laser_or_none(laser * 1e9 if laser and laser < 1e-3 else laser)),
        name=name.removesuffix("/kinetic_SERS"),
        started_unix_s=started_unix_s,
        exposure_s=_positive(metadata, "Exposure"),
        laser_power_mw=_positive(metadata, "laser_power"),
        metadata=metadata,
    )
    cycle_s = _positive(metadata, "cycle_time") or _positive(metadata, "KinCycleTime")
    n_rows = n_frames // shape[0] if len(shape) > 2 else 1
    rows = None
    if 1 < n_rows < n_frames:
        scan = replace(scan, kind="map", coordinate_names=("row",))
        rows = (np.arange(n_frames, dtype=float) % n_rows)[:, None]
    time_s = np.arange(n_frames) // (1 if rows is None else n_rows) * cycle_s if cycle_s else None
    return streamed_scan(scan, n_frames, _block_source(path, dataset, len(axis)), time_s, rows)


def _attributes(node: h5py.HLObject) -> _Attributes:
    attributes, stored = {}, node.attrs
    for key in stored:
        with suppress(OSError, TypeError):  # a type that NumPy lacks
            value = stored[key]
            if isinstance(value, np.ndarray | np.generic) and value.size == 1:
                value = value.item()
            if isinstance(value, bytes):
                value = value.decode(errors="replace")
            if not isinstance(value, float) or math.isfinite(value):
                attributes[key] = value
    return attributes


def _positive(metadata: Metadata, key: str) -> float | None:
    with suppress(ValueError):
        value = float(metadata.get(key) or 0)
        return value if 0 < value < math.inf else None
    return None


def _axis(attributes: _Attributes, shape: tuple[int, ...], options: ReadOptions) -> Axis | None:
    lengths = {shape[-1], shape[0]} if len(shape) == 2 else {shape[-1]}
    candidates = []
    for key in filter(attributes.__contains__, _AXIS_ATTRIBUTES):
        values = np.ravel(attributes[key])
        fits = values.dtype.kind in "iuf" and len(values) in lengths and np.isfinite(values).all()
        if fits:  # a spectrograph that has no calibration gives zeros
            x = values.astype(float) if np.ptp(values) else np.arange(len(values), dtype=float)
            candidates.append(Axis(x, _unit(key, x, options)))
    return min(candidates, key=lambda axis: axis.unit == "pixel", default=None)


def _unit(key: str, x: Array, options: ReadOptions) -> XUnit:
    """Labs store Raman shift, and even pixel numbers, under `wavelengths` and `x_axis`."""
    if is_counter(x):
        return "pixel"
    if key.startswith("wavenumber"):
        return "cm-1"
    if options.x_unit:
        return options.x_unit
    is_nm = key == "wavelengths" and x.min() > 200 and x.max() < min(1200, 2.5 * x.min())
    return "nm" if is_nm else evident_unit(x)


def _block_source(path: Path, dataset: h5py.Dataset, n_points: int) -> Blocks:
    """Most data sets lie in the file as they are, and are read without opening it as HDF5."""
    offset = dataset.id.get_offset()
    is_plain = dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype)
    if offset is not None and is_plain and dataset.shape[-1] == n_points:
        return partial(raw_blocks, path, offset, dataset.dtype, n_points)
    return partial(_blocks, path, dataset.name, n_points)


def _blocks(path: Path, name: str, n_points: int, frames: range) -> Iterator[Array]:
    with _opened(path) as file:
        dataset = file[name]
        if dataset.ndim == 1:
            yield native(dataset[()])[None]
        elif dataset.shape[-1] != n_points:
            for columns in block_slices(frames, n_points):
                yield np.ascontiguousarray(native(dataset[:, columns]).T)
        else:
            per_image = math.prod(dataset.shape[1:-1])  # frames, as each sensor row is one
            images = range(frames.start // per_image, math.ceil(frames.stop / per_image))
            for rows in block_slices(images, per_image * n_points):
                counts, first = native(dataset[rows]).reshape(-1, n_points), rows.start * per_image
                yield counts[max(frames.start - first, 0) : frames.stop - first]


def _exported(path: Path, file: h5py.File) -> SpectraFile:
    contents = parse_contents(path, file[CONTENTS].asstr()[()])
    scans = []
    for index, facts in enumerate(contents.scans):
        if not facts.n_frames:
            continue
        group = file[f"entry/scan_{index}"]
        check_shape(path, *group["spectra"].shape)
        optional = (group[name][()] if name in group else None for name in ScanArrays._fields[1:])
        scan = facts.scan(ScanArrays(group["x"][()], *optional))
        blocks = _block_source(path, group["spectra"], len(scan.axis))
        coordinates = group["coordinates"][()] if "coordinates" in group else None
        scans.append(streamed_scan(scan, facts.n_frames, blocks, group["time_s"][()], coordinates))
    return SpectraFile(path, "ramanlive NeXus", scans, contents.n_missing)
