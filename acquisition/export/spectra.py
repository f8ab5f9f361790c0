"""Exporting the spectra of any file or recording. Memory does not grow with its size."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.export.csv import open_csv, write_csv
from acquisition.export.npz import write_npz
from acquisition.export.output import claim_output, replacing, starting_like
from acquisition.export.walk import NarrowType, Walk
from acquisition.formats.reader import open_file
from acquisition.formats.summary import axis_groups
from acquisition.stored import SpectraFile

NEXUS_SUFFIXES = (".h5", ".hdf5", ".nxs")
_CSV_COLUMNS = ("scan", "name", "kind", "x_unit", "laser_nm", "frame", "time_s")
_NOTE_COLUMNS = ("scan", "frame", "kind", "text", "details")
_is_csv_export = starting_like(f"{','.join(_CSV_COLUMNS)}|{','.join(_NOTE_COLUMNS)}")


def export_spectra(
    file: SpectraFile,
    out: Path,
    results: Callable[[], Mapping[str, Iterator[Mapping[str, Array]]]] = dict,
    advance: Callable[[int], None] = lambda _: None,
) -> list[Path]:
    """Write `out` in the format that its suffix names, and return the files written.

    `results` gives the tables that go into an HDF5 file. `advance` is told of frames written.
    """
    suffix = out.suffix.lower()
    if suffix not in (".npz", ".csv", *NEXUS_SUFFIXES):
        raise UserError(f"Cannot tell a format from the name {out}. End it in .npz, .csv or .h5.")
    if not file.n_frames:
        raise UserError(f"{file.path} holds no spectra, so there is nothing to export.")
    claim_output(out, [file.path], _is_csv_export if suffix == ".csv" else _is_binary_export)
    if suffix == ".csv":
        return _write_csv(out, Walk(file, advance))

    def write(path: Path, walk: Walk) -> None:
        if suffix == ".npz":
            write_npz(path, walk)
        else:
            from acquisition.export.nexus import write_nexus

            write_nexus(path, walk, results())

    with replacing(out) as draft:
        try:
            write(draft, Walk(file, advance))
        except NarrowType:
            write(draft, Walk(file, advance, as_float64=True))
    return [out]


def _is_binary_export(path: Path) -> bool:
    return open_file(path).format.startswith("ramanlive")


def _write_csv(out: Path, walk: Walk) -> list[Path]:
    """A table has one header, so each further axis gets a file of its own, as do the notes."""
    written = []
    with ExitStack() as drafts:

        def draft(ending: str) -> Path:
            written.append(out.with_stem(out.stem + ending))
            claim_output(written[-1], [walk.file.path], _is_csv_export)
            return drafts.enter_context(replacing(written[-1]))

        for number, scans in enumerate(axis_groups(walk.file), start=1):
            _write_table(draft(f"_axis_{number}" if number > 1 else ""), walk, scans)
        if notes := walk.contents().notes:
            rows = ((n.scan, n.frame, n.kind, n.text, n.details or None) for n in notes)
            write_csv(draft("_notes"), _NOTE_COLUMNS, rows)
    return written


def _write_table(path: Path, walk: Walk, scans: list[int]) -> None:
    axis, names = walk.file.scans[scans[0]].scan.best_axis, walk.coordinate_names(scans)
    with open_csv(path, [*_CSV_COLUMNS, *names, *axis.values.tolist()]) as writer:
        for index in scans:
            scan = walk.file.scans[index].scan
            shared = (index, scan.name, scan.kind, axis.unit, axis.laser_nm or np.nan)
            for first, frames, coordinates in walk.blocks(index, names):
                columns = [np.full(len(frames), value) for value in shared]
                columns += [first + np.arange(len(frames)), frames.time_s, *coordinates.T]
                writer.write_columns([*columns, frames.counts])
