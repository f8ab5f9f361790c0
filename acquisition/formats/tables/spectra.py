"""Reading a text file of spectra, with what its header says about them."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import XUnit
from acquisition.errors import UserError
from acquisition.formats.blocks import incomplete, loaded_scan
from acquisition.formats.grid import Grid, cell_text, column_key, split_text
from acquisition.formats.header import described_scan
from acquisition.formats.limits import check_shape
from acquisition.formats.options import ReadOptions
from acquisition.formats.places import names_position, place_frames
from acquisition.formats.results import is_result_table
from acquisition.formats.tables.body import MISSING, find_body
from acquisition.formats.tables.layout import find_spectra
from acquisition.formats.tables.shapes import Spectra
from acquisition.formats.text import read_text
from acquisition.formats.units import (
    evident_unit,
    first_number,
    is_counter,
    laser_or_none,
    named_unit,
    seconds_per_unit,
    snake_name,
)
from acquisition.items import Metadata, Scan, ScanKind
from acquisition.stored import SpectraFile, StoredScan

_SETTING = re.compile(r'[#"\s]*([^\d\s][^:=;,\t]{0,80}?)"?\s*[:=;,\t][\s;,"]*(.*?)[\s;,"]*')
_UNIT_KEYS = ("axisunit_1", "xaxisunit", "xaxis_mode", "x_unit", "x_units", "xunits")
_TYPED_TIME = re.compile(r"([\d.,]+)\s?([uµμm]?s|secs?|seconds|mins?|minutes|h|hours)")
_MAX_SETTINGS = 300
_KINDS: tuple[ScanKind, ...] = ("series", "map", "single", "dark", "background", "focus")


def read(path: Path, options: ReadOptions) -> SpectraFile:
    text = read_text(path)
    if is_result_table(path):
        raise UserError(f"{path} is a table of results, not of spectra. Name what was measured.")
    if text.endswith("\0\0"):
        raise incomplete(path, "it ends in zeros")
    if text.startswith("##") and "(X++(Y..Y))" in text:
        raise UserError(f"{path} is packed JCAMP-DX, which cannot be read. Export it as x, y text.")
    body = find_body(split_text(path, text))
    settings = _settings(body.other_lines)
    is_labspec = any(key in settings for key in ("Acq. time (s)", "Exposition", "AxisType[1]"))
    found = find_spectra(body, options.spectra_in, is_labspec)
    is_solis = "Exposure Time (secs)" in settings
    if cycle_s := first_number(settings.get("Kinetic Cycle Time (secs)")):
        settings["cycle_time_s"] = cycle_s

    notices: list[str] = []
    scans, n_missing = [], 0
    for spectra in found:
        check_shape(path, *spectra.counts.shape)
        scan = described_scan(path.stem, spectra.x, _unit(spectra, settings, options), settings)
        columns = _name_columns(spectra, body.grid, settings, notices)
        n_missing += spectra.n_missing
        if is_solis:
            n_missing += _add_solis_columns(columns, len(spectra.counts), settings)
        if n_blank := np.count_nonzero(np.isnan(spectra.counts)):
            notices.append(f"{n_blank} of the intensities are missing, and read as NaN.")
        if spectra.n_without_x:
            notices.append(f"Rows that have no x value are left out: {spectra.n_without_x}.")
        scans += _scans(scan, spectra, columns)
    format_name = "LabSpec text" if is_labspec else "Solis .asc" if is_solis else "text table"
    return SpectraFile(path, format_name, scans, n_missing, notices)


def _settings(lines: list[str]) -> Metadata:
    settings: Metadata = {}
    for line in lines[:_MAX_SETTINGS]:
        match = _SETTING.fullmatch(line) if len(line) < 300 else None
        if match and match[2] and not match[2].startswith("#"):
            settings.setdefault(match[1], match[2])
    return settings


def _unit(spectra: Spectra, settings: Metadata, options: ReadOptions) -> XUnit:
    values = {snake_name(key): str(value) for key, value in settings.items()}
    labels = [*spectra.words.get("xunit", [])[:1], *(values.get(key, "") for key in _UNIT_KEYS)]
    if stated := next(filter(None, map(named_unit, labels)), None):
        return stated
    titled = named_unit(spectra.x_label)
    # People title a column "Wavelength" or "Wavenumber" whatever it holds.
    if titled and not re.fullmatch(r"wave_?(length|number)s?", snake_name(spectra.x_label)):
        return titled
    if options.x_unit:
        return options.x_unit
    evident = evident_unit(spectra.x)
    if titled == "nm" and not 140 <= spectra.x.min() <= spectra.x.max() <= 1200:
        return evident
    if titled == "cm-1" and spectra.x.min() > 5000:
        return "unknown"
    return titled or evident


def _name_columns(
    spectra: Spectra, grid: Grid, settings: Metadata, notices: list[str]
) -> dict[str, Array]:
    """The values beside each spectrum, under the names that the vendor's layout implies."""
    columns = {
        f"{name}_um" if name in ("X", "Y", "Z") else name: _with_typed(spectra, name, grid, notices)
        for name in spectra.columns
        if name != "y" or "x" in spectra.columns  # alone, it is a model's target
    }
    unnamed = [values for values in spectra.unnamed if np.isfinite(values).all()]
    if columns and not all(map(is_counter, unnamed)):
        notices.append("A column of numbers has no title and no x value, and is left out.")
    if not unnamed or columns:
        return columns
    kinds = [settings.get(f"AxisType[{2 + index}]") for index in range(len(unnamed))]
    if all(kinds):
        units = [settings.get(f"AxisUnit[{2 + index}]", "") for index in range(len(unnamed))]
        names = [f"{kind} {unit}" for kind, unit in zip(kinds, units, strict=True)]
    elif len(unnamed) > 1:
        names = ["x_um", "y_um", "z_um"]
        notices.append("The first columns have no titles, and are taken as a map's positions.")
    elif len(unnamed[0]) > 2 and is_counter(unnamed[0]):
        names = ["frame"]
    elif unnamed[0][0] >= 0 and (np.diff(unnamed[0]) >= 0).all():
        names = ["time_s"]
        notices.append("The first column has no title, and is taken as seconds.")
    else:
        names = ["position"]
    return dict(zip(names, unnamed, strict=False))


