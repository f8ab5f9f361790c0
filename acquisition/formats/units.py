"""What the words and values in a file say about its axes and settings."""

import re
import unicodedata

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import XUnit

# Earlier patterns win: "Raman shift (nm)" is in nm, and an absolute wavenumber is no shift.
_UNIT_PATTERNS: list[tuple[re.Pattern[str], XUnit]] = [
    (re.compile(r"\b(m?ev|um|abs\w*|[tg]hz|angstrom)\b"), "unknown"),
    (re.compile(r"(?<![a-z])nm\b|nanomet"), "nm"),
    (re.compile(r"cm ?\^?[({]? ?-? ?1(?!\d)|/ ?cm\b|raman.?shift|wave.?num"), "cm-1"),
    (re.compile(r"wave.?length"), "nm"),
    (re.compile(r"pixel|(?<![a-z])px\b"), "pixel"),
]
_SECONDS = {"us": 1e-6, "ms": 1e-3, "min": 60.0, "mins": 60.0, "minutes": 60.0}
_SECONDS |= {"h": 3600.0, "hours": 3600.0}
_NUMBER = re.compile(r"\d+([.,]\d+)?([eE][-+]\d\d?)?")
_SENSOR_WIDTHS = {256, 512, 1024, 1044, 1340, 1600, 2000, 2048, 2068, 3648, 4096}


def plain(label: str) -> str:
    """The label in lower case, with ordinary letters for µ, superscripts and wide brackets."""
    text = unicodedata.normalize("NFKC", label).casefold()
    return text.replace("μ", "u").replace("\u2212", "-").replace("\u2013", "-")


def snake_name(label: str) -> str:
    """`X (µm)` becomes `x_um`."""
    return "_".join(re.findall(r"[a-z0-9]+", plain(label)))


def named_unit(label: str) -> XUnit | None:
    """The spectral unit that a label names: "unknown" for one such as eV, None if it names none."""
    text = plain(label)
    return next((unit for pattern, unit in _UNIT_PATTERNS if pattern.search(text)), None)


def is_counter(values: Array) -> bool:
    """Whether the values count by one from 0 or 1, up or down."""
    lowest = min(values[0], values[-1])
    return bool(lowest in (0, 1) and (np.abs(np.diff(values)) == 1).all())


def looks_spectral(x: Array) -> bool:
    """Times and frame numbers start at 0 or 1, and most positions and times are small."""
    return bool(len(x) > 2 and np.abs(x).max() >= 100 and x[0] != 0 and not is_counter(x))


def evident_unit(x: Array) -> XUnit:
    """The unit of values that no label explains, where they leave no doubt."""
    if is_counter(x) and len(x) in _SENSOR_WIDTHS:
        return "pixel"
    low, high = x.min(), x.max()
    # No Raman camera sees below 150 nm or beyond 2,700 nm, and pixel numbers are whole or halves.
    no_wavelength = (low < 140 and high > 400) or (low < 2000 and high > 2800)
    return "cm-1" if no_wavelength and high < 10_000 and (2 * x % 1).any() else "unknown"


def seconds_per_unit(label: str) -> float | None:
    """For a label such as `Time (min)`, the length of its unit. None if it names no time."""
    words = snake_name(label).split("_")
    if words[0] not in ("time", "t", "elapsed", "seconds", "sec"):
        return None
    return _SECONDS.get(words[-1], 1.0)


def first_number(text: object) -> float | None:
    """The number in a setting such as `532nm_Edge` or `785,21`."""
    match = _NUMBER.search(str(text))
    return float(match[0].replace(",", ".")) if match else None


def laser_or_none(laser_nm: float | None) -> float | None:
    """Files hold 0, or a slot's number, where the laser is not known."""
    return laser_nm if laser_nm and 100 <= laser_nm <= 3000 else None


def natural_key(name: str) -> list[tuple[int, str]]:
    """Sorts frame2 before frame10."""
    parts = re.findall(r"([0-9]{1,18})|([^0-9]+)", name.casefold())
    return [(int(digits), "") if digits else (-1, text) for digits, text in parts]
