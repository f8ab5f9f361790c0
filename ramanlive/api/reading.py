"""`ramanlive.read`: any file of spectra, or a recording."""

from bisect import bisect, bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis, XUnit
from acquisition.errors import UserError
from acquisition.formats.options import Layout, ReadOptions
from acquisition.formats.reader import open_file
from acquisition.items import Frames
from acquisition.recording import is_recording, read_frames, stored_settings
from acquisition.stored import SpectraFile
from acquisition.wording import counted

if TYPE_CHECKING:
    from pandas import DataFrame

    from ramanlive.api.results import Analysis


def read(
    path: str | PathLike[str],
    *,
    x_unit: XUnit | None = None,
    laser_nm: float | None = None,
    calibration: str | PathLike[str] | None = None,
    spectra_in: Layout | None = None,
) -> Spectra:
    """Open a file, or a recording as it stands now. The options are those of the command line."""
    options = read_options(x_unit, laser_nm, calibration, spectra_in)
    return Spectra(open_file(Path(path).expanduser().absolute(), options))


def read_options(
    x_unit: XUnit | None,
    laser_nm: float | None,
    calibration: str | PathLike[str] | None,
    spectra_in: Layout | None,
) -> ReadOptions:
    for name, value, kind in (("x_unit", x_unit, XUnit), ("spectra_in", spectra_in, Layout)):
        if value is not None and value not in get_args(kind):
            raise UserError(f"{name} is {value!r}. Give one of {get_args(kind)}.")
    if laser_nm is not None and not 100 <= laser_nm <= 3000:
        raise UserError(f"laser_nm is {laser_nm}. Give the laser's wavelength in nm.")
    return ReadOptions(x_unit, laser_nm, optional_path(calibration), spectra_in)


def optional_path(path: str | PathLike[str] | None) -> Path | None:
    return None if path is None else Path(path).expanduser()


