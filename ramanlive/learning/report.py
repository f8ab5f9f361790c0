"""The HTML reports of `train` and `evaluate`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from inference.preprocessing.resample import span
from ramanlive.learning import plots
from ramanlive.learning.data.dataset import Dataset
from ramanlive.learning.evaluation import Evaluation
from ramanlive.learning.metrics import HeldOut, describe_score, score_name
from ramanlive.learning.training import Training
from ramanlive.report.page import FULL_WIDTH_IN, Page

_HALF, _FULL = (FULL_WIDTH_IN / 2, 4.2), (FULL_WIDTH_IN, 3.8)
_MAX_LISTED = 50
_STUDIES = {
    "block": "Each band blocked in turn, and the model trained again: the share of the score lost.",
    "interval": "The score of a model that is trained on one interval alone.",
    "window": "A blocked window slid along the spectrum: the mean share of the score lost.",
}


def write_training_report(training: Training, path: Path) -> None:
    data, trained = training.data, training.trained
    page = Page(f"{data.task.capitalize()}: {trained.model.method}", data.name)
    _overview(page, data, training.held_out, training.notices)
    page.heading("Held-out predictions")
    page.text(
        "Each spectrum here was predicted by a fit that had not seen its group. The same "
        "predictions chose the model's settings and calibrated it, so the scores lean to the good "
        "side. `ramanlive evaluate` gives scores that do not."
    )
    _held_out(page, data, training.held_out, trained.fit.curves)
    if trained.fit.remarks:
        page.heading("Model")
        title = "Blended with equal weight" if trained.model.method == "auto" else "Settings"
        page.table([title], [[remark] for remark in trained.fit.remarks])
    _data(page, data)
    if len(rows := trained.outliers):
        page.heading("Outliers")
        caption = f"Robust PCA left out {len(rows)} of the spectra. --keep-outliers keeps them."
        _figure(page, "outliers", caption, _FULL, plots.outliers, data.samples, rows)
        page.table(["Left out"], [[data.origins[row]] for row in rows[:_MAX_LISTED]])
    page.write(path)


def write_evaluation_report(evaluation: Evaluation, path: Path) -> None:
    data = evaluation.data
    page = Page(f"Validation: {', '.join(evaluation.outcomes)}", data.name)
    _overview(page, data, next(iter(evaluation.outcomes.values())).pooled, evaluation.notices)
    page.text(f"Validated on {evaluation.validation}. Each fold's model was trained from scratch.")
    page.table(*evaluation.table())
    for method, outcome in evaluation.outcomes.items():
        page.heading(method)
        _held_out(page, data, outcome.pooled, outcome.curves)
    first = next(iter(evaluation.outcomes))
    if curve := evaluation.learning_curve:
        page.heading("Learning curve")
        caption = f"If the score of {first} still improves on the right, more spectra will help."
        _figure(page, "learning_curve", caption, _HALF, plots.learning_curve, data.samples, curve)
    if evaluation.importance:
        page.heading("Band importance")
        page.text(f"For {first}, drawn with the mean spectrum.")
    for study, bands in evaluation.importance.items():
        _figure(page, study, _STUDIES[study], _FULL, plots.importance, data.samples, study, bands)
    _data(page, data)
    page.write(path)


def _figure(
    page: Page,
    name: str,
    caption: str,
    size_in: tuple[float, float],
    draw: Callable[..., None],
    *arguments: Any,
) -> None:
    with page.figure(name, caption, size_in) as figure:
        draw(figure.subplots(), *arguments)


def _overview(page: Page, data: Dataset, held_out: HeldOut, notices: list[str]) -> None:
    samples = data.samples
    numbers = {
        score_name(samples): describe_score(samples, held_out.score()),
        "Spectra": f"{len(samples):,}",
        "Batches": str(len(data.batch_names) or "none"),
    }
    if samples.classes:
        numbers["Classes"] = str(len(samples.classes))
    else:
        numbers["R²"] = f"{held_out.summary()['r2']:.3f}"
    page.numbers(numbers)
    for notice in notices[:_MAX_LISTED]:
        page.notice(notice)


def _held_out(
    page: Page, data: Dataset, held_out: HeldOut, curves: Mapping[str, list[float]]
) -> None:
    def figure(draw: Callable[..., None], caption: str, *arguments: Any) -> None:
        _figure(page, draw.__name__, caption, _HALF, draw, *arguments)

    if data.samples.classes:
        per_class = held_out.summary()["per_class"].items()
        page.table(
            ["Class", "Precision", "Recall", "F1", "ROC area", "Spectra"],
            [[name, *scores.values()] for name, scores in per_class],
        )
        figure(plots.confusion, "Confusion matrix, shaded by the share of each row.", held_out)
        figure(plots.roc, "ROC curve of each class against the rest.", held_out)
        figure(plots.reliability, "Calibration. A larger dot stands for more spectra.", held_out)
    else:
        figure(plots.predictions, "Predictions against the reference.", held_out)
        figure(plots.residuals, "Errors, with the 95% prediction interval shaded.", held_out)
    if len(data.batch_names) > 1:
        held_out = replace(held_out, samples=data.samples)
        figure(plots.by_batch, "The score of each batch.", held_out, data.batch_names)
    for measure in ("loss", "accuracy"):
        if f"training {measure}" in curves:
            caption = f"The network's {measure}, while some groups were still held out."
            figure(plots.epochs, caption, curves, measure)


def _data(page: Page, data: Dataset) -> None:
    axis = data.samples.axis
    page.heading("Data")
    caption = (
        "Median spectra above their baseline, with the 10th to 90th percentile shaded. "
        f"{len(axis):,} points, {span(axis.values, axis.unit)}."
    )
    _figure(page, "spectra", caption, (FULL_WIDTH_IN, 4.5), plots.mean_spectra, data.samples)
