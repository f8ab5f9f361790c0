"""Deciding which way a block of numbers holds its spectra."""

import re
from dataclasses import dataclass, field

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.formats.grid import column_key
from acquisition.formats.options import Layout
from acquisition.formats.tables.body import Body
from acquisition.formats.units import is_counter, named_unit, seconds_per_unit

_BARE_X_NAMES = {"x", "wave", "shift", "xaxis", "raman"}
_NOT_X = re.compile(r"intens|count|irradiance|ccdcts", re.IGNORECASE)
# Tables that hold the steps of their own processing, as B&W Tek's and Wasatch's do.
_RESULT_COLUMNS = ("darksubtracted", "processed", "rawdata")
_NUMBERED_NAME = re.compile(r"(\D*?)(-?\d+(?:[.,]\d+)?)(\D*|\s*\(?cm.{1,3})")
_SURELY_NO_ACCIDENT = 8  # this many values do not rise or fall throughout by chance


@dataclass(frozen=True)
class Spectra:
    x: Array
    counts: Array  # (spectra, points)
    x_label: str = ""
    columns: dict[str, Array] = field(default_factory=dict)  # named values, one for each spectrum
    unnamed: list[Array] = field(default_factory=list)  # the same, without a name in the file
    words: dict[str, list[str]] = field(default_factory=dict)  # named text, one for each spectrum
    n_missing: int = 0


def find_spectra(body: Body, layout: Layout | None, is_labspec: bool) -> list[Spectra]:
    values, names = body.values, _column_names(body)
    if values.shape[1] == 1:
        body.require_numbers(range(len(values)), [0])
        return [Spectra(np.arange(len(values), dtype=float), values.T, "pixel")]
    if layout is None and (stacked := _one_point_per_row(body, names)):
        return [stacked]
    x_in_titles = _numbers_in_names(body, names)
    if (layout or _layout(body, names, is_labspec, x_in_titles is not None)) == "rows":
        return [_rows(body, names, x_in_titles)]
    return _columns(body, names)


def _column_names(body: Body) -> list[str]:
    """Each column's title, joined with a unit or a group name from the rows beside it."""
    width = body.values.shape[1]
    rows = []
    for title in body.titles:
        cells = title.cells
        if body.grid.separator == " " and len(cells) != width:
            cells = re.split(r"\s{2,}|\t|(?<=[)\]])\s", body.grid.lines[title.line - 1].strip())
        if sum(cell.startswith("#") for cell in cells) > 1:  # WiRE puts two tabs between names
            cells = list(filter(None, cells))
        if len(cells) >= min(width, 2) and body.grid.number(cells[-1]) is None:
            rows.append(cells)
    is_full = [len(cells) >= width for cells in rows]
    # A short row, such as a setting, counts only where it is the last one.
    rows = [cells for cells, full in zip(rows, is_full, strict=True) if full][-2:] or rows[-1:]
    if len(rows) == 2 and _x_rank(rows[1][0]) and len(rows[1][0]) > 6:
        del rows[0]
    return [
        " ".join(cells[column] for cells in rows if column < len(cells)).strip("# ")
        for column in range(width if rows else 0)
    ] or [""] * width


def _x_rank(name: str) -> int:
    """How strongly a title says that its column is the x axis; 0 if it does not."""
    if not name or _NOT_X.search(name):
        return 0
    if re.search(r"shift|rel", name, re.IGNORECASE) and named_unit(name):
        return 5
    unit = named_unit(name)
    if unit in ("cm-1", "nm", "pixel"):
        return {"cm-1": 4, "nm": 3, "pixel": 1}[unit]
    return 2 if column_key(name) in _BARE_X_NAMES else 0


