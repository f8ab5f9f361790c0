"""service.toml: its schema, and messages that name what is wrong in it."""

import difflib
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import BaseModel, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from acquisition.errors import UserError
from acquisition.formats.text import read_text
from acquisition.paths import exists, is_file
from acquisition.runs.settings import AcquisitionSettings, PlanSettings
from acquisition.section import Section, SettingsPath
from inference.settings import AnalysisSettings
from inference.sites.settings import SiteSettings
from ramanlive.hardware.device_settings import (
    LaserSettings,
    PowerMeterSettings,
    ShutterSettings,
    StageSettings,
)
from ramanlive.hardware.spectrometer_settings import InstrumentSettings, SimulatorSettings
from ramanlive.monitor.settings import MonitorSettings

_MOST_QUOTED = 200  # characters of a line
# Patterns in a line that TOML refuses, the likeliest cause first.
_SLIPS = {
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"^[^#]*[\u00a0\u2018\u2019\u201c\u201d\u201e]": "Use plain spaces and straight quotes.",
    r"=\s*[^'\s].*\\": "Put a Windows path in single quotes: 'C:\\data'.",
    r"=\s*-?\d*(,\d|\.(?!\d))|=\s*-?\.": "Write a number with a decimal point between digits: 0.5.",
    r"=\s*-?[\d.]+\s*[^\W\d]": "Write a number without its unit, which is in the key's name.",
    r"=\s*None\b": "Leave out a key that has no value.",
    r"=\s*(?!true|false)[^\W\d]": 'Put text in quotes: "text".',
}


class RecordingSettings(Section):
    folder: SettingsPath = Field(default=Path("recordings"), validate_default=True)
    """Each run makes a recording in here, named after its start. It must be on a local disk."""
    min_free_mb: float = Field(default=200, ge=0)
    """Stop cleanly when the disk has less room than this."""


class BusSettings(Section):
    host: str = Field(default="127.0.0.1", pattern=r"^[\w.-]+$")
    """This machine's IPv4 address for the bus. Any but loopback needs `keys` and `port`."""
    port: int | None = Field(default=None, ge=1, le=65532)
    """The first of four consecutive ports. Left out, free ones are taken."""
    keys: SettingsPath | None = None
    """A folder made by `ramanlive keys`. With it, the bus is encrypted and refuses strangers."""

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        from acquisition.bus.protocol import is_loopback

        if not is_loopback(self.host) and (self.keys is None or self.port is None):
            raise ValueError(
                f"host {self.host} is beyond loopback, so set port, and keys to a folder that "
                "`ramanlive keys FOLDER` has made"
            )
        return self


class Settings(AnalysisSettings):
    calibration: SettingsPath | None = None
    """A file from `ramanlive calibrate`. It corrects the axis; the raw axis is recorded too."""
    instrument: InstrumentSettings = Field(default_factory=InstrumentSettings)
    simulator: SimulatorSettings = Field(default_factory=SimulatorSettings)
    acquisition: AcquisitionSettings = Field(default_factory=AcquisitionSettings)
    plan: PlanSettings = Field(default_factory=PlanSettings)
    stage: StageSettings = Field(default_factory=StageSettings)
    laser: LaserSettings = Field(default_factory=LaserSettings)
    shutter: ShutterSettings = Field(default_factory=ShutterSettings)
    power_meter: PowerMeterSettings = Field(default_factory=PowerMeterSettings)
    sites: SiteSettings = Field(default_factory=SiteSettings)
    recording: RecordingSettings = Field(default_factory=RecordingSettings)
    monitor: MonitorSettings = Field(default_factory=MonitorSettings)
    bus: BusSettings = Field(default_factory=BusSettings)


def load_settings(path: Path) -> Settings:
    return parse_settings(_read_tables(path), path)


def _read_tables(path: Path) -> dict[str, Any]:
    if not is_file(path):
        raise UserError(
            f"There is no settings file {path}. Name yours, or write one with `ramanlive init`."
        )
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UserError(
            f"{path} is not valid TOML: {error}.{_advice(path, text, error)}"
        ) from error


def _advice(path: Path, text: str, error: tomllib.TOMLDecodeError) -> str:
    """The line at fault, and the likeliest remedy."""
    if (path.suffix.lower() != ".toml" and "=" not in text[:2000]) or "\0" in text:
        return " If it holds spectra, give it to `ramanlive replay`."
    line = text.rstrip().split("\n")[: error.lineno][-1]  # the last, if the text ends too soon
    remedy = next((remedy for slip, remedy in _SLIPS.items() if re.search(slip, line)), "")
    return f"\n  {line.strip()[:_MOST_QUOTED]}\n{remedy}".rstrip()


def parse_settings(tables: Mapping[str, Any], origin: Path | None = None) -> Settings:
    """Relative paths start from the folder of `origin`, the file that the tables came from."""
    folder = origin.absolute().parent if origin else Path.cwd()
    try:
        return Settings.model_validate(tables, context={"folder": folder})
    except ValidationError as error:
        problems = "\n".join(f"  {_describe(problem)}" for problem in error.errors())
        raise UserError(f"{origin or 'The settings'} cannot be used:\n{problems}") from error


def require_model_files(settings: Settings) -> None:
    """At a fresh start. A run that is under way carries on without a model that has gone."""
    named: list[tuple[str, Path | None]] = [(f"Model {m.name}", m.path) for m in settings.models]
    named += [(f"Step {step.name}", step.file) for step in settings.steps]
    if settings.tracking.enabled:
        named += [
            ("tracking.background", settings.tracking.background),
            ("correlation.model", settings.correlation.model),
            ("configurations.prototypes", settings.configurations.prototypes),
        ]
    for name, path in named:
        if path and not exists(path):
            raise UserError(f"{name}: there is no {path}. Correct that path in the settings.")


def as_tables(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(mode="json")


def keys_of(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    """Every table and key, in dotted form."""
    for name, field in model.model_fields.items():
        yield prefix + name
        if table := table_of(field.annotation):
            yield from keys_of(table, f"{prefix}{name}.")


def table_of(annotation: Any) -> type[BaseModel] | None:
    """The model in an annotation such as `Model`, `list[Model]` or `Model | None`."""
    for candidate in (annotation, *get_args(annotation)):
        if isinstance(candidate, type) and issubclass(candidate, BaseModel):
            return candidate
    return None


def _describe(problem: ErrorDetails) -> str:
    key = ".".join(str(part) for part in problem["loc"] if isinstance(part, str))
    if problem["type"] == "extra_forbidden":
        known = list(keys_of(Settings))
        misplaced = [other for other in known if other.split(".")[-1] == problem["loc"][-1]]
        near = misplaced or difflib.get_close_matches(key, known, n=1)
        remedy = f"Did you mean {' or '.join(near)}?" if near else "Remove it."
        return f"{key}: unknown key. {remedy}"
    message = problem["msg"].removeprefix("Value error, ")
    if isinstance(problem["input"], dict):
        return f"{key}: {message}" if key else message
    return f"{key} = {problem['input']!r}: {message}"
