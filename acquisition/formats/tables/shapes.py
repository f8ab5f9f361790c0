"""The three shapes of a table: a spectrum to a row, a spectrum to a column, a point to a row."""

import re
from bisect import bisect
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.formats.grid import column_key
from acquisition.formats.tables.body import MISSING, Body
from acquisition.formats.tables.titles import (
    NO_ACCIDENT,
    is_ordered,
    named_x_column,
    period,
    x_column,
    x_in_names,
    x_rank,
)
from acquisition.formats.units import first_number, is_counter, seconds_per_unit

# Tables that hold the steps of their own processing, as B&W Tek's and Wasatch's do.
_RESULT_COLUMNS = ("darksubtracted", "processed", "rawdata")
_MAX_LONG_COLUMNS = 10
_CUT_SHORT = "the row is cut short, as in a file that is still being written"


@dataclass(frozen=True)
class Spectra:
    x: Array
    counts: Array  # (spectra, points)
    x_label: str = ""
    columns: dict[str, Array] = field(default_factory=dict)  # named values, one for each spectrum
    unnamed: list[Array] = field(default_factory=list)  # the same, without a name in the file
    words: dict[str, list[str]] = field(default_factory=dict)  # named text, one for each spectrum
    n_missing: int = 0
    n_without_x: int = 0  # points that were left out


def point_to_a_row(body: Body, names: list[str]) -> Spectra | None:
    """WiRE's shape, and that of a tidy table: x, the intensity, and whose spectrum it is."""
    values, width = body.values, len(names)
    if not 3 <= width <= _MAX_LONG_COLUMNS or len(values) < 3:
        return None
    at_x = named_x_column(body, names)
    if at_x is None:
        at_x = width - 2
    n_points = period(values[:, at_x])
    first = values[: min(n_points, NO_ACCIDENT)]
    is_steady = ((first == first[-1]) | np.isnan(first)).all(axis=0)
    varying = [index for index in range(width) if index != at_x and not is_steady[index]]
    if names[at_x] and len(varying) == 1 and n_points < len(values):
        at_counts = varying[0]
    elif at_x == width - 2:
        at_counts = width - 1
    else:
        return None
    keys = [index for index in range(width) if index not in (at_x, at_counts)]
    has_keys = np.isfinite(first[:, keys]).any() or any(body.word(0, key) for key in keys)
    if not (has_keys and is_steady[keys].all() and is_ordered(values[:n_points, at_x])):
        return None
    changes = np.flatnonzero((np.abs(np.diff(values[:n_points, keys], axis=0)) > 0).any(axis=1))
    if len(changes):
        raise body.error(int(changes[0]) + 1, "the spectra do not all have the same x values")
    body.require_numbers(range(len(values)), {at_x, at_counts})
    n_spectra = (len(values) - body.ends_early) // n_points
    if not n_spectra:
        raise body.error(-1, _CUT_SHORT)
    counts = values[: n_spectra * n_points, at_counts].reshape(n_spectra, n_points)
    firsts = values[: counts.size : n_points]
    return Spectra(
        values[:n_points, at_x],
        counts,
        names[at_x],
        {names[key]: firsts[:, key] for key in keys if names[key]},
        [firsts[:, key] for key in keys if not names[key]],
        {
            column_key(names[key]): [body.word(row, key) for row in range(0, counts.size, n_points)]
            for key in keys
            if body.words
        },
        n_missing=int(len(values) > counts.size),
    )


def spectrum_to_a_row(body: Body, names: list[str]) -> Spectra:
    values, first = body.values, 0
    if titled := x_in_names(names):
        x, label = titled
    elif len(values) > 1 and is_ordered(values[0]):
        x, first = values[0], 1
        for column, word in body.words.get(0, {}).items():
            names[column : column + 1] = [word]
        label = next((name for name in names if x_rank(name) and column_key(name) != "x"), "")
    else:
        is_filled = np.isfinite(values).any(axis=0)
        x, label = np.where(is_filled, np.cumsum(is_filled) - 1.0, np.nan), "pixel"
    points = np.flatnonzero(np.isfinite(x))
    if not len(points):
        raise body.error(0, "there are no numbers")
    span = range(points[0], points[-1] + 1)
    others = np.flatnonzero(np.isnan(x)).tolist()
    for column in others:
        name = names[column]
        is_beside = column in (span.start - 1, span.stop) and name and not x_rank(name)
        if column in span or (
            is_beside and (MISSING.fullmatch(name) or re.search(r"\d\d\d", name))
        ):
            raise body.error(0, f"the x value {name[:40]!r} in column {column + 1} is not a number")
    rows = range(first, len(values) - body.ends_early)
    if not rows:
        raise body.error(-1, _CUT_SHORT)
    body.require_numbers(rows, span)
    beside = values[rows.start : rows.stop]
    return Spectra(
        x[points],
        beside[:, span.start : span.stop],
        label,
        {names[column]: beside[:, column] for column in others if names[column]},
        [beside[:, column] for column in others if not names[column]],
        {column_key(names[column]): [body.word(row, column) for row in rows] for column in others},
        int(body.ends_early),
    )


