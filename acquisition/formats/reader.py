"""Opening any file of spectra."""

from pathlib import Path

from acquisition.formats import npz
from acquisition.formats.options import ReadOptions
from acquisition.stored import SpectraFile

__all__ = ["ReadOptions", "open_file"]


def open_file(path: Path, options: ReadOptions | None = None) -> SpectraFile:
    if path.is_dir():
        from acquisition.recording import open_recording

        return open_recording(path)
    return npz.read(path, options or ReadOptions())
