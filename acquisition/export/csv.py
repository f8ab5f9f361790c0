"""CSV files that are safe to open in a spreadsheet, and quick to write."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import msgspec
import numpy as np

from acquisition.arrays import Array


def safe_text(text: str) -> str:
    """The text, after an apostrophe if a spreadsheet would otherwise run it as a formula."""
    risky = text.startswith(("\t", "\r")) or text.lstrip("'").lstrip().startswith(tuple("=+-@"))
    return "'" + text if risky else text


def _cell(value: object) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool):
        return "true" if value else "false"
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, int | float):
        return repr(value)
    text = safe_text(str(value))
    # A spreadsheet that splits at semicolons or tabs would start a new cell inside the text.
    if any(character in text for character in ',;\t"\r\n'):
        return '"' + text.replace('"', '""') + '"'
    return text


def _is_finite_or_nan(values: Array) -> bool:
    return values.dtype.kind in "iuf" and not np.isinf(values).any()


def _as_lines(rows: object) -> str:
    # JSON writes numbers as CSV needs them, and msgspec does it ten times faster than repr.
    return msgspec.json.encode(rows)[2:-2].replace(b"null", b"").replace(b"],[", b"\n").decode()


def _numeric_rows(values: Array) -> list[str]:
    """Each row of a numeric (rows, columns) array as text that reads back exactly."""
    if not _is_finite_or_nan(values):
        return [",".join(map(_cell, row)) for row in values.tolist()]
    if values.dtype.kind == "f" and ((values == np.rint(values)) & (abs(values) < 2.0**53)).all():
        values = values.astype(np.int64)
    return _as_lines(values.tolist()).split("\n")


class CsvWriter:
    """Text never becomes a formula, numbers keep every digit, and NaN and None are left empty."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write_row(self, row: Iterable[object]) -> None:
        self._stream.write(",".join(map(_cell, row)) + "\n")

    def write_columns(self, columns: Sequence[Array]) -> None:
        """Many rows at once. Each array is one column (rows,) or several (rows, columns)."""
        if not len(columns[0]):
            return
        if all(column.ndim == 1 and _is_finite_or_nan(column) for column in columns):
            rows = list(zip(*(column.tolist() for column in columns), strict=True))
            self._stream.write(_as_lines(rows) + "\n")
            return
        parts = [
            _numeric_rows(column.reshape(len(column), -1))
            if column.dtype.kind in "iuf"
            else list(map(_cell, column.tolist()))
            for column in columns
        ]
        self._stream.write("\n".join(map(",".join, zip(*parts, strict=True))) + "\n")


@contextmanager
def open_csv(path: Path, header: Iterable[object]) -> Iterator[CsvWriter]:
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = CsvWriter(stream)
        writer.write_row(header)
        yield writer


def write_csv(path: Path, header: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
    with open_csv(path, header) as writer:
        for row in rows:
            writer.write_row(row)
