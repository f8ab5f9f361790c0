"""Writing a file whole or not at all, and never over someone's data."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from acquisition.errors import UserError
from acquisition.paths import exists, is_dir, is_file
from acquisition.recording import (
    CALIBRATION_FILE,
    FRAMES_FILE,
    MODELS_FOLDER,
    RESULTS_FILE,
    SETTINGS_FILE,
    is_recording,
)

# Whether a path holds the kind of thing that is about to be written. A loader serves too, since
# raising UserError or OSError counts as no.
type IsOwnKind = Callable[[Path], object]

# How their names start: SQLite keeps files such as frames.sqlite-wal beside a journal.
_PARTS_OF_A_RECORDING = (FRAMES_FILE, RESULTS_FILE, SETTINGS_FILE, CALIBRATION_FILE)
_HEAD_BYTES = 1000


@contextmanager
def replacing(path: Path, tag: str = "") -> Iterator[Path]:
    """A draft that takes the place of `path` once it has been written."""
    draft = path.with_name(f".{path.name}{tag}.new")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        if error.filename not in (None, str(draft)):
            raise
        raise UserError(
            f"Cannot write {path}: {error.strerror or error}. Close it if another program has it "
            "open, and check that the disk has room."
        ) from error
    finally:
        draft.unlink(missing_ok=True)


def claim_output(
    path: Path, inputs: Iterable[Path], is_own_kind: IsOwnKind, as_folder: bool = False
) -> None:
    """Refuse a path that must not be written, or else make the folder that it goes in.

    An output replaces only what is empty or of its own kind, and never a recording or an input.
    """
    real, remedy = path.resolve(), f"Name another {'folder' if as_folder else 'file'}"
    if _belongs_to_a_recording(real):
        raise UserError(f"{path} belongs to a recording, and is kept. {remedy}.")
    if is_dir(real) and not as_folder:
        raise UserError(f"{path} is a folder. Name a file.")
    for source in filter(exists, inputs):
        if exists(real) and real.samefile(source):
            raise UserError(f"{path} is an input, and is kept. {remedy}.")
        is_read_whole = is_dir(source) and not is_recording(source)
        if is_read_whole and not as_folder and source.resolve() == real.parent:
            raise UserError(f"{path} would be read as a spectrum of {source}. Write it elsewhere.")
    is_right_type = is_dir(real) if as_folder else is_file(real)
    if exists(real) and not (is_right_type and is_replaceable(real, is_own_kind)):
        raise UserError(
            f"{path} exists, and is kept, since this command did not write it. {remedy}, or "
            "delete it."
        )
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot make the folder {path.parent}: {error.strerror}. {remedy}."
        ) from error


def _belongs_to_a_recording(path: Path) -> bool:
    if path.parent.name.casefold() == MODELS_FOLDER and is_recording(path.parent.parent):
        return True
    is_part = is_recording(path.parent) and path.name.casefold().startswith(_PARTS_OF_A_RECORDING)
    return is_part or is_recording(path)


def is_replaceable(path: Path, is_own_kind: IsOwnKind) -> bool:
    """Whether it is missing, empty or of its own kind."""
    with suppress(UserError, OSError):
        is_filled = any(path.iterdir()) if is_dir(path) else exists(path) and path.stat().st_size
        return not is_filled or bool(is_own_kind(path))
    return False


def starting_like(pattern: str) -> IsOwnKind:
    """Tells a kind of text file by a regular expression for its start."""

    def matches(path: Path) -> bool:
        with path.open("rb") as stream:
            return bool(re.match(pattern.encode(), stream.read(_HEAD_BYTES), re.DOTALL))

    return matches
