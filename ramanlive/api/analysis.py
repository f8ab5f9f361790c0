"""`ramanlive.analyze`: the offline analysis, on arrays or files."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, Unpack, overload

from acquisition.arrays import Array
from acquisition.axis import XUnit
from acquisition.errors import UserError
from acquisition.formats.options import Layout, ReadOptions
from ramanlive.api.arrays import scan_of_arrays
from ramanlive.api.reading import Spectra, optional_path, read_options
from ramanlive.api.results import Analysis
from ramanlive.batch.folders import canonical
from ramanlive.batch.memory import analyse_file, analyse_in_memory
from ramanlive.batch.method import Choices
from ramanlive.batch.part import Part
from ramanlive.batch.tables import Tables
from ramanlive.batch.wording import by_subject

__all__ = ["Analysis", "analyze"]

type AnyPath = str | PathLike[str]


class Options(TypedDict, total=False):
    """As on the command line."""

    settings: AnyPath | None
    background: AnyPath | None
    correlation: AnyPath | None
    configurations: AnyPath | None
    modes: AnyPath | None
    maps: bool
    calibration: AnyPath | None
    x_unit: XUnit | None
    laser_nm: float | None
    spectra_in: Layout | None
    out: AnyPath | None
    report: bool
    jobs: int | None
    scheduler: str | None


@overload
def analyze(  # type: ignore[overload-overlap]  # a str is a sequence of str
    data: AnyPath | Spectra | Array,
    x: Array | None = None,
    time_s: Array | None = None,
    **options: Unpack[Options],
) -> Analysis: ...
@overload
def analyze(data: Sequence[AnyPath], **options: Unpack[Options]) -> list[Analysis]: ...
def analyze(
    data: Any, x: Array | None = None, time_s: Array | None = None, **options: Unpack[Options]
) -> Analysis | list[Analysis]:
    """Analyse a (frames, points) array, a file, what `read` returned, or a list of files.

    An array's `x` is in cm-1 unless `x_unit` says otherwise. Without `x`, the axis is a
    DataFrame's numeric column labels, or else pixels.

    The options are those of `ramanlive analyze`: settings, background, correlation, configurations,
    modes, maps, calibration, x_unit, laser_nm and spectra_in. Nothing is written unless files
    are given an `out` folder, with which report, jobs (default 1) and scheduler apply too.
    """
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"analyze() has no option {unknown.pop()!r}")
    choices = _choices(options)
    is_path = isinstance(data, str | PathLike)
    is_list = isinstance(data, list | tuple) and all(isinstance(p, str | PathLike) for p in data)
    if (is_path or is_list or isinstance(data, Spectra)) and not (x is None and time_s is None):
        raise UserError("A file has its own axis and times. Leave out `x` and `time_s`.")
    out = optional_path(options.get("out"))
    if out is None and (options.get("jobs", 1) != 1 or options.get("scheduler")):
        raise UserError("Workers share their results through a folder. Give files and `out`.")

    if is_path or is_list:
        paths = [Path(path).expanduser().absolute() for path in ([data] if is_path else data)]
        if out is None:
            analyses = [Analysis(analyse_file(path, choices), path) for path in paths]
        else:
            analyses = _analyse_into(out, paths, choices, options)
        return analyses[0] if is_path else analyses
    if out is not None:
        raise UserError("`out` is for files. Call `.save(folder)` on the analysis instead.")
    if not isinstance(data, Spectra):
        scan = scan_of_arrays(data, x, time_s, choices.method().reading)
        return Analysis(analyse_in_memory("spectra", [scan], choices.method()))
    if choices.reading != ReadOptions():
        raise UserError("Give x_unit, laser_nm, calibration and spectra_in to `read` instead.")
    analysed = analyse_in_memory(
        data.path.stem,
        data.file.scans,
        choices.method(data.path),
        data.notices,
        data.first_scan,
        data.first_frame,
    )
    return Analysis(analysed, data.path)


def _choices(options: Options) -> Choices:
    given: dict[str, Any] = dict(options)
    reading = (given.get(name) for name in ("x_unit", "laser_nm", "calibration", "spectra_in"))
    paths = ("settings", "background", "correlation", "configurations", "modes")
    return Choices(
        read_options(*reading),
        maps=options.get("maps", False),
        **{name: optional_path(given.get(name)) for name in paths},
    )


def _analyse_into(
    out: Path, paths: Sequence[Path], choices: Choices, options: Options
) -> list[Analysis]:
    from ramanlive.batch.run import analyse_files, report_on

    report, jobs = options.get("report", True), options.get("jobs", 1)
    scheduler = options.get("scheduler")
    outcomes = analyse_files(paths, out, choices, jobs=jobs, scheduler=scheduler, report=report)
    if report:
        report_on(outcomes, out)
    if errors := by_subject({outcome.path: outcome.errors for outcome in outcomes}):
        raise UserError("\n".join([*errors, f"Any other results are in {out}."]))
    by_path = {
        # Held in memory, since the next run into this folder may replace the parts.
        outcome.path: replace(
            analysed, tables=Tables([Part(part.as_bytes()) for part in analysed.tables.parts])
        )
        for outcome in outcomes
        if (analysed := outcome.analysed)
    }
    return [Analysis(by_path[canonical(path)], path) for path in paths]
