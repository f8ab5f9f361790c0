"""Cross-validation: a whole model is trained for each fold, so nothing is chosen on a test fold."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.executor import finished
from inference.models.model import Answers
from inference.models.options import TrainOptions
from inference.models.training.fit import fit_model
from inference.models.training.samples import Samples, others, split, thinned
from ramanlive.learning.data.dataset import MIN_SPECTRA, Dataset
from ramanlive.learning.metrics import HeldOut, pooled

HoldOut = Literal["groups", "values", "spectra"]
type Advance = Callable[[int, int], None]  # one more fit is done, of so many in all


@dataclass(frozen=True, eq=False)
class Plan:
    samples: Samples  # with the groups that are held out
    repeats: list[list[Array]]  # for each repeat, the rows of each fold
    description: str
    optimism: str | None  # why the score is likely to be too good, if it is


def plan_folds(data: Dataset, hold_out: HoldOut, n_folds: int, n_repeats: int, seed: int) -> Plan:
    samples, unit, optimism = data.samples, "batches", optimism_of(data)
    if hold_out == "values":
        if samples.classes or len(np.unique(samples.y)) < 3:
            raise UserError("--hold-out values needs a regressor, and three or more values.")
        samples = replace(samples, groups=np.unique(samples.y, return_inverse=True)[1])
        unit, optimism = "whole values", None
        if not data.batch_names:
            optimism = optimism_of(data)
    elif hold_out == "spectra":
        samples, unit = replace(samples, groups=np.arange(len(samples))), "single spectra"
        optimism = "Spectra were split at random, whatever their batch, so the score is optimistic."
    elif not data.batch_names:
        unit = "whole files or scans" if np.bincount(samples.groups).max() > 1 else "single spectra"

    if hold_out == "groups" and data.folds is not None:
        folds = _stored_folds(data, data.folds)
        if len(set(zip(samples.groups, data.folds, strict=True))) > len(set(samples.groups)):
            optimism = "Some batches lie in more than one stored fold, so the score is optimistic."
        return Plan(samples, [folds] * n_repeats, f"the {len(folds)} stored folds", optimism)
    repeats = [split(samples, n_folds, seed + repeat) for repeat in range(n_repeats)]
    if any(_lost_class(samples, rows) for folds in repeats for rows in folds):
        return plan_folds(data, hold_out, n_folds + 1, n_repeats, seed)
    return Plan(samples, repeats, f"{len(repeats[0])} folds of {unit}", optimism)


def optimism_of(data: Dataset) -> str | None:
    """Why holding out the groups of this set does not show how a model fares on a new batch."""
    consequence = (
        "so the score is optimistic: a new batch will fare worse, and may be called unknown."
    )
    if len(data.batch_names) < 2:
        has = "only one batch" if data.batch_names else "no groups (batches)"
        return f"The data have {has}, {consequence}"
    if alone := [data.samples.classes[index] for index in data.samples.ungroupable()]:
        return f"All the spectra of {', '.join(alone[:5])} are from one batch, {consequence}"
    return None


def _stored_folds(data: Dataset, fold_of_row: Array) -> list[Array]:
    folds = [np.flatnonzero(fold_of_row == fold) for fold in np.unique(fold_of_row)]
    if len(data.samples) - max(map(len, folds)) < 3:
        raise UserError(f"Nearly all of {data.name} is in one fold. Correct `fold`, or remove it.")
    for rows in folds:
        if lost := _lost_class(data.samples, rows):
            raise UserError(
                f"In {data.name}, all the spectra of {lost!r} are in one fold, which leaves none "
                "to train on. Correct `fold`, or remove it."
            )
    return folds


def _lost_class(samples: Samples, rows: Array) -> str | None:
    left = set(np.delete(samples.y, rows))
    return next((name for index, name in enumerate(samples.classes) if index not in left), None)


@dataclass(frozen=True)
class Trial:
    """A model, and what is withheld from it. Bands are (first point, one past the last)."""

    method: str
    blocked: tuple[int, int] | None = None
    only: tuple[int, int] | None = None
    share_of_rows: float = 1.0

    def n_rows(self, n_available: float, n_classes: int) -> int:
        """To train on: never too few to fit a model."""
        wanted = max(self.share_of_rows * n_available, 3 * n_classes, MIN_SPECTRA)
        return round(min(wanted, n_available))

    def apply(self, samples: Samples) -> Samples:
        if self.blocked is not None:
            return replace(samples, spectra=_bridged(samples.spectra, *self.blocked))
        if self.only is not None:
            axis = replace(samples.axis, values=samples.axis.values[slice(*self.only)])
            spectra = np.ascontiguousarray(samples.spectra[:, slice(*self.only)])
            return replace(samples, axis=axis, spectra=spectra, background=None)
        return samples


def _bridged(spectra: Array, first: int, stop: int) -> Array:
    """The band becomes a straight line, which is zero once the baseline is taken off."""
    left = spectra[:, max(first - 1, 0) if first else stop]
    right = spectra[:, stop] if stop < spectra.shape[1] else left
    bridged = spectra.copy()
    bridged[:, first:stop] = np.linspace(left, right, stop - first + 2, axis=1)[:, 1:-1]
    return bridged


@dataclass(frozen=True, eq=False)
class Outcome:
    repeats: list[HeldOut]
    curves: dict[str, list[float]]  # a network's, on the first fold

    @property
    def pooled(self) -> HeldOut:
        return pooled(self.repeats)

    @property
    def score(self) -> float:
        return self.pooled.score()

    @property
    def deviation(self) -> float | None:
        """Of the score, between repeats."""
        scores = [held_out.score() for held_out in self.repeats]
        return float(np.std(scores, ddof=1)) if len(scores) > 1 else None


@dataclass(frozen=True, eq=False)
class _Fold:
    trial: Trial
    repeat: int
    number: int
    samples: Samples
    rows: Array
    options: TrainOptions


def run_trials(
    trials: Sequence[Trial], plan: Plan, options: TrainOptions, executor: Executor, advance: Advance
) -> dict[Trial, Outcome]:
    tasks = [
        _Fold(
            trial, repeat, number, plan.samples, rows, replace(options, seed=options.seed + repeat)
        )
        for trial in dict.fromkeys(trials)
        for repeat, folds in enumerate(plan.repeats)
        for number, rows in enumerate(folds)
    ]
    advance(0, len(tasks))
    parts, curves = {}, {}
    for task, future in finished(executor, _run_fold, tasks):
        answers, curves[task.trial, task.repeat, task.number] = future.result()
        parts[task.trial, task.repeat, task.number] = HeldOut(
            plan.samples, task.rows, answers.outputs, answers.half_width, answers.unknown
        )
        advance(1, len(tasks))
    return {
        trial: Outcome(
            [
                pooled([parts[trial, repeat, number] for number in range(len(folds))])
                for repeat, folds in enumerate(plan.repeats)
            ],
            curves[trial, 0, 0],
        )
        for trial in trials
    }


def _run_fold(task: _Fold) -> tuple[Answers, dict[str, list[float]]]:
    samples = task.trial.apply(task.samples)
    training = samples[others(task.rows, len(samples))]
    n_rows = task.trial.n_rows(len(training), len(samples.classes))
    training = training[thinned(training, n_rows, task.options.seed)]
    trained = fit_model(task.trial.method, training, task.options)
    return trained.model.answer(samples.spectra[task.rows]), trained.fit.curves
