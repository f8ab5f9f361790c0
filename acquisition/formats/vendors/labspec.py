"""Horiba LabSpec 6. Its .l6s, .l6m and .xml files hold the same tree of tagged values."""

import math
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from simdjson import Parser

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.formats.blocks import incomplete, loaded_scan
from acquisition.formats.header import described_scan
from acquisition.formats.limits import check_shape, read_whole
from acquisition.formats.options import ReadOptions
from acquisition.formats.places import place_frames
from acquisition.formats.tables.bulk import json_numbers
from acquisition.formats.text import read_text
from acquisition.formats.units import named_unit
from acquisition.items import Metadata
from acquisition.stored import SpectraFile

type _Tree = list[tuple[int, _Tree | Array | str | float]]

_TYPE, _UNIT, _VALUES, _CAPTION = 0x6D707974, 0x7C696E75, 0x7D6CD4DB, 0x6D6261D8
_NAME, _SHOWN, _EXACT = 0x6D6D616E, 0x7D6C61DB, 0x08736F70
_AXES, _SETTINGS = 0x7B697861, 0x6C62D4D9
_NOT_SAVED = 0x786D6574  # a branch that is listed, but whose children are never written
_INTEGER, _DOUBLE, _FLOATS, _TEXT, _WIDE_TEXT, _BRANCH = range(4, 10)
_FOLLOWS = 0x1000  # the value does not fit in its record, and comes after its siblings' records
_SHARED = 0x8000  # the value is that of an earlier record
_ITEM_BYTES = {1: 1, 2: 1, 3: 2, _INTEGER: 4, _DOUBLE: 8, _FLOATS: 4, _TEXT: 1, _WIDE_TEXT: 2}
_RECORD = struct.Struct("<I4xI4x8s")
_ROOT_OFFSET = 76
_MAX_DEPTH = 30


def read_binary(path: Path, _: ReadOptions) -> SpectraFile:
    root: _Tree = []
    # A record of an unknown kind among the settings must not cost the spectra, which come first.
    with suppress(ValueError):
        _BinaryTree(read_whole(path)).read_root(root)
    axes = _axes(root)
    counts = next((_array(axis) for axis in axes if _get(axis, _TYPE) == "Intens"), None)
    if counts is None:
        raise UserError(
            f"{path} is incomplete, or is a kind of LabSpec file that cannot be read. Copy it "
            "again, or save it as .txt in LabSpec."
        )
    return _spectra(path, "LabSpec 6 binary", root, counts)


def read_xml(path: Path, _: ReadOptions) -> SpectraFile:
    try:
        document = ElementTree.fromstring(read_text(path))
        root = _xml_tree(document.find("LSX_Tree"), 0)
        rows = [_floats(row.text) for row in document.iterfind("LSX_Matrix/LSX_Row")]
    except (ElementTree.ParseError, ValueError) as error:
        raise incomplete(path, str(error)) from None
    check_shape(path, len(rows), len(rows[0]) if rows else 0)
    return _spectra(path, "LabSpec .xml", root, np.concatenate(rows))


class _BinaryTree:
    """A branch is its children's 24-byte records, and then each child's content in turn."""

    def __init__(self, data: bytes) -> None:
        self._data = memoryview(data)
        self._position = _ROOT_OFFSET
        self._contents: dict[bytes, memoryview] = {}

    def read_root(self, root: _Tree) -> None:
        count = int.from_bytes(self._take(_RECORD.size)[-4:], "little")
        for tag, value in self._children(count, 0):
            root.append((tag, value))
            if tag == _SETTINGS:  # images and derived maps follow
                return

    def _take(self, size: int) -> memoryview:
        start, self._position = self._position, self._position + size
        if self._position > len(self._data):
            raise ValueError("the file ends early")
        return self._data[start : self._position]

    def _children(
        self, count: int, depth: int
    ) -> Iterator[tuple[int, _Tree | Array | str | float]]:
        for code, tag, inline in _RECORD.iter_unpack(self._take(count * _RECORD.size)):
            kind, size = code & 0xFF, int.from_bytes(inline[4:], "little")
            if not code and tag:  # an empty value
                continue
            if kind == _BRANCH and depth < _MAX_DEPTH:
                if code & (_FOLLOWS | _SHARED) == _FOLLOWS and tag != _NOT_SAVED:
                    yield tag, list(self._children(size, depth + 1))
                continue
            if kind not in _ITEM_BYTES:
                raise ValueError("an unknown record")
            content = inline
            if code & _FOLLOWS:
                # Records that pointed to the same memory share one copy of its content.
                is_repeat = kind != _FLOATS and any(inline[:4]) and inline in self._contents
                if not is_repeat and not code & _SHARED:
                    self._contents[inline] = self._take(size * _ITEM_BYTES[kind])
                content = self._contents.get(inline, b"")
            if kind in (_TEXT, _WIDE_TEXT):
                text = str(content, "latin-1" if kind == _TEXT else "utf-16-le", "replace")
                yield tag, text.partition("\0")[0]
            elif kind == _FLOATS:
                yield tag, np.frombuffer(content, "<f4")
            elif kind in (_INTEGER, _DOUBLE) and not code & _FOLLOWS:
                yield tag, struct.unpack_from("<i" if kind == _INTEGER else "<d", inline)[0]


