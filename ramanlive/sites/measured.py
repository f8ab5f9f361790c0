"""The measured pair correlations in results."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.formats.records import read_records
from acquisition.formats.text import read_text
from acquisition.recording import is_recording
from inference.correlation.results import LABELS

_COLUMNS = ("position_a_cm1", "position_b_cm1", "label")


def measured_pairs(results: Sequence[Path]) -> Iterator[tuple[Array, Array, Array]]:
    """Two positions in cm-1 and a label, for the rows of each recording or correlations.csv."""
    for path in dict.fromkeys(found.resolve() for each in results for found in _sources(each)):
        yield _from_recording(path) if path.is_dir() else _from_table(path)


def _sources(path: Path) -> list[Path]:
    if path.is_file() and is_recording(path.parent) and path.suffix == ".sqlite":
        return [path.parent]
    if path.is_file() or is_recording(path):
        return [path]
    if tables := sorted(path.rglob("correlations.csv")):
        return tables
    raise UserError(
        f"There is no correlations.csv in {path}. Name a recording, or the folder that "
        "`ramanlive analyze --out` wrote."
    )


def _from_recording(path: Path) -> tuple[Array, Array, Array]:
    from ramanlive.api.reading import read

    table = read(path).results.correlations
    if _COLUMNS[0] not in table:
        raise _not_in_shift(path)
    a, b, labels = (table[column].to_numpy() for column in _COLUMNS)
    return a, b, labels.astype(str)


def _from_table(path: Path) -> tuple[Array, Array, Array]:
    header, _, rows = read_text(path).partition("\n")
    if "position_a" in header and _COLUMNS[0] not in header:
        raise _not_in_shift(path)
    is_empty = "label" in header and not rows.strip()
    # Scans in another unit leave these columns blank.
    records = [] if is_empty else [r for r in read_records(path, _COLUMNS) if r.has(_COLUMNS[0])]
    for record in records:
        if record.text("label").lower() not in LABELS:
            raise record.error(f"the label is not one of {', '.join(LABELS)}.")
    a, b = (np.array([record.number(column) for record in records]) for column in _COLUMNS[:2])
    return a, b, np.array([record.text("label").lower() for record in records], str)


def _not_in_shift(path: Path) -> UserError:
    return UserError(
        f"The positions in {path} are not Raman shifts. Run `ramanlive analyze` with --x-unit, "
        "--laser-nm or --calibration."
    )
