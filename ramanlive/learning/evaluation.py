"""Comparing models on a set, and studying the first of them."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any, get_args

from acquisition.errors import UserError
from acquisition.export.output import claim_output
from inference.models.options import TrainOptions, check_method
from ramanlive.learning.data.dataset import Dataset
from ramanlive.learning.importance import BandScore, Study, band_score, band_trials
from ramanlive.learning.metrics import describe_score, score_name
from ramanlive.learning.validation import (
    Advance,
    HoldOut,
    Outcome,
    Plan,
    Trial,
    plan_folds,
    run_trials,
)
from ramanlive.report import is_report

_LEARNING_CURVE_SHARES = (0.125, 0.25, 0.5, 0.75, 1.0)


@dataclass(frozen=True)
class Protocol:
    hold_out: HoldOut = "groups"
    n_folds: int = 5  # unless the data have their own
    n_repeats: int = 1
    learning_curve: bool = False
    importance: Sequence[Study] = ()
    interval_width: float = 200.0
    blocks: Sequence[tuple[float, float]] = ()  # by default, one around each strong peak

    def __post_init__(self) -> None:
        if self.hold_out not in get_args(HoldOut):
            raise UserError(f"--hold-out must be one of: {', '.join(get_args(HoldOut))}.")
        if not set(self.importance) <= set(get_args(Study)):
            raise UserError(f"--importance must be among: {', '.join(get_args(Study))}.")
        if not (2 <= self.n_folds <= 1000 and 1 <= self.n_repeats <= 100):
            raise UserError("Give --folds from 2 to 1000, and --repeats from 1 to 100.")
        if not self.interval_width > 0:
            raise UserError("Give an --interval-width above 0.")


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Held-out scores of one or more models. `summary()` is what `evaluate --json` prints."""

    data: Dataset
    plan: Plan
    outcomes: dict[str, Outcome]
    learning_curve: dict[int, float]  # the score by the number of training spectra
    importance: dict[Study, list[BandScore]]

    @property
    def score(self) -> float:
        """The first model's balanced accuracy, or its RMSE."""
        return next(iter(self.outcomes.values())).score

    @property
    def notices(self) -> list[str]:
        return [*filter(None, [self.plan.optimism]), *self.data.notices]

    @property
    def validation(self) -> str:
        n_repeats = len(self.plan.repeats)
        return self.plan.description + (f", repeated {n_repeats} times" if n_repeats > 1 else "")

    def summary(self) -> dict[str, Any]:
        """The first model's scores stand at the top level too."""
        models = [
            {"model": method, **outcome.pooled.summary(), "repeat_deviation": outcome.deviation}
            for method, outcome in self.outcomes.items()
        ]
        return models[0] | {
            "task": self.data.task,
            "n_spectra": len(self.data.samples),
            "n_groups": len(self.data.batch_names),
            "validation": self.validation,
            "optimistic": self.plan.optimism is not None,
            "notices": self.notices,
            "models": models,
            "learning_curve": [
                {"n_spectra": n, "score": score} for n, score in self.learning_curve.items()
            ],
            "importance": {
                study: [asdict(band) for band in bands] for study, bands in self.importance.items()
            },
        }

    def table(self) -> tuple[list[str], list[list[str]]]:
        """A header, and a row for each model."""
        samples = self.data.samples
        extra = {"interval_coverage": "In 95% interval", "unknown_share": "Unknown"}
        if samples.classes:
            extra = {"calibration_error": "Calibration error", "unknown_share": "Unknown"}
        rows = []
        for method, outcome in self.outcomes.items():
            score, summary = describe_score(samples, outcome.score), outcome.pooled.summary()
            if outcome.deviation is not None:
                score += f" +/- {describe_score(samples, outcome.deviation)}"
            rows.append([method, score, *(f"{summary[key]:.1%}" for key in extra)])
        return ["Model", score_name(samples), *extra.values()], rows

    def write_report(self, path: Path | str) -> None:
        from ramanlive.learning.report import write_evaluation_report

        path = Path(path).expanduser()
        claim_output(path, self.data.files, is_report)
        write_evaluation_report(self, path)

    def __repr__(self) -> str:
        samples = self.data.samples
        header, rows = self.table()
        lines = [f"{len(samples):,} spectra, validated on {self.validation}", ""]
        lines += ["".join(f"{cell:<20}" for cell in row).rstrip() for row in [header, *rows]]
        if self.learning_curve:
            lines += ["", f"{'Training spectra':<20}{score_name(samples)}"]
            curve = self.learning_curve.items()
            lines += [f"{n:<20}{describe_score(samples, score)}" for n, score in curve]
        for study, bands in self.importance.items():
            lines += ["", f"{study.capitalize():<20}{score_name(samples):<20}"]
            lines[-1] += "Contribution" * (study != "interval")
            for band in bands:
                limits, score = (
                    f"{band.low:.0f}-{band.high:.0f}",
                    describe_score(samples, band.score),
                )
                share = "" if band.contribution is None else f"{band.contribution:.1%}"
                lines.append(f"{limits:<20}{score:<20}{share}")
        lines += ["", *self.notices]
        return "\n".join(line.rstrip() for line in lines).rstrip()


def evaluate_dataset(
    data: Dataset,
    methods: Sequence[str],
    protocol: Protocol,
    options: TrainOptions,
    executor: Executor,
    advance: Advance = lambda done, total: None,
) -> Evaluation:
    for method in methods:
        check_method(method, data.task)
    plan = plan_folds(data, protocol.hold_out, protocol.n_folds, protocol.n_repeats, options.seed)
    first, samples = methods[0], data.samples
    shares = _LEARNING_CURVE_SHARES if protocol.learning_curve else ()
    n_training = len(samples) * (1 - 1 / len(plan.repeats[0]))
    parts = (Trial(first, share_of_rows=share) for share in shares)
    sizes = {part.n_rows(n_training, len(samples.classes)): part for part in parts}
    studies = {
        study: band_trials(study, first, samples, protocol.interval_width, protocol.blocks)
        for study in protocol.importance
    }
    trials = [*map(Trial, methods), *chain(sizes.values(), *studies.values())]
    outcomes = run_trials(trials, plan, options, executor, advance)

    whole = outcomes[Trial(first)].score
    return Evaluation(
        data,
        plan,
        {method: outcomes[Trial(method)] for method in methods},
        {n_rows: outcomes[trial].score for n_rows, trial in sizes.items()},
        {
            study: [band_score(trial, outcomes[trial].score, whole, samples) for trial in each]
            for study, each in studies.items()
        },
    )
