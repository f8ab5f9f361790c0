"""Writing a file whole or not at all, and never over someone's data."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from acquisition.errors import UserError
from acquisition.recording import is_recording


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
            f"Cannot write {path}: {error.strerror}. Close it if another program has it open, "
            "and check that the disk has room."
        ) from error
    finally:
        draft.unlink(missing_ok=True)


def claim_output(path: Path, source: Path, is_ours: Callable[[Path], bool]) -> None:
    """Make the folder for `path`. A file that is there may be replaced only if `is_ours`."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file.")
    if path.exists() and path.samefile(source):
        raise UserError(f"{path} is the input, which is never overwritten. Name another file.")
    if source.is_dir() and not is_recording(source) and source.resolve() == path.resolve().parent:
        raise UserError(f"{path} would be read as a spectrum of {source}. Write it elsewhere.")
    is_in_use = path.exists() and (path.stat().st_size or is_recording(path.parent))
    if is_in_use and not is_ours(path):
        raise UserError(
            f"{path} exists, and this command did not write it. Name another file, or delete it."
        )
    path.parent.mkdir(parents=True, exist_ok=True)


def prepare_output(out: Path, read_own_kind: Callable[[Path], object]) -> None:
    """Before long work whose result, a file or a folder, may replace only one of its own kind."""
    if any(map(is_recording, [out, *out.resolve().parents])):
        raise UserError(f"{out} would alter a recording. Give --out another path.")
    if out.exists():
        try:
            read_own_kind(out)
        except (UserError, OSError):
            raise UserError(f"{out} exists, and is kept. Give --out a new path.") from None
    out.parent.mkdir(parents=True, exist_ok=True)
