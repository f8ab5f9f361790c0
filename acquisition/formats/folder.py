"""A folder: a recording, or files that a vendor's program saved one frame at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.formats.blocks import block_slices, streamed_scan
from acquisition.formats.incidents import incident_notices
from acquisition.formats.limits import MAX_SCANS
from acquisition.formats.options import ReadOptions
from acquisition.formats.reader import open_file
from acquisition.formats.results import is_result_table
from acquisition.formats.units import first_number, natural_key
from acquisition.paths import is_dir, is_file
from acquisition.recording import is_recording, open_recording
from acquisition.stored import SpectraFile, StoredScan
from acquisition.wording import first_few

# Where one measurement was saved in several forms, the earliest of these is read.
_SUFFIXES = [".wdf", ".sif", ".l6s", ".l6m", ".h5", ".hdf5", ".nxs", ".npz", ".xml"]
_SUFFIXES += [".txt", ".asc", ".csv", ".tsv", ".dat", ".spc"]
_MAX_NOTICES = 10


def read(path: Path, options: ReadOptions) -> SpectraFile:
    if is_recording(path):
        recording = open_recording(path)
        return replace(recording, notices=[*recording.notices, *incident_notices(path)])
    files, skipped = [], {}
    for member in spectrum_files(path):
        try:
            files.append(open_file(member, replace(options, calibration=None)))
        except UserError as error:
            skipped[member] = f"Skipped: {error}"
    if not files:
        reasons = [*_unread_subfolders(path), *skipped.values()]
        reason = next(iter(reasons), "Name a recording, or a folder of spectrum files.")
        raise UserError(f"{path} holds no spectra that can be read. {reason}")

    members = [stored for file in files for stored in file.scans]
    scans = []
    for axis, group in groupby(members, lambda one: one.scan.kind == "single" and one.scan.axis):
        run = list(group)
        scans += [_series(path, run)] if axis and len(run) > 1 else run
    of_files = (notice for file in files for notice in file.notices)
    notices = list(dict.fromkeys([*_unread_subfolders(path), *skipped.values(), *of_files]))
    if len(notices) > _MAX_NOTICES:
        notices[_MAX_NOTICES:] = [f"There are {len(notices) - _MAX_NOTICES} more notices."]
    suffixes = {file.path.suffix for file in files}
    n_missing = sum(file.n_missing for file in files) + sum(p.suffix in suffixes for p in skipped)
    usual_format = Counter(file.format for file in files).most_common(1)[0][0]
    return SpectraFile(path, f"folder of {usual_format} files", scans, n_missing, notices)


def spectrum_files(folder: Path) -> list[Path]:
    """One file for each measurement in the folder, in the order of their numbers."""
    candidates = [
        member
        for member in folder.iterdir()
        if member.suffix.lower() in _SUFFIXES and not member.name.startswith((".", "~$"))
    ]
    if len(candidates) > MAX_SCANS:
        raise UserError(f"{folder} holds more than {MAX_SCANS:,} files. Split it.")
    by_stem: dict[str, Path] = {}
    for member in sorted(candidates, key=lambda member: _SUFFIXES.index(member.suffix.lower())):
        if is_file(member):
            by_stem.setdefault(member.stem, member)
    return [by_stem[stem] for stem in sorted(by_stem, key=natural_key)]


def _unread_subfolders(folder: Path) -> list[str]:
    names = sorted(
        (member.name for member in folder.iterdir() if _holds_spectra(member)), key=natural_key
    )
    return [f"Its subfolders ({first_few(names)}) are not read: name them one by one."] * bool(
        names
    )


def _holds_spectra(member: Path) -> bool:
    """Whether it is a folder of measurements, as far as the names in it tell."""
    with suppress(OSError, UserError):
        if is_dir(member) and not member.name.startswith("."):
            return is_recording(member) or not all(map(is_result_table, spectrum_files(member)))
    return False


def _series(folder: Path, members: Sequence[StoredScan]) -> StoredScan:
    first = members[0].scan

    def blocks(frames: range) -> Iterator[Array]:
        for rows in block_slices(frames, len(first.axis)):
            yield np.concatenate([block.counts for one in members[rows] for block in one.blocks()])

    # A file's own date is no guide: copying changes it.
    started_s = np.array([member.scan.started_unix_s for member in members], float)
    cycle_s = first_number(first.metadata.get("cycle_time_s"))
    time_s = None
    if (np.diff(started_s) > 0).all():
        time_s = started_s - started_s[0]
    elif cycle_s and (started_s == started_s[0]).all():  # Solis dates each file by the series
        time_s = cycle_s * np.arange(len(members))
    scan = replace(first, kind="series", name=folder.resolve().name, coordinate_names=())
    series = streamed_scan(scan, len(members), blocks, time_s)
    return replace(series, frame_names=[member.scan.name for member in members])
