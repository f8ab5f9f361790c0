"""The models that can be trained, and what can be set about their training."""

from dataclasses import dataclass
from typing import Literal

Task = Literal["classifier", "regressor"]

NETWORKS = ("kan-cnn", "cnn", "resnet", "transformer")
CLASSICAL = ("random-forest", "svm", "knn", "boosting")
PEAK_MODELS = ("peak-width", "peak-ratio", "quadratic")
METHODS: dict[Task, tuple[str, ...]] = {
    "classifier": ("auto", "pls", "pca-lda", *NETWORKS, *CLASSICAL, "reservoir"),
    "regressor": ("auto", "pls", *NETWORKS, *CLASSICAL, "reservoir", *PEAK_MODELS),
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
