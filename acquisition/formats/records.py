"""Small tables with named columns, such as label lists and particle lists."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from acquisition.errors import UserError
from acquisition.formats.grid import Grid, Row, cell_text, column_key, read_grid
from acquisition.wording import first_few

_UNITS = {"um", "mm", "nm", "cm", "cm1", "1cm", "m", "s", "ms", "min", "h", "px", "mw"}
_WITH_UNIT = re.compile(r"(.*?\d)\s*([^\W\d].*)")


@dataclass(frozen=True)
class Record:
    """One row. Column names match whatever their case, spaces and brackets."""

    grid: Grid
    line: int
    cells: dict[str, str]  # by column_key

    def has(self, column: str) -> bool:
        """Whether the column exists and this row fills it."""
        return bool(self.cells.get(column_key(column)))

    def text(self, column: str) -> str:
        if not self.has(column):
            raise self.error(f"{column} is empty. Fill it in, or delete the row.")
        return cell_text(self.cells[column_key(column)])

    def number(self, column: str) -> float:
        cell = self.text(column)
        value = self.grid.number(cell)
        typed = _WITH_UNIT.fullmatch(cell)
        if value is None and typed:
            unit = column_key(typed[2])
            if column_key(column).endswith(unit) and unit == column.rpartition("_")[2]:
                value = self.grid.number(typed[1])
        if value is None or not math.isfinite(value):
            raise self.error(f"{column} is {cell!r}. Give a number.")
        return value

    def integer(self, column: str) -> int:
        value = self.number(column)
        if not value.is_integer():
            raise self.error(f"{column} is {value}. Give a whole number.")
        return int(value)

    def error(self, message: str) -> UserError:
        """An error that names this row."""
        return UserError(f"{self.grid.path}, line {self.line}: {message}")


def read_records(
    path: Path, required: Sequence[str] = (), aliases: Mapping[str, Sequence[str]] | None = None
) -> list[Record]:
    """The rows below the header, of which there is at least one.

    The header is the first row that names every `required` column, so titles may precede it.
    `aliases` gives other names for a column, such as {"x_um": ["x"]}. A table without a header
    is taken in the order of `required`, if it has just those columns.
    """
    grid = read_grid(path)
    rows = list(grid.rows())
    if len(rows) > 1 and column_key(rows[-1].cells[0]) in ("total", "sum"):
        rows.pop()
    renamed = {
        column_key(other): column_key(name)
        for name, others in (aliases or {}).items()
        for other in others
    }
    keys, body = _find_header(grid, rows, required, renamed)
    records = []
    for row in body:
        record = Record(grid, row.line, dict(zip(keys, row.cells, strict=False)))
        if row.cells[0].startswith("#") and len(row.cells) < len(keys):
            continue
        if len(row.cells) > len(keys) and grid.separator in ", ":
            raise record.error(
                "this row has more cells than the header. Put text that holds the separator in "
                "quotation marks, and write decimals with a point."
            )
        records.append(record)
    if not records:
        raise UserError(f"{path} has no rows of data. Add some below the header.")
    return records


def _find_header(
    grid: Grid, rows: list[Row], required: Sequence[str], renamed: dict[str, str]
) -> tuple[list[str], list[Row]]:
    wanted = [column_key(name) for name in required]
    width = len(rows[-1].cells) if rows else 0
    for index, row in enumerate(rows):
        keys = [column_key(cell) for cell in row.cells]
        body = rows[index + 1 :]
        units = [column_key(cell) for cell in body[0].cells] if body else []
        if units and all(unit in _UNITS for unit in units if unit):
            units = units + [""] * len(keys)
            keys = [key.removesuffix(unit) + unit for key, unit in zip(keys, units, strict=False)]
            body = body[1:]
        keys = [key if renamed.get(key) in keys else renamed.get(key, key) for key in keys]
        if set(wanted) <= set(keys) if wanted else len(keys) >= width and all(keys[1:]):
            for name in required:
                if keys.count(column_key(name)) > 1:
                    raise UserError(f"{grid.path} has two columns named {name}. Remove one.")
            return keys, body
    if not rows:
        raise UserError(f"{grid.path} is empty. Save it again.")
    if all(len(row.cells) == len(wanted) for row in rows) and any(
        grid.number(cell) is not None for cell in rows[0].cells
    ):
        return wanted, rows
    raise UserError(f"{grid.path} {_header_fault(grid, rows, required)}.")


def _header_fault(grid: Grid, rows: list[Row], required: Sequence[str]) -> str:
    above = takewhile(lambda row: all(grid.number(cell) is None for cell in row.cells), rows)
    titles = max((row.cells for row in above), key=len, default=[])
    if len(titles) < len(rows[-1].cells):
        return f"has no header row with the columns {', '.join(required)}. Add one"
    keys = set(map(column_key, titles))
    for name in required:
        quantity, _, unit = name.rpartition("_")
        for other in _UNITS - {unit} if unit in _UNITS else ():
            if column_key(quantity + other) in keys:
                return f"gives {quantity} in {other}. Convert it, and name the column {name}"
    return (
        f"needs the columns {', '.join(required)}, and has {first_few(titles, at_most=8)}. "
        "Add or rename them in its header row"
    )
