"""Labels in text files: a list of files, or a wide table that holds the spectra too."""

import re
from itertools import islice
from pathlib import Path

from acquisition.errors import UserError
from acquisition.formats.grid import Grid, cell_text, column_key, read_grid
from acquisition.formats.reader import open_file
from acquisition.formats.records import Record, read_records
from acquisition.formats.tables.body import Body, find_body
from acquisition.formats.tables.layout import find_spectra
from acquisition.formats.tables.shapes import Spectra
from ramanlive.learning.data.rows import (
    DataOptions,
    Row,
    Rows,
    as_text,
    batch_column,
    check_size,
    frames_of,
    label_column,
    rows_of_file,
)

_FILE_ALIASES = ("filename", "files", "path", "filepath", "spectrum")
_WIDE_FROM_NUMBERS = 16  # in one row


def read_table(path: Path, options: DataOptions) -> Rows:
    grid = read_grid(path)
    for row in islice(grid.rows(), 100):
        if sum(cell.lstrip("+-.")[:1].isdigit() for cell in row.cells) >= _WIDE_FROM_NUMBERS:
            return _read_wide(grid, options)
    return _read_list(path, options)


def _read_list(path: Path, options: DataOptions) -> Rows:
    records = read_records(path, required=("file",), aliases={"file": _FILE_ALIASES})
    names = list(dict.fromkeys(key for each in records for key in each.cells if key != "file"))
    target, batch = label_column(path, names, options), batch_column(path, names, options)
    rows: list[Row] = []
    line_of_file: dict[Path, int] = {}
    n_values = 0
    for record in records:
        file = path.parent / Path(record.text("file").replace("\\", "/")).expanduser()
        if not file.exists():
            raise record.error(f"{file} does not exist. Correct the name, or delete the row.")
        if (line := line_of_file.setdefault(file.resolve(), record.line)) != record.line:
            raise record.error(f"{file.name} is on line {line} too. Delete one of the rows.")
        beside = [record.text(name) if name in names else None for name in (batch or "?", "fold")]
        added = rows_of_file(file, options.read, _label(record, target), *beside)
        n_values += sum(len(row.counts) for row in added)
        check_size(file, n_values)
        rows += added
    return Rows(rows, [path, *line_of_file], options.target or target)


def _label(record: Record, column: str) -> str:
    """A number is rewritten, since only this file knows its decimal mark."""
    text = record.text(column)
    number = record.grid.number(text) if "," in text or "." in text else None
    return text if number is None else as_text(number)


def _read_wide(grid: Grid, options: DataOptions) -> Rows:
    path, body = grid.path, find_body(grid)
    frames = list(frames_of(open_file(path, options.read)))
    spectra = find_spectra(body, options.read.spectra_in, is_labspec=False)[0]
    if spectra.n_missing:
        raise body.error(-1, "the row is cut short")
    columns = _columns_beside(spectra)
    places = [f"line {line}" for line in body.lines[-len(frames) :]]
    if not columns and (titles := _titles(body, len(frames))):
        columns, places = {"label": titles}, [f"column {n + 2}" for n in range(len(frames))]
    names = list(columns)
    target, batch = label_column(path, names, options), batch_column(path, names, options)
    fold = next((name for name in names if column_key(name) == "fold"), None)

    def cell(name: str, index: int) -> str:
        if not columns[name][index]:
            raise UserError(f"{path}, {places[index]}: {name} is empty. Fill it in, or delete it.")
        return columns[name][index]

    rows = [
        Row(
            f"{path}, {places[index]}",
            scan,
            counts,
            cell(target, index),
            batch=batch and cell(batch, index),
            fold=fold and cell(fold, index),
        )
        for index, (scan, counts) in enumerate(frames)
    ]
    return Rows(rows, [path], target)


def _columns_beside(spectra: Spectra) -> dict[str, list[str]]:
    """Where the spectra are in rows: each named column that is not part of them, as text."""
    return {
        name: [
            cell_text(word) or as_text(number)
            for word, number in zip(spectra.words[column_key(name)], numbers, strict=True)
        ]
        for name, numbers in spectra.columns.items()
        if column_key(name) in spectra.words
    }


def _titles(body: Body, n_spectra: int) -> list[str]:
    """Where the spectra are in columns: their titles, less the .1 that pandas adds to a repeat."""
    cells = body.titles[-1].cells if body.titles else []
    if len(cells) != n_spectra + 1 or body.values.shape[1] != n_spectra + 1:
        return []
    return [re.sub(r"\.\d+$", "", cell_text(cell)) for cell in cells[1:]]
