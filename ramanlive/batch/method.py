"""How each input is to be analysed: what the user chose, over what a recording has stored."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from acquisition.errors import UserError
from acquisition.formats.options import ReadOptions
from acquisition.paths import exists
from acquisition.recording import is_recording, stored_settings
from inference.settings import AnalysisSettings


@dataclass(frozen=True)
class Method:
    settings: AnalysisSettings
    reading: ReadOptions
    notices: tuple[str, ...] = ()

    def describe(self) -> dict[str, Any]:
        """All that decides the results, besides the input, with each file's SHA-256."""
        from importlib.metadata import version

        from inference.pipeline import model_files

        files = [*model_files(self.settings), *filter(None, [self.reading.calibration])]
        return {
            "ramanlive": version("ramanlive"),
            "settings": self.settings.model_dump(mode="json", exclude={"correlation": {"modes"}}),
            "reading": {key: str(value) for key, value in vars(self.reading).items() if value},
            "sha256": {str(path): _sha256(path) for path in files},
        }


@dataclass(frozen=True)
class Choices:
    """The options of `analyze`. What is left out comes from `settings`, or else the recording."""

    reading: ReadOptions = field(default_factory=ReadOptions)
    settings: Path | None = None
    background: Path | None = None
    correlation: Path | None = None
    configurations: Path | None = None
    modes: Path | None = None
    maps: bool = False

    def __post_init__(self) -> None:
        for option, path in self.paths.items():
            if not exists(path):
                raise UserError(f"There is no {path}. Check the path given as --{option}.")

    @property
    def paths(self) -> dict[str, Path]:
        options = vars(self) | vars(self.reading)
        return {name: path for name, path in options.items() if isinstance(path, Path)}

    def method(self, path: Path | None = None) -> Method:
        """For the input at `path`, or for arrays."""
        if self.settings or path is None or not is_recording(path):
            return self._general_method
        from ramanlive.service.stored_settings import settings_to_replay

        method = self._method(settings_to_replay(path, None, None, maps=False))
        if not stored_settings(path).get("steps"):
            return method
        notice = "Its own Python steps were not run. To run them, give --settings service.toml."
        return replace(method, notices=(notice,))

    @cached_property
    def _general_method(self) -> Method:
        if self.settings is None:
            return self._method(AnalysisSettings())
        from ramanlive.settings import load_settings

        settings = load_settings(self.settings)
        return self._method(settings, settings.calibration)

    def _method(self, base: AnalysisSettings, calibration: Path | None = None) -> Method:
        """Paths become absolute, since a worker on a cluster starts somewhere else."""
        chosen: dict[str, dict[str, Any]] = {
            "tracking": {"background": self.background, "maps": self.maps},
            "correlation": {"model": self.correlation, "modes": self.modes},
            "configurations": {"prototypes": self.configurations},
        }
        tables = base.model_dump(include=set(AnalysisSettings.model_fields))
        for table, values in chosen.items():
            tables[table] |= {key: value for key, value in values.items() if value}
        calibration = self.reading.calibration or calibration
        reading = replace(self.reading, calibration=calibration and calibration.absolute())
        return Method(AnalysisSettings.model_validate(tables), reading)


def _sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise UserError(
            f"The analysis needs {path}, which cannot be read ({error.strerror}). Put it there, "
            "or give --settings with the right path."
        ) from error
