"""What every kind of DATA is read into, before its labels and axes are reconciled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.formats.grid import column_key
from acquisition.formats.options import ReadOptions
from acquisition.formats.reader import open_file
from acquisition.items import SAMPLE_KINDS, Scan
from acquisition.stored import SpectraFile, StoredScan

MAX_VALUES = 250_000_000  # spectra times points: 1 GB in memory

_LABEL_COLUMNS = ("label", "labels", "class", "y", "target", "species", "concentration", "value")
_BATCH_COLUMNS = ("batch", "group", "replicate")
_NOT_LABELS = {*_BATCH_COLUMNS, "fold", "id", "index", "name", "frame", "notes", "comment", ""}


@dataclass(frozen=True)
class DataOptions:
    read: ReadOptions = field(default_factory=ReadOptions)
    target: str | None = None  # the column of labels
    group: str | None = None  # the column of batches
    background: Path | None = None  # spectra with no sample, whose mean is subtracted
    x_range: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Row:
    """One labelled spectrum."""

    origin: str  # for messages: the file, and the place in it
    scan: Scan
    counts: Array
    label: str
    batch: str | None = None
    measurement: str | None = None  # shared by spectra of one file or scan, such as a map
    fold: str | None = None
    is_recorded: bool = False  # labelled during a run, so that a fault in it cannot be corrected


@dataclass(frozen=True)
class Rows:
    rows: list[Row]
    files: list[Path]  # all that were read, which no output may overwrite
    target: str = "value"
    notices: Sequence[str] = ()


def check_size(path: Path, n_values: int) -> None:
    if n_values > MAX_VALUES:
        raise UserError(
            f"With {path}, the training data exceed {MAX_VALUES:,} values (spectra times points). "
            "Train on a part of them."
        )


def frames_of(file: SpectraFile) -> Iterator[tuple[Scan, Array]]:
    """Each spectrum of a sample, so no darks or backgrounds."""
    scans: list[StoredScan] = [stored for stored in file.scans if stored.scan.kind in SAMPLE_KINDS]
    check_size(file.path, sum(stored.n_frames * len(stored.scan.axis) for stored in scans))
    for stored in scans:
        for block in stored.blocks():
            yield from ((stored.scan, counts) for counts in block.counts)


def rows_of_file(
    path: Path, options: ReadOptions, label: str, batch: str | None, fold: str | None = None
) -> list[Row]:
    frames = list(frames_of(open_file(path, options)))
    if not frames:
        raise UserError(f"{path} holds no spectrum of a sample. Leave it out.")
    places = [f", spectrum {n + 1}" for n in range(len(frames))] if len(frames) > 1 else [""]
    return [
        Row(f"{path}{place}", scan, counts, label, batch, str(path), fold)
        for place, (scan, counts) in zip(places, frames, strict=True)
    ]


def as_text(value: object) -> str:
    """A label as it would be typed: 2.0 is "2", and NaN is nothing."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else np.format_float_positional(value, trim="-")
    if value is None:
        return ""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value).strip()


def label_column(path: Path, names: Sequence[str], options: DataOptions) -> str:
    if options.target is not None:
        return _named(path, names, options.target, "--target")
    by_key = {column_key(name): name for name in names}
    usual = [by_key[key] for key in _LABEL_COLUMNS if key in by_key]
    taken = _NOT_LABELS | {column_key(options.group or "")}
    candidates = usual[:1] or [name for key, name in by_key.items() if key not in taken]
    if len(candidates) != 1:
        raise UserError(
            f"{path} has no column named label. Add one, or give --target with the name of the "
            f"column to predict{_listed(names)}."
        )
    return candidates[0]


def batch_column(path: Path, names: Sequence[str], options: DataOptions) -> str | None:
    if options.group is not None:
        return _named(path, names, options.group, "--group")
    by_key = {column_key(name): name for name in names}
    return next((by_key[key] for key in _BATCH_COLUMNS if key in by_key), None)


def _named(path: Path, names: Sequence[str], wanted: str, option: str) -> str:
    for name in names:
        if column_key(name) == column_key(wanted):
            return name
    raise UserError(f"{path} has no column {wanted!r}. Give {option} another{_listed(names)}.")


def _listed(names: Sequence[str]) -> str:
    return f": {', '.join(names[:12])}" if names else ""
