"""Writing a .wdf file, as WiRE does when a measurement ends."""

import struct
import uuid
from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis, XUnit

UNITS: dict[XUnit, int] = {"unknown": 0, "cm-1": 1, "nm": 3, "pixel": 16}
COUNTS, PIXELS, FILETIME = 6, 16, 24
SPATIAL_Y, TIME, FREQUENCY, PRIMARY = 4, 11, 19, 2**31
STATIC_SCAN, SINGLE, SERIES = 1, 1, 2
UNIX_EPOCH_FILETIME = 116_444_736_000_000_000


def write_wdf(
    path: Path, axis: Axis, counts: Array, unix_s: Array, capacity: int, accumulations: int = 1
) -> None:
    """Room is left for `capacity` spectra, so a stopped measurement ends in zeros."""
    n_collected, n_points = counts.shape
    spectra = np.zeros((capacity, n_points), "<f4")
    spectra[:n_collected] = counts
    ticks = np.zeros(capacity, "<u8")
    ticks[:n_collected] = np.rint(unix_s * 1e7).astype(np.int64) + UNIX_EPOCH_FILETIME

    header = bytearray(512)
    struct.pack_into("<4sIQ8x16s", header, 0, b"WDF1", 1, len(header), uuid.uuid4().bytes_le)
    sizes = n_points, capacity, n_collected, accumulations, 1, n_points, 1
    struct.pack_into("<IQQIIII24s", header, 60, *sizes, b"ramanlive twin")
    kind = SERIES if capacity > 1 else SINGLE
    span = int(ticks[0]), int(ticks.max())
    laser_cm1 = 1e7 / axis.laser_nm if axis.laser_nm else 0.0
    struct.pack_into("<IIQQIf", header, 128, STATIC_SCAN, kind, *span, COUNTS, laser_cm1)

    x = axis.values.astype("<f4").tobytes()
    blocks = {
        b"DATA": spectra.tobytes(),
        b"YLST": struct.pack("<IIf", SPATIAL_Y, PIXELS, 0.0),
        b"XLST": struct.pack("<II", FREQUENCY, UNITS[axis.unit]) + x,
        b"ORGN": struct.pack("<III16s", 1, TIME | PRIMARY, FILETIME, b"Time") + ticks.tobytes(),
    }
    with path.open("xb") as file:
        file.write(header)
        for tag, body in blocks.items():
            file.write(struct.pack("<4sIQ", tag, 0, 16 + len(body)) + body)
