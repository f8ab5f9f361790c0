"""The command line. Each command imports what it needs when it runs, so that help is instant."""

import atexit
import gc
import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from acquisition.errors import InstrumentError, UserError
from ramanlive.cli import sites

_COMMANDS = {
    "service": ["demo", "run", "replay", "view", "process", "keys"],
    "setup": ["init"],
    "analyze": ["analyze"],
    "files": ["info", "export", "calibrate"],
    "models": ["evaluate", "predict"],
    "particles": ["particles"],
    "doctor": ["doctor"],
}
_TRAIN_COMMANDS = {
    "train_background": ["background"],
    "train_pairs": ["correlation", "configurations"],
    "models": ["classifier", "regressor"],
}

app = typer.Typer(
    help="Live recording and analysis beside a Raman spectrometer.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
train = typer.Typer(help="Train a model on your own data.", no_args_is_help=True)
for group, commands in ((app, _COMMANDS), (train, _TRAIN_COMMANDS)):
    for module, names in commands.items():
        for name in names if find_spec(f"ramanlive.cli.{module}") else []:
            if function := getattr(import_module(f"ramanlive.cli.{module}"), name, None):
                group.command()(function)
app.add_typer(train, name="train")
sites_group = typer.Typer(help="Find where the metal binds the molecule.", no_args_is_help=True)
sites_group.command()(sites.scan)
sites_group.command("import")(sites.import_logs)
sites_group.command()(sites.match)
app.add_typer(sites_group, name="sites")


@app.callback()
def _start_logging() -> None:
    from ramanlive.logs import configure_logging

    configure_logging()


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        # Imports make a million objects that never die. Searching them for cycles costs 0.5 s.
        gc.set_threshold(50_000, 20, 100)
        atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="ramanlive")
    except (UserError, InstrumentError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
    except OSError as error:
        if error.filename is None:
            raise
        typer.echo(f"Error: {error.filename}: {error.strerror}. Check the path.", err=True)
        sys.exit(1)
