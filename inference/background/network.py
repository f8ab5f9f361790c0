"""The convolutional autoencoder in torch, for training. Live processes run its ONNX export."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from inference.background.autoencoder import N_CHANNELS

FILTERS = (16, 24, 32, 48)  # at each level; every level halves the length
LEAST_SPREAD = 0.03  # so that the loss gains nothing from ever more certainty about empty stretches


def _convolution(n_in: int, n_out: int, size: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv1d(n_in, n_out, size, stride, size // 2), nn.LeakyReLU(0.1))


class Network(nn.Module):
    """An encoder and decoder with skip connections. It has no dense layer, so any axis will do."""

    def __init__(self) -> None:
        super().__init__()
        levels = list(pairwise(FILTERS))
        self.first = nn.Sequential(
            _convolution(N_CHANNELS, 2 * FILTERS[0], 1), _convolution(2 * FILTERS[0], FILTERS[0], 3)
        )
        self.encoder = nn.ModuleList(
            nn.Sequential(_convolution(fine, coarse, 5, 2), _convolution(coarse, coarse, 3))
            for fine, coarse in levels
        )
        # Lines come in company: one that is plain anywhere makes a doubtful one likelier.
        self.company = _convolution(FILTERS[-1], FILTERS[-1], 1)
        self.widen = nn.ModuleList(
            nn.ConvTranspose1d(coarse, fine, 2, 2) for fine, coarse in levels
        )
        self.decoder = nn.ModuleList(_convolution(fine, fine, 3) for fine, _ in levels)
        self.last = nn.Conv1d(FILTERS[0], 3, 3, padding=1)

    def forward(self, described: Tensor) -> Tensor:
        """(scans, N_CHANNELS, points) to (scans, 3, points).

        Those are the mean and spread of asinh(hidden lines), and the log odds that there is one.
        """
        values, skipped = self.first(described), []
        for encode in self.encoder:
            skipped.append(values)
            values = encode(values)
        values = values + self.company(values.amax(dim=2, keepdim=True))
        for level in reversed(range(len(skipped))):
            values = self.decoder[level](self.widen[level](values) + skipped[level])
        mean, spread, log_odds = self.last(values).unbind(dim=1)
        return torch.stack([mean, functional.softplus(spread) + LEAST_SPREAD, 4 * log_odds], dim=1)
