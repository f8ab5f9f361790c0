"""The results that were stored live, as the same tables that `analyze` makes."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from acquisition.errors import UserError
from acquisition.formats.incidents import incident_notices
from acquisition.items import Frames, Scan
from acquisition.recording import is_recording, open_recording, read_frames
from acquisition.stored import StoredScan
from inference.results import Results
from ramanlive.batch import folders
from ramanlive.batch.analysed import Analysed
from ramanlive.batch.folding import ScanFolder
from ramanlive.batch.part import Part, PartWriter
from ramanlive.batch.tables import Tables
from ramanlive.service.feeds import read_results


def export_results(recording: Path, out_dir: Path) -> list[Path]:
    """Write a recording's results as CSV files in `out_dir`, and return their paths."""
    _require_recording(recording)
    folders.prepare(out_dir, [recording], report=False, tables=True)
    with stored_tables(recording, out_dir) as tables:
        return tables.write_csv(out_dir)


@contextmanager
def stored_tables(recording: Path, scratch_dir: Path) -> Iterator[Tables]:
    """Kept in `scratch_dir`, since the system's temporary folder may be held in memory."""
    with tempfile.TemporaryDirectory(prefix=".", dir=scratch_dir) as scratch:
        path = Path(scratch, "results")
        with path.open("wb") as file:
            _fold(recording, file)
        yield Tables([Part(path)])


def stored_analysis(recording: Path) -> Analysed:
    """The same, in memory."""
    from ramanlive.batch.method import Choices

    _require_recording(recording)
    part, settings = io.BytesIO(), Choices().method(recording).settings
    _fold(recording, part)

    def reopen(scan: int) -> StoredScan:
        return open_recording(recording).scans[scan]

    tables, notices = Tables([Part(part.getvalue())]), incident_notices(recording)
    return Analysed(recording.name, tables, settings, notices, reopen, recording)


def _require_recording(path: Path) -> None:
    if not is_recording(path):
        raise UserError(
            f"{path} is not a recording, so it holds no results. Run `ramanlive analyze` on it."
        )


def _fold(recording: Path, file: IO[bytes]) -> None:
    """Write one part with all that has been analysed so far."""
    with read_results(recording) as stored, read_frames(recording) as raw, PartWriter(file) as part:
        n_entries = stored.extent().n_entries
        starts = list(stored.entries(kinds=["scan"], stop=n_entries))
        for start, following in zip(starts, [*starts[1:], None], strict=False):
            assert isinstance(start.item, Scan)
            folder = ScanFolder(part, start.scan, start.item, start.frame)
            if start.item.coordinate_names:
                stop_frame = following.frame if following else None
                for block in raw.entries(start.frame, stop_frame, ["frames"]):
                    assert isinstance(block.item, Frames)
                    folder.locate(block.item.coordinates)
            stop = following.number if following else n_entries
            for entry in stored.entries(start=start.number, stop=stop, light=True):
                if isinstance(entry.item, Results):
                    folder.add(entry.item)
            folder.finish()
