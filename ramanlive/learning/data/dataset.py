"""DATA, read and checked: what `train` and `evaluate` work on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.formats.units import natural_key
from acquisition.paths import exists, is_dir
from inference.block import Flag
from inference.models.labels import class_key, label_number, label_unit
from inference.models.options import Task
from inference.models.training.samples import Samples
from ramanlive.learning.data.archives import read_archive
from ramanlive.learning.data.folders import read_folder
from ramanlive.learning.data.rows import DataOptions, Row, Rows
from ramanlive.learning.data.spectra import align
from ramanlive.learning.data.tables import read_table

MIN_SPECTRA = 6
MAX_CLASSES = 200
_VENDOR_SUFFIXES = (".wdf", ".sif", ".spc", ".l6s", ".l6m", ".xml", ".h5", ".hdf5")
_NO_LABEL = ("NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan")  # from R, pandas and spreadsheets
_FAULTS = {
    Flag.NOT_FINITE: "has NaN, infinite or missing values",
    Flag.CONSTANT: "has the same value at every point",
    Flag.WRONG_LENGTH: "does not fit its axis",
    Flag.SATURATED: "is saturated",
}


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    samples: Samples
    origins: list[str]  # where each spectrum came from
    batch_names: list[str]  # by Samples.groups; none if the data name no batches
    folds: Array | None  # each spectrum's stored fold
    files: list[Path]
    notices: list[str]
    is_descending: bool = False  # as the spectra were given. Those of `samples` ascend.

    @property
    def task(self) -> Task:
        return "classifier" if self.samples.classes else "regressor"

    def describe(self) -> str:
        """What was found, so that a user sees at once if the folders were misunderstood."""
        samples = self.samples
        labels = f"Classes: {_some(samples.classes)}"
        if not samples.classes:
            labels = f"Values: {samples.y.min():g} to {samples.y.max():g}"
        return f"{len(samples):,} spectra. {labels}. Batches: {_some(self.batch_names) or 'none'}."


def read_dataset(path: Path, task: Task | None, options: DataOptions) -> Dataset:
    """With no `task`, it is told from the labels."""
    if not exists(path):
        raise UserError(f"{path} does not exist. Check the path.")
    if is_dir(path):
        if options.group is not None:
            raise UserError(f"--group names a column, and {path} is a folder. Leave it out.")
        found = read_folder(path, options)
    elif path.suffix.lower() in _VENDOR_SUFFIXES:
        raise UserError(
            f"{path} holds spectra but no labels. Name a folder with a subfolder for each class, "
            "or a CSV file with the columns file, label and batch."
        )
    elif path.suffix.lower() in (".npz", ".xlsx"):
        found = read_archive(path, options)
    else:
        found = read_table(path, options)
    return build_dataset(str(path), found, task, options)


def build_dataset(name: str, found: Rows, task: Task | None, options: DataOptions) -> Dataset:
    rows, notices = found.rows, list(found.notices)
    if not rows:
        raise UserError(f"{name} holds no spectra. Check the path.")
    task = task or _evident_task(rows, notices)
    rows = _usable_labels(rows, task, notices)
    _check_count(name, rows, notices)

    aligned = align(rows, options)
    for index in np.flatnonzero(aligned.flags):
        flags = Flag(int(aligned.flags[index]))
        fault = f"{rows[index].origin}: the spectrum {_FAULTS[next(iter(flags))]}"
        if not rows[index].is_recorded and flags != Flag.SATURATED:
            raise UserError(f"{fault}. Correct it, or leave it out.")
        notices.append(f"{fault}, and was left out.")
    rows = [row for row, flags in zip(rows, aligned.flags, strict=True) if not flags]
    _check_count(name, rows, notices)

    classes, y = _classes(name, rows) if task == "classifier" else ((), _values(name, rows))
    batch_names, groups = _groups(rows)
    target = "value" if found.target.lower() in ("y", "label", "labels") else found.target
    spectra = aligned.spectra[aligned.flags == 0]
    if (spectra == spectra[0]).all():
        raise UserError(
            f"Every spectrum of {name} is a copy of {rows[0].origin}. Export them again."
        )
    samples = Samples(aligned.axis, spectra, y, groups, classes, target, aligned.background)
    folds = _coded([row.fold for row in rows])[1] if rows[0].fold is not None else None
    if folds is not None and not batch_names:  # whatever kept them apart may well be a batch
        samples = replace(samples, groups=folds)
    files = [*found.files, *filter(None, [options.background, options.read.calibration])]
    origins, x = [row.origin for row in rows], rows[0].scan.best_axis.in_shift_if_known().values
    return Dataset(name, samples, origins, batch_names, folds, files, notices, bool(x[0] > x[-1]))


def _check_count(name: str, rows: Sequence[Row], notices: Sequence[str]) -> None:
    if len(rows) < MIN_SPECTRA:
        raise UserError(
            f"{name} has {len(rows)} usable labelled spectra, and at least {MIN_SPECTRA} are "
            f"needed. Add more. {' '.join(notices[:3])}".rstrip()
        )


def _evident_task(rows: Sequence[Row], notices: list[str]) -> Task:
    numbers = [label_number(row.label) for row in rows]
    values = sorted({number for number in numbers if number is not None})
    if 2 * numbers.count(None) >= len(rows):
        return "classifier"
    is_counting = values in (list(range(len(values))), list(range(1, len(values) + 1)))
    if is_counting and len(values) <= len(rows) / 3:
        notices.append("The labels are taken as class numbers. If not, give --task regressor.")
        return "classifier"
    if all(value.is_integer() for value in values):
        notices.append("The labels are taken as quantities. If not, give --task classifier.")
    return "regressor"


def _usable_labels(rows: list[Row], task: Task, notices: list[str]) -> list[Row]:
    """Labels typed during a run cannot be edited, so those that do not fit are left out."""
    if task == "regressor":
        unfit = {row.label for row in rows if row.is_recorded and label_number(row.label) is None}
        reason = "are not numbers"
    else:
        first = {class_key(row.label): row.label for row in reversed(rows)}
        rows = [replace(r, label=first[class_key(r.label)]) if r.is_recorded else r for r in rows]
        counts = Counter(row.label for row in rows)
        unfit = {row.label for row in rows if row.is_recorded and counts[row.label] == 1}
        reason = "have only one spectrum"
    if unfit:
        notices.append(f"These labels {reason}, and were left out: {_some(sorted(unfit))}.")
    return [row for row in rows if row.label not in unfit]


def _classes(name: str, rows: Sequence[Row]) -> tuple[tuple[str, ...], Array]:
    classes, y = _coded([row.label for row in rows])
    if len(classes) == 1:
        raise UserError(
            f"{name} has only one class, {classes[0]!r}. A classifier needs spectra of two or more."
        )
    counts, spellings = np.bincount(y), dict[str, Row]()
    for row, index in zip(rows, y, strict=True):
        if row.label in _NO_LABEL and not row.is_recorded:
            raise UserError(
                f"{row.origin}: {row.label} stands for a missing label. Name its class in full, "
                "or leave it out."
            )
        other = spellings.setdefault(class_key(row.label), row)
        if other.label != row.label:
            raise UserError(
                f"{row.origin} is labelled {row.label!r}, and {other.origin} {other.label!r}. "
                "Spell them alike, or give them names that differ by more than case or spaces."
            )
        if counts[index] == 1:
            hint = " For a quantity, train a regressor." * (label_number(row.label) is not None)
            raise UserError(
                f"{row.origin} is the only spectrum of the class {row.label!r}. Correct its label, "
                f"add more, or leave it out.{hint}"
            )
    if len(classes) > MAX_CLASSES:
        raise UserError(
            f"{name} has {len(classes)} classes. Merge them into {MAX_CLASSES} at most."
        )
    return tuple(classes), y


def _values(name: str, rows: Sequence[Row]) -> Array:
    values = [label_number(row.label) for row in rows]
    if None in values:
        row = rows[values.index(None)]
        raise UserError(
            f"{row.origin}: the label {row.label!r} is not a number. Correct it, or train a "
            "classifier."
        )
    units = {label_unit(row.label): row for row, v in zip(rows, values, strict=True) if v}
    units.pop("", None)
    if len(units) > 1:
        one, other, *_ = units.values()
        raise UserError(
            f"{one.origin} is labelled {one.label!r}, and {other.origin} {other.label!r}. Give "
            "all values in one unit, or train a classifier."
        )
    if len(set(values)) == 1:
        raise UserError(f"{name} has only one value, {rows[0].label}. A regressor needs several.")
    return np.array(values)


def _groups(rows: Sequence[Row]) -> tuple[list[str], Array]:
    """Day 1 and day 1 are one batch. Without batches, a file or scan still stays together."""
    if any(row.batch is not None for row in rows):
        batches = [row.batch or "no batch" for row in rows]
        first = {class_key(batch): batch for batch in reversed(batches)}
        return _coded([first[class_key(batch)] for batch in batches])
    return [], _coded([row.measurement or row.origin for row in rows])[1]


def _coded(texts: Sequence[str | None]) -> tuple[list[str], Array]:
    names = sorted({str(text) for text in texts}, key=lambda text: (natural_key(text), text))
    index = {name: number for number, name in enumerate(names)}
    return names, np.array([index[str(text)] for text in texts])


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
