"""Numbers as LabSpec writes them."""

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import InstrumentError


def parse_numbers(text: str) -> Array:
    """They follow the Windows locale and never group thousands, so a comma is a decimal mark."""
    try:
        return np.array(text.replace(",", ".").split(), np.float64)
    except ValueError as error:
        raise InstrumentError(f"LabSpec sent {text[:60]!r} where numbers were due.") from error
