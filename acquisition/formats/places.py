"""Telling a time series from a map by the values that are stored beside each spectrum."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from acquisition.arrays import Array
from acquisition.formats.units import seconds_per_unit, snake_name
from acquisition.items import Scan

_POSITION_WORDS = {"x", "y", "z", "depth", "position", "distance", "points", "row", "w"}
_OTHER_COORDINATES = ("focus_z", "series_", "temperature")


def names_position(label: str) -> bool:
    name = snake_name(label)
    return name.partition("_")[0] in _POSITION_WORDS and name not in ("y_true", "x_unit")


def place_frames(
    scan: Scan, columns: Mapping[str, Array]
) -> tuple[Scan, Array | None, Array | None]:
    """The scan with its kind and coordinate names, its times and its coordinates.

    `columns` are named as in the file. Those that are neither, such as a class, are left out.
    """
    time_s, coordinates, is_map = None, {}, False
    for label, values in columns.items():
        name, seconds = snake_name(label), seconds_per_unit(label)
        if not np.isfinite(values).any():
            continue
        if seconds:
            time_s = values.astype(float) * seconds
        elif names_position(label):
            coordinates[name] = values
            is_map |= bool((values != values[0]).any())
        elif name.startswith(_OTHER_COORDINATES):
            coordinates[name] = values
    scan = replace(scan, kind="map" if is_map else scan.kind, coordinate_names=tuple(coordinates))
    stacked = np.column_stack(list(coordinates.values())).astype(float) if coordinates else None
    return scan, time_s, stacked
