"""A folder for each class, in which subfolders are batches, and labelled recordings beside them."""

from collections.abc import Iterator
from pathlib import Path

from acquisition.errors import UserError
from acquisition.formats.folder import spectrum_files
from acquisition.formats.grid import cell_text
from acquisition.formats.units import natural_key
from acquisition.paths import is_dir
from acquisition.recording import is_recording
from inference.models.labels import class_key
from ramanlive.learning.data.recordings import labelled_rows, latest_labels
from ramanlive.learning.data.rows import DataOptions, Row, Rows, check_size, rows_of_file

_PROSE = ("readme", "notes", "note", "license", "licence")
_MAX_DEPTH = 6


def read_folder(path: Path, options: DataOptions) -> Rows:
    if is_recording(path):
        return Rows(labelled_rows(path, options, batch=None), [path])
    subfolders = _subfolders(path)
    if not subfolders:
        raise UserError(
            f"{path} has no subfolders. Put each class's spectra in a folder named after it, or "
            "name a CSV file with the columns file, label and batch."
        )
    rows: list[Row] = []
    files, notices, n_values = [], [], 0
    if loose := _spectrum_files(path):
        notices.append(f"{loose[0]} and any other files outside a class's folder were not read.")
    recordings = list(filter(is_recording, subfolders))
    for folder in (each for each in subfolders if each not in recordings):
        members = list(_members(folder, _MAX_DEPTH))
        if not members:
            notices.append(f"{folder} holds no spectra, so it is no class.")
        for member in members:
            if is_recording(member):
                _check_labels_agree(member, cell_text(folder.name), path)
            parts = member.relative_to(folder).parts
            # A recording is a session of its own, and so a batch.
            batch = cell_text(parts[0]) if len(parts) > 1 or is_dir(member) else None
            added = rows_of_file(member, options.read, cell_text(folder.name), batch)
            n_values += sum(len(row.counts) for row in added)
            check_size(member, n_values)
            rows += added
        files += members
    for recording in recordings:
        rows += labelled_rows(recording, options, batch=cell_text(recording.name))
    return Rows(rows, files + recordings, notices=notices)


def _check_labels_agree(recording: Path, label: str, root: Path) -> None:
    """In a class's folder, every frame of a recording is taken for that class."""
    for frame, other in latest_labels(recording).items():
        if class_key(other.text) not in ("", class_key(label)):
            raise UserError(
                f"{recording} is in the folder of {label!r}, but its frame {frame} is labelled "
                f"{other.text!r}. Move it to {root}, where its own labels count."
            )


def _subfolders(folder: Path) -> list[Path]:
    visible = (
        each for each in folder.iterdir() if not each.name.startswith((".", "__")) and is_dir(each)
    )
    return sorted(visible, key=lambda each: natural_key(each.name))


def _spectrum_files(folder: Path) -> list[Path]:
    return [file for file in spectrum_files(folder) if file.stem.lower() not in _PROSE]


def _members(folder: Path, depth: int) -> Iterator[Path]:
    if is_recording(folder):
        yield folder
        return
    yield from _spectrum_files(folder)
    for subfolder in _subfolders(folder) if depth else []:
        yield from _members(subfolder, depth - 1)