def spectrum_to_a_column(body: Body, names: list[str]) -> list[Spectra]:
    values = body.values
    names = [name or body.word(0, index) for index, name in enumerate(names)]
    at_x = x_column(body, names)
    filled = np.flatnonzero(np.isfinite(values[min(len(values) - 1, 1) :]).any(axis=0)).tolist()
    if at_x is None:
        body.require_numbers(range(len(values)), set(filled))
        return [Spectra(np.arange(len(values), dtype=float), values[:, filled].T, "pixel")]

    def is_same_x(index: int) -> bool:
        if index <= at_x or values[-1, index] != values[-1, at_x]:
            return index == at_x
        return np.array_equal(values[:, index], values[:, at_x], equal_nan=True)

    # Where x is repeated beside each spectrum, as Origin writes it, each x opens a group.
    title = names[at_x] if x_rank(names[at_x]) else None
    starts = [at for at in filled if is_same_x(at) or names[at].partition(".")[0] == title]
    spectral = [
        index
        for index in sorted({*filled} - {*starts})
        if not (title and x_rank(names[index]) and is_ordered(values[:, index]))
        and not (index < at_x and is_counter(values[:, index]))
        and not (index < at_x and seconds_per_unit(names[index]))
    ]
    for key in _RESULT_COLUMNS if title else ():
        if results := [index for index in spectral if column_key(names[index]).startswith(key)]:
            spectral = results
            break
    if not spectral:
        raise UserError(f"{body.grid.path} has an x axis but no intensities. Export it again.")
    if all(map(is_same_x, starts)):
        if body.ends_early:
            raise body.error(-1, _CUT_SHORT)
        return [_column_group(body, names[at_x], at_x, spectral)]
    bounds = pairwise([*starts, len(names)])
    groups = {at: spectral[bisect(spectral, at) : bisect(spectral, stop)] for at, stop in bounds}
    return [_column_group(body, names[at], at, group) for at, group in groups.items() if group]


def _column_group(body: Body, label: str, at_x: int, spectral: list[int]) -> Spectra:
    values, x = body.values, body.values[:, at_x]
    # Rows of frame numbers or times come first, and x may be blank outside the calibrated range.
    known = np.flatnonzero(np.isfinite(x))
    if len(known) < 2:
        raise body.error(0, "a spectrum needs at least two points")
    first, stop = int(known[0]), int(known[-1]) + 1
    n_without_x = 0
    for row in np.flatnonzero(np.isnan(x)).tolist():
        word = body.word(row, at_x)
        # A title may hold a number too, but not the one that x would have had there.
        miss = abs((first_number(word) or np.inf) - abs(x[min(max(row, first), stop - 1)]))
        if first < row < stop or miss <= np.ptp(x[known]) * min(1, 20 / len(known)):
            raise body.error(row, f"the x value {word[:40]!r} is not a number")
        is_heading = row < first and len(spectral) > 2 and is_ordered(values[row, spectral])
        n_without_x += not is_heading and bool(np.isfinite(values[row, spectral]).any())
    if first == 0 and len(spectral) > 2 and _is_heading_with_zero(x, values[0, spectral]):
        first = 1
    body.require_numbers(range(first, stop), set(spectral))
    n_points = period(x[first:stop])
    if (stop - first) % n_points:
        raise body.error(-1, "the last frame is cut short")
    # An image series stacks its frames, each with a column for every sensor row.
    frames = values[first:stop].T[spectral].reshape(len(spectral), -1, n_points).swapaxes(0, 1)
    columns = {
        body.word(row, at_x): np.tile(values[row, spectral], len(frames))
        for row in range(min(first, 3))
        if seconds_per_unit(body.word(row, at_x))
    }
    if len(frames) > 1 and len(spectral) > 1:
        columns["row"] = np.tile(np.arange(len(spectral), dtype=float), len(frames))
    counts = frames.reshape(-1, n_points)
    return Spectra(x[first : first + n_points], counts, label, columns, n_without_x=n_without_x)


def _is_heading_with_zero(x: Array, top: Array) -> bool:
    """Whether the first row is times or frame numbers, with a 0 to fill the corner."""
    return bool(x[0] == 0 and len(x) > 3 and is_ordered(top) and abs(x[1]) > 10 * abs(x[2] - x[1]))
