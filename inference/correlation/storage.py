"""Moves the torch network to and from the ONNX files that live processes run."""

from pathlib import Path

import msgspec
import torch
from torch import Tensor, nn

from acquisition.formats.document import write_document
from inference.correlation.network import ARM, CARD, HEAD, Card, graph_digests, read_card
from inference.correlation.siamese import N_LEARNT_SUMS, SiameseNetwork
from inference.correlation.traces import N_CHANNELS, N_PARTS, WINDOW_FRAMES
from inference.onnx_export import export_onnx, read_weights


class _WindowArm(nn.Module):
    def __init__(self, network: SiameseNetwork) -> None:
        super().__init__()
        self.arm = network.arm

    def forward(self, described: Tensor) -> Tensor:
        sums: Tensor = self.arm(described[None], N_PARTS)[0]
        return sums


class _EventHead(nn.Module):
    def __init__(self, network: SiameseNetwork) -> None:
        super().__init__()
        self.head = network.head

    def forward(self, sums: Tensor, pearson: Tensor) -> tuple[Tensor, ...]:
        return tuple(logits[0].softmax(dim=-1) for logits in self.head(sums[None], pearson[None]))


def save_network(network: SiameseNetwork, card: Card, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    window = {"described": torch.zeros(3, N_CHANNELS, WINDOW_FRAMES)}
    export_onnx(_WindowArm(network), window, ["sums"], {"described": [0]}, folder / ARM)
    event = {"sums": torch.zeros(3, 3, N_LEARNT_SUMS), "pearson": torch.zeros(3, 3)}
    free_axes = {name: [0, 1] for name in event}
    export_onnx(_EventHead(network), event, ["siamese", "combined"], free_axes, folder / HEAD)
    write_document(folder / CARD, msgspec.structs.replace(card, sha256=graph_digests(folder)))


def load_network(folder: Path) -> SiameseNetwork:
    read_card(folder)
    network = SiameseNetwork()
    network.load_state_dict(read_weights(folder / ARM) | read_weights(folder / HEAD))
    return network