def _with_typed(spectra: Spectra, name: str, grid: Grid, notices: list[str]) -> Array:
    """A column's numbers, and any times that were typed with their unit, such as `5 min`."""
    values, column_s, unread = spectra.columns[name].copy(), seconds_per_unit(name), []
    if not column_s and not names_position(name):
        return values
    for row, word in enumerate(spectra.words.get(column_key(name), [])):
        typed = _TYPED_TIME.fullmatch(word)
        if column_s and typed and (number := grid.number(typed[1])) is not None:
            values[row] = number * (seconds_per_unit(f"time {typed[2]}") or 1) / column_s
        elif not MISSING.fullmatch(word):
            unread.append(word)
    if unread:
        notices.append(f"Text such as {unread[0][:40]!r} in the column {name} is left out.")
    return values


def _add_solis_columns(columns: dict[str, Array], n_spectra: int, settings: Metadata) -> int:
    """Add sensor rows, and times from the cycle time. Returns how many spectra are missing."""
    n_planned = int(first_number(settings.get("Number in Kinetics Series")) or 1)
    n_rows = int(first_number(settings.get("Number of Tracks")) or 1)
    if "row" in columns:
        n_rows = int(columns["row"].max()) + 1
    elif n_planned == 1 or "Image" in str(settings.get("Readout Mode")):
        n_rows = n_spectra
    if 1 < n_rows <= n_spectra:
        columns["row"] = np.arange(n_spectra, dtype=float) % n_rows
    # A series that is saved as a file for each frame claims its full length in every file.
    if n_spectra <= n_rows:
        return 0
    if cycle_s := settings.get("cycle_time_s"):
        columns["time_s"] = np.arange(n_spectra) // n_rows * float(cycle_s)
    return max(n_planned * n_rows - n_spectra, 0)


def _scans(scan: Scan, spectra: Spectra, columns: dict[str, Array]) -> list[StoredScan]:
    """One scan, or one for each run of values in a `scan` column, as in our own CSV export."""
    numbers = np.nan_to_num(columns.get("scan", np.zeros(1)))
    starts = [0, *(np.flatnonzero(np.diff(numbers)) + 1)]
    is_export = "xunit" in spectra.words
    scans = []
    for start, stop in zip(starts, [*starts[1:], len(spectra.counts)], strict=True):
        own = {name: values[start:stop] for name, values in columns.items()}
        part, time_s, coordinates = place_frames(scan, own)
        if "laser_nm" in own:
            laser_nm = laser_or_none(float(own["laser_nm"][0]))
            part = replace(part, axis=replace(part.axis, laser_nm=laser_nm))
        if is_export and {"name", "kind"} <= spectra.words.keys():
            kind = next(
                (kind for kind in _KINDS if kind == spectra.words["kind"][start]), part.kind
            )
            part = replace(
                part, kind=kind, name=cell_text(spectra.words["name"][start]) or part.name
            )
        scans.append(loaded_scan(part, spectra.counts[start:stop], time_s, coordinates))
    return scans
