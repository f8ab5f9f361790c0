"""How the per-frame loops are compiled by numba, and kept on disk."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any, cast

from numba import njit
from numba.core import event

_OPTIONS: dict[str, Any] = {
    # Sums may be reordered for vector instructions. The order is fixed at compile time, so results
    # still do not depend on block size.
    "fastmath": True,
    # Otherwise the process that compiles calls each function as it was first optimised, and later
    # processes call the cached copy inside its caller, which rounds differently.
    "forceinline": True,
    # No kernel makes an array, and counting references would take as long as the arithmetic.
    "_nrt": False,
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A loop of the background or the tracker that Python calls."""
    return _cached(function, ("background", "tracking"), _OPTIONS)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A part of a kernel. Only kernels may call it: entries for Python take long to compile."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
    return cast(Function, njit(function, **options))


def pair_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A loop of the pair correlation. It may make arrays, and it can see NaN."""
    return _cached(function, ("correlation",), {})


def announcing_compilation() -> AbstractContextManager[object]:
    """Tells the user, once, if a kernel that is called within is not on disk yet."""
    return cast(AbstractContextManager[object], event.install_listener("numba:compile", _Herald()))


class _Herald(event.Listener):
    has_spoken = False  # in this process

    def on_start(self, _: object) -> None:
        if not _Herald.has_spoken:
            _Herald.has_spoken = True
            message = "Compiling the analysis kernels. Only the first start takes this long."
            logging.getLogger("ramanlive").warning(message)

    def on_end(self, _: object) -> None:
        pass


def _cached[Function: Callable[..., Any]](
    function: Function, packages: tuple[str, ...], options: dict[str, Any]
) -> Function:
    """numba files compiled code by name, and watches only the function's own source file.

    The code holds functions and constants from other files too. With a digest of those in the
    name, an upgrade never runs what an older version left behind.
    """
    function.__qualname__ += f"_{_digest(packages)}"
    return cast(Function, njit(function, cache=True, **options))


@cache
def _digest(packages: tuple[str, ...]) -> str:
    here = Path(__file__)
    sources = [here, *(path for name in packages for path in (here.parent / name).glob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()[:12]
