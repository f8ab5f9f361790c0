"""Scores of held-out predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from acquisition.arrays import Array
from inference.models.training.samples import Samples


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Predictions for spectra that the model had not seen. With repeats, a row comes again."""

    samples: Samples
    rows: Array
    outputs: Array  # probabilities (rows, classes), or values (rows, 1)
    half_width: Array
    unknown: Array | None

    @property
    def truth(self) -> Array:
        return np.asarray(self.samples.y[self.rows])

    @property
    def best(self) -> Array:
        return self.outputs.argmax(axis=1) if self.samples.classes else self.outputs[:, 0]

    @property
    def weights(self) -> Array:
        return np.asarray(self.samples.weights[self.rows])

    def score(self, chosen: Array | slice = slice(None)) -> float:
        """Balanced accuracy over the classes that are there, or RMSE."""
        truth, best = self.truth[chosen], self.best[chosen]
        if not self.samples.classes:
            return float(np.sqrt(np.mean((best - truth) ** 2)))
        return float(np.mean([np.mean(best[truth == each] == each) for each in np.unique(truth)]))

    def confusion(self) -> Array:
        """Counts, with a row for each true class and a column for each predicted one."""
        n = len(self.samples.classes)
        return np.bincount(self.truth * n + self.best, minlength=n * n).reshape(n, n)

    def roc(self, index: int) -> tuple[Array, Array]:
        """False and true positive rates of one class against the rest."""
        levels = np.unique(-self.outputs[:, index], return_inverse=True)[1]
        is_member = self.truth == index
        false, true = (
            np.cumsum([0, *np.bincount(levels, side)]) / max(side.sum(), 1)
            for side in (~is_member, is_member)
        )
        return false, true

    def reliability(self) -> tuple[Array, Array, Array]:
        """For bins of confidence: the mean confidence, the share that was right, and the weight."""
        confidence = self.outputs.max(axis=1)
        bins = np.minimum(confidence * 10, 9).astype(int)
        weight, confident, right = (
            np.bincount(bins, self.weights * values)[np.unique(bins)]
            for values in (1, confidence, self.best == self.truth)
        )
        return confident / weight, right / weight, weight / weight.sum()

    def summary(self) -> dict[str, Any]:
        scores = self._class_scores() if self.samples.classes else self._value_scores()
        return scores | ({} if self.unknown is None else {"unknown_share": self.unknown.mean()})

    def _class_scores(self) -> dict[str, Any]:
        confusion = self.confusion()
        hits, actual, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
        confidence, right, weight = self.reliability()
        per_class = {
            name: {
                "precision": hits[index] / max(called[index], 1),
                "recall": hits[index] / max(actual[index], 1),
                "f1": 2 * hits[index] / max(actual[index] + called[index], 1),
                "auc": np.trapezoid(*self.roc(index)[::-1]),
                "n_spectra": len(np.unique(self.rows[self.truth == index])),
            }
            for index, name in enumerate(self.samples.classes)
        }
        return {
            "balanced_accuracy": self.score(),
            "accuracy": hits.sum() / actual.sum(),
            "calibration_error": weight @ np.abs(confidence - right),
            "classes": list(self.samples.classes),
            "per_class": per_class,
            "confusion": confusion.tolist(),
        }

    def _value_scores(self) -> dict[str, Any]:
        errors = self.best - self.truth
        return {
            "rmse": self.score(),
            "mae": np.abs(errors).mean(),
            "bias": errors.mean(),
            "r2": 1 - np.mean(errors**2) / self.samples.y.var(),
            "interval_coverage": np.mean(np.abs(errors) <= self.half_width),
        }


def pooled(parts: list[HeldOut]) -> HeldOut:
    def joined(name: str) -> Any:
        columns = [getattr(part, name) for part in parts]
        return None if columns[0] is None else np.concatenate(columns)

    return HeldOut(parts[0].samples, *map(joined, ("rows", "outputs", "half_width", "unknown")))


def describe_score(samples: Samples, score: float) -> str:
    return f"{score:.1%}" if samples.classes else f"{score:.4g}"


def score_name(samples: Samples) -> str:
    return "Balanced accuracy" if samples.classes else "RMSE"
