"""Messages to the page: a header's length, the JSON header, and raw arrays that it points to."""

import msgspec
import numpy as np

from acquisition.arrays import Array

_ALIGNMENT_BYTES = 8  # JavaScript's typed arrays need it
_LENGTH_BYTES = 4


def encode(content: object) -> bytes:
    """Arrays arrive flat: as float32 if they are, and otherwise as float64."""
    arrays = bytearray()

    def place(value: Array | np.generic) -> object:
        if isinstance(value, np.generic):
            return value.item()
        code = "f4" if value.dtype == np.float32 else "f8"
        offset = len(arrays)
        arrays.extend(value.astype(f"<{code}", copy=False).tobytes())
        arrays.extend(bytes(-len(arrays) % _ALIGNMENT_BYTES))
        return {"$array": [code, offset, value.size]}

    header = msgspec.json.encode(content, enc_hook=place)
    header += b" " * (-(_LENGTH_BYTES + len(header)) % _ALIGNMENT_BYTES)
    return b"".join([len(header).to_bytes(_LENGTH_BYTES, "little"), header, arrays])
