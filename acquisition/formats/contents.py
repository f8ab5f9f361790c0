"""The description that our .npz and HDF5 exports carry, from which they are read back."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from acquisition.arrays import Array
from acquisition.axis import Axis, XUnit
from acquisition.formats.document import parse_document
from acquisition.items import Metadata, Scan, ScanKind


class ScanFacts(msgspec.Struct, omit_defaults=True):
    """A Scan without its arrays. The fields with defaults have the names that they have there."""

    n_frames: int
    x_unit: XUnit
    laser_nm: float | None
    raw_x_unit: XUnit | None = None  # set where the export's x is calibrated
    raw_laser_nm: float | None = None
    kind: ScanKind = "series"
    name: str = ""
    started_unix_s: float | None = None
    exposure_s: float | None = None
    saturation_counts: float | None = None
    laser_power_mw: float | None = None
    stage_um: tuple[float, float, float] | None = None
    coordinate_names: tuple[str, ...] = ()
    metadata: Metadata = {}

    @classmethod
    def of(cls, scan: Scan, n_frames: int) -> ScanFacts:
        raw = scan.axis if scan.calibrated_axis else None
        axis = scan.best_axis
        shared = {name: getattr(scan, name) for name in _SHARED_FIELDS}
        if raw:
            shared |= {"raw_x_unit": raw.unit, "raw_laser_nm": raw.laser_nm}
        return cls(n_frames, axis.unit, axis.laser_nm, **shared)

    def scan(self, arrays: ScanArrays) -> Scan:
        axis = Axis(arrays.x, self.x_unit, self.laser_nm)
        shared = {name: getattr(self, name) for name in _SHARED_FIELDS}
        scan = Scan(axis, dark=arrays.dark, background=arrays.background, **shared)
        if self.raw_x_unit and arrays.raw_x is not None:
            raw = Axis(arrays.raw_x, self.raw_x_unit, self.raw_laser_nm)
            return replace(scan, axis=raw, calibrated_axis=axis)
        return scan


_SHARED_FIELDS = ScanFacts.__struct_fields__[5:]


class ScanArrays(NamedTuple):
    """The arrays of a Scan, under the names that exports give them."""

    x: Array
    raw_x: Array | None
    dark: Array | None
    background: Array | None

    @classmethod
    def of(cls, scan: Scan) -> ScanArrays:
        raw_x = scan.axis.values if scan.calibrated_axis else None
        return cls(scan.best_axis.values, raw_x, scan.dark, scan.background)


class Remark(msgspec.Struct):
    """A note, a label, a gap, or the reason why a scan ended."""

    scan: int
    frame: int
    kind: str
    text: str
    details: Metadata = {}


class Contents(msgspec.Struct, kw_only=True):
    format: str = "ramanlive export"
    version: int = 1
    source: str
    n_missing: int
    scans: list[ScanFacts]
    notes: list[Remark]

    def json(self) -> str:
        return msgspec.json.encode(self, enc_hook=lambda number: number.item()).decode()


def parse_contents(path: Path, text: str) -> Contents:
    return parse_document(path, text, Contents, "ramanlive export")
