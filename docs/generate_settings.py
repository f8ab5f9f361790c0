"""Writes settings.md from the schema: `python -m docs.generate_settings`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from ramanlive.settings import Settings, table_of

INTRODUCTION = """# Settings

Every key of `service.toml`. `ramanlive init --instrument NAME` writes a file to start from, and
`ramanlive doctor` checks it. An unknown key or a bad value is refused by name. Paths start from the
folder of the settings file. A table in double brackets may be repeated.
`python -m docs.generate_settings` writes this page from the schema.
"""
# The tables in the order shown, each with the page that explains it.
GUIDES = {
    "instrument": "",
    "andor": "instruments/andor.md",
    "shamrock": "instruments/andor.md",
    "renishaw": "instruments/renishaw.md",
    "labram": "instruments/labram.md",
    "folder": "instruments/folder.md",
    "simulator": "instruments/twins.md",
    "acquisition": "runs.md",
    "plan": "runs.md#plans",
    **dict.fromkeys(["stage", "laser", "shutter", "power_meter"], "instruments/devices.md"),
    "tracking": "tracking.md",
    "correlation": "correlation.md",
    "configurations": "correlation.md#configurations",
    "sites": "sites.md",
    "models": "models.md",
    "bands": "models.md",
    "steps": "python.md#your-own-analysis-step",
    "recording": "service.md#what-a-recording-holds",
    "monitor": "monitor.md#access",
    "bus": "service.md#on-two-machines",
}


def page() -> str:
    return "\n".join([INTRODUCTION, *_tables(Settings, "Before any table", "")])


def _tables(model: type[BaseModel], heading: str, prefix: str) -> Iterator[str]:
    nested = {name: table_of(field.annotation) for name, field in model.model_fields.items()}
    yield f"## {heading}\n\n| Key | Default | Meaning |\n|---|---|---|"
    for name, field in model.model_fields.items():
        if not nested[name]:
            yield f"| `{name}` | {_default(field)} | {_meaning(field)} |"
    yield ""
    for name in sorted(nested, key=lambda name: [*GUIDES, name].index(name)):
        if table := nested[name]:
            is_repeated = get_origin(model.model_fields[name].annotation) in (list, tuple)
            title = f"`[[{prefix}{name}]]`" if is_repeated else f"`[{prefix}{name}]`"
            if guide := GUIDES.get(name):
                title += f"\n\nSee [{guide.partition('.')[0]}]({guide})."
            yield from _tables(table, title, f"{prefix}{name}.")


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return "" if value in (None, (), {}) else f"`{json.dumps(value, default=str)}`"


def _meaning(field: FieldInfo) -> str:
    text = " ".join((field.description or "").split())
    if get_origin(field.annotation) is Literal:
        choices = [f"`{choice}`" for choice in get_args(field.annotation)]
        text += (
            "" if all(choice in text for choice in choices) else f" One of {', '.join(choices)}."
        )
    return text


if __name__ == "__main__":
    Path(__file__).with_name("settings.md").write_text(page(), encoding="utf-8")
