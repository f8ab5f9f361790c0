"""The commands that train and validate classifiers and regressors."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from acquisition.errors import UserError
from inference.models.options import METHODS, Task, TrainOptions
from ramanlive.cli.common import (
    BackgroundOption,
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
    from ramanlive.learning.api import Options

DataArgument = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="A folder for each class (subfolders are batches), a CSV of file, label and batch, a "
        "wide table, an .npz, or a recording with labelled spectra.",
    ),
]
_DEFAULT = TrainOptions()
_NUMBER = r"\s*(-?\d+(?:\.\d*)?)\s*"


def _range(text: str, option: str) -> tuple[float, float]:
    match = re.fullmatch(rf"{_NUMBER}(?:[-:,\N{{EN DASH}}]|to){_NUMBER}", text)
    if not match or float(match[1]) == float(match[2]):
        raise UserError(f"{option} is {text!r}. Give LOW-HIGH, such as 600-1800.")
    low, high = sorted(map(float, match.groups()))
    return low, high


def _training_options(
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The labels, if not in `label` or `y`.")
    ] = None,
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="The batches, if not in `batch` or `group`.")
    ] = None,
    x_range: Annotated[
        str | None, Option("--range", metavar="LOW-HIGH", help="Use only this part of the axis.")
    ] = None,
    background: BackgroundOption = None,
    keep_outliers: Annotated[
        bool, Option("--keep-outliers", help="Do not reject spectra by robust PCA.")
    ] = False,
    seed: Annotated[int, Option(help="For the folds and all else that is random.")] = 0,
    augment: Annotated[
        int | None,
        Option(help="Spore paper's models: noisy copies of each spectrum (networks: 2)."),
    ] = None,
    noise_level: Annotated[
        float, Option(help="Of those copies, as a share of the deviation at each wavenumber.")
    ] = _DEFAULT.noise_level,
    epochs: Annotated[
        int | None, Option(help="For a network. Default: 300, or fewer for a larger set.")
    ] = None,
    spline_order: Annotated[int, Option(help="For kan-cnn.")] = _DEFAULT.spline_order,
    band: Annotated[
        str, Option(metavar="LOW-HIGH", help="Peak models: the band that is measured, in cm-1.")
    ] = "{:g}-{:g}".format(*_DEFAULT.band_cm1),
    reference_band: Annotated[
        str, Option(metavar="LOW-HIGH", help="Peak models: the band that it is compared with.")
    ] = "{:g}-{:g}".format(*_DEFAULT.reference_band_cm1),
    x_unit: XUnitOption = None,
    laser_nm: LaserOption = None,
    calibration: CalibrationOption = None,
    spectra_in: SpectraInOption = None,
) -> "Options":
    return {
        "target": target,
        "group": group,
        "x_range": None if x_range is None else _range(x_range, "--range"),
        "background": background,
        "keep_outliers": keep_outliers,
        "seed": seed,
        "augment": augment,
        "noise_level": noise_level,
        "epochs": epochs,
        "spline_order": spline_order,
        "band_cm1": _range(band, "--band"),
        "reference_band_cm1": _range(reference_band, "--reference-band"),
        "x_unit": x_unit,
        "laser_nm": laser_nm,
        "calibration": calibration,
        "spectra_in": spectra_in,
    }


def _with_training_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command all of `_training_options`, which it receives as its first argument."""
    shared = inspect.signature(_training_options).parameters
    own = list(inspect.signature(command).parameters.values())[1:]

    @wraps(command)
    def run(**arguments: Any) -> None:
        command(_training_options(**{name: arguments.pop(name) for name in shared}), **arguments)

    vars(run)["__signature__"] = inspect.Signature([*own, *shared.values()])
    run.__annotations__ = {each.name: each.annotation for each in [*own, *shared.values()]}
    return run


def _train_command(task: Task, summary: str) -> Callable[..., None]:
    def train(
        options: "Options",
        data: DataArgument,
        out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
        model: Annotated[str, Option(metavar="NAME", help=", ".join(METHODS[task]))] = "auto",
        report: Annotated[
            Path | None, Option(metavar="FILE", help="The HTML report. Default: beside the model.")
        ] = None,
        no_report: Annotated[bool, Option("--no-report", help="Write no report.")] = False,
        as_json: JsonOption = False,
    ) -> None:
        report = None if no_report else report or out.with_name(f"{out.stem}.report.html")
        _train(data, model, options | {"task": task}, out, report, as_json)

    train.__name__, train.__doc__ = task, summary
    return _with_training_options(train)


