"""The command that applies a classifier or regressor to files."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from acquisition.formats.options import ReadOptions
from ramanlive.cli.common import (
    BackgroundOption,
    CalibrationOption,
    JsonOption,
    LaserOption,
    SpectraInOption,
    XUnitOption,
    print_json,
    progress,
    tell,
)


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from `ramanlive train`.")],
    files: Annotated[
        list[Path], Argument(metavar="FILE", help="Recordings, vendor files, tables or folders.")
    ],
    out: Annotated[Path, Option(metavar="OUT.csv", help="For a map, OUT.png is drawn too.")],
    background: BackgroundOption = None,
    x_unit: XUnitOption = None,
    laser_nm: LaserOption = None,
    calibration: CalibrationOption = None,
    spectra_in: SpectraInOption = None,
    as_json: JsonOption = False,
) -> None:
    """Apply a classifier or regressor to every spectrum of the files."""
    from acquisition.export.output import claim_output
    from acquisition.formats.reader import open_file
    from acquisition.formats.results import is_predictions
    from inference.models.storage import load_model
    from ramanlive.batch.wording import by_subject
    from ramanlive.learning.outputs import MOST_CALLS_TOLD, write_predictions
    from ramanlive.learning.prediction import with_background

    reading = ReadOptions(x_unit, laser_nm, calibration, spectra_in)
    loaded = with_background(load_model(model), background, reading)
    opened = [open_file(path, reading) for path in dict.fromkeys(files)]
    claim_output(out, [*files, model, *filter(None, [background, calibration])], is_predictions)
    with progress("Predicting", sum(file.n_frames for file in opened)) as advance:
        written = write_predictions(loaded, opened, out, advance)
    for notice in by_subject({file.path: file.notices for file in opened}, unnamed_if_all=True):
        tell(notice)
    if as_json:
        print_json({k: getattr(written, k) for k in ("n_spectra", "n_unknown", "out", "image")})
        return
    if written.n_spectra <= MOST_CALLS_TOLD:
        typer.echo("\n".join(written.first_calls))
    else:
        typer.echo(f"{written.n_spectra:,} spectra, {written.n_unknown:,} of them unknown")
    typer.echo(f"Wrote {out}" + (f" and {written.image}" if written.image else ""))
