"""Where training may write: over an earlier result of its own, and over nothing else."""

from collections.abc import Callable
from pathlib import Path

from acquisition.errors import UserError
from acquisition.recording import is_recording


def prepare_output(out: Path, read_own_kind: Callable[[Path], object]) -> None:
    """Called before the work, so that a wrong path does not waste it."""
    if any(map(is_recording, [out, *out.resolve().parents])):
        raise UserError(f"{out} would alter a recording. Give --out another path.")
    if out.exists():
        try:
            read_own_kind(out)
        except (UserError, OSError):
            raise UserError(f"{out} exists, and is kept. Give --out a new path.") from None
    out.parent.mkdir(parents=True, exist_ok=True)
