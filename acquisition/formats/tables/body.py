"""Finding the block of numbers in a text file, between its titles and its footer."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.formats.grid import Grid, Row, column_key
from acquisition.formats.limits import MAX_CELLS
from acquisition.formats.tables.bulk import split_off_bulk

MISSING = re.compile(r"|-+|n/?a|nan|null|none|#[a-z/0!?]+", re.IGNORECASE)
_SETTING = re.compile(r"#[^\t=]{1,80}=|[^\d\s\"][^\t;:]{0,80}:\s{2}")
_HOLDS_NUMBER = re.compile(r"[^:=(\[#]{0,20}(?<![\w-])-?\d[^:=(\[]{0,40}")
_SUMMARIES = {"total", "sum", "mean", "average"}
_LABEL_COLUMNS = 12  # beyond these, a row is expected to be plain numbers
_NO_VALUES = np.empty(0)


class _Parsed(NamedTuple):
    line: int
    text: str
    n_cells: int
    n_numbers: int
    values: Array  # up to the last number; NaN where a cell holds none
    words: dict[int, str]  # the cells that hold text

    @property
    def is_damaged(self) -> bool:
        """Whether it may be a row of data with a fault, which must not pass for a title."""
        return self.n_numbers > 0 and all(
            MISSING.fullmatch(word) or _HOLDS_NUMBER.fullmatch(word) for word in self.words.values()
        )


@dataclass(frozen=True)
class Body:
    grid: Grid
    values: Array  # float64 (rows, columns); NaN where a cell holds no finite number
    lines: Array  # each row's line number
    words: dict[int, dict[int, str]]  # text by row and column
    titles: list[Row]  # the rows just above the numbers
    other_lines: list[str]  # those that are not part of the block
    ends_early: bool  # the last row is shorter than the one before

    def word(self, row: int, column: int) -> str:
        return self.words.get(row, {}).get(column, "")

    def require_numbers(self, rows: range, columns: range | set[int]) -> None:
        """Refuse text in these cells, unless it marks a missing value."""
        for row, words in self.words.items():
            for column, word in words.items() if row in rows else ():
                if column in columns and not MISSING.fullmatch(word):
                    raise self.error(row, f"{word[:40]!r} in column {column + 1} is not a number")

    def error(self, row: int, fault: str) -> UserError:
        return UserError(
            f"{self.grid.path}, line {self.lines[row]}: {fault}. Correct it, or delete the row."
        )


def find_body(grid: Grid) -> Body:
    head, bulk, foot = split_off_bulk(grid)
    start = head.text.count("\n")
    above = [_parse(grid, row) for row in head.rows()]
    rows = above + [_parse(grid, row) for row in foot.rows()]
    inside = _data_rows(grid, rows, len(above), bulk)
    n_before = sum(parsed.line <= start for parsed in inside)
    values, lines, words = bulk, start + 1 + np.arange(len(bulk)), {}
    if inside:
        shape = len(inside) + len(bulk), max(bulk.shape[1], *(len(row.values) for row in inside))
        if shape[0] * shape[1] > MAX_CELLS:
            raise UserError(f"{grid.path} has more than {MAX_CELLS:,} cells. Split the file.")
        values = np.full(shape, np.nan)
        values[n_before : n_before + len(bulk), : bulk.shape[1]] = bulk
        lines = np.insert([parsed.line for parsed in inside], n_before, lines)
        for index, parsed in enumerate(inside):
            row = index if index < n_before else index + len(bulk)
            values[row, : len(parsed.values)] = parsed.values
            if parsed.words:
                words[row] = parsed.words
    values[np.isinf(values)] = np.nan

    taken = {parsed.line for parsed in inside}
    others = [parsed for parsed in rows if parsed.line not in taken]
    # A row of frame numbers may stand above the titles.
    titles = [row for row in others if row.n_cells and row.line < lines[:2].max()][-3:]
    is_last = len(values) > 1 and bool(inside) and inside[-1].line == lines[-1]
    return Body(
        grid,
        values,
        lines,
        words,
        [row for title in titles for row in replace(grid, text=title.text).rows()],
        [parsed.text for parsed in others],
        ends_early=is_last and bool(np.isfinite(values[-2, inside[-1].n_cells :]).any()),
    )


def _data_rows(grid: Grid, rows: list[_Parsed], n_above: int, bulk: Array) -> list[_Parsed]:
    """Those of `rows` that belong with the bulk, which lies after the first `n_above`."""
    weights = Counter({(bulk.shape[1], bulk.shape[1]): bulk.size})
    for parsed in rows:
        weights[parsed.n_numbers, parsed.n_cells] += parsed.n_numbers
    (n_numbers, n_cells), weight = weights.most_common(1)[0]
    if weight < 2:
        raise UserError(
            f"{grid.path} holds no table of numbers. Give a file of spectra: x in one column or "
            "row, and intensities in the others."
        )
    marked = [
        index
        for index, parsed in enumerate(rows)
        if parsed.n_numbers >= max(min(n_numbers, 2), n_numbers / 2)
        and (parsed.n_numbers >= len(parsed.words) or parsed.n_cells == n_cells)
    ]
    first = min([*marked, n_above] if bulk.size else marked)
    last = max([*marked, n_above - 1] if bulk.size else marked)
    while first and rows[first - 1].is_damaged and rows[first - 1].n_cells >= n_cells:
        first -= 1
    while last + 1 < len(rows) and rows[last + 1].is_damaged:
        last += 1
    inside = [parsed for parsed in rows[first : last + 1] if parsed.n_numbers]
    # A title that comes again is a label, as in "good", "average" and "poor".
    summaries = {word for word, n in Counter(map(_title, inside)).items() if n == 1} & _SUMMARIES
    while len(inside) + len(bulk) > 2 and inside and _title(inside[-1]) in summaries:
        inside.pop()
    for parsed in inside[1:]:
        if len(parsed.values) > max(n_cells, inside[0].n_cells):
            raise UserError(
                f"{grid.path}, line {parsed.line}: this row has more numbers than the others. "
                "If commas mark both decimals and columns, save the file with semicolons."
            )
    return inside


def _title(parsed: _Parsed) -> str:
    return column_key(parsed.words[0]) if 0 in parsed.words else ""


def _parse(grid: Grid, row: Row) -> _Parsed:
    if _SETTING.match(row.text):
        return _Parsed(row.line, row.text, 0, 0, _NO_VALUES, {})
    cells, rest = row.cells, _NO_VALUES
    if len(cells) > _LABEL_COLUMNS and grid.decimal_marks != ",":
        with suppress(ValueError):
            cells, rest = cells[:_LABEL_COLUMNS], np.array(cells[_LABEL_COLUMNS:], float)
    numbers, words = {}, {}
    for column, cell in enumerate(cells):
        if not cell:
            continue
        if (value := grid.number(cell)) is None:
            words[column] = cell
        else:
            numbers[column] = value
    values = np.full(len(row.cells) if len(rest) else max(numbers, default=-1) + 1, np.nan)
    values[list(numbers)] = list(numbers.values())
    values[len(values) - len(rest) :] = rest
    return _Parsed(row.line, row.text, len(row.cells), len(numbers) + len(rest), values, words)
