"""The spore paper's networks. Each takes (batch, points) and gives (batch, outputs)."""

import torch
from torch import Tensor, nn

from inference.models.training.kan import KanLayer

_DENSE, _HIDDEN = 64, 32
_PATCH_POINTS, _TOKEN_SIZE, _N_HEADS = 16, 48, 4


def build_network(method: str, n_points: int, n_outputs: int, spline_order: int) -> nn.Module:
    if method == "transformer":
        return _Transformer(n_points, n_outputs)
    if method == "resnet":
        return _resnet(n_points, n_outputs)
    head: list[nn.Module] = [
        KanLayer(_DENSE, _HIDDEN, spline_order),
        KanLayer(_HIDDEN, n_outputs, spline_order),
    ]
    if method == "cnn":
        head = [nn.ReLU(), nn.Linear(_DENSE, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, n_outputs)]
    return nn.Sequential(_Convolutions(), nn.Linear(64 * (n_points // 4), _DENSE), *head)


class _Convolutions(nn.Module):
    """As images one pixel high with their channels last, which torch trains twice as fast."""

    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.Sequential(
            *(nn.Conv2d(1, 16, (1, 3), padding=(0, 1)), nn.MaxPool2d((1, 2)), nn.ReLU()),
            *(nn.Conv2d(16, 64, (1, 3), padding=(0, 1)), nn.MaxPool2d((1, 2)), nn.ReLU()),
        ).to(memory_format=torch.channels_last)

    def forward(self, spectra: Tensor) -> Tensor:
        images: Tensor = self.stages(spectra[:, None, None])
        return images.permute(0, 2, 3, 1).flatten(1)


class _Residual(nn.Module):
    """Halves the length."""

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        self.main = nn.Sequential(
            *(nn.Conv1d(n_in, n_out, 5, stride=2, padding=2), nn.BatchNorm1d(n_out), nn.ReLU()),
            *(nn.Conv1d(n_out, n_out, 5, padding=2), nn.BatchNorm1d(n_out)),
        )
        self.shortcut = nn.Conv1d(n_in, n_out, 1, stride=2)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.main(x) + self.shortcut(x))


def _resnet(n_points: int, n_outputs: int) -> nn.Module:
    """Flattened at the end and not pooled, since a band means nothing without its position."""
    return nn.Sequential(
        nn.Unflatten(1, (1, n_points)),
        *(nn.Conv1d(1, 16, 7, stride=2, padding=3), nn.ReLU()),
        *(_Residual(16, 16), _Residual(16, 32), _Residual(32, 32)),
        nn.Flatten(),
        nn.Linear(32 * -(-n_points // 16), n_outputs),
    )


class _Attention(nn.Module):
    """One pre-norm encoder layer. Torch's own has a fused path that ONNX cannot express."""

    def __init__(self) -> None:
        super().__init__()
        self.to_heads = nn.Sequential(
            nn.LayerNorm(_TOKEN_SIZE),
            nn.Linear(_TOKEN_SIZE, 3 * _TOKEN_SIZE),
            nn.Unflatten(2, (3, _N_HEADS, _TOKEN_SIZE // _N_HEADS)),
        )
        self.from_heads = nn.Linear(_TOKEN_SIZE, _TOKEN_SIZE)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(_TOKEN_SIZE),
            nn.Linear(_TOKEN_SIZE, 2 * _TOKEN_SIZE),
            nn.ReLU(),
            nn.Linear(2 * _TOKEN_SIZE, _TOKEN_SIZE),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.to_heads(tokens).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens + self.from_heads(attended.transpose(1, 2).flatten(2))
        output: Tensor = tokens + self.feed_forward(tokens)
        return output


class _Transformer(nn.Module):
    def __init__(self, n_points: int, n_outputs: int) -> None:
        super().__init__()
        n_tokens = n_points // _PATCH_POINTS + 1
        self.patches = nn.Conv1d(
            1, _TOKEN_SIZE, _PATCH_POINTS, stride=_PATCH_POINTS, padding=_PATCH_POINTS // 2
        )
        self.positions = nn.Parameter(0.5 * torch.randn(n_tokens, _TOKEN_SIZE))
        self.encoder = nn.Sequential(_Attention(), _Attention(), nn.LayerNorm(_TOKEN_SIZE))
        self.head = nn.Linear(_TOKEN_SIZE, n_outputs)

    def forward(self, spectra: Tensor) -> Tensor:
        tokens = self.patches(spectra[:, None]).transpose(1, 2) + self.positions
        output: Tensor = self.head(self.encoder(tokens).mean(dim=1))
        return output
