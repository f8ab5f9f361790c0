"""A user's own function, kept from harming the rest of the analysis."""

import importlib.util
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from typing import Any

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.items import Scan
from inference.block import Block
from inference.results import StepOutput
from inference.settings import StepSettings

_IMPORT_TIMEOUT_S = 120.0
_REMEDY = "Return one number for each frame."


class UserStep:
    def __init__(self, settings: StepSettings) -> None:
        self._settings = settings
        self._is_stuck = False
        self._function = self._call(self._load, _IMPORT_TIMEOUT_S)

    def start(self, scan: Scan) -> None:
        self._x = scan.best_axis.values

    def process(self, block: Block) -> StepOutput:
        call = partial(self._function, block.spectra.copy(), self._x.copy())
        returned = self._call(call, self._settings.timeout_s)
        named = returned if isinstance(returned, Mapping) else {"value": returned}
        columns: dict[str, Array] = {}
        for name, values in named.items():
            try:
                column = columns[str(name)] = np.asarray(values, np.float64)
            except TypeError, ValueError:
                raise UserError(f"its {name!r} is not numbers. {_REMEDY}") from None
            if column.shape != (len(block),):
                found = f"it returned shape {column.shape} as {name!r} for {len(block)} frames."
                raise UserError(f"{found} {_REMEDY}")
        return StepOutput(self._settings.name, columns)

    def _load(self) -> Callable[[Array, Array], Any]:
        name = f"ramanlive_step_{self._settings.file.stem}"
        spec = importlib.util.spec_from_file_location(name, self._settings.file)
        if spec is None or spec.loader is None:
            raise UserError(f"{self._settings.file} is not a .py file.")
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        function: Callable[[Array, Array], Any] = getattr(module, self._settings.function)
        return function

    def _call[T](self, function: Callable[[], T], timeout_s: float) -> T:
        """In a daemon thread, since a call that hangs can only be left behind."""
        if self._is_stuck:
            raise UserError("an earlier call never returned.")
        outcome: Future[T] = Future()

        def run() -> None:
            try:
                outcome.set_result(function())
            except BaseException as error:  # sys.exit() too
                outcome.set_exception(UserError(f"{type(error).__name__}: {error}"))

        threading.Thread(target=run, daemon=True).start()
        try:
            return outcome.result(timeout_s)
        except TimeoutError:
            self._is_stuck = True
            raise UserError(f"it did not return within {timeout_s:g} s.") from None
