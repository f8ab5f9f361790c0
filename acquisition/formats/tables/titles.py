"""What a table's titles and the order of its values say about where the x axis is."""

import re

import numpy as np

from acquisition.arrays import Array
from acquisition.formats.grid import column_key
from acquisition.formats.tables.body import Body
from acquisition.formats.units import named_unit

NO_ACCIDENT = 8  # this many values do not rise or fall throughout by chance
_BARE_X_NAMES = {"x", "wave", "shift", "xaxis", "raman"}
_INTENSITY = re.compile(r"intens|count|irradiance|ccdcts", re.IGNORECASE)
_NOT_X = re.compile(rf"{_INTENSITY.pattern}|laser|excitation", re.IGNORECASE)
_RANKS = {"cm-1": 4, "nm": 3, "pixel": 1}
_NUMBERED_NAME = re.compile(r"(\D*?)(-?\d+(?:[.,]\d+)?)(\D*|\s*\(?cm.{1,3})")


def column_names(body: Body) -> list[str]:
    """Each column's title, joined with a unit or a group name from the row beside it."""
    width = body.values.shape[1]
    rows = []
    for title in body.titles:
        cells = title.cells
        if body.grid.separator == " " and len(cells) != width:
            cells = re.split(r"\s{2,}|\t|(?<=[)\]])\s", title.text.strip("# "))
        if sum(cell.startswith("#") for cell in cells) > 1:  # WiRE puts two tabs between names
            cells = list(filter(None, cells))
        if 2 * len(cells) >= width and body.grid.number(cells[-1]) is None:
            rows.append(cells)
    # A short row may be a title or a setting, and counts only if nothing follows it.
    rows = [cells for cells in rows if len(cells) >= width][-2:] or rows[-1:]
    if len(rows) == 2 and x_rank(rows[1][0]) and len(rows[1][0]) > len("(cm-1)"):
        del rows[0]
    return [
        " ".join(cells[column] for cells in rows if column < len(cells)).strip("# ")
        for column in range(width if rows else 0)
    ] or [""] * width


def lacks_intensities(body: Body) -> bool:
    """Whether the titles end in an axis and an intensity, and the numbers end at the axis."""
    width = body.values.shape[1]
    if width < 3 or not body.titles:
        return False
    cells = list(filter(None, body.titles[-1].cells))
    # Between spaces, a cell may be only a word of a title.
    is_whole = body.grid.separator != " " or all(cell.startswith("#") for cell in cells)
    ends_so = len(cells) == width + 1 and x_rank(cells[-2]) and _INTENSITY.search(cells[-1])
    return is_whole and bool(ends_so)


def x_rank(name: str) -> int:
    """How strongly a title says that its column is the x axis; 0 if it does not."""
    if not name or _NOT_X.search(name):
        return 0
    unit = named_unit(name)
    if unit and re.search(r"shift|rel", name, re.IGNORECASE):
        return 5
    return _RANKS.get(unit or "", 2 if column_key(name) in _BARE_X_NAMES else 0)


def named_x_column(body: Body, names: list[str]) -> int | None:
    """The best of the columns that are titled as an axis and hold more than one value."""
    ranks = {index: rank for index, name in enumerate(names) if (rank := x_rank(name))}
    for index in sorted(ranks, key=lambda index: -ranks[index]):
        x = finite(body.values[:, index])
        # A sample may be called "633 nm", and a map has a column called "x".
        if is_ordered(x[: period(x)]) or (index == 0 and ranks[0] > 2 and len(x) > 1 and np.ptp(x)):
            return index
    return None


def x_column(body: Body, names: list[str]) -> int | None:
    """The titled axis, or else the first or last column if it rises or falls."""
    if (named := named_x_column(body, names)) is not None:
        return named
    filled = np.flatnonzero(np.isfinite(body.values[-2:]).any(axis=0))
    for index in filled[[0, -1]] if len(filled) else ():
        x = finite(body.values[:, index])
        x = x[: period(x)]
        if is_ordered(x) and (index == filled[0] or (len(x) >= 4 * NO_ACCIDENT and _is_even(x))):
            return int(index)
    return None


def x_in_names(names: list[str]) -> tuple[Array, str] | None:
    """An x axis written into the titles, as in `400 cm-1` or R's `X400.5`, and its label."""
    matches = [_NUMBERED_NAME.fullmatch(name[:40]) if name else None for name in names]
    labels = [match[1] + match[3] if match else None for match in matches]
    label = labels[len(labels) // 2]
    if label is None or not (named_unit(label) or label.strip("_") in ("X", "x")):
        return None
    x = np.array(
        [
            float(match[2].replace(",", ".")) if match and own == label else np.nan
            for match, own in zip(matches, labels, strict=True)
        ]
    )
    return (x, label) if len(finite(x)) >= NO_ACCIDENT and is_ordered(x) else None


def finite(values: Array) -> Array:
    known: Array = values[np.isfinite(values)]
    return known


def is_ordered(values: Array) -> bool:
    """Whether the values rise or fall, but for repeats and the seams of a stitched scan."""
    steps = np.diff(finite(values))
    n_up, n_down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(2 * max(n_up, n_down) > len(steps) and min(n_up, n_down) <= len(steps) // 20)


def _is_even(x: Array) -> bool:
    steps = np.abs(np.diff(x))
    return bool(steps.max() < 5 * np.median(steps))


def period(x: Array) -> int:
    """After how many values x starts again; all of them if it never does."""
    returns = np.flatnonzero((x[1:] == x[:1]) & (x[:-1] != x[:1])) + 1
    length = int(returns[0]) if len(returns) else len(x)
    return length if not length or np.array_equal(x[length:], x[:-length]) else len(x)
