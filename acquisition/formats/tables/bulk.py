"""Reading the lines that are plain numbers, which is nearly all of a vendor's export, at speed."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import simdjson

from acquisition.arrays import Array
from acquisition.formats.grid import Grid, line_at

_STARTS_NUMERIC = re.compile(r" *[-+]?\.?\d[-+\d.,;|eE\s]*")
_PROBED_CHARACTERS = 60
_CHUNK_CHARACTERS = 32_000  # so that the buffers stay in the cache, and need no fresh pages
_NUMBER_CHARACTERS = b"0123456789.-+eE"


class Bulk(NamedTuple):
    above: Grid
    values: Array  # float64 (lines, columns)
    below: Grid


def split_off_bulk(grid: Grid) -> Bulk:
    """If one of those lines turns out not to be plain, all of the text is left `above`."""
    text, separator = grid.text, grid.separator
    nothing = Bulk(grid, np.empty((0, 0)), replace(grid, text=""))

    def width(line: str) -> int:
        if not _STARTS_NUMERIC.fullmatch(line[:_PROBED_CHARACTERS]):
            return 0
        if separator == " ":
            return len(line.split())
        return line.rstrip(separator + " \t").count(separator) + 1

    middle = text.rfind("\n", 0, len(text) // 2) + 1
    usual = next((line for _, line in _lines_from(text, middle) if width(line)), None)
    if usual is None:
        return nothing
    n_columns = width(usual)
    start = next(start for start, line in _lines_from(text, 0) if width(line) == n_columns)
    stop = len(text)
    while width(line := text[text.rfind("\n", 0, stop) + 1 : stop]) != n_columns:
        stop -= len(line) + 1
    try:
        values = _values(grid, start, stop, n_columns, usual.endswith(separator))
    except ValueError:
        return nothing
    first_below = text.count("\n", 0, start) + len(values) + 1
    below = replace(grid, text=text[stop + 1 :], first_line=first_below)
    return Bulk(replace(grid, text=text[:start]), values, below)


def _lines_from(text: str, start: int) -> Iterator[tuple[int, str]]:
    while start < len(text):
        line = line_at(text, start)
        yield start, line
        start += len(line) + 1


def _values(grid: Grid, start: int, stop: int, n_columns: int, has_ending: bool) -> Array:
    separator, parser, parts = grid.separator.encode(), simdjson.Parser(), []
    has_commas = grid.decimal_marks.startswith(",") and separator != b","
    as_json = bytes.maketrans(b"\n" + separator + b"," * has_commas, b",," + b"." * has_commas)
    # Solis ends each row with a separator, which then does the line end's job.
    dropped = b"\n" * has_ending
    skeleton = separator * (n_columns - 1 + has_ending) + b"\n"
    while start < stop:
        end = grid.text.find("\n", start + _CHUNK_CHARACTERS, stop)
        chunk = (grid.text[start : end if end > 0 else stop] + "\n").encode("ascii")
        start += len(chunk)
        if grid.decimal_marks == "," and b"." in chunk:
            raise ValueError("points that mark thousands")
        rest = chunk.translate(None, _NUMBER_CHARACTERS + b"," * has_commas)
        try:
            if rest != skeleton * (len(rest) // len(skeleton)):
                raise ValueError("not as regular as JSON")
            parts.append(json_numbers(chunk.translate(as_json, dropped)[:-1], parser))
        except ValueError:  # such as columns aligned by spaces, or .5 for 0.5
            text = (chunk.replace(b",", b".") if has_commas else chunk).decode()
            lines = [line.rstrip(grid.separator + " \t") for line in text[:-1].split("\n")]
            if not all(map(str.strip, lines)):  # which would put line numbers out
                raise
            delimiter = None if grid.separator == " " else grid.separator
            table = np.loadtxt(lines, delimiter=delimiter, comments=None)
            parts.append(table.reshape(len(lines), n_columns).ravel())
    return np.concatenate(parts).reshape(-1, n_columns)


def json_numbers(listed: bytes, parser: simdjson.Parser) -> Array:
    """Numbers with commas between them. As JSON they parse several times faster than as CSV."""
    try:
        document = parser.parse(b"[%s]" % listed)
        assert isinstance(document, simdjson.Array)
        return np.frombuffer(document.as_buffer(of_type="d"), float)
    except (RuntimeError, TypeError) as error:  # an integer of over 64 bits, or no number
        raise ValueError(error) from None
