"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Iterable

_PLAIN = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|inf|infinity)", re.I | re.A)
_MARKED = re.compile(r"[+-]?[\d.,]*\d[\d.,]*(e[+-]?\d+)?", re.I | re.A)
_SPACED = re.compile(r"[+-]?\d{1,3}([ '\u2019]\d{3})+([.,]\d*)?", re.A)
_GROUPED = {
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", re.A),
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?", re.A),
}
_OTHER = {".": ",", ",": "."}


class AmbiguousNumber(ValueError):
    """Such as 1,234 in a file whose other numbers do not show what the comma means."""


def _tidy(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    cell = cell.strip()
    if cell.startswith("(") and cell.endswith(")") and cell[1:2].isdigit():
        cell = "-" + cell[1:-1]
    elif cell.endswith("-") and cell[0].isdigit():
        cell = "-" + cell[:-1]
    return re.sub(r"[ '\u2019]", "", cell) if _SPACED.fullmatch(cell) else cell


def _own_decimal_mark(number: str) -> str | None:
    """The decimal mark that this number proves, if it proves one."""
    position = max(number.rfind("."), number.rfind(","))
    if position < 0:
        return None
    last = number[position]
    if number.count(last) > 1:
        return _OTHER[last]
    return None if _GROUPED[last].fullmatch(number) else last


def decimal_marks(cells: Iterable[str]) -> str:
    """The decimal marks that these cells prove to be in use: ".", ",", ",." or none."""
    numbers = {number for number in map(_tidy, cells) if _MARKED.fullmatch(number)}
    marks = {_own_decimal_mark(number) or "" for number in numbers}
    # Whoever writes 12345 does not group thousands, so the comma in 1,234 is a decimal mark.
    if marks <= {""} and any(len(number) > 3 and number.isdigit() for number in numbers):
        marks = {mark for mark in ".," if any(mark in number for number in numbers)}
    return "".join(sorted(marks))


def parse_number(cell: str, marks: str) -> float | None:
    """The cell's value, or None if it is no number. `marks` comes from `decimal_marks`."""
    if marks != "," and _PLAIN.fullmatch(cell):
        return float(cell)
    number = _tidy(cell)
    if _MARKED.fullmatch(number):
        mark = _own_decimal_mark(number)
        if mark is None and "," in number:
            if not marks:
                raise AmbiguousNumber(cell)
            mark = marks[0]
        mark = mark or marks[-1:] or "."
        if _OTHER[mark] in number and not _GROUPED[_OTHER[mark]].fullmatch(number):
            return None
        number = number.replace(_OTHER[mark], "").replace(",", ".")
    return float(number) if _PLAIN.fullmatch(number) else None
