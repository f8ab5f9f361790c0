"""`ramanlive analyze`."""

import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from acquisition.wording import counted
from ramanlive.cli.common import (
    CalibrationOption,
    JobsOption,
    JsonOption,
    LaserOption,
    SchedulerOption,
    SpectraInOption,
    XUnitOption,
    print_json,
    progress,
    tell,
)

if TYPE_CHECKING:
    from ramanlive.batch.run import Outcome

_COUNTS = ("n_scans", "n_frames", "n_events", "n_tracks", "n_resumed_scans", "n_sample_scans")


def analyze(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE", help="Recordings, vendor files, tables or folders."),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the tables and the report.")],
    background: Annotated[
        Path | None, typer.Option(help="A model from `ramanlive train background`.")
    ] = None,
    correlation: Annotated[
        Path | None, typer.Option(help="A model from `ramanlive train correlation`.")
    ] = None,
    configurations: Annotated[
        Path | None, typer.Option(help="Prototypes from `ramanlive train configurations`.")
    ] = None,
    modes: Annotated[
        Path | None, typer.Option(help="A table of vibrational modes: mode, low_cm1, high_cm1.")
    ] = None,
    maps: Annotated[bool, typer.Option("--maps", help="Track maps too.")] = False,
    settings: Annotated[
        Path | None,
        typer.Option(help="A service.toml to take the analysis from. Default: a recording's own."),
    ] = None,
    calibration: CalibrationOption = None,
    x_unit: XUnitOption = None,
    laser_nm: LaserOption = None,
    spectra_in: SpectraInOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    report: Annotated[bool, typer.Option(help="Write report.html.")] = True,
    figures: Annotated[
        Literal["svg", "png"] | None, typer.Option(help="Save the report's figures as files too.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Track picocavities in files, and write tables and a report."""
    started_s = time.perf_counter()
    from acquisition.errors import UserError
    from acquisition.formats.options import ReadOptions
    from ramanlive.batch.folders import with_recordings
    from ramanlive.batch.method import Choices
    from ramanlive.batch.run import analyse_files, report_on

    if figures and not report:
        raise UserError("--figures saves the report's figures. Leave out --no-report.")
    files = [path for named in files for path in with_recordings(named)]
    reading = ReadOptions(x_unit, laser_nm, calibration, spectra_in)
    choices = Choices(reading, settings, background, correlation, configurations, modes, maps)
    try:
        # What a user's step prints must not end up in the JSON.
        with redirect_stdout(sys.stderr), progress("Analysing", 1.0) as advance:
            outcomes = analyse_files(
                files, out, choices, jobs=jobs, scheduler=scheduler, report=report, advance=advance
            )
    except KeyboardInterrupt:
        tell("Interrupted. The same command carries on from the scans that are done.")
        raise
    report_path = report_on(outcomes, out, figures) if report else None

    inputs = [_summary(outcome) for outcome in outcomes]
    totals = {count: sum(each[count] for each in inputs) for count in _COUNTS}
    failed = [outcome for outcome in outcomes if outcome.errors]
    _tell_by_input("Note", {each["input"]: each["notices"] for each in inputs})
    if as_json:
        rate = round(totals["n_frames"] / (time.perf_counter() - started_s))
        rest = {"n_failed": len(failed), "frames_per_s": rate, "report": report_path}
        print_json(totals | rest | {"inputs": inputs})
    elif any(outcome.analysed for outcome in outcomes):
        typer.echo(_in_words(totals))
        typer.echo(f"Tables: {out / outcomes[0].folder.name if len(outcomes) == 1 else out}")
        if report_path:
            typer.echo(f"Report: {report_path}")
    _tell_by_input("Error", {outcome.path: outcome.errors for outcome in failed})
    if failed:
        raise typer.Exit(1)


def _summary(outcome: Outcome) -> dict[str, Any]:
    from acquisition.items import SAMPLE_KINDS

    summary: dict[str, Any] = {"input": outcome.path, "folder": None, "notices": []}
    summary |= dict.fromkeys(_COUNTS, 0)
    if outcome.analysed:
        tables = outcome.analysed.tables
        summary |= {count: tables.total(count) for count in ("n_frames", "n_events", "n_tracks")}
        summary |= {"n_scans": len(tables.scans), "n_resumed_scans": outcome.n_resumed_scans}
        summary["n_sample_scans"] = sum(s.summary.kind in SAMPLE_KINDS for s in tables.scans)
        summary |= {"folder": outcome.folder, "notices": outcome.analysed.notices}
    return summary | {"errors": outcome.errors}


def _in_words(totals: dict[str, int]) -> str:
    scans, frames, events, tracks = (counted(totals[key], key[2:-1]) for key in _COUNTS[:4])
    if n_others := totals["n_scans"] - totals["n_sample_scans"]:
        others = counted(n_others, "peak-up or reference", "peak-ups or references")
        scans = f"{counted(totals['n_sample_scans'], 'scan')} and {others}"
    n_resumed = totals["n_resumed_scans"]
    resumed = f" An earlier run had done {counted(n_resumed, 'scan')}." if n_resumed else ""
    return f"{scans}, {frames}: {events} with {tracks}.{resumed}"


def _tell_by_input(kind: str, messages: dict[Path, list[str]]) -> None:
    from ramanlive.batch.wording import by_subject

    for line in by_subject(messages):
        tell(f"{kind}: {line}")
