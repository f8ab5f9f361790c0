"""The models that can be trained, and what can be set about their training."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from acquisition.errors import UserError

Task = Literal["classifier", "regressor"]

NETWORKS = ("kan-cnn", "cnn", "resnet", "transformer")
CLASSICAL = ("random-forest", "svm", "knn", "boosting")
PEAK_MODELS = ("peak-width", "peak-ratio", "quadratic")
METHODS: dict[Task, tuple[str, ...]] = {
    "classifier": ("auto", "pls", "pca-lda", *NETWORKS, *CLASSICAL, "reservoir"),
    "regressor": ("auto", "pls", *NETWORKS, *CLASSICAL, "reservoir", *PEAK_MODELS),
}
_LIMITS = {
    "seed": (0, 10**9),
    "augment": (0, 50),
    "noise_level": (0, 10),
    "epochs": (1, 10_000),
    "spline_order": (1, 20),
}


@dataclass(frozen=True)
class TrainOptions:
    seed: int = 0
    keep_outliers: bool = False  # skip the rejection by robust PCA
    # For the models of the spore paper.
    augment: int | None = None  # noisy copies of each spectrum: 2 for a network, otherwise 0
    noise_level: float = 0.1  # as a share of the standard deviation at each wavenumber
    epochs: int | None = None  # by default, fewer for a larger set
    spline_order: int = 10
    # For the peak models of the ssDNA paper: adenine's ring breathing, and the phosphate backbone.
    band_cm1: tuple[float, float] = (680.0, 770.0)
    reference_band_cm1: tuple[float, float] = (1050.0, 1150.0)

    def __post_init__(self) -> None:
        for name, (low, high) in _LIMITS.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                option = "--" + name.replace("_", "-")
                raise UserError(f"{option} is {value}. Give a number from {low} to {high}.")


def task_of(methods: Sequence[str]) -> Task | None:
    """The task, if these models can do only one."""
    tasks = [task for task, known in METHODS.items() if set(methods) <= set(known)]
    return tasks[0] if len(tasks) == 1 else None


def check_method(method: str, task: Task | None) -> None:
    known = METHODS[task] if task else dict.fromkeys(chain(*METHODS.values()))
    if method not in known:
        raise UserError(
            f"There is no {task or 'model'} named {method!r}. Give --model one of: "
            f"{', '.join(known)}."
        )
