"""Short sentences about many files and scans."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from acquisition.wording import first_few


def by_subject(messages: Mapping[Any, Iterable[str]], unnamed_if_all: bool = False) -> list[str]:
    """Each message once, after the files or scans that it is about, unless it names them itself."""
    subjects: dict[str, list[object]] = {}
    for subject, said in messages.items():
        for message in said:
            subjects.setdefault(message, []).append(subject)
    lines = []
    for message, names in subjects.items():
        is_named = all(isinstance(name, Path) and str(name) in message for name in names)
        if is_named or (unnamed_if_all and len(names) == len(messages)):
            lines.append(message)
        else:
            lines.append(f"{first_few(names)}: {message}")
    return lines
