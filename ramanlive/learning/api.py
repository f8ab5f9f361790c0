"""`ramanlive.train`, `ramanlive.evaluate` and `ramanlive.load_model`."""

from collections.abc import Sequence
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, get_args

import numpy as np
from numpy.typing import ArrayLike

from acquisition.axis import XUnit
from acquisition.errors import UserError
from acquisition.executor import open_executor
from acquisition.export.output import claim_output
from acquisition.formats.options import Layout, ReadOptions
from acquisition.formats.reader import open_file
from acquisition.stored import SpectraFile
from inference.models import storage
from inference.models.model import Classes, Model
from inference.models.options import Task, TrainOptions, check_method, task_of
from ramanlive.api.arrays import scan_of_arrays
from ramanlive.api.reading import optional_path, read_options
from ramanlive.learning.data.archives import rows_with_columns
from ramanlive.learning.data.dataset import Dataset, build_dataset, read_dataset
from ramanlive.learning.data.rows import DataOptions, Rows, frames_of
from ramanlive.learning.evaluation import Evaluation, Protocol, evaluate_dataset
from ramanlive.learning.importance import Study
from ramanlive.learning.prediction import predict_blocks, with_background
from ramanlive.learning.training import Training, train_dataset
from ramanlive.learning.validation import HoldOut
from ramanlive.report import is_report

if TYPE_CHECKING:
    from pandas import DataFrame

type AnyPath = str | PathLike[str]


class InputOptions(TypedDict, total=False):
    x: ArrayLike  # the axis of an array of spectra: in cm-1, unless `x_unit` says otherwise
    x_unit: XUnit | None
    laser_nm: float | None
    calibration: AnyPath | None
    spectra_in: Layout | None
    background: AnyPath | None


class Options(InputOptions, total=False):
    """Those of the command line. Arrays need `x` and `y`, and should have `groups`."""

    y: ArrayLike
    groups: ArrayLike | None
    task: Task | None
    target: str | None
    group: str | None
    x_range: tuple[float, float] | None
    seed: int
    keep_outliers: bool
    augment: int | None
    noise_level: float
    epochs: int | None
    spline_order: int
    band_cm1: tuple[float, float]
    reference_band_cm1: tuple[float, float]


class Predictor:
    """A trained classifier or regressor."""

    def __init__(self, model: Model, training: Training | None = None) -> None:
        self._model, self._training = model, training
        self.method, self.version = model.method, model.revision
        self.classes = list(model.task.names) if isinstance(model.task, Classes) else None
        self.x, self.x_unit = model.x[:: -1 if model.is_descending else 1].copy(), model.x_unit
        self.notices = training.notices if training else []

    def __repr__(self) -> str:
        kind = f"classifier of {len(self.classes)} classes" if self.classes else "regressor"
        return f"<{self.method} {kind}, trained on {self._model.n_spectra:,} spectra>"

    def predict(self, data: AnyPath | ArrayLike, **options: Unpack[InputOptions]) -> "DataFrame":
        """The table that `ramanlive predict` writes.

        `x` defaults to a DataFrame's columns, or to the model's axis in the order of its training
        spectra.
        """
        import pandas as pd

        reading = _reading(options, InputOptions)
        if isinstance(data, str | PathLike):
            file = open_file(Path(data).expanduser(), reading)
        elif _has_axis(data, options):
            file = _as_file(data, options.get("x"), reading)
        else:
            file = _as_file(data, self.x, ReadOptions(self.x_unit))
        model = with_background(self._model, optional_path(options.get("background")), reading)
        return pd.concat(map(pd.DataFrame, predict_blocks(model, file)), ignore_index=True)

    def save(self, path: AnyPath) -> None:
        """An existing file is replaced only if it is a model."""
        path = Path(path).expanduser()
        claim_output(path, [], storage.is_model_file)
        storage.save_model(self._model, path)

    def write_report(self, path: AnyPath) -> None:
        from ramanlive.learning.report import write_training_report

        if self._training is None:
            raise UserError("A model file holds no training data. Train again for a report.")
        path = Path(path).expanduser()
        claim_output(path, [], is_report)
        write_training_report(self._training, path)