classifier = _train_command("classifier", "Learn to tell classes of spectra apart.")
regressor = _train_command("regressor", "Learn to read a quantity off a spectrum.")


def _train(
    path: Path, method: str, options: "Options", out: Path, report: Path | None, as_json: bool
) -> None:
    from acquisition.export.output import claim_output
    from inference.models.storage import is_model_file, save_model
    from ramanlive.learning import api
    from ramanlive.learning.metrics import describe_score, score_name
    from ramanlive.learning.training import train_dataset
    from ramanlive.report import is_report

    settings, data = api.train_options(options), api.dataset(path, [method], options)
    claim_output(out, data.files, is_model_file)
    if report is not None:
        if report.resolve() == out.resolve():
            raise UserError(f"{out} cannot be both the model and the report. Name another file.")
        claim_output(report, data.files, is_report)
    tell(data.describe())
    with progress(f"Training {method}") as advance:
        training = train_dataset(data, method, settings)
        advance(1, 1)
    save_model(training.trained.model, out)
    if report is not None:
        from ramanlive.learning.report import write_training_report

        write_training_report(training, report)
    for notice in training.notices:
        tell(notice)
    if as_json:
        print_json(training.summary() | {"out": out, "report": report})
        return
    score = describe_score(data.samples, training.held_out.score())
    typer.echo(f"{score_name(data.samples)}: {score} (`ramanlive evaluate` gives a stricter score)")
    typer.echo(f"Wrote {out}" + (f" and {report}" if report else ""))


@_with_training_options
def evaluate(
    options: "Options",
    data: DataArgument,
    model: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Default: auto. To compare: auto,pls,svm."),
    ] = None,
    task: Annotated[Task | None, Option(help="Default: told from the labels.")] = None,
    hold_out: Annotated[
        Literal["groups", "values", "spectra"],
        Option(help="Whole batches, whole concentrations, or single spectra at random."),
    ] = "groups",
    folds: Annotated[int, Option(help="Unless DATA has its own.")] = 5,
    repeats: Annotated[int, Option(help="With other folds and seeds.")] = 1,
    learning_curve: Annotated[
        bool, Option("--learning-curve", help="Also train on parts of the data.")
    ] = False,
    importance: Annotated[
        list[str] | None,
        Option(metavar="STUDY", help="Band importance by retraining: block, interval or window."),
    ] = None,
    interval_width: Annotated[float, Option(help="Of the intervals and windows.")] = 200.0,
    block: Annotated[
        list[str] | None,
        Option(metavar="LOW-HIGH", help="A band to block. Default: one around each strong peak."),
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write an HTML report.")] = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score one or more models by grouped cross-validation."""
    from acquisition.executor import open_executor
    from acquisition.export.output import claim_output
    from ramanlive.learning import api
    from ramanlive.learning.evaluation import Protocol, evaluate_dataset
    from ramanlive.report import is_report

    methods = _names(model or ["auto"])
    blocks = [_range(text, "--block") for text in block or []]
    studies: Any = _names([*(importance or []), *["block"] * bool(blocks)])
    protocol = Protocol(hold_out, folds, repeats, learning_curve, studies, interval_width, blocks)
    settings = api.train_options(options)
    found = api.dataset(data, methods, options | {"task": task})
    if report is not None:
        claim_output(report, found.files, is_report)
    with open_executor(jobs, scheduler) as executor, progress("Validating") as advance:
        evaluation = evaluate_dataset(found, methods, protocol, settings, executor, advance)
    if report is not None:
        evaluation.write_report(report)
    if as_json:
        print_json(evaluation.summary())
        for notice in evaluation.notices:
            tell(notice)
    else:
        typer.echo(repr(evaluation))


def _names(lists: list[str]) -> list[str]:
    names = (name for text in lists for name in re.findall(r"[^,\s]+", text.lower()))
    return list(dict.fromkeys(names))
