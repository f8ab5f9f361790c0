"""Finding the block of numbers in a text file, between its titles and its footer."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.formats.grid import Grid, Row, column_key
from acquisition.formats.limits import MAX_POINTS

_MISSING = re.compile(r"|-+|n/?a|nan|null|none|#[a-z/0!?]+", re.IGNORECASE)
_SETTING = re.compile(r"#[^\t=]+=|[^\d\s\"][^\t;:]*:\s{2}")
_HOLDS_NUMBER = re.compile(r"[^:=(\[#]*(?<![\w-])-?\d[^:=(\[]*")
_STARTS_NUMERIC = re.compile(r" *[-+]?\.?\d[-+\d.,;|eE\s]*")
_SUMMARIES = {"total", "sum", "mean", "average"}
_PROBED_CHARACTERS = 60


class _Parsed(NamedTuple):
    row: Row
    values: list[float]  # up to the last number; NaN where a cell holds none
    words: dict[int, str]  # the cells that hold text

    @property
    def n_numbers(self) -> int:
        return sum(value == value for value in self.values) if self.values else 0


@dataclass(frozen=True)
class Body:
    grid: Grid
    values: Array  # float64 (rows, columns); NaN where a cell holds no number
    lines: Array  # each row's line number
    words: dict[int, dict[int, str]]  # text by row and column
    titles: list[Row]  # the rows just above the numbers
    other_lines: list[str]  # those that are not part of the block
    ends_early: bool  # the last row is shorter than the one before

    def word(self, row: int, column: int) -> str:
        return self.words.get(row, {}).get(column, "")

    def require_numbers(self, rows: range, columns: list[int]) -> None:
        """Refuse text in these cells, unless it marks a missing value."""
        wanted = set(columns) if self.words else set()
        for row, words in self.words.items():
            for column, word in words.items():
                if row in rows and column in wanted and not _MISSING.fullmatch(word):
                    raise self.error(row, f"{word!r} in column {column + 1} is not a number")

    def error(self, row: int, fault: str) -> UserError:
        return UserError(
            f"{self.grid.path}, line {self.lines[row]}: {fault}. Correct it, or delete the row."
        )


def find_body(grid: Grid) -> Body:
    start, stop, bulk = _bulk(grid)
    above = [_parse(grid, row) for row in grid.rows(0, start)]
    below = [_parse(grid, row) for row in grid.rows(stop)]
    weights: Counter[tuple[int, int]] = Counter()
    for parsed in above + below:
        weights[parsed.n_numbers, len(parsed.row.cells)] += parsed.n_numbers
    weights[bulk.shape[1], bulk.shape[1]] += bulk.size
    (n_numbers, n_cells), weight = weights.most_common(1)[0]
    if weight < 2:
        raise UserError(
            f"{grid.path} holds no table of numbers. Give a file of spectra: x in one column or "
            "row, and intensities in the others."
        )

    def is_data(parsed: _Parsed) -> bool:
        cells = parsed.row.cells
        is_mostly_numbers = 2 * parsed.n_numbers >= sum(map(bool, cells)) or len(cells) == n_cells
        return is_mostly_numbers and parsed.n_numbers >= max(min(n_numbers, 2), n_numbers / 2)

    def is_damaged(parsed: _Parsed) -> bool:
        """A row of data with a fault, which must not be dropped as if it were a title."""
        return parsed.n_numbers > 0 and all(
            _MISSING.fullmatch(word) or _HOLDS_NUMBER.fullmatch(word)
            for word in parsed.words.values()
        )

    rows = above + below
    split = len(above)
    marked = [index for index, parsed in enumerate(rows) if is_data(parsed)]
    first = min([*marked, split] if bulk.size else marked)
    last = max([*marked, split - 1] if bulk.size else marked)
    while first and is_damaged(rows[first - 1]) and len(rows[first - 1].row.cells) >= n_cells:
        first -= 1
    while last + 1 < len(rows) and is_damaged(rows[last + 1]):
        last += 1
    inside = [parsed for parsed in rows[first : last + 1] if parsed.n_numbers]
    if inside and inside[-1].row.line > stop and column_key(inside[-1].row.cells[0]) in _SUMMARIES:
        inside.pop()

    width = max([bulk.shape[1], *(len(parsed.values) for parsed in inside)])
    if width > MAX_POINTS:
        raise UserError(f"{grid.path} has more than {MAX_POINTS:,} columns. Split the file.")
    n_before = sum(parsed.row.line <= start for parsed in inside)
    values, lines = bulk, np.arange(start + 1, stop + 1)
    words = {}
    if inside:
        _refuse_long_rows(grid, inside, n_cells)
        values = np.full((len(inside) + len(bulk), width), np.nan)
        values[n_before : n_before + len(bulk), : bulk.shape[1]] = bulk
        lines = np.insert([parsed.row.line for parsed in inside], n_before, lines)
        for index, parsed in enumerate(inside):
            row = index if index < n_before else index + len(bulk)
            values[row, : len(parsed.values)] = parsed.values
            if parsed.words:
                words[row] = parsed.words

    taken = {parsed.row.line for parsed in inside}
    others = [parsed.row for parsed in rows if parsed.row.line not in taken]
    # A row of frame numbers may stand above the titles.
    titles = [
        row
        for row in others
        if row.line < lines[min(1, len(lines) - 1)] and not _SETTING.match(grid.lines[row.line - 1])
    ]
    ends_early = len(inside) > n_before and len(values) > 1 and _is_short(inside[-1], values)
    other_lines = [grid.lines[row.line - 1] for row in others]
    return Body(grid, values, lines, words, titles[-3:], other_lines, ends_early)


def _is_short(last: _Parsed, values: Array) -> bool:
    return bool(np.isfinite(values[-2, len(last.row.cells) :]).any())


def _refuse_long_rows(grid: Grid, rows: list[_Parsed], n_cells: int) -> None:
    for parsed in rows[1:]:
        if len(parsed.values) > max(n_cells, len(rows[0].row.cells)):
            raise UserError(
                f"{grid.path}, line {parsed.row.line}: this row has more numbers than the others. "
                "If commas mark both decimals and columns, save the file with semicolons."
            )


def _bulk(grid: Grid) -> tuple[int, int, Array]:
    """The lines that are plain numbers, read in one call. Nothing, if one of them is not."""
    lines, separator = grid.lines, grid.separator
    nothing = (len(lines), len(lines), np.empty((0, 0)))

    def is_plain(line: str) -> bool:
        return bool(_STARTS_NUMERIC.fullmatch(line[:_PROBED_CHARACTERS]))

    def n_cells(line: str) -> int:
        return len(line.split()) if separator == " " else line.rstrip(ends).count(separator) + 1

    ends = separator + " \t"
    middle = next((line for line in lines[len(lines) // 2 :] if is_plain(line)), None)
    if middle is None:
        return nothing
    width = n_cells(middle)
    start, stop = 0, len(lines)
    while not (is_plain(lines[start]) and n_cells(lines[start]) == width):
        start += 1
    while not (is_plain(lines[stop - 1]) and n_cells(lines[stop - 1]) == width):
        stop -= 1
    block = lines[start:stop]
    if separator != " " and middle.endswith(tuple(ends)):
        block = [line.rstrip(ends) for line in block]
    if grid.decimal_marks.startswith(",") and separator != ",":
        if grid.decimal_marks == "," and any("." in line for line in block):
            return nothing
        block = [line.replace(",", ".") for line in block]
    try:
        delimiter = None if separator == " " else separator
        values = np.loadtxt(block, delimiter=delimiter, comments=None, ndmin=2)
    except ValueError:
        return nothing
    # Blank lines were skipped, which would put the line numbers in messages out.
    return (start, stop, values) if len(values) == len(block) else nothing


def _parse(grid: Grid, row: Row) -> _Parsed:
    if _SETTING.match(grid.lines[row.line - 1]):
        return _Parsed(row, [], {})
    values, words = [], {}
    is_plain = grid.decimal_marks != ","
    for column, cell in enumerate(row.cells):
        value: float | None = None
        if cell:
            try:
                value = float(cell) if is_plain and "_" not in cell else grid.number(cell)
            except UserError:
                raise
            except ValueError:
                value = grid.number(cell)
            if value is None:
                words[column] = cell
        if value is not None:
            values += [np.nan] * (column - len(values))
            values.append(value)
    return _Parsed(row, values, words)