def _xml_tree(element: ElementTree.Element | None, depth: int) -> _Tree:
    tree: _Tree = []
    for child in element if element is not None and depth < _MAX_DEPTH else ():
        tag, kind = int(child.get("ID", "0"), 16), child.get("Format")
        if len(child):
            tree.append((tag, _xml_tree(child, depth + 1)))
        elif tag == _VALUES:
            tree.append((tag, _floats(child.text)))
        elif kind != str(_FLOATS):
            tree.append((tag, (child.text or "").strip()))
    return tree


def _floats(text: str | None) -> Array:
    return json_numbers(",".join((text or "").replace(",", ".").split()).encode(), Parser())


def _get(tree: _Tree, tag: int) -> _Tree | Array | str | float | None:
    return next((value for key, value in tree if key == tag), None)


def _array(tree: _Tree) -> Array | None:
    values = _get(tree, _VALUES)
    return values if isinstance(values, np.ndarray) else None


def _branches(tree: _Tree, tag: int | None = None) -> Iterator[_Tree]:
    return (value for key, value in tree if isinstance(value, list) and tag in (None, key))


def _axes(root: _Tree) -> list[_Tree]:
    axes = next((axes for child in _branches(root) for axes in _branches(child, _AXES)), [])
    return list(_branches(axes))


def _settings(root: _Tree) -> Metadata:
    settings: Metadata = {}
    groups = (group for branch in _branches(root, _SETTINGS) for group in _branches(branch))
    for setting in (setting for group in groups for setting in _branches(group)):
        fields = dict(setting)
        name = str(fields.get(_NAME, ""))
        # The laser is shown by its nominal wavelength.
        value = fields.get(_EXACT if name in ("Laser", "Laser (nm)") else _SHOWN, "")
        if name and isinstance(value, str | int | float) and value != "":
            settings.setdefault(name, value)
    return settings


def _spectra(path: Path, format_name: str, root: _Tree, values: Array) -> SpectraFile:
    x, unit, steps = None, "", {}
    for axis in _axes(root):
        kind, axis_values = str(_get(axis, _TYPE)), _array(axis)
        if kind == "Spectr" and x is None:
            x, unit = axis_values, str(_get(axis, _UNIT) or "")
        elif kind != "Intens" and axis_values is not None:
            steps[f"{_get(axis, _CAPTION) or kind} {_get(axis, _UNIT) or ''}"] = axis_values
    if x is None or not len(x) or len(values) % len(x):
        raise incomplete(path, "its x axis is missing or does not fit its spectra")
    counts = values.reshape(-1, len(x))
    check_shape(path, *counts.shape)
    n_planned = math.prod(map(len, steps.values()))
    columns = {name: step for name, step in steps.items() if len(step) == len(counts)}
    if n_planned >= len(counts) and len(columns) < max(len(steps), 1):
        # A grid, in which the first coordinate changes fastest.
        index, columns = np.arange(len(counts)), {}
        for name, step in steps.items():
            columns[name], index = step[index % len(step)], index // len(step)
    else:
        n_planned = len(counts)
    scan = described_scan(path.stem, x, named_unit(unit) or "unknown", _settings(root))
    scan = replace(scan, metadata={**scan.metadata, "x_unit_in_file": unit})
    scan, time_s, coordinates = place_frames(scan, columns)
    stored = loaded_scan(scan, counts, time_s, coordinates)
    return SpectraFile(path, format_name, [stored], n_planned - len(counts))
