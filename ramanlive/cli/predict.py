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
    file: Annotated[
        Path, Argument(metavar="FILE", help="A recording, vendor file, table, or folder.")
    ],
    out: Annotated[Path, Option(metavar="OUT.csv", help="For a map, OUT.png is drawn too.")],
    background: BackgroundOption = None,
    x_unit: XUnitOption = None,
    laser_nm: LaserOption = None,
    calibration: CalibrationOption = None,
    spectra_in: SpectraInOption = None,
    as_json: JsonOption = False,
) -> None:
    """Apply a classifier or regressor to every spectrum of a file."""
    from acquisition.export.output import claim_output
    from acquisition.formats.reader import open_file
    from inference.models.storage import load_model
    from ramanlive.learning.outputs import is_predictions, write_predictions
    from ramanlive.learning.prediction import with_background

    reading = ReadOptions(x_unit, laser_nm, calibration, spectra_in)
    loaded, spectra = load_model(model), open_file(file, reading)
    claim_output(out, [file, model, *filter(None, [background, calibration])], is_predictions)
    with progress("Predicting", spectra.n_frames) as advance:
        summary = write_predictions(
            with_background(loaded, background, reading), spectra, out, advance
        )
    for notice in spectra.notices:
        tell(notice)
    if as_json:
        print_json(summary)
        return
    typer.echo(f"{summary['n_spectra']:,} spectra, of which {summary['n_unknown']:,} are unknown")
    typer.echo(f"Wrote {out}" + (f" and {summary['image']}" if summary["image"] else ""))
