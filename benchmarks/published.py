"""The published picocavity detector in plain torch and SciPy: the baseline for tracking.py.

It is written from the method's description. It works on a finished scan, and its autoencoder is
trained on scans that are known to hold no picocavity.
"""

import numpy as np
import torch
from scipy import interpolate, ndimage, signal
from torch import nn

from inference.tracking.results import PEAK

X_CM1 = np.linspace(268, 1609.4, 512)
OFFSET_COUNTS = 300
BATCH_FRAMES = 500
MERGE_BINS = 5
SQUARE = np.ones((3, 3), bool)


def resample(axis, counts):
    """Cubic, onto the method's 512 bins. Bins that the axis does not reach repeat its end."""
    x = X_CM1.clip(axis.values[0], axis.values[-1])
    return interpolate.CubicSpline(axis.values, counts - float(OFFSET_COUNTS), axis=1)(x)


def scaled(spectra, like):
    return ((spectra - like.min()) / np.ptp(like)).astype(np.float32)


def autoencoder():
    def block(n_in, n_out, size):
        convolution = nn.Conv1d(n_in, n_out, size, padding="same")
        return [convolution, nn.BatchNorm1d(n_out), nn.LeakyReLU(0.3)]

    layers = [nn.Unflatten(1, (1, 512))]
    for shape in ((1, 16, 15), (16, 32, 11), (32, 64, 7), (64, 128, 3)):
        layers += [*block(*shape), nn.MaxPool1d(2)]
    layers += [nn.Flatten(), nn.Linear(4096, 32), nn.Linear(32, 4096), nn.Unflatten(1, (128, 32))]
    for shape in ((128, 64, 3), (64, 32, 7), (32, 16, 11)):
        layers += [nn.Upsample(scale_factor=2), *block(*shape)]
    layers += [nn.Upsample(scale_factor=2), nn.Conv1d(16, 1, 15, padding="same"), nn.Flatten()]
    return nn.Sequential(*layers)


def train(quiet_scans, n_steps):
    """`quiet_scans` are (axis, counts)."""
    torch.manual_seed(0)
    resampled = [resample(*scan) for scan in quiet_scans]
    frames = torch.from_numpy(np.concatenate([scaled(each, each) for each in resampled]))
    network = autoencoder()
    optimiser = torch.optim.Adam(network.parameters())
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, n_steps + 1)
    for _ in range(n_steps):
        batch = frames[torch.randint(len(frames), (32,))]
        optimiser.zero_grad()
        nn.functional.mse_loss(network(batch), batch).backward()
        optimiser.step()
        rates.step()
    return network.eval()


def detect(network, axis, counts, true_background=None):
    """PEAK rows with frame, track and position. A true background replaces the autoencoder."""
    resampled = resample(axis, counts)
    spectra = scaled(resampled, resampled)
    if true_background is None:
        with torch.no_grad():
            batches = torch.from_numpy(spectra).split(BATCH_FRAMES)
            background = torch.cat([network(batch) for batch in batches]).numpy()
    else:
        background = scaled(resample(axis, true_background), resampled)
    residual = signal.savgol_filter(spectra - background, 7, 2, axis=0)
    return _tracks(_mask(np.maximum(residual - 0.05 * spectra.std(), 0)))


def _mask(residual):
    found = ndimage.binary_opening(residual > np.percentile(residual, 98), SQUARE)
    already_hit = found.any(axis=1, keepdims=True) & found.any(axis=0)
    found |= ndimage.binary_opening((residual > np.percentile(residual, 96)) & already_hit, SQUARE)
    by_frame, by_bin = (
        _above_own_percentile(residual, found),
        _above_own_percentile(residual.T, found.T),
    )
    return found | ndimage.binary_opening(by_frame | by_bin.T, SQUARE)


def _above_own_percentile(rows, found):
    """From the 96th in rows with few hits to the 90th in the row with most."""
    n_hits = found.sum(axis=1)
    share = 0.96 - 0.06 * n_hits / max(n_hits.max(), 1)
    limits = np.sort(rows)[np.arange(len(rows)), (share * (rows.shape[1] - 1)).astype(int)]
    return (rows > limits[:, None]) & (n_hits > 0)[:, None]


def _tracks(mask):
    """Connected components, merged where they run side by side."""
    labels, _ = ndimage.label(mask, SQUARE)
    tracks = []  # each maps a frame to its first and last bin
    for number, (frames, bins) in enumerate(ndimage.find_objects(labels), 1):
        inside = labels[frames, bins] == number
        first = bins.start + inside.argmax(axis=1)
        last = bins.stop - 1 - inside[:, ::-1].argmax(axis=1)
        edges = dict(
            zip(range(frames.start, frames.stop), zip(first, last, strict=True), strict=True)
        )
        for track in tracks:
            shared = track.keys() & edges.keys()
            if (
                shared
                and np.mean([abs(sum(track[f]) - sum(edges[f])) / 2 for f in shared]) <= MERGE_BINS
            ):
                for frame, pair in edges.items():
                    both = (*track.get(frame, ()), *pair)
                    track[frame] = min(both), max(both)
                break
        else:
            tracks.append(edges)
    rows = [(f, n, sum(pair) / 2) for n, track in enumerate(tracks) for f, pair in track.items()]
    peaks = np.zeros(len(rows), PEAK)
    peaks["frame"], peaks["track"], middle = np.reshape(rows, (-1, 3)).T
    peaks["position"] = np.interp(middle, np.arange(len(X_CM1)), X_CM1)
    return peaks
