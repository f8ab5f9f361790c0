"""Labels in text files: a list of files, or a wide table that holds the spectra too."""

from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np

from acquisition.errors import UserError
from acquisition.formats.grid import Grid, cell_text, column_key, read_grid
from acquisition.formats.reader import open_file
from acquisition.formats.records import read_records
from acquisition.formats.tables.body import Body, find_body
from acquisition.formats.tables.layout import find_spectra
from acquisition.formats.tables.shapes import Spectra
from acquisition.formats.tables.titles import finite
from acquisition.paths import exists
from inference.models.labels import label_number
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
# In one row. A list may hold some beside each file, such as concentrations.
_MOST_NUMBERS_IN_LIST = 15
_FEWEST_NUMBERS_IN_TABLE = 7  # x, and six spectra


def read_table(path: Path, options: DataOptions) -> Rows:
    grid = read_grid(path)
    rows = [row.cells for row in islice(grid.rows(), 100)]
    counts = [sum(cell.lstrip("+-.")[:1].isdigit() for cell in cells) for cells in rows]
    n_numbers = max(counts, default=0)
    headers = (cells for cells, count in zip(rows, counts, strict=True) if not count)
    names_files = any(column_key(cell) in ("file", *_FILE_ALIASES) for h in headers for cell in h)
    if n_numbers > _MOST_NUMBERS_IN_LIST or (
        n_numbers >= _FEWEST_NUMBERS_IN_TABLE and not names_files
    ):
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
        if not exists(file):
            raise record.error(f"{file} does not exist. Correct the name, or delete the row.")
        if (line := line_of_file.setdefault(file.resolve(), record.line)) != record.line:
            raise record.error(f"{file.name} is on line {line} too. Delete one of the rows.")
        beside = [record.text(name) if name in names else None for name in (batch or "?", "fold")]
        label = _label(record.grid, record.text(target))
        added = rows_of_file(file, options.read, label, *beside)
        n_values += sum(len(row.counts) for row in added)
        check_size(file, n_values)
        rows += added
    return Rows(rows, [path, *line_of_file], options.target or target)


def _label(grid: Grid, text: str) -> str:
    """A number is rewritten, since only this file knows its decimal mark."""
    number = grid.number(text) if "," in text or "." in text else None
    return text if number is None else as_text(number)


def _read_wide(grid: Grid, options: DataOptions) -> Rows:
    path, body = grid.path, find_body(grid)
    frames = list(frames_of(open_file(path, options.read)))
    spectra = find_spectra(body, options.read.spectra_in, is_labspec=False)[0]
    if spectra.n_missing:
        raise body.error(-1, "the row is cut short")
    columns = _columns_beside(body, spectra)
    places = [f"line {line}" for line in body.lines[-len(frames) :]]
    if len(titles := _titles(body, spectra)) == len(frames):
        labels = _without_repeat_numbers(path, list(titles.values()))
        columns = {"label": [_label(grid, label) for label in labels]}
        places = [f"column {at + 1}" for at in titles]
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


def _columns_beside(body: Body, spectra: Spectra) -> dict[str, list[str]]:
    """Where the spectra are in rows: each named column that is not part of them, as text."""
    columns = {
        name: [
            cell_text(word) or as_text(number)
            for word, number in zip(spectra.words[column_key(name)], numbers, strict=True)
        ]
        for name, numbers in spectra.columns.items()
        if column_key(name) in spectra.words
    }
    # Text to the right of the last number lies outside the block.
    n_rows, width = body.values.shape
    rows = range(n_rows - len(spectra.counts), n_rows)
    header = body.words.get(0, {})
    if not rows.start:
        header = dict(enumerate(body.titles[-1].cells)) if body.titles else {}
    return columns | {
        name: [cell_text(body.word(row, column)) for row in rows]
        for column, name in header.items()
        if column >= width and name and rows.start in (0, 1)
    }


def _titles(body: Body, spectra: Spectra) -> dict[int, str]:
    """Where the spectra are in columns: their titles, by column."""
    columns = {at: finite(values) for at, values in enumerate(body.values.T)}
    axes = [at for at, values in columns.items() if np.array_equal(values, spectra.x)]
    if not axes:
        return {}
    spectral = [at for at, values in columns.items() if len(values) and at not in axes]
    spectral = spectral[-len(spectra.counts) :]
    rows = body.titles[::-1]
    if np.isnan(body.values[0, axes[0]]):  # titles that are numbers begin the block
        rows.append(next(row for row in body.grid.rows() if row.line == body.lines[0]))
    is_spaced = body.grid.separator == " "  # where a surplus cell may be a word of a title
    found = [
        {at: cell_text(row.cells[at]) for at in spectral}
        for row in rows
        if len(row.cells) == len(columns) or (len(row.cells) > len(columns) and not is_spaced)
    ]
    # A row of units is the same throughout.
    return max(found, key=lambda titles: len(set(titles.values())) > 1, default={})


def _without_repeat_numbers(path: Path, titles: list[str]) -> list[str]:
    """Less the .1, .2 and so on that pandas and R add to repeats. Those of pH 7.4 stay."""
    if len(set(titles)) < len(titles):
        return titles
    labels, counts = [], Counter[str]()
    for title in titles:
        stem, _, number = title.rpartition(".")
        labels.append(stem if counts[stem] and number == str(counts[stem]) else title)
        counts[labels[-1]] += 1
    values = [t for t, label in zip(titles, labels, strict=True) if t != label and _is_value(t)]
    if not values:
        return labels
    if 2 * list(counts.values()).count(1) > len(counts):
        return titles
    raise UserError(
        f"{path}: the title {values[0]} may be a value, or a repeat of "
        f"{values[0].rpartition('.')[0]}. Give repeats the same title, or values their unit."
    )


def _is_value(title: str) -> bool:
    return label_number(title) is not None
