"""Opening any file of spectra. The format is told from the content, never from the name."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import cast

import numpy as np

from acquisition.axis import Axis
from acquisition.errors import UserError
from acquisition.formats.blocks import incomplete
from acquisition.formats.options import ReadOptions
from acquisition.items import Scan
from acquisition.stored import SpectraFile

__all__ = ["ReadOptions", "open_file"]

type _Reader = Callable[[Path, ReadOptions], SpectraFile]

# Modules are named, not imported, so that `info` loads only the reader that it needs.
_READERS = {
    b"WDF1": "vendors.wdf.read",
    b"Andor Technology Multi-Channel File": "vendors.sif.read",
    b"Oriel Instruments Multi-Channel File": "vendors.sif.read",
    b"LabSpec6": "vendors.labspec.read_binary",
    b"\x89HDF\r\n\x1a\n": "hdf5.read",
    b"PK\x03\x04": "npz.read",
}
_REFUSED = {
    b"NGSNextGen": "a LabSpec 5 file, which cannot be read. Save it as .txt in LabSpec",
    b"\xd0\xcf\x11\xe0": "an OLE container, as Shimadzu's .spc and Excel's .xls are, and not a "
    "Galactic .spc. Export it as text or CSV",
    b"WIT_": "a WITec project, which cannot be read. Export its spectra as text or .spc",
    b"\x0a\x0a\xfe\xfe": "a Bruker OPUS file, which cannot be read. Export it as text or .spc",
    b"Spectral Data File": "an OMNIC file, which cannot be read. Export it as CSV or .spc",
    b"SQLite format 3": "a database. If it is part of a recording, name the recording's folder",
    b"\x93NUMPY": "a bare NumPy array. Save `x` and `spectra` together with numpy.savez",
    b"MATLAB ": "a MATLAB file. Export its spectra as CSV",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"%PDF": "a PDF document. Name a file of spectra",
    b"\x89PNG": "an image. Name a file of spectra",
    b"\xff\xd8\xff": "an image. Name a file of spectra",
    b"II*\0": "an image. Name a file of spectra",
}
_HEAD_BYTES = 512


def open_file(path: Path, options: ReadOptions | None = None) -> SpectraFile:
    """Open a recording, a vendor file, a table, or a folder of such files."""
    options = options or ReadOptions()
    try:
        spectra = _reader(path)(path, options)
    except FileNotFoundError:
        raise UserError(f"{path} does not exist. Check the path.") from None
    except PermissionError:
        raise UserError(f"{path} cannot be opened. Close it elsewhere, or check access.") from None
    if not all(np.isfinite(stored.scan.axis.values).all() for stored in spectra.scans):
        raise incomplete(path, "its x axis holds values that are not numbers")
    if options == ReadOptions():
        return spectra
    calibrate = None
    if options.calibration:
        from acquisition.calibration.model import load_calibration

        calibrate = load_calibration(options.calibration).apply
    scans = [
        replace(stored, scan=_with_options(path, stored.scan, options, calibrate))
        for stored in spectra.scans
    ]
    return replace(spectra, scans=scans)


def _reader(path: Path) -> _Reader:
    name = "folder.read" if path.is_dir() else _reader_name(path)
    module, _, function = name.rpartition(".")
    return cast(_Reader, getattr(import_module(f"acquisition.formats.{module}"), function))


def _reader_name(path: Path) -> str:
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is a pipe or a device. Save its content to a file first.")
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    if not any(head):
        raise incomplete(path, "it is empty")
    for signature, name in _READERS.items():
        if head.startswith(signature):
            return name
    for signature, advice in _REFUSED.items():
        if head.startswith(signature):
            raise UserError(f"{path} is {advice}.")
    if b"<LSX_Data" in head.replace(b"\0", b""):
        return "vendors.labspec.read_xml"
    if head.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" not in head[:64]:
        return "tables.spectra.read"
    if head[1:2] in (b"K", b"L", b"M"):
        return "vendors.spc.read"
    raise UserError(
        f"{path} is not a kind of file that can be read. Give a recording, .wdf, .sif, .spc, .l6s, "
        ".l6m, .xml, .npz or HDF5 file, or export the spectra as text."
    )


def _with_options(
    path: Path, scan: Scan, options: ReadOptions, calibrate: Callable[[Axis], Axis] | None
) -> Scan:
    unit, calibrated = scan.axis.unit, scan.calibrated_axis
    if options.x_unit and options.x_unit not in (unit, scan.best_axis.unit):
        if unit != "unknown":
            hint = ", and give --laser-nm for Raman shift" if unit == "nm" else ""
            raise UserError(
                f"{path} states that its x axis is in {unit}, not {options.x_unit}. Leave out "
                f"--x-unit{hint}."
            )
        unit = options.x_unit
    axis = Axis(scan.axis.values, unit, options.laser_nm or scan.axis.laser_nm)
    if calibrate:
        try:
            calibrated = calibrate(axis)
        except UserError as error:
            raise UserError(f"{path}: {error}") from None
    elif calibrated and calibrated.laser_nm is None:
        calibrated = replace(calibrated, laser_nm=options.laser_nm)
    best = calibrated or axis
    if options.laser_nm and best.unit == "nm" and best.values.min() > 0 and not options.keeps_nm:
        calibrated = best.as_shift()
    return replace(scan, axis=axis, calibrated_axis=calibrated)
