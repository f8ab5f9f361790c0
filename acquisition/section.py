"""The base of every table in service.toml."""

from pathlib import Path
from typing import Annotated, Literal, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo, field_validator


class Section(BaseModel):
    """Settings that refuse unknown keys. The docstring under each field is its documentation."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _choices_in_any_case(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, str) and info.field_name:
            annotation = cls.model_fields[info.field_name].annotation
            for option in (annotation, *get_args(annotation)):
                if get_origin(option) is Literal and value.lower() in get_args(option):
                    return value.lower()
        return value


def _beside_settings_file(path: Path, info: ValidationInfo) -> Path:
    if any(character < " " for character in str(path)):  # such as the \r of "D:\raman"
        raise ValueError("put a Windows path in single quotes, where a backslash is no escape")
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder / path.expanduser()


# Relative to the settings file, so that a run does not depend on where it was started.
SettingsPath = Annotated[Path, AfterValidator(_beside_settings_file)]
