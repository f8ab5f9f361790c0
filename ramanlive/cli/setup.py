"""The command that writes a first service.toml."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from acquisition.errors import UserError
from acquisition.paths import exists
from ramanlive.cli.common import tell


def init(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The file to write.")] = Path(
        "service.toml"
    ),
    instrument: Annotated[
        Literal["andor", "renishaw", "labram", "folder"] | None,
        typer.Option(help="Left out, the file runs a simulator."),
    ] = None,
) -> None:
    """Write a commented service.toml for your instrument."""
    from importlib.resources import files

    from jinja2 import Template

    if exists(out):
        raise UserError(f"{out} already exists. Name another file: ramanlive init NAME.toml")
    starter = files("ramanlive").joinpath("starter.toml.jinja").read_text(encoding="utf-8")
    template = Template(starter, trim_blocks=True, keep_trailing_newline=True)
    text = template.render(driver=instrument or "andor", simulate=instrument is None)
    out.write_text(text, encoding="utf-8")
    tell(f"Wrote {out}. Edit it, check it with `ramanlive doctor`, and start with `ramanlive run`.")
