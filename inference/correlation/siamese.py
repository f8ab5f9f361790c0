"""The Siamese network in torch, for training. Live processes run its ONNX export.

Mirroring one track must swap `correlated` with `anticorrelated` and change nothing else. That is
built in, not learnt: "signed" values change sign with a track, and "even" values do not.
"""

import torch
from torch import Tensor, nn

from inference.correlation.examples import LONGEST_FRAMES
from inference.correlation.traces import N_CHANNELS, N_SIGNED, SEEN, WINDOW_FRAMES

N_MOTIONS = 6  # filtered versions of a track's motion, which the arm learns
N_QUALITIES = 4
N_LEARNT_SUMS = 3 * N_MOTIONS + N_QUALITIES + 1
WIDTH = 16
HEAD_WIDTH = 32
N_MESSAGES = 6


class Arm(nn.Module):
    """The convolutions that both tracks of a pair share, run once for each track and window."""

    def __init__(self) -> None:
        super().__init__()
        self.context = nn.Sequential(
            nn.Conv1d(N_CHANNELS - N_SIGNED, WIDTH, 5, padding=2),
            nn.LeakyReLU(0.3),
            nn.Conv1d(WIDTH, WIDTH, 3, padding=3, dilation=3),
            nn.LeakyReLU(0.3),
            nn.Conv1d(WIDTH, 2 * N_SIGNED + WIDTH + N_QUALITIES, 1),
            nn.Sigmoid(),
        )
        self.filters = nn.Conv1d(2 * N_SIGNED, WIDTH, 13, padding=6, bias=False)
        self.mixer = nn.Conv1d(WIDTH, N_MOTIONS, 3, padding=1, bias=False)

    def forward(self, described: Tensor, n_parts: int = 1) -> Tensor:
        """(windows, tracks, channels, frames) to (windows, tracks, tracks, parts, sums)."""
        tracks = described.flatten(0, 1)
        signed, even = tracks.split([N_SIGNED, N_CHANNELS - N_SIGNED], dim=1)
        seen = tracks[:, SEEN : SEEN + 1]
        # How far to trust each frame, and which filters suit this track's noise and memory.
        trust, choice, quality = self.context(even).split([2 * N_SIGNED, WIDTH, N_QUALITIES], dim=1)
        filtered = self.filters(4 * trust * torch.cat([signed, signed], dim=1))
        motion = 4 * seen * self.mixer(choice * torch.tanh(filtered))
        power = motion * motion
        mine = torch.cat([motion, power, power, seen * quality, seen], dim=1)
        yours = torch.cat([motion, power, seen.repeat(1, N_MOTIONS + N_QUALITIES + 1, 1)], dim=1)
        shape = (described.shape[0], -1, N_LEARNT_SUMS, n_parts, WINDOW_FRAMES // n_parts)
        mine, yours = mine.reshape(shape), yours.reshape(shape)
        sums = mine.permute(0, 3, 2, 1, 4) @ yours.permute(0, 3, 2, 4, 1)
        return sums.permute(0, 3, 4, 1, 2)


class Mirrored(nn.Module):
    """A small perceptron, shown a pair both as it is and with one track mirrored."""

    def __init__(self, n_signed: int, n_even: int, n_out: int) -> None:
        super().__init__()
        self.signed = nn.Linear(n_signed, HEAD_WIDTH, bias=False)
        self.even = nn.Linear(n_even, HEAD_WIDTH)
        self.rest = nn.Sequential(
            nn.LeakyReLU(0.1),
            nn.Linear(HEAD_WIDTH, HEAD_WIDTH),
            nn.LeakyReLU(0.1),
            nn.Linear(HEAD_WIDTH, n_out),
        )

    def forward(self, signed: Tensor, even: Tensor) -> tuple[Tensor, Tensor]:
        """New signed and even values. The first of each make the pair's logits."""
        signed, even = self.signed(signed), self.even(even)
        plain, mirrored = self.rest(even + signed), self.rest(even - signed)
        return plain - mirrored, plain + mirrored


class Head(nn.Module):
    """Judges each pair from its sums: alone, and then with Pearson's r and the other lines."""

    def __init__(self) -> None:
        super().__init__()
        n_even = 2 * (N_MOTIONS + N_QUALITIES) + 1
        self.alone = Mirrored(2 * N_MOTIONS, n_even, 1 + N_MESSAGES)
        n_signed = 1 + 3 * N_MESSAGES + 1
        self.combined = Mirrored(n_signed, 1 + 3 * N_MESSAGES + 1, 1)

    def forward(self, sums: Tensor, pearson: Tensor) -> tuple[Tensor, Tensor]:
        """Two sets of (events, tracks, tracks, LABELS) logits: `siamese` and `combined`."""
        n_frames = sums[..., -1:]
        means = sums / n_frames.clamp(min=1)
        product, joint, power, quality, _ = means.split([N_MOTIONS] * 3 + [N_QUALITIES, 1], dim=-1)
        counted = n_frames.clamp(1, LONGEST_FRAMES) / WINDOW_FRAMES
        size = torch.sqrt(power + 1e-4)
        r = product / (size * size.transpose(1, 2))
        # This one is scaled by its own scatter, so a single shared jump cannot make it large.
        z = product * torch.sqrt(counted / (joint + 1e-6))
        own = torch.cat([size, 4 * quality], dim=-1)
        other = own.transpose(1, 2)
        even = torch.cat([own + other, (own - other).abs(), counted.log()], dim=-1)
        signed, even = self.alone(3 * torch.cat([r, z], dim=-1), even)

        index = torch.arange(sums.shape[1], device=sums.device)
        linked = (n_frames > 0.5).float() * (index[:, None] != index)[..., None].float()
        votes, doubts = linked * torch.tanh(signed[..., 1:]), linked * torch.sigmoid(even[..., 1:])
        n_witnesses = _through_third(linked, linked) + 1
        vote = _through_third(votes, votes)
        doubt = _through_third(doubts, doubts.flip(-1))
        doubt = doubt + doubt.transpose(1, 2)
        signed_in = [signed, 3 * pearson[..., None], 3 * vote / n_witnesses, torch.tanh(vote)]
        even_in = [even, 3 * doubt / n_witnesses, torch.tanh(doubt), n_witnesses.log()]
        more_signed, more_even = self.combined(torch.cat(signed_in, -1), torch.cat(even_in, -1))
        signed, even = signed[..., :1], even[..., :1]
        return _logits(signed, even), _logits(signed + more_signed, even + more_even)


def _through_third(left: Tensor, right: Tensor) -> Tensor:
    """For each pair (a, b), the sum over tracks c of left[a, c] * right[c, b]."""
    return (left.permute(0, 3, 1, 2) @ right.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


def _logits(signed: Tensor, even: Tensor) -> Tensor:
    return torch.cat([signed, -signed, even], dim=-1)


class SiameseNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.arm = Arm()
        self.head = Head()

    def forward(self, described: Tensor, pearson: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of (events, windows, tracks, channels, frames), pooled over the windows."""
        sums = self.arm(described.flatten(0, 1)).unflatten(0, described.shape[:2]).sum(dim=(1, 4))
        logits: tuple[Tensor, Tensor] = self.head(sums, pearson)
        return logits
