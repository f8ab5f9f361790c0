"""Labelled events, in the form that the network is trained on."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from acquisition.arrays import Array
from inference.correlation.history import MIN_SHARED_FRAMES
from inference.correlation.sums import N, pearson, plain_sums
from inference.correlation.traces import WINDOW_FRAMES, describe

UNLABELLED = -1
# Evidence stops growing here, so that a faint relation does not count just for lasting long.
LONGEST_FRAMES = 6 * WINDOW_FRAMES


@dataclass(frozen=True, eq=False)
class Example:
    described: Array  # float16 (windows, tracks, channels, frames)
    pearson: Array  # float32 (tracks, tracks)
    labels: Array  # int8 (tracks, tracks): an index into LABELS above the diagonal, or UNLABELLED


@dataclass(frozen=True, eq=False)
class LabelledPair:
    tracks: tuple[Hashable, Hashable]  # each unique among all files and scans
    example: Example  # with the event's other tracks, unlabelled


def n_labelled(examples: Iterable[Example]) -> int:
    return sum(int((example.labels != UNLABELLED).sum()) for example in examples)


def labels_from_signs(signs: Array) -> Array:
    return np.select([signs > 0, signs < 0], [0, 1], 2)


def make_example(traces: Array, labels: Array) -> Example:
    """From (tracks, 3, frames) traces. Pairs that share too few frames lose their label."""
    n_windows = -(-traces.shape[2] // WINDOW_FRAMES)
    padded = np.full((*traces.shape[:2], n_windows * WINDOW_FRAMES), np.nan)
    padded[..., : traces.shape[2]] = traces
    windows = [np.ascontiguousarray(window) for window in np.split(padded, n_windows, axis=2)]
    described = [describe(window) for window in windows]
    sums = np.sum(list(map(plain_sums, windows, described, strict=True)), axis=(0, 3))
    usable = np.triu(sums[..., N] >= MIN_SHARED_FRAMES, 1)
    return Example(
        np.array(described, np.float16),
        pearson(sums).astype(np.float32),
        np.where(usable, labels, UNLABELLED).astype(np.int8),
    )
