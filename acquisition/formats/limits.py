"""Sizes far above real use, beyond which a file is refused before memory is set aside for it."""

from pathlib import Path

from acquisition.errors import UserError

MAX_POINTS = 1_000_000  # in one spectrum
MAX_FRAMES = 100_000_000  # in one file
MAX_LOADED_BYTES = 1_000_000_000  # of a file that is read whole; the other formats are streamed
MAX_CELLS = 300_000_000  # in a text table
MAX_SCANS = 200_000


def check_shape(path: Path, n_frames: int, n_points: int) -> None:
    if n_frames < 1 or n_points < 1:
        raise UserError(f"{path} holds no spectra. Measure or export it again.")
    if n_points > MAX_POINTS or n_frames > MAX_FRAMES:
        raise UserError(
            f"{path} declares {n_frames:,} spectra of {n_points:,} points. The limits are "
            f"{MAX_FRAMES:,} spectra and {MAX_POINTS:,} points: split the file, or copy it again "
            "if it is damaged."
        )


def read_whole(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_LOADED_BYTES:
            raise UserError(
                f"{path} is larger than {MAX_LOADED_BYTES / 1e9:g} GB, the limit for a file of its "
                "kind. Split it, or use a .wdf, .sif, .npz or HDF5 file, which are streamed."
            )
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
