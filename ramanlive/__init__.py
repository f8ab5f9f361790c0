"""Live recording and analysis beside a Raman spectrometer."""

from importlib import import_module
from typing import TYPE_CHECKING

from acquisition.errors import UserError

if TYPE_CHECKING:
    from ramanlive.api.analysis import Analysis, analyze
    from ramanlive.api.reading import Spectra, read
    from ramanlive.client import Connection, connect
    from ramanlive.learning.api import Predictor, evaluate, load_model, train
    from ramanlive.learning.evaluation import Evaluation

    __version__: str

__all__ = [
    "Analysis",
    "Connection",
    "Evaluation",
    "Predictor",
    "Spectra",
    "UserError",
    "analyze",
    "connect",
    "evaluate",
    "load_model",
    "read",
    "train",
]

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "Analysis": "ramanlive.api.analysis",
    "Connection": "ramanlive.client",
    "Evaluation": "ramanlive.learning.evaluation",
    "Predictor": "ramanlive.learning.api",
    "Spectra": "ramanlive.api.reading",
    "analyze": "ramanlive.api.analysis",
    "connect": "ramanlive.client",
    "evaluate": "ramanlive.learning.api",
    "load_model": "ramanlive.learning.api",
    "read": "ramanlive.api.reading",
    "train": "ramanlive.learning.api",
}


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import version

        return version("ramanlive")
    if name not in _HOMES:
        raise AttributeError(f"module 'ramanlive' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
