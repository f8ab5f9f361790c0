"""Labels as people type them."""

import math
import re

from acquisition.formats.numbers import AmbiguousNumber, parse_number


def label_number(text: str) -> float | None:
    """The value in a label such as `2.5`, `2,5`, `40 %` or `3 g/L`."""
    without_unit = re.sub(r"(\s*%|\s+[^\d\s]\S*)$", "", text.strip())
    try:
        value = parse_number(without_unit, "")
    except AmbiguousNumber:
        return None
    return value if value is not None and math.isfinite(value) else None


def class_key(text: str) -> str:
    """Labels that differ only in case or spacing name the same class."""
    return " ".join(text.casefold().split())
