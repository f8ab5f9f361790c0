"""`ramanlive train background`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from acquisition.errors import UserError
from ramanlive.cli.common import (
    CalibrationOption,
    JobsOption,
    JsonOption,
    LaserOption,
    SpectraInOption,
    XUnitOption,
    print_json,
    progress,
    tell,
)


def background(
    out: Annotated[Path, typer.Option(help="The folder for the model.")],
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE", help="Kinetic scans of one molecule, unsorted."),
    ] = None,
    synthetic: Annotated[
        bool, typer.Option("--synthetic", help="Train from nothing, on the simulator alone.")
    ] = False,
    steps: Annotated[
        int | None,
        typer.Option(min=1, max=100_000, help="Default: 1,200; 20,000 with --synthetic."),
    ] = None,
    calibration: CalibrationOption = None,
    x_unit: XUnitOption = None,
    laser_nm: LaserOption = None,
    spectra_in: SpectraInOption = None,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Teach the autoencoder your molecule, from scans that need no labels or sorting."""
    if synthetic == bool(files):
        raise UserError("Give either files of kinetic scans, or --synthetic.")
    from acquisition.export.output import claim_output
    from acquisition.formats.options import ReadOptions
    from inference.background.autoencoder import SHIPPED, load_autoencoder
    from ramanlive.background import train
    from ramanlive.background.quiet import find_quiet_scans

    if files and out.resolve() == SHIPPED.resolve():
        raise UserError(f"{out} is the model that training starts from. Give --out a new path.")
    claim_output(out, files or [], load_autoencoder, as_folder=True)
    schedule = train.FROM_NOTHING if synthetic else train.FINE_TUNING
    schedule = replace(schedule, n_steps=steps or schedule.n_steps)
    summary: dict[str, object] = {"model": out, "n_steps": schedule.n_steps}
    if files:
        options = ReadOptions(x_unit, laser_nm, calibration, spectra_in)
        with progress("Finding quiet frames", 1.0) as advance:
            scans, n_searched = find_quiet_scans(files, options, advance)
        with progress("Training", 1.0) as advance:
            n_fitted = train.train_on_scans(scans, out, schedule, jobs, advance)
        n_frames = sum(len(scan.counts) for scan in scans)
        summary |= {
            "n_scans": n_searched,
            "n_scans_used": len(scans),
            "n_scans_fitted": n_fitted,
            "n_quiet_frames": n_frames,
        }
        tell(f"Learnt from {n_frames} quiet frames, in {len(scans)} of {n_searched} scans.")
        if n_fitted < len(scans):
            tell(
                f"Note: the model does not fit {len(scans) - n_fitted} of those scans. They may "
                "be of dead particles, or of another molecule, which needs a model of its own."
            )
    else:
        with progress("Training", 1.0) as advance:
            train.train_on_simulation(out, schedule, jobs, advance)
    if as_json:
        print_json(summary)
    else:
        typer.echo(f"Model: {out}\nGive it as --background, or as `background` under [tracking].")
