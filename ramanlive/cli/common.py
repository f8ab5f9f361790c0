"""Options and output that the commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

JsonOption = Annotated[
    bool, typer.Option("--json", help="Print one JSON object on standard output.")
]
XUnitOption = Annotated[
    Literal["cm-1", "nm", "pixel"] | None,
    typer.Option("--x-unit", help="The unit of the x axis, for a file that names none."),
]
LaserOption = Annotated[
    float | None,
    typer.Option(
        "--laser-nm", min=100, max=3000, metavar="NM", help="The laser, in place of the file's."
    ),
]
SpectraInOption = Annotated[
    Literal["rows", "columns"] | None,
    typer.Option("--spectra-in", help="Where a table has its spectra, if it could be either."),
]
CalibrationOption = Annotated[
    Path | None, typer.Option("--calibration", help="A file from `ramanlive calibrate`.")
]
BackgroundOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Spectra with no sample, whose mean is subtracted."),
]
JobsOption = Annotated[
    int | None,
    typer.Option("--jobs", min=1, metavar="N", help="Local processes. Default: one for each core."),
]
SchedulerOption = Annotated[
    str | None,
    typer.Option(
        "--scheduler", metavar="ADDRESS", help="Work on the Dask cluster at this address."
    ),
]


def print_json(value: object) -> None:
    """Takes dataclasses, paths and NumPy values too. NaN becomes null."""
    import json

    import msgspec

    def plain(other: object) -> object:
        return other.tolist() if hasattr(other, "tolist") else str(other)

    # Through json.dumps for its ASCII output, which a pipe in any code page carries.
    print(json.dumps(json.loads(msgspec.json.encode(value, enc_hook=plain))), flush=True)


def tell(text: str) -> None:
    """A line for the user that is not the command's result."""
    typer.echo(text, err=True)


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """A bar on standard error, until the work ends. Yields `advance(amount=1, total=None)`."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    if is_logged := not console.is_terminal:
        tell(f"{description}...")
    with Progress(
        console=console, redirect_stdout=False, transient=True, disable=is_logged
    ) as bars:
        task = bars.add_task(escape(description), total=total)
        yield lambda amount=1, total=None: bars.update(task, advance=amount, total=total)
