"""The user's table of vibrational modes."""

from pathlib import Path

from acquisition.formats.records import read_records
from inference.correlation.matrix import Range

MAX_MODES = 1000

_ALIASES = {
    "mode": ["name", "label", "assignment", "vibration"],
    "low_cm1": [
        f"{name}{unit}"
        for name in ("low", "min", "from", "start", "lower")
        for unit in ("", "_cm1")
    ],
    "high_cm1": [
        f"{name}{unit}" for name in ("high", "max", "to", "end", "upper") for unit in ("", "_cm1")
    ],
}


def read_modes(path: Path) -> list[Range]:
    """Named ranges of Raman shift, in ascending order. A range may be typed either way round."""
    modes: dict[str, Range] = {}
    for record in read_records(path, tuple(_ALIASES), _ALIASES):
        name = record.text("mode")
        low, high = sorted((record.number("low_cm1"), record.number("high_cm1")))
        if name in modes:
            raise record.error(f"the mode {name} is listed twice. Give each mode one range.")
        if low == high:
            raise record.error(f"the range of {name} has no width. Give its two ends.")
        if len(modes) == MAX_MODES:
            raise record.error(f"there are more than {MAX_MODES} modes. Shorten the table.")
        modes[name] = Range(name, low, high)
    return sorted(modes.values(), key=lambda mode: mode.low + mode.high)
