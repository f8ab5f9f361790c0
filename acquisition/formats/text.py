"""Text files, in the encodings that lab software and Notepad save."""

import re
from pathlib import Path

from charset_normalizer import from_bytes

from acquisition.formats.limits import read_whole

# In order of preference: bytes that are valid UTF-8 are UTF-8.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_LONE_RETURN = re.compile(r"\r(?!\n)")


def read_text(path: Path) -> str:
    """The file's text without its byte-order mark. Every line ends in a line feed alone."""
    matches = from_bytes(read_whole(path), cp_isolation=_ENCODINGS, threshold=100.0)
    text = str(min(matches, key=lambda match: _ENCODINGS.index(match.encoding)))
    return _LONE_RETURN.sub("\n", text).replace("\r", "") if "\r" in text else text
