"""What both twins of LabSpec share: taking one spectrum, and writing its numbers."""

import time
from collections.abc import Callable

from acquisition.arrays import Array
from simulators.faults import FaultKind
from simulators.sensor import Sensor

POLL_S = 0.005


def number_text(values: Array, decimal_mark: str) -> str:
    """As VBScript writes a Double: 15 digits, and a capital E."""
    whole = values.dtype.kind in "iu"
    return " ".join(map(str if whole else "{:.15G}".format, values.tolist())).replace(
        ".", decimal_mark
    )


def acquire(
    sensor: Sensor,
    exposure_s: float,
    accumulations: int,
    started_at: float,
    cancelled: Callable[[], bool],
) -> tuple[FaultKind | None, Array] | None:
    """One exposure from `started_at`; None if it is cancelled. A time-out lasts until then."""
    ends_at = started_at + exposure_s * accumulations * sensor.paced
    while (left_s := ends_at - time.monotonic()) > 0:
        if cancelled():
            return None
        time.sleep(min(left_s, 4 * POLL_S))
    fault, counts = sensor.expose(1, exposure_s, accumulations)
    if fault != "timeout":
        return fault, counts.ravel()
    while not cancelled():
        time.sleep(POLL_S)
    return None
