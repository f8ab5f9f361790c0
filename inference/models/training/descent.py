"""Training a network with Adam, on a GPU if there is one.

Some groups are held out for the first part of the training, which gives the learning curves and
the calibration. The rest of the training is on all the data, so that no batch is wasted.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from acquisition.arrays import Array
from inference.models.cores import Network, OnnxGraph
from inference.models.options import TrainOptions
from inference.models.training.networks import build_network
from inference.models.training.paper import augment, paper_recipe
from inference.models.training.samples import Fit, Samples, others, split
from inference.onnx_export import export_onnx
from inference.torch_device import one_thread, training_device

LEARNING_RATE = 1e-3
BATCH_ROWS = 32
MAX_EPOCHS = 300  # the paper's
DEFAULT_ROWS_SEEN = 80_000  # sets the default number of epochs
HELD_OUT_SHARE_OF_EPOCHS = 0.6
_MAX_POINTS = 512
_N_FOLDS = 5


class _Scaled(nn.Module):
    """The network sees and gives numbers of about unit size, and its user sees the true ones."""

    def __init__(self, network: nn.Module, features: Array, samples: Samples) -> None:
        super().__init__()
        self.network = network
        self._centre = nn.Buffer(torch.tensor(features.mean(axis=0)))
        self._gain = 1 / (float((features - features.mean(axis=0)).std()) or 1.0)
        self.mean, self.deviation = 0.0, 1.0
        if not samples.classes:
            self.mean, self.deviation = float(samples.y.mean()), float(samples.y.std()) or 1.0

    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = self.network((features - self._centre) * self._gain)
        return output * self.deviation + self.mean


def fit_network(method: str, samples: Samples, options: TrainOptions) -> Fit:
    recipe = paper_recipe(samples, _MAX_POINTS)
    features = recipe.apply(samples.spectra)
    n_copies = 2 if options.augment is None else options.augment
    n_epochs = options.epochs or min(
        max(DEFAULT_ROWS_SEEN // (len(samples) * (1 + n_copies)), 5), MAX_EPOCHS
    )
    n_first = max(round(HELD_OUT_SHARE_OF_EPOCHS * n_epochs), 1)
    held = min(split(samples, _N_FOLDS, options.seed), key=len)
    held_out = np.full(samples.targets.shape, np.nan)
    curves: dict[str, list[float]] = {}

    with one_thread(), torch.random.fork_rng(devices=[]):
        torch.manual_seed(options.seed)
        shape = features.shape[1], samples.targets.shape[1]
        model = _Scaled(build_network(method, *shape, options.spline_order), features, samples)
        model.to(training_device())

        def epochs(rows: Array, count: int) -> Iterator[dict[str, float]]:
            enlarged, source = augment(features[rows], n_copies, options.noise_level, options.seed)
            return _descend(model, enlarged, samples[rows[source]], count)

        for training in epochs(others(held, len(samples)), n_first):
            with torch.no_grad():
                scores = model.eval()(_tensor(features[held]))
            held_out[held] = scores.cpu().numpy()
            validation = _measures(model, scores, samples[held])
            for side, measures in (("training", training), ("validation", validation)):
                for name, value in measures.items():
                    curves.setdefault(f"{side} {name}", []).append(value)
        list(epochs(np.arange(len(samples)), n_epochs - n_first))

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "network.onnx"
        example = {"spectrum": torch.tensor(features[:1])}
        export_onnx(model.cpu().eval(), example, ["scores"], {}, path)
        core = Network(recipe, OnnxGraph(path.read_bytes()))
    remark = f"{n_epochs} epochs, with {n_copies} noisy copies of each spectrum"
    return Fit(core, held_out, [remark], curves)


def _descend(
    model: _Scaled, features: Array, samples: Samples, n_epochs: int
) -> Iterator[dict[str, float]]:
    """Yields the measures of the training rows after each epoch."""
    inputs, targets, weights = map(_tensor, (features, samples.targets, samples.weights))
    n_batches = -(-len(inputs) // BATCH_ROWS)
    optimiser = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, max(n_epochs * n_batches, 1))
    seen = torch.empty_like(targets)
    for _ in range(n_epochs):
        model.train()
        for rows in torch.randperm(len(inputs)).to(inputs.device).tensor_split(n_batches):
            scores = model(inputs[rows])
            optimiser.zero_grad()
            _loss(model, scores, targets[rows], weights[rows]).backward()
            optimiser.step()
            schedule.step()
            seen[rows] = scores.detach()
        yield _measures(model, seen, samples)


def _tensor(values: Array) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=training_device())


def _loss(model: _Scaled, scores: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    if scores.shape[1] == 1:
        return ((scores - targets) / model.deviation).square().mean()
    # Smoothing bounds the scores, so that the calibration still holds after further training.
    losses = nn.functional.cross_entropy(scores, targets, reduction="none", label_smoothing=0.02)
    return (weights * losses).mean()


def _measures(model: _Scaled, scores: Tensor, samples: Samples) -> dict[str, float]:
    loss = _loss(model, scores, _tensor(samples.targets), _tensor(samples.weights))
    measures = {"loss": float(loss)}
    if samples.classes:
        is_right = scores.argmax(dim=1).cpu().numpy() == samples.y
        measures["accuracy"] = float(np.average(is_right, weights=samples.weights))
    return measures
