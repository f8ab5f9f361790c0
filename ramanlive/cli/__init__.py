"""The command line. Each command imports what it needs when it runs, so that help is instant."""

import io
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import ramanlive
from acquisition.errors import InstrumentError, UserError
from acquisition.memory import tune_for_batch_work
from ramanlive.cli import (
    analyze,
    doctor,
    files,
    models,
    particles,
    predict,
    service,
    setup,
    sites,
    train_background,
    train_pairs,
)


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.BadParameter as error:
            error.message = error.message.removeprefix("Value error, ")  # pydantic's, via typer
            raise


app = typer.Typer(
    cls=_Commands,
    context_settings={"token_normalize_func": str.lower},  # --standard Polystyrene
    help="Live recording and analysis beside a Raman spectrometer.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(service.demo)
app.command()(setup.init)
app.command()(doctor.doctor)
app.command()(service.run)
app.command()(service.replay)
app.command()(service.view)
app.command()(analyze.analyze)
app.command()(files.info)
app.command()(files.export)
app.command()(files.calibrate)
app.command()(models.evaluate)
app.command()(predict.predict)
app.command()(particles.particles)
app.command()(service.process)
app.command()(service.keys)

_train = typer.Typer(help="Train a model on your own data.", no_args_is_help=True)
_train.command()(train_background.background)
_train.command()(train_pairs.correlation)
_train.command()(train_pairs.configurations)
_train.command()(models.classifier)
_train.command()(models.regressor)
app.add_typer(_train, name="train")

_sites = typer.Typer(help="Find where the metal binds the molecule.", no_args_is_help=True)
_sites.command()(sites.scan)
_sites.command("import")(sites.import_logs)
_sites.command()(sites.match)
app.add_typer(_sites, name="sites")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"ramanlive {ramanlive.__version__}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    from ramanlive.logs import configure_logging

    configure_logging()


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        tune_for_batch_work()
        if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows lacks most characters
            sys.stdout.reconfigure(errors="backslashreplace")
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
