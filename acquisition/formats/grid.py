"""A text file as rows of cells, whatever its separator and decimal mark."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from acquisition.errors import UserError
from acquisition.formats.numbers import AmbiguousNumber, decimal_marks, parse_number
from acquisition.formats.text import read_text

_SAMPLED_LINES = 40
_SAMPLED_CHARACTERS = 300
_NUMBERS_ONLY = re.compile(r'[^\w:]*\d[\d\s.,;|"eE+-]*')
_QUOTED = re.compile(r'"[^"]*"')
# Spreadsheet users are shown a formula as text when it follows an apostrophe.
_ESCAPED_FORMULA = re.compile(r"^'(?='*\s*[=+\-@])")


class Row(NamedTuple):
    line: int  # counts from 1
    cells: list[str]  # stripped, without empty cells at the end
    text: str  # of its line


@dataclass(frozen=True)
class Grid:
    path: Path
    text: str
    separator: str  # a space stands for any run of white space
    decimal_marks: str
    first_line: int = 1

    def rows(self) -> Iterator[Row]:
        """The rows that are not blank."""
        texts = self.text.split("\n")
        lines = (text + "\n" for text in texts)
        if self.separator == " ":
            lines = (line.replace("\t", " ") for line in lines)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        line = self.first_line
        try:
            for raw in reader:
                cells = [cell.strip() for cell in raw]
                while cells and not cells[-1]:
                    cells.pop()
                if cells and not cells[0].startswith(("```", "sep=")):
                    yield Row(line, cells, texts[line - self.first_line])
                line = self.first_line + reader.line_num
        except csv.Error:
            raise UserError(
                f"{self.path}, line {line}: this is not a row of a table. If it opens a "
                "quotation mark, close it."
            ) from None

    def number(self, cell: str) -> float | None:
        """The cell's value, or None if it is no number."""
        try:
            return parse_number(cell, self.decimal_marks)
        except AmbiguousNumber:
            raise UserError(
                f"{self.path}: the comma in {cell} could mark decimals or thousands. Save the "
                "numbers with a decimal point and without thousands separators."
            ) from None


def read_grid(path: Path) -> Grid:
    return split_text(path, read_text(path))


def split_text(path: Path, text: str) -> Grid:
    sample = [line for line in _spread_lines(text) if line.strip()]
    # Titles and metadata follow rules of their own, so rows of numbers decide where there are any.
    numeric = [line for line in sample if _NUMBERS_ONLY.fullmatch(line)]
    sample = numeric if len(numeric) > 1 else sample
    separator, joined = _separator(sample), "".join(sample)
    marks = "." * ("." in joined)
    if "," in joined and (separator != "," or '"' in joined):
        marks = decimal_marks(
            cell
            for line in sample
            for row in Grid(path, line, separator, "").rows()
            for cell in (row.cells[:-1] if len(line) == _SAMPLED_CHARACTERS else row.cells)
        )
    # Semicolons are what a spreadsheet writes where the comma is the decimal mark.
    return Grid(path, text, separator, marks or ",." * (separator == ";"))


def _spread_lines(text: str) -> list[str]:
    """The beginnings of some lines from all over the text."""
    if len(text) < _SAMPLED_LINES * _SAMPLED_CHARACTERS // 10:
        return [line[:_SAMPLED_CHARACTERS] for line in text.split("\n")]
    starts = {
        text.rfind("\n", 0, at) + 1 for at in range(0, len(text), len(text) // _SAMPLED_LINES)
    }
    return [line_at(text[start : start + _SAMPLED_CHARACTERS], 0) for start in sorted(starts)]


def line_at(text: str, start: int) -> str:
    stop = text.find("\n", start)
    return text[start:] if stop < 0 else text[start:stop]


def _separator(sample: list[str]) -> str:
    lines = [_QUOTED.sub("0", line).strip() for line in sample]
    for separator in "\t;|":
        if 2 * sum(separator in line for line in lines) > len(lines):
            return separator
    words = [line.split() for line in lines]
    n_spaced_numbers = sum(
        len(row) > 1
        and all(word[-1] != "," != word[0] for word in row)
        and sum(parse_number(word, ",.") is not None for word in row) > 1
        for row in words
    )
    if 2 * n_spaced_numbers > len(lines):
        return " "
    if any("," in line for line in lines):
        return ","
    aligned = len({len(row) for row in words}) == 1 and len(words[0]) > 1
    return " " if aligned and any(word.isdigit() for word in words[-1]) else ","


def column_key(name: str) -> str:
    """What is left of a column's name without case, spaces and brackets: `X (µm)` is `xum`."""
    plain = unicodedata.normalize("NFKC", name).casefold().replace("μ", "u")
    return "".join(filter(str.isalnum, plain))


def cell_text(cell: str) -> str:
    """A cell as the text that its writer meant, so that equal-looking names are equal."""
    text = unicodedata.normalize("NFC", cell).replace("\u00a0", " ").strip("\0 ")
    return _ESCAPED_FORMULA.sub("", text)
