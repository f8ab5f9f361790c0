"""A model trained on a set, with what there is to tell about its training."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs

from inference.models.options import TrainOptions
from inference.models.training.fit import Trained, fit_model
from ramanlive.learning.data.dataset import Dataset
from ramanlive.learning.metrics import HeldOut
from ramanlive.learning.validation import optimism_of


@dataclass(frozen=True, eq=False)
class Training:
    data: Dataset
    trained: Trained

    @property
    def held_out(self) -> HeldOut:
        """The predictions by which the model was chosen and calibrated."""
        scores, task = self.trained.fit.held_out, self.trained.model.task
        rows = np.flatnonzero(np.isfinite(scores).all(axis=1))
        outputs = task.outputs(scores[rows])
        return HeldOut(self.data.samples, rows, outputs, task.half_width(outputs), None)

    @property
    def notices(self) -> list[str]:
        notices = [*filter(None, [optimism_of(self.data)]), *self.data.notices]
        classes = self.data.samples.classes
        if classes and (n_scored := len(np.unique(self.held_out.truth))) < len(classes):
            notices.append(
                f"The held-out spectra cover only {n_scored} of the {len(classes)} classes, so "
                "neither the score nor the confidence can be relied on."
            )
        if n_outliers := len(self.trained.outliers):
            first = self.data.origins[self.trained.outliers[0]]
            notices.append(f"Outliers left out: {n_outliers}, of which the first is {first}.")
        return notices

    def summary(self) -> dict[str, Any]:
        return {
            "model": self.trained.model.method,
            "task": self.data.task,
            "n_spectra": len(self.data.samples),
            "n_groups": len(self.data.batch_names),
            **self.held_out.summary(),
            "optimistic": optimism_of(self.data) is not None,
            "chosen": self.trained.fit.remarks,
            "outliers": [self.data.origins[row] for row in self.trained.outliers],
            "notices": self.notices,
        }


def train_dataset(data: Dataset, method: str, options: TrainOptions) -> Training:
    trained = fit_model(method, data.samples, options)
    model = structs.replace(trained.model, is_descending=data.is_descending)
    return Training(data, replace(trained, model=model))
