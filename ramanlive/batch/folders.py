"""Where each input's results go. No input's take the place of another's, or of an input."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from acquisition.errors import UserError
from acquisition.export.output import claim_output, is_replaceable, replacing
from acquisition.formats.folder import spectrum_files
from acquisition.formats.results import is_configurations, is_input_table, is_mode_correlations
from acquisition.formats.units import natural_key
from acquisition.recording import is_recording
from ramanlive.batch.tables import ALWAYS_WRITTEN, WRITTEN_IF_ANY
from ramanlive.report import is_report

REPORT_FILE = "report.html"
CONFIGURATIONS_FILE = "configurations.csv"
MODES_FILE = "mode_correlations.csv"
FIGURES_FOLDER = "figures"
RECORD_FILE = "analysis.json"  # whose results these are, and how they were made
PARTS_FOLDER = ".resume"

_TABLES = [f"{table}.csv" for table in (*ALWAYS_WRITTEN, *WRITTEN_IF_ANY, "scans")]
_REPORT = {
    REPORT_FILE: is_report,
    CONFIGURATIONS_FILE: is_configurations,
    MODES_FILE: is_mode_correlations,
}


def canonical(path: Path) -> Path:
    """One spelling for each input. A link to a file keeps its name, which names its results."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def with_recordings(path: Path) -> list[Path]:
    """A folder of recordings stands for them, and for any spectra that lie beside them."""
    with suppress(OSError, UserError):  # which the reader will explain
        if not is_recording(path) and (recordings := list(filter(is_recording, path.iterdir()))):
            recordings.sort(key=lambda recording: natural_key(recording.name))
            return recordings + [path] * bool(spectrum_files(path))
    return [path]


def files_of(path: Path) -> list[Path]:
    """The files that make up an input, which may be a folder."""
    try:
        return list(filter(Path.is_file, sorted(path.iterdir()) if path.is_dir() else [path]))
    except OSError:  # which the reader will explain
        return []


def prepare(out: Path, inputs: Sequence[Path], report: bool, tables: bool = False) -> None:
    """Make the output folder, if the report and the tables that are wanted in it may go there."""
    claim_output(out, inputs, Path.is_dir, as_folder=True)
    wanted = (_REPORT if report else {}) | dict.fromkeys(_TABLES if tables else [], is_input_table)
    for name, is_own_kind in wanted.items():
        claim_output(out / name, inputs, is_own_kind)
    out.mkdir(exist_ok=True)


def assign_folders(inputs: Sequence[Path], out: Path) -> list[Path]:
    """The stem if it is free, or else a longer name. An input keeps its folder on later runs."""
    owners = {entry.name: _owner(entry) for entry in out.iterdir()}
    kept = {owner: name for name, owner in owners.items() if owner is not None}
    inputs_and_homes = {*inputs, *(path.resolve().parent for path in inputs)}
    # Compared without case, as Windows and macOS do.
    taken = {
        name.casefold()
        for name, owner in owners.items()
        if owner or out / name in inputs_and_homes or _is_not_for_results(out / name)
    } | {*_REPORT, FIGURES_FOLDER}
    newcomers = [path for path in inputs if str(path) not in kept]
    n_wanting = Counter(name.casefold() for path in newcomers for name in set(_telling_names(path)))
    for path in newcomers:
        own = (name for name in _telling_names(path) if n_wanting[name.casefold()] == 1)
        name = next(name for name in _then_numbered(own, path) if name.casefold() not in taken)
        taken.add(name.casefold())
        kept[str(path)] = name
    return [out / kept[str(path)] for path in inputs]


def take(folder: Path, path: Path) -> None:
    """Make `folder` the home of this input's results."""
    (folder / PARTS_FOLDER).mkdir(parents=True, exist_ok=True)
    if _owner(folder) is None:
        write_record(folder, {"input": str(path)})


def release(folder: Path) -> None:
    """Remove the folder of an input that has never given a result."""
    with suppress(OSError):
        if {entry.name for entry in folder.iterdir()} == {PARTS_FOLDER, RECORD_FILE}:
            (folder / PARTS_FOLDER).rmdir()
            (folder / RECORD_FILE).unlink()
            folder.rmdir()


def write_record(folder: Path, record: dict[str, Any]) -> None:
    with replacing(folder / RECORD_FILE) as draft:
        draft.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


def remove_stale(folder: Path, current: Iterable[Path]) -> None:
    """Remove the parts and tables that an earlier run made and this one did not."""
    tables = (folder / name for name in _TABLES if is_replaceable(folder / name, is_input_table))
    for path in {*(folder / PARTS_FOLDER).iterdir(), *tables} - set(current):
        path.unlink(missing_ok=True)


def _telling_names(path: Path) -> list[str]:
    stem = path.name if path.is_dir() else path.stem
    stem = stem.rstrip(". ") or "results"  # Windows drops these from a folder's name
    kind = "results" if path.is_dir() else path.suffix[1:] or "results"
    return [stem, f"{stem}_{kind}", f"{path.parent.name}_{stem}"]


def _then_numbered(names: Iterable[str], path: Path) -> Iterator[str]:
    yield from names
    yield from (f"{_telling_names(path)[0]}_{number}" for number in count(1))


def _is_not_for_results(entry: Path) -> bool:
    is_free = entry.is_dir() and all(
        is_replaceable(entry / name, is_input_table) for name in _TABLES
    )
    return not is_free or is_recording(entry)


def _owner(folder: Path) -> str | None:
    try:
        return str(json.loads((folder / RECORD_FILE).read_bytes())["input"])
    except OSError, ValueError, KeyError, TypeError:
        return None
