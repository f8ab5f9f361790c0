"""Deciding which way a block of numbers holds its spectra."""

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.formats.grid import column_key
from acquisition.formats.options import Layout
from acquisition.formats.tables.body import Body
from acquisition.formats.tables.shapes import (
    Spectra,
    point_to_a_row,
    spectrum_to_a_column,
    spectrum_to_a_row,
)
from acquisition.formats.tables.titles import (
    NO_ACCIDENT,
    column_names,
    finite,
    is_ordered,
    lacks_intensities,
    period,
    x_column,
    x_in_names,
    x_rank,
)
from acquisition.formats.units import looks_spectral, seconds_per_unit


def find_spectra(body: Body, layout: Layout | None, is_labspec: bool) -> list[Spectra]:
    if lacks_intensities(body):
        raise UserError(f"{body.grid.path}: its column of intensities is empty. Export it again.")
    names = column_names(body)
    if len(names) == 1:
        return spectrum_to_a_column(body, names)
    if stacked := point_to_a_row(body, names):
        return [stacked]
    if not layout and _has_split_decimals(body, names):
        raise UserError(
            f"{body.grid.path}: commas may mark both its decimals and its columns. Save it with "
            "semicolons, or give --spectra-in columns if its numbers are all whole."
        )
    if (layout or _layout(body, names, is_labspec)) == "rows":
        return [spectrum_to_a_row(body, names)]
    return spectrum_to_a_column(body, names)


def _layout(body: Body, names: list[str], is_labspec: bool) -> Layout:
    values, at_x = body.values, x_column(body, names)
    is_titled = at_x is not None and x_rank(names[at_x]) > 0
    if x_in_names(names) and not is_titled:
        return "rows"
    top, corner = finite(values[0]), body.word(0, 0)
    has_corner = bool(np.isnan(values[0, 0]))
    row_fits = len(values) > 1 and len(top) > (1 if has_corner else 2) and is_ordered(top)
    if at_x is None:
        if row_fits:
            return "rows"
        raise UserError(
            f"{body.grid.path} has no x axis: neither its first column nor its first row rises or "
            "falls throughout. Add one, or give --spectra-in rows or --spectra-in columns to "
            "number the points as pixels."
        )
    if not row_fits or is_titled:
        return "columns"
    if not has_corner:
        if top[0] == 0 or min(len(values), len(top)) < NO_ACCIDENT:
            return "columns" if len(values) >= min(len(top), NO_ACCIDENT) else "rows"
        # The corner belongs to x, so the other line of values begins with a jump.
        down, across = _starts_with_jump(finite(values[:, at_x])), _starts_with_jump(top)
        if down == across:
            raise _either_way(body)
        return "rows" if down else "columns"

    # The first row and the first column both rise or fall: one is x, the other times or frames.
    if is_labspec or np.isfinite(values[0, at_x]) or np.isnan(values[0, 1]):
        return "rows"
    if looks_spectral(top) != looks_spectral(finite(values[1:, at_x])):
        return "rows" if looks_spectral(top) else "columns"
    if x_rank(corner):
        return "columns"
    if seconds_per_unit(corner) or column_key(corner) in ("frame", "scan", "id"):
        return "rows"
    if not corner and body.grid.separator == "\t":  # LabSpec's export without its header
        return "rows"
    raise _either_way(body)


def _either_way(body: Body) -> UserError:
    return UserError(
        f"{body.grid.path}: both the first row and the first column could be the x axis. Give "
        "--spectra-in rows or --spectra-in columns."
    )


def _starts_with_jump(values: Array) -> bool:
    steps = np.abs(np.diff(values))
    return len(steps) > 1 and bool(steps[0] > 5 * np.median(steps[1:]))


def _has_split_decimals(body: Body, names: list[str]) -> bool:
    """Whether `150,3,1234,5` may be two numbers: a true axis of whole numbers has even steps."""
    if body.grid.separator != "," or len(names) not in (3, 4) or names[-1] or body.words:
        return False
    x = body.values[:, 0]
    is_whole = not (finite(body.values) % 1).any()
    return is_whole and len(set(np.diff(x[: period(x)]))) > 1 and period(x) == len(x)
