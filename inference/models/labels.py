"""Labels as people type them."""

import math
import re

from acquisition.formats.grid import column_key
from acquisition.formats.numbers import AmbiguousNumber, parse_number

# With no space before it, only a unit of concentration counts: 2A and 24h may well be classes.
_UNIT = re.compile(r"(\s*%|\s+[^\d\s]\S*|[muµμnp]M|[muµμnp]?g/[dmuµμ]?[lL]|pp[mb])$")


def label_unit(text: str) -> str:
    """Spelt one way, so that `5 µg/mL` and `10ug/ml` agree."""
    match = _UNIT.search(text.strip())
    return (column_key(match[0]) or match[0].strip()) if match else ""


def label_number(text: str) -> float | None:
    """The value in a label such as `2.5`, `2,5`, `40 %`, `5mM` or `3 g/L`."""
    without_unit = _UNIT.sub("", text.strip())
    try:
        value = parse_number(without_unit, "")
    except AmbiguousNumber:
        return None
    return value if value is not None and math.isfinite(value) else None


def class_key(text: str) -> str:
    """Labels that differ only in case or spacing name the same class."""
    return " ".join(text.casefold().split())
