"""The commands that look at a file, convert it, and calibrate an axis from it."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from acquisition.errors import UserError
from acquisition.formats.options import ReadOptions
from acquisition.paths import is_file
from ramanlive.cli.common import (
    CalibrationOption,
    JsonOption,
    LaserOption,
    SpectraInOption,
    XUnitOption,
    print_json,
    progress,
    tell,
)

FileArgument = Annotated[
    Path,
    typer.Argument(metavar="FILE", help="A recording, vendor file, table, or folder of spectra."),
]


def info(
    file: FileArgument,
    x_unit: XUnitOption = None,
    laser_nm: LaserOption = None,
    calibration: CalibrationOption = None,
    spectra_in: SpectraInOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say what a file or a recording holds."""
    from acquisition.formats.reader import open_file
    from acquisition.formats.summary import summarise

    options = ReadOptions(x_unit, laser_nm, calibration, spectra_in, keeps_nm=True)
    summary = summarise(open_file(file, options))
    if as_json:
        print_json(summary)
    else:
        typer.echo(summary.text())


def export(
    file: FileArgument,
    out: Annotated[
        Path | None, typer.Argument(metavar="OUT", help="A .npz, .csv or .h5 file.")
    ] = None,
    results: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write a recording's stored results here, as CSV."),
    ] = None,
    x_unit: XUnitOption = None,
    laser_nm: LaserOption = None,
    calibration: CalibrationOption = None,
    spectra_in: SpectraInOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the raw spectra as .npz, CSV or NeXus HDF5, or a recording's results as CSV."""
    if out is None and results is None:
        raise UserError("Name the output: OUT.npz, OUT.csv or OUT.h5, or --results DIR.")
    if out is None and calibration:
        raise UserError(
            "Stored results keep the axis that they were found on. For results on another, run "
            "`ramanlive analyze` with --calibration."
        )
    written = []
    if results is not None:
        from ramanlive.batch.stored import export_results

        written += export_results(file, results)
    if out is not None:
        options = ReadOptions(x_unit, laser_nm, calibration, spectra_in, keeps_nm=True)
        written += _export_spectra(file, out, options)
    if as_json:
        print_json({"files": written})
    else:
        typer.echo("\n".join(f"Wrote {path}" for path in written))


def _export_spectra(file: Path, out: Path, options: ReadOptions) -> list[Path]:
    from acquisition.export.spectra import NEXUS_SUFFIXES, export_spectra
    from acquisition.formats.reader import open_file
    from acquisition.formats.summary import summarise
    from acquisition.recording import RESULTS_FILE

    spectra = open_file(file, options)
    summary = summarise(spectra)
    for notice in summary.notices:
        tell(notice)
    if summary.n_missing:
        tell(f"Spectra that were never taken, or were lost: {summary.n_missing:,}.")
    if summary.n_axes > 1 and out.suffix.lower() == ".npz":
        tell(f"There are {summary.n_axes} axes: see x and spectra, x_2 and spectra_2, and so on.")
    with progress("Exporting", spectra.n_frames) as advance:
        if out.suffix.lower() not in NEXUS_SUFFIXES or not is_file(file / RESULTS_FILE):
            return export_spectra(spectra, out, advance=advance)
        from ramanlive.batch.stored import stored_tables

        out.parent.mkdir(parents=True, exist_ok=True)
        with stored_tables(file, out.parent) as tables:
            return export_spectra(
                spectra,
                out,
                lambda: {name: tables.chunks(name) for name in tables.written()},
                advance,
            )


def calibrate(
    file: FileArgument,
    standard: Annotated[
        Literal["polystyrene", "silicon", "neon", "paracetamol"],
        typer.Option(help="What was measured."),
    ],
    out: Annotated[Path, typer.Option(metavar="CAL", help="The calibration file to write.")],
    silicon_cm1: Annotated[
        float, typer.Option(min=515, max=525, help="Where your lab takes silicon's line to be.")
    ] = 520.45,
    x_unit: XUnitOption = None,
    laser_nm: LaserOption = None,
    spectra_in: SpectraInOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fit the x axis to a measured standard. Give the result to other commands as --calibration."""
    from acquisition.calibration.calibrate import calibrate_file
    from acquisition.calibration.report import figures, report

    options = ReadOptions(x_unit, laser_nm, spectra_in=spectra_in)
    calibration = calibrate_file(file, options, standard, out, silicon_cm1)
    if as_json:
        print_json(figures(calibration) | {"calibration": out})
    else:
        typer.echo(f"{report(calibration)}\nWrote {out}. Use it with --calibration {out}")
