"""Fits the Siamese network to labelled events."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from acquisition.arrays import Array
from inference.correlation.examples import UNLABELLED, Example
from inference.correlation.siamese import SiameseNetwork
from inference.correlation.traces import N_CHANNELS, WINDOW_FRAMES
from inference.torch_device import training_device


@dataclass(frozen=True)
class Schedule:
    n_steps: int
    learning_rate: float
    batch_windows: int  # of single tracks, padding included


@dataclass(frozen=True, eq=False)
class _Batch:
    described: Tensor
    pearson: Tensor
    labels: Tensor


def fit(
    network: SiameseNetwork,
    examples: Sequence[Example],
    schedule: Schedule,
    rng: np.random.Generator,
    advance: Callable[[], None],
) -> None:
    """Train in place, on a GPU if there is one. `advance` is called after each step."""
    device = training_device()
    batches = _batches(examples, schedule.batch_windows, rng, device)
    network.to(device)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=1e-3, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, schedule.learning_rate, schedule.n_steps + 1, pct_start=0.1
    )
    order: list[int] = []
    for _ in range(schedule.n_steps):
        order = order or rng.permutation(len(batches)).tolist()
        batch = batches[order.pop()]
        alone, combined = network(batch.described.float(), batch.pearson)
        loss = _loss(combined, batch.labels) + 0.5 * _loss(alone, batch.labels)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        rates.step()
        advance()
    network.cpu()


def hits(network: SiameseNetwork, examples: Sequence[Example]) -> Array:
    """Whether `combined` is right, for each labelled pair in no particular order."""
    right = []
    for batch in _batches(examples, 512, np.random.default_rng(0), torch.device("cpu")):
        with torch.no_grad():
            best = network(batch.described.float(), batch.pearson)[1].argmax(dim=-1)
        right.append((best == batch.labels)[batch.labels != UNLABELLED].numpy())
    return np.concatenate(right)


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    # Smoothing keeps the confidence short of 1: a tracker can always have swapped two lines.
    return cross_entropy(
        logits.flatten(0, 2), labels.flatten().long(), ignore_index=UNLABELLED, label_smoothing=2e-3
    )


def _batches(
    examples: Sequence[Example], batch_windows: int, rng: np.random.Generator, device: torch.device
) -> list[_Batch]:
    """Examples of like size go together, so that little of a batch is padding."""
    shapes = [example.described.shape[:2] for example in examples]
    groups: list[list[int]] = [[]]
    for index in sorted(rng.permutation(len(examples)).tolist(), key=shapes.__getitem__):
        n_windows, n_tracks = shapes[index]
        group = groups[-1]
        full = (len(group) + 1) * n_windows * n_tracks > batch_windows
        if group and (full or shapes[group[0]][0] != n_windows):
            groups.append([])
        groups[-1].append(index)
    return [_pad(examples, group, device) for group in groups]


def _pad(examples: Sequence[Example], members: list[int], device: torch.device) -> _Batch:
    n_windows, most = examples[members[-1]].described.shape[:2]
    described = np.zeros((len(members), n_windows, most, N_CHANNELS, WINDOW_FRAMES), np.float16)
    pearson = np.zeros((len(members), most, most), np.float32)
    labels = np.full((len(members), most, most), UNLABELLED, np.int8)
    for row, member in enumerate(members):
        example = examples[member]
        n_tracks = len(example.labels)
        described[row, :, :n_tracks] = example.described
        pearson[row, :n_tracks, :n_tracks] = example.pearson
        labels[row, :n_tracks, :n_tracks] = example.labels
    return _Batch(*(torch.from_numpy(a).to(device) for a in (described, pearson, labels)))
