"""Fits the autoencoder to examples, and stores it."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from acquisition.arrays import Array
from inference.background.autoencoder import N_CHANNELS, NETWORK_FILE
from inference.background.network import Network
from inference.onnx_export import export_onnx, read_weights
from inference.torch_device import training_device

LINE_TARGET = 0.9  # asinh(1): a line that is as tall as the error of its height in one frame


def new_network(start_from: Path | None) -> Network:
    """Untrained, or with the weights of the model in the folder `start_from`."""
    torch.manual_seed(0)
    network = Network()
    if start_from is not None:
        network.load_state_dict(read_weights(start_from / NETWORK_FILE))
    return network


def fit(
    network: Network,
    examples: Array,
    n_steps: int,
    batch_size: int,
    learning_rate: float,
    advance: Callable[[], None],
) -> None:
    """Train in place, on a GPU if there is one. `advance` is called after each step."""
    device = training_device()
    stored = torch.from_numpy(examples).to(device)
    network.to(device).train()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.01, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, learning_rate, n_steps + 1, pct_start=0.1
    )
    for _ in range(n_steps):
        batch = stored[torch.randint(len(stored), (batch_size,), device=device)].float()
        optimiser.zero_grad()
        _loss(network(batch[:, :N_CHANNELS]), batch[:, N_CHANNELS]).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        rates.step()
        advance()
    network.cpu()


def _loss(output: Tensor, target: Tensor) -> Tensor:
    """The Gaussian likelihood, so that the spread is honest.

    Each point is weighted by its spread, or the many empty ones would take all the effort
    (Seitzer et al., "On the pitfalls of heteroscedastic uncertainty estimation", 2022).
    """
    mean, spread, log_odds = output.unbind(dim=1)
    surprise = 0.5 * ((target - mean) / spread) ** 2 + spread.log()
    is_line = (target > LINE_TARGET).float()
    return (surprise * spread.detach()).mean() + binary_cross_entropy_with_logits(log_odds, is_line)


def save_network(network: Network, folder: Path) -> None:
    example = {"described": torch.zeros(1, N_CHANNELS, 64)}
    export_onnx(network, example, ["hidden"], {"described": [2]}, folder / NETWORK_FILE)
