"""The HDF5 export, in NeXus layout: one NXentry, with an NXdata group for each scan."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import h5py
import numpy as np

from acquisition.arrays import Array
from acquisition.axis import AXIS_LABEL
from acquisition.export.walk import Walk
from acquisition.formats.contents import Contents, ScanArrays
from acquisition.paths import exists
from acquisition.recording import SETTINGS_FILE, is_recording, stored_settings

# Each table's name, and its columns in chunks of rows.
type ResultTables = Mapping[str, Iterator[Mapping[str, Array]]]

_NEXUS_UNITS = {"cm-1": "1/cm", "nm": "nm", "pixel": "pixel", "unknown": ""}
_UNITS_BY_SUFFIX = {"cm1": "1/cm", "nm": "nm", "s": "s", "um": "um", "px": "pixel"}


def write_nexus(path: Path, walk: Walk, results: ResultTables) -> None:
    with h5py.File(path, "w", locking=False) as file:
        file.attrs.update(NX_class="NXroot", default="entry", creator="ramanlive")
        file.attrs["creator_version"] = version("ramanlive")
        entry = _group(file, "entry", "NXentry")
        scans = [index for index, stored in enumerate(walk.file.scans) if stored.n_frames]
        entry.attrs["default"] = f"scan_{scans[0]}"
        for index in scans:
            _write_scan(_group(entry, f"scan_{index}", "NXdata"), walk, index)
        contents = walk.contents()
        entry["title"], entry["program_name"] = _text(contents.source), "ramanlive"
        if started_unix_s := walk.file.scans[0].scan.started_unix_s:
            entry["start_time"] = datetime.fromtimestamp(started_unix_s, UTC).isoformat()
        _write_json(entry, "contents", contents.json())
        source = walk.file.path
        if is_recording(source) and exists(source / SETTINGS_FILE):
            _write_json(entry, "settings", json.dumps(stored_settings(source)))
        if contents.notes:
            _write_table(_group(entry, "notes", "NXcollection"), [_note_columns(contents)])
        if results:
            process = _group(entry, "results", "NXprocess")
            process["program"] = "ramanlive"
            for name, chunks in results.items():
                _write_table(_group(process, name, "NXcollection"), chunks)


def _write_scan(group: h5py.Group, walk: Walk, index: int) -> None:
    stored = walk.file.scans[index]
    scan, names, first = stored.scan, list(stored.scan.coordinate_names), walk.first_frames[index]
    time_s, coordinates = np.empty(stored.n_frames), np.empty((stored.n_frames, len(names)))
    spectra = None
    for frame, frames, places in walk.blocks(index, names):
        counts = walk.counts(frames, None if spectra is None else spectra.dtype)
        if spectra is None:
            spectra = group.create_dataset("spectra", (len(time_s), len(scan.axis)), counts.dtype)
            spectra.attrs["units"] = "counts"
        rows = slice(frame - first, frame - first + len(frames))
        spectra[rows], time_s[rows], coordinates[rows] = counts, frames.time_s, places

    is_timed = scan.kind != "map" and np.isfinite(time_s).all()
    group.attrs.update(signal="spectra", axes=["time_s" if is_timed else "frame", "x"])
    group.attrs.update(x_indices=1, time_s_indices=0, frame_indices=0)
    group["title"], group["frame"] = _text(scan.name), first + np.arange(stored.n_frames)
    group.create_dataset("time_s", data=time_s).attrs["units"] = "s"
    for name, values in ScanArrays.of(scan)._asdict().items():
        if values is not None:
            group[name] = values
    for name, axis in {"x": scan.best_axis, "raw_x": scan.axis}.items():
        if name in group:
            group[name].attrs.update(units=_NEXUS_UNITS[axis.unit], long_name=AXIS_LABEL[axis.unit])
    if names:
        group.create_dataset("coordinates", data=coordinates).attrs["names"] = names
    facts = {
        **scan.metadata,
        "kind": scan.kind,
        "laser_nm": scan.best_axis.laser_nm,
        "started_unix_s": scan.started_unix_s,
        "exposure_s": scan.exposure_s,
        "laser_power_mw": scan.laser_power_mw,
        "stage_um": scan.stage_um,
    }
    attributes = _group(group, "metadata", "NXcollection").attrs
    for key, value in facts.items():
        if value is not None and key not in ("", "NX_class"):
            attributes[_text(key)] = _text(value) if isinstance(value, str) else value


def _note_columns(contents: Contents) -> dict[str, Array]:
    names = ("scan", "frame", "kind", "text")
    return {name: np.array([getattr(note, name) for note in contents.notes]) for name in names}


def _write_table(group: h5py.Group, chunks: Iterable[Mapping[str, Array]]) -> None:
    """A data set for each column, in the type of its first rows. A blank number is NaN."""
    empty: dict[str, Array] = {}
    for chunk in chunks:
        for name, values in chunk.items():
            key = name.replace("/", "_")
            if len(values):
                _append(group, key, values)
            else:
                empty[key] = values
    for key in empty.keys() - group.keys():
        _append(group, key, empty[key])


def _append(group: h5py.Group, name: str, values: Array) -> None:
    column = group.get(name)
    if (
        column is not None
        and column.dtype.kind != "O"
        and not np.can_cast(values.dtype, column.dtype)
    ):
        # Rare: a column that one scan leaves blank, or fills with another type.
        dtype = object if values.dtype.kind in "OU" else None
        values = np.concatenate([column[()], values], dtype=dtype)
        del group[name]
        column = None
    if values.dtype.kind in "OU" or (column is not None and column.dtype.kind == "O"):
        texts = (
            "" if cell is None or cell != cell else _text(str(cell)) for cell in values.tolist()
        )
        values = np.array(list(texts), h5py.string_dtype())
    if column is None:
        column = group.create_dataset(name, (0,), values.dtype, maxshape=(None,), chunks=(4096,))
        if units := _UNITS_BY_SUFFIX.get(name.rpartition("_")[2]):
            column.attrs["units"] = units
    start = len(column)
    column.resize((start + len(values),))
    column[start:] = values


def _write_json(entry: h5py.Group, name: str, text: str) -> None:
    note = _group(entry, name, "NXnote")
    note["type"], note["data"] = "application/json", text


def _group(parent: h5py.Group, name: str, nexus_class: str) -> h5py.Group:
    group = parent.create_group(name)
    group.attrs["NX_class"] = nexus_class
    return group


def _text(text: str) -> str:
    """HDF5 ends a string at its first NUL."""
    return text.replace("\0", " ")