class Spectra:
    """The frames of a file, or of one of its scans. Nothing is loaded until it is asked for."""

    def __init__(self, file: SpectraFile, first_scan: int = 0, first_frame: int = 0) -> None:
        self.file = file
        self.path = file.path
        self.format = file.format
        self.n_missing = file.n_missing
        self.notices = list(file.notices)
        self.first_scan, self.first_frame = first_scan, first_frame  # in the whole file
        self._starts = np.cumsum([0, *(stored.n_frames for stored in file.scans)]).tolist()
        self._is_recording = is_recording(file.path)

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __repr__(self) -> str:
        frames, scans = counted(len(self), "frame"), counted(len(self.file.scans), "scan")
        return f"<Spectra of {self.path.name}: {frames} in {scans}>"

    @cached_property
    def scans(self) -> list[Spectra]:
        return [
            Spectra(replace(self.file, scans=[stored]), number, self.first_frame + start)
            for number, (stored, start) in enumerate(
                zip(self.file.scans, self._starts, strict=False), self.first_scan
            )
        ]

    @property
    def x(self) -> Array:
        """(points,), calibrated if there is a calibration."""
        return self._axis.values.copy()

    @property
    def x_unit(self) -> XUnit:
        return self._axis.unit

    @property
    def laser_nm(self) -> float | None:
        return self._axis.laser_nm

    @property
    def shift_cm1(self) -> Array:
        """`x` as Raman shift, or an error that says what is missing."""
        return self._axis.as_shift().values.copy()

    @cached_property
    def spectra(self) -> Array:
        """(frames, points): every raw count, in memory."""
        return self.frames(0, len(self))

    def frames(self, start: int, stop: int) -> Array:
        """`spectra[start:stop]`, without loading the rest."""
        start, stop, _ = slice(start, stop).indices(len(self))
        axis = (
            _shared_axis(self.file, self._scans_with(start, stop)) if start < stop else self._axis
        )
        counts = np.zeros((max(stop - start, 0), len(axis)), np.uint8)
        for row, block in self._blocks(start, stop):
            counts = counts.astype(np.result_type(counts, block.counts), copy=False)
            if block.counts.shape[1] == len(axis):
                counts[row - start : row - start + len(block)] = block.counts
        return counts

    def blocks(self) -> Iterator[Array]:
        """`spectra`, a few megabytes at a time."""
        return (block.counts for stored in self.file.scans for block in stored.blocks())

    @cached_property
    def time_s(self) -> Array:
        """(frames,), since each frame's scan started. NaN where the file has no times."""
        blocks = self._blocks(0, len(self), light=True)
        return np.concatenate([np.empty(0), *(block.time_s for _, block in blocks)])

    @cached_property
    def coordinates(self) -> dict[str, Array]:
        """A map's positions, such as "x_um", with one value for each frame."""
        columns: dict[str, Array] = {}
        for stored, start in zip(self.file.scans, self._starts, strict=False):
            names = stored.scan.coordinate_names
            columns |= {name: np.full(len(self), np.nan) for name in names if name not in columns}
            for row, block in self._blocks(start, start + stored.n_frames) if names else []:
                if block.coordinates is not None:
                    for name, values in zip(names, block.coordinates.T, strict=True):
                        columns[name][row : row + len(block)] = values
        return columns

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """What the file says of the measurement: of several scans, what they have in common."""
        described = [
            stored.scan.metadata | {name: getattr(stored.scan, name) for name in _SCAN_FIELDS}
            for stored in self.file.scans
        ]
        return {
            key: value
            for key, value in (described[0] if described else {}).items()
            if value not in (None, "") and all(other.get(key) == value for other in described)
        }

    @cached_property
    def notes(self) -> "DataFrame":
        """A recording's markers, controls and warnings."""
        return self._landmarks("note", ["kind", "text", "details"])

    @cached_property
    def labels(self) -> "DataFrame":
        return self._landmarks("label", ["text"])

    @cached_property
    def gaps(self) -> "DataFrame":
        """Where the instrument lost frames."""
        return self._landmarks("gap", ["n_lost", "reason"])

    @property
    def settings(self) -> dict[str, Any]:
        """The tables of service.toml with which a recording was made."""
        return stored_settings(self.path) if self._is_recording else {}

    @cached_property
    def results(self) -> "Analysis":
        """What the service has stored for the whole recording by the time this is first used."""
        from ramanlive.api.results import Analysis
        from ramanlive.batch.stored import stored_analysis

        return Analysis(stored_analysis(self.path), self.path)

    @cached_property
    def _axis(self) -> Axis:
        return _shared_axis(self.file, slice(None))

    def _scans_with(self, start: int, stop: int) -> slice:
        return slice(bisect(self._starts, start) - 1, bisect_left(self._starts, stop))

    def _blocks(self, start: int, stop: int, light: bool = False) -> Iterator[tuple[int, Frames]]:
        """Exactly these rows, each block with the number of its first."""
        for row, block in self._blocks_around(start, stop, light):
            if row >= stop:
                break
            if row + len(block) > start:
                yield max(row, start), block[max(start - row, 0) : stop - row]

    def _blocks_around(self, start: int, stop: int, light: bool) -> Iterator[tuple[int, Frames]]:
        if self._is_recording:  # which can go straight to a frame, even in an endless scan
            offset = self.first_frame
            with read_frames(self.path) as journal:
                for entry in journal.entries(offset + start, offset + stop, light=light):
                    if isinstance(entry.item, Frames):
                        yield entry.frame - offset, entry.item
            return
        scans = self._scans_with(start, stop)
        for stored, offset in zip(self.file.scans[scans], self._starts[scans], strict=True):
            assert stored.seek is not None
            row = max(start, offset)
            frames = range(row - offset, min(stop - offset, stored.n_frames))
            for block in stored.seek(frames) if frames else []:
                yield row, block
                row += len(block)

    def _landmarks(self, kind: str, fields: Sequence[str]) -> "DataFrame":
        from pandas import DataFrame, to_datetime

        rows = []
        if self._is_recording:
            own = range(self.first_scan, self.first_scan + len(self.file.scans))
            with read_frames(self.path) as journal:
                for entry in journal.entries(kinds=[kind]):
                    # A label names an earlier frame, which may be of an earlier scan.
                    frame = getattr(entry.item, "frame", entry.frame)
                    opening = journal.scan_at(frame) if kind == "label" else entry
                    if opening and max(opening.scan, 0) in own:
                        values = (getattr(entry.item, field) for field in fields)
                        rows.append((max(opening.scan, 0), frame, entry.unix_s, *values))
        table = DataFrame(rows, columns=["scan", "frame", "time", *fields])
        return table.assign(time=to_datetime(table["time"], unit="s", utc=True))


_SCAN_FIELDS = (
    *("name", "kind", "started_unix_s", "exposure_s", "saturation_counts", "laser_power_mw"),
    "stage_um",
)


def _shared_axis(file: SpectraFile, scans: slice) -> Axis:
    axes = [stored.scan.best_axis for stored in file.scans[scans]]
    if not axes:
        raise UserError(f"{file.path} holds no scan yet. Read it again later.")
    if any(axis != axes[0] for axis in axes):
        raise UserError(f"The scans of {file.path} differ in axis. Take one: `.scans[0]`.")
    return axes[0]
