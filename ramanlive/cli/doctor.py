"""The command that checks a lab PC."""

from pathlib import Path
from typing import Annotated

import typer

from ramanlive.cli.common import JsonOption, print_json

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


def doctor(
    settings_file: Annotated[
        Path | None, typer.Argument(metavar="SETTINGS", help="Default: service.toml.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Check this computer, the settings and each instrument, and say what to fix."""
    from ramanlive.doctor import examine

    findings = []
    for finding in examine(settings_file):
        findings.append(finding)
        if not json:
            status = typer.style(f"{finding.status:<9}", fg=_COLOURS[finding.status])
            detail = finding.detail.replace("\n", "\n" + " " * 23)
            typer.echo(f"{status}{finding.check:<14}{detail}")
    problems = [finding.check for finding in findings if finding.status == "problem"]
    if json:
        print_json({"ok": not problems, "checks": findings})
    else:
        typer.echo(f"\nTo fix: {', '.join(problems)}." if problems else "\nNo problem was found.")
    if problems:
        raise typer.Exit(1)
