"""`ramanlive train correlation` and `ramanlive train configurations`."""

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


def correlation(
    out: Annotated[Path, typer.Option(help="The folder for the model.")],
    labels: Annotated[
        list[Path] | None,
        typer.Argument(metavar="LABELS", help="Copies of correlations.csv, with your labels."),
    ] = None,
    tracks: Annotated[
        Path | None, typer.Option(help="The tracks.csv. Default: the one beside each table.")
    ] = None,
    start: Annotated[
        Path | None, typer.Option(help="The model to fine-tune. Default: the shipped one.")
    ] = None,
    folds: Annotated[int, typer.Option(min=2, help="Folds of the validation.")] = 5,
    synthetic: Annotated[
        bool, typer.Option("--synthetic", help="Pretrain from nothing, on synthetic pairs alone.")
    ] = False,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Training steps. Default: 150; 8,000 to pretrain.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Of the random numbers.")] = 0,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fine-tune the pair network on pairs of tracks that you labelled."""
    from acquisition.export.output import claim_output
    from inference.correlation.network import SHIPPED, read_card

    if synthetic and (labels or tracks or start):
        raise UserError("--synthetic starts from nothing. Leave out LABELS, --tracks and --start.")
    if not synthetic and not labels:
        raise UserError("Give a correlations.csv with your labels, or --synthetic to pretrain.")
    start = start or SHIPPED
    if labels and out.resolve() == start.resolve():
        raise UserError(f"{out} is the model that tuning starts from. Give --out a new path.")
    claim_output(out, [], read_card, as_folder=True)
    if labels:
        from ramanlive.pairs.labels import read_labelled_pairs

        pairs = read_labelled_pairs(labels, tracks)  # before torch, which is slow to import
        from ramanlive.pairs import tune

        with progress("Fine-tuning") as advance:
            found = tune.tune(pairs, start, out, folds, steps or tune.STEPS, seed, advance)
        if found.accuracy_after < found.accuracy_before:
            tell("Note: tuning lost accuracy. Keep the model it started from, or label more pairs.")
        summary = vars(found)
        words = (
            f"{found.n_pairs} pairs in {found.n_folds} folds, grouped by track: "
            f"{found.accuracy_before:.1%} right before, {found.accuracy_after:.1%} after."
        )
    else:
        from ramanlive.pairs import pretrain

        with progress("Pretraining") as advance:
            card = pretrain.pretrain(out, steps or pretrain.STEPS, seed, jobs, advance)
        summary = {"n_pairs": card.n_pairs, "held_out_accuracy": card.held_out_accuracy}
        words = f"{card.n_pairs} synthetic pairs: {card.held_out_accuracy:.1%} right when held out."
    if as_json:
        print_json({"model": out, **summary})
    else:
        typer.echo(f"{words}\nModel: {out}")


def configurations(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE", help="Recordings or files of kinetic scans.")
    ],
    out: Annotated[Path, typer.Option(help="The JSON file for the prototypes.")],
    number: Annotated[
        int | None, typer.Option(min=1, help="How many clusters. Default: the best silhouette.")
    ] = None,
    background: Annotated[
        Path | None, typer.Option(help="A model from `ramanlive train background`.")
    ] = None,
    calibration: CalibrationOption = None,
    x_unit: XUnitOption = None,
    laser_nm: LaserOption = None,
    spectra_in: SpectraInOption = None,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Cluster the events in files by their spectra, and save a prototype of each kind."""
    from acquisition.export.output import claim_output
    from acquisition.formats.options import ReadOptions
    from inference.configurations.prototypes import load_prototypes
    from ramanlive.batch.method import Choices
    from ramanlive.pairs.archive import cluster_files, summarise

    claim_output(out, files, load_prototypes)
    choices = Choices(ReadOptions(x_unit, laser_nm, calibration, spectra_in), background=background)
    with progress("Finding events", 1.0) as advance:
        clustering = cluster_files(files, choices, number, jobs, advance)
    clustering.prototypes.save(out)
    summary = summarise(clustering)
    if as_json:
        print_json({"prototypes": out, **summary})
        return
    silhouette = "" if summary["silhouette"] is None else f" Silhouette {summary['silhouette']}."
    typer.echo(
        f"Events: {summary['n_events']}, or {summary['n_merged_events']} with flicker merged, of "
        f"which {summary['n_unlabelled']} fit no configuration.{silhouette}"
    )
    typer.echo(f"Configuration  Events  Strongest lines ({summary['x_unit']})")
    for each in summary["configurations"]:
        lines = ", ".join(f"{position:.0f}" for position in each["lines"])
        typer.echo(f"{each['configuration']:13}  {each['n_events']:6}  {lines}")
    typer.echo(f"Prototypes: {out}")