def _is_ordered(values: Array) -> bool:
    """Whether the values rise or fall, but for repeats and the seams of a stitched scan."""
    steps = np.diff(values[~np.isnan(values)])
    n_up, n_down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(2 * max(n_up, n_down) > len(steps) and min(n_up, n_down) <= len(steps) // 20)


def _period(x: Array) -> int:
    """After how many values x starts again; all of them if it never does."""
    returns = np.flatnonzero((x[1:] == x[0]) & (x[:-1] != x[0])) + 1
    period = int(returns[0]) if len(returns) else len(x)
    return period if np.array_equal(x[period:], x[:-period]) else len(x)


def _one_point_per_row(body: Body, names: list[str]) -> Spectra | None:
    """WiRE's layout, and that of a tidy table: times or positions, then x, then the intensity."""
    values = body.values
    if not 3 <= values.shape[1] <= 8 or len(values) < 3:
        return None
    keys = np.nan_to_num(values[:, :-2])
    if (keys[1:3] != keys[0]).any() or (np.isnan(values[:3, :-2]).all() and not body.word(0, 0)):
        return None
    x = values[:, -2]
    n_points = _period(x)
    if not _is_ordered(x[:n_points]) or any(map(_x_rank, names[:-2])) > bool(_x_rank(names[-2])):
        return None
    if (changes := np.flatnonzero((keys[:n_points] != keys[0]).any(axis=1))).size:
        if np.isnan(values[changes[0], :-2]).any() or changes[0] < _SURELY_NO_ACCIDENT:
            return None
        raise body.error(int(changes[0]), "the spectra do not all have the same x values")
    body.require_numbers(range(len(values)), [values.shape[1] - 2, values.shape[1] - 1])
    n_spectra = (len(values) - body.ends_early) // n_points
    if not n_spectra:
        raise body.error(-1, "the row is cut short")
    counts = values[: n_spectra * n_points, -1].reshape(n_spectra, n_points)
    firsts = values[: n_spectra * n_points : n_points]
    columns = {name: firsts[:, index] for index, name in enumerate(names[:-2]) if name}
    unnamed = [firsts[:, index] for index, name in enumerate(names[:-2]) if not name]
    n_missing = int(len(values) > counts.size)
    return Spectra(x[:n_points], counts, names[-2], columns, unnamed, n_missing=n_missing)


def _numbers_in_names(body: Body, names: list[str]) -> tuple[Array, str] | None:
    """An x axis written into the titles, as in `400 cm-1` or R's `X400.5`, and its label."""
    matches = [_NUMBERED_NAME.fullmatch(name) for name in names]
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
    return (x, label) if _is_ordered(x) else None


def _x_column(body: Body, names: list[str]) -> int | None:
    values = body.values
    ranks = [_x_rank(name) for name in names]
    named = [
        index for index, rank in enumerate(ranks) if rank and np.isfinite(values[:, index]).any()
    ]
    if named:
        return max(named, key=lambda index: ranks[index])
    filled = np.flatnonzero(np.isfinite(values[1:]).any(axis=0))
    for index in filled[[0, -1]] if len(filled) else ():
        x = values[:, index][np.isfinite(values[:, index])]
        if _is_ordered(x[: _period(x)]) and (index == filled[0] or len(x) >= _SURELY_NO_ACCIDENT):
            return int(index)
    return None


def _looks_spectral(x: Array) -> bool:
    """Times and frame numbers start at 0 or 1, and most positions and times are small."""
    return bool(len(x) > 2 and np.abs(x).max() >= 100 and x[0] != 0 and not is_counter(x))


def _layout(body: Body, names: list[str], is_labspec: bool, has_x_in_titles: bool) -> Layout:
    values = body.values
    top = values[0][np.isfinite(values[0])]
    x_column = _x_column(body, names)
    if has_x_in_titles and not (x_column is not None and _x_rank(names[x_column]) > 2):
        return "rows"
    has_corner = bool(np.isnan(values[0, 0]))
    row_fits = len(values) > 1 and len(top) > 1 + (not has_corner) and _is_ordered(top)
    if x_column is None:
        if row_fits:
            return "rows"
        raise UserError(
            f"{body.grid.path} has no x axis: neither its first column nor its first row rises or "
            "falls throughout. Add one, or give --spectra-in rows or --spectra-in columns to "
            "number the points as pixels."
        )
    if not row_fits or _x_rank(names[x_column]):
        return "columns"
    side = values[1:, x_column][np.isfinite(values[1:, x_column])]
    if not has_corner:
        return "columns" if len(values) >= min(len(top), _SURELY_NO_ACCIDENT) else "rows"
    corner = body.word(0, 0)
    if is_labspec or not np.isnan(values[0, x_column]) or np.isnan(values[0, 1]):
        return "rows"
    if _looks_spectral(top) != _looks_spectral(side):
        return "rows" if _looks_spectral(top) else "columns"
    if _x_rank(corner):
        return "columns"
    if corner and (seconds_per_unit(corner) or column_key(corner) in ("frame", "scan", "id")):
        return "rows"
    if not corner and body.grid.separator == "\t":  # LabSpec's export without its header
        return "rows"
    raise UserError(
        f"{body.grid.path}: both the first row and the first column could be the x axis. Give "
        "--spectra-in rows or --spectra-in columns."
    )


def _rows(body: Body, names: list[str], x_in_titles: tuple[Array, str] | None) -> Spectra:
    values, first = body.values, 0
    if x_in_titles:
        x, label = x_in_titles
    elif len(values) > 1 and _is_ordered(values[0]):
        x, first = values[0], 1
        names = [body.word(0, index) or name for index, name in enumerate(names)]
        labels = [name for name in names if _x_rank(name) and column_key(name) != "lasernm"]
        label = next((name for name in labels if column_key(name) != "x"), "")
    else:
        x, label = np.where(np.isfinite(values).any(axis=0), 0.0, np.nan), "pixel"
        x[x == 0] = np.arange(np.count_nonzero(x == 0))
    points = np.flatnonzero(np.isfinite(x))
    span = slice(points[0], points[-1] + 1)
    if len(points) < span.stop - span.start:
        raise body.error(
            0, f"column {np.argmax(np.diff(points) > 1) + points[0] + 2} has no x value"
        )
    stop = len(values) - body.ends_early
    if stop == first:
        raise body.error(-1, "the row is cut short")
    body.require_numbers(range(first, stop), list(points))
    others = [index for index in range(len(x)) if np.isnan(x[index])]
    beside = {index: values[first:stop, index] for index in others}
    return Spectra(
        x[span],
        values[first:stop, span],
        label,
        {names[index]: column for index, column in beside.items() if names[index]},
        [column for index, column in beside.items() if not names[index]],
        {
            column_key(names[index]): [body.word(row, index) for row in range(first, stop)]
            for index in others
        },
        int(body.ends_early),
    )


def _columns(body: Body, names: list[str]) -> list[Spectra]:
    if body.ends_early:
        raise body.error(-1, "the row is cut short, as in a file that is still being written")
    values = body.values
    names = [name or body.word(0, index) for index, name in enumerate(names)]
    x_column = _x_column(body, names)
    filled = [
        int(index) for index in np.flatnonzero(np.isfinite(values[-len(values) // 2 :]).any(0))
    ]
    if x_column is None:
        body.require_numbers(range(len(values)), filled)
        return [Spectra(np.arange(len(values), dtype=float), values[:, filled].T, "pixel")]
    # Where x is repeated beside each spectrum, as Origin writes it, each x opens a group.
    starts = [
        index
        for index in filled
        if index == x_column
        or (_x_rank(names[index]) and names[index].partition(".")[0] == names[x_column])
        or (index > x_column and np.array_equal(values[:, index], values[:, x_column]))
    ]
    rank = _x_rank(names[x_column])
    spectral = [
        index
        for index in filled
        if index not in starts
        and not (rank and _x_rank(names[index]) and _is_ordered(values[:, index]))
        and not (index < x_column and is_counter(values[:, index]))
    ]
    for key in _RESULT_COLUMNS:
        if results := [index for index in spectral if column_key(names[index]).startswith(key)]:
            spectral = results
            break
    if not spectral:
        raise UserError(f"{body.grid.path} has an x axis but no intensities. Export it again.")
    if all(np.array_equal(values[:, at], values[:, x_column], equal_nan=True) for at in starts):
        return [_column_group(body, names, x_column, spectral)]
    ends = [*starts[1:], values.shape[1]]
    groups = [
        [at for at in spectral if start < at < end] for start, end in zip(starts, ends, strict=True)
    ]
    return [
        _column_group(body, names, at, group)
        for at, group in zip(starts, groups, strict=True)
        if group
    ]


def _column_group(body: Body, names: list[str], x_column: int, spectral: list[int]) -> Spectra:
    values = body.values
    x = values[:, x_column]
    # Rows of frame numbers or times come first, and x may be blank outside the calibrated range.
    known = np.flatnonzero(np.isfinite(x))
    if len(known) < 2:
        raise body.error(0, "a spectrum needs at least two points")
    first, stop = int(known[0]), int(known[-1]) + 1
    if len(known) < stop - first:
        row = first + int(np.argmax(~np.isfinite(x[first:])))
        raise body.error(row, f"the x value {body.word(row, x_column)!r} is not a number")
    if first == 0 and len(spectral) > 2 and _is_time_row(x, values[0, spectral]):
        first = 1
    for row in [*range(first), *range(stop, len(x))]:
        word = body.word(row, x_column)
        if re.search(r"\d\d", word) and not _x_rank(word):
            raise body.error(row, f"the x value {word!r} is not a number")
    body.require_numbers(range(first, stop), spectral)
    n_points = _period(x[first:stop])
    if (stop - first) % n_points:
        raise body.error(-1, "the last frame is cut short")
    # An image series stacks its frames, each with a column for every sensor row.
    frames = values[first:stop, spectral].reshape(-1, n_points, len(spectral))
    counts = frames.transpose(0, 2, 1).reshape(-1, n_points)
    columns = {
        body.word(row, x_column): np.tile(values[row, spectral], len(frames))
        for row in range(min(first, 3))
        if seconds_per_unit(body.word(row, x_column))
    }
    if len(frames) > 1 and len(spectral) > 1:
        columns["row"] = np.tile(np.arange(len(spectral), dtype=float), len(frames))
    return Spectra(x[first : first + n_points], counts, names[x_column], columns)


def _is_time_row(x: Array, top: Array) -> bool:
    """Whether the first row is times or frame numbers, with a 0 to fill the corner."""
    return bool(x[0] == 0 and len(x) > 3 and _is_ordered(top) and abs(x[1]) > 10 * abs(x[2] - x[1]))