def load_model(path: AnyPath) -> Predictor:
    return Predictor(storage.load_model(Path(path).expanduser()))


def train(data: AnyPath | ArrayLike, model: str = "auto", **options: Unpack[Options]) -> Predictor:
    """Train on DATA, or on an array of spectra. The task is told from the labels unless given."""
    training = train_dataset(dataset(data, [model], options), model, train_options(options))
    return Predictor(training.trained.model, training)


def evaluate(
    data: AnyPath | ArrayLike,
    model: str | Sequence[str] = "auto",
    *,
    hold_out: HoldOut = "groups",
    folds: int = 5,
    repeats: int = 1,
    learning_curve: bool = False,
    importance: Study | Sequence[Study] = (),
    interval_width: float = 200.0,
    blocks: Sequence[tuple[float, float]] = (),
    jobs: int | None = 1,
    scheduler: str | None = None,
    **options: Unpack[Options],
) -> Evaluation:
    """Validate one or more models. With several `jobs`, a script needs its `__main__` guard."""
    methods = [model] if isinstance(model, str) else list(model)
    studies: list[Any] = [importance] if isinstance(importance, str) else list(importance)
    studies += ["block"] * bool(len(blocks))
    protocol = Protocol(hold_out, folds, repeats, learning_curve, studies, interval_width, blocks)
    found = dataset(data, methods, options)
    with open_executor(jobs, scheduler) as executor:
        return evaluate_dataset(found, methods, protocol, train_options(options), executor)


def train_options(options: Options) -> TrainOptions:
    names = {field.name for field in fields(TrainOptions)}
    given: dict[str, Any] = {name: value for name, value in options.items() if name in names}
    return TrainOptions(**given)


def dataset(data: AnyPath | ArrayLike, methods: Sequence[str], options: Options) -> Dataset:
    reading = _reading(options, Options)
    background, target = optional_path(options.get("background")), options.get("target")
    choices = DataOptions(reading, target, options.get("group"), background, options.get("x_range"))
    task = options.get("task") or task_of(methods)
    if task not in (None, *get_args(Task)):
        raise UserError(f"task is {task!r}. Give one of {get_args(Task)}.")
    for method in methods or [""]:
        check_method(method, task)
    given = {"y": options.get("y"), "groups": options.get("groups")}
    columns = {name: np.asarray(values) for name, values in given.items() if values is not None}
    if isinstance(data, str | PathLike):
        if columns:
            raise UserError(
                f"y and groups go with an array of spectra. {data} brings its own labels and "
                "batches, whose columns target and group can name."
            )
        return read_dataset(Path(data).expanduser(), task, choices)
    if not _has_axis(data, options) or "y" not in columns:
        raise UserError("With an array of spectra, give its axis as x and its labels as y.")
    frames = list(frames_of(_as_file(data, options.get("x"), reading)))
    rows = rows_with_columns(
        "The array", frames, columns, "y", "groups" if "groups" in columns else None
    )
    return build_dataset("The array", Rows(rows, [], target or "value"), task, choices)


def _has_axis(spectra: ArrayLike, options: InputOptions) -> bool:
    """In `x`, or else in a DataFrame's column labels."""
    if options.get("x") is not None:
        return True
    return scan_of_arrays(spectra, None, None, ReadOptions()).scan.axis.unit != "pixel"


def _as_file(spectra: ArrayLike, x: ArrayLike | None, reading: ReadOptions) -> SpectraFile:
    return SpectraFile(Path("The array"), "array", [scan_of_arrays(spectra, x, None, reading)])


def _reading(options: InputOptions, kind: type) -> ReadOptions:
    if unknown := sorted(options.keys() - kind.__annotations__.keys()):
        raise TypeError(f"There is no option {unknown[0]!r}.")
    x_unit, laser_nm = options.get("x_unit"), options.get("laser_nm")
    return read_options(x_unit, laser_nm, options.get("calibration"), options.get("spectra_in"))
