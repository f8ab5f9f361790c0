"""What a file holds, in a few values. No spectrum is read for it."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from acquisition.axis import XUnit
from acquisition.items import Metadata
from acquisition.stored import SpectraFile


@dataclass(frozen=True)
class Summary:
    """The axis and settings are those of the first scan on the axis that most spectra share."""

    file: str
    format: str
    n_spectra: int
    n_missing: int
    n_scans: int
    n_axes: int
    notices: list[str]
    kind: str | None = None
    n_points: int = 0
    x_unit: XUnit = "unknown"
    x_min: float | None = None
    x_max: float | None = None
    calibrated: bool = False
    laser_nm: float | None = None
    exposure_s: float | None = None
    started_unix_s: float | None = None
    coordinates: tuple[str, ...] = ()
    metadata: Metadata = field(default_factory=dict)

    def text(self) -> str:
        spectra = f"{self.n_spectra:,} of {self.n_points:,} points ({self.kind or 'none yet'})"
        unit = "(unit not stated: give --x-unit)" if self.x_unit == "unknown" else self.x_unit
        lines = {
            "File": f"{self.file} ({self.format})",
            "Spectra": spectra,
            "Missing": self.n_missing and f"{self.n_missing:,} never taken, or lost",
            "Scans": self.n_scans > 1 and f"{self.n_scans:,}",
            "x axis": self.n_points
            and f"{self.x_min:.6g} to {self.x_max:.6g} {unit}{', calibrated' * self.calibrated}",
            "Axes": self.n_axes > 1 and f"{self.n_axes}, of which the most used is shown",
            "Laser": f"{self.laser_nm:g} nm" if self.laser_nm else "not stated",
            "Exposure": self.exposure_s and f"{self.exposure_s:g} s",
            "Started": self.started_unix_s and _local_time(self.started_unix_s),
            "Positions": ", ".join(self.coordinates),
        }
        rows = [*lines.items(), *(("Note", notice) for notice in self.notices)]
        return "\n".join(f"{name:<10} {value}" for name, value in rows if value)


def _local_time(unix_s: float) -> str | None:
    is_plausible = 0 < unix_s < 2**33
    return f"{datetime.fromtimestamp(unix_s):%Y-%m-%d %H:%M:%S}" if is_plausible else None


def axis_groups(file: SpectraFile) -> list[list[int]]:
    """The indices of the scans that have frames, grouped by axis. The largest group is first."""
    groups: dict[object, list[int]] = {}
    for index, stored in enumerate(file.scans):
        axes = (stored.scan.axis, stored.scan.best_axis)
        key = tuple((axis.values.tobytes(), axis.unit, axis.laser_nm) for axis in axes)
        if stored.n_frames:
            groups.setdefault(key, []).append(index)
    return sorted(groups.values(), key=lambda group: -sum(file.scans[i].n_frames for i in group))


def summarise(file: SpectraFile) -> Summary:
    groups = axis_groups(file)
    head = (str(file.path), file.format, file.n_frames, file.n_missing, len(file.scans))
    if not groups:
        return Summary(*head, n_axes=0, notices=list(file.notices))
    scans = [file.scans[index] for index in groups[0]]
    frames_by_kind: Counter[str] = Counter()
    for stored in scans:
        frames_by_kind[stored.scan.kind] += stored.n_frames
    kind = frames_by_kind.most_common(1)[0][0]
    scan = next(stored.scan for stored in scans if stored.scan.kind == kind)
    axis = scan.best_axis
    return Summary(
        *head,
        n_axes=len(groups),
        notices=list(file.notices),
        kind=kind,
        n_points=len(axis),
        x_unit=axis.unit,
        x_min=float(axis.values.min()),
        x_max=float(axis.values.max()),
        calibrated=scan.calibrated_axis is not None,
        laser_nm=axis.laser_nm,
        exposure_s=scan.exposure_s,
        started_unix_s=scan.started_unix_s,
        coordinates=scan.coordinate_names,
        metadata=scan.metadata,
    )
