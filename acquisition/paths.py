"""What is at a path. Unlike pathlib's methods, these raise OSError if that cannot be found out.

A locked folder or a failing network share must not pass for a file that is not there.
"""

import stat
from pathlib import Path


def exists(path: Path) -> bool:
    return _mode(path) is not None


def is_file(path: Path) -> bool:
    return stat.S_ISREG(_mode(path) or 0)


def is_dir(path: Path) -> bool:
    return stat.S_ISDIR(_mode(path) or 0)


def _mode(path: Path) -> int | None:
    try:
        return path.stat().st_mode
    except FileNotFoundError, NotADirectoryError:
        return None
