"""Runs the tracker on arrays, and scores its peaks against the truth."""

from collections import Counter
from dataclasses import astuple, dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from acquisition.items import Frames, Scan
from inference.screening import screen
from inference.tracking.settings import TrackingSettings
from inference.tracking.tracker import Tracker

GATE_CM1 = 5.0
REQUIRED_SNR = 2.0  # a fainter line need not be found, and finding it is no error


class Tracked:
    """All that the tracker said of one scan."""

    def __init__(self, axis, counts, block_frames=250, background=None, saturation=None):
        scan = Scan(axis, saturation_counts=saturation)
        frames = Frames(counts, 0.037 * np.arange(len(counts)))
        tracker = Tracker(axis, TrackingSettings(background=background))
        self.blocks = [
            tracker.process(screen(frames[first : first + block_frames], scan, first))
            for first in range(0, len(counts), block_frames)
        ]
        self.blocks.append(tracker.finish())
        self.peaks = np.concatenate([block.peaks for block in self.blocks])
        self.events = list({e.event: e for block in self.blocks for e in block.events}.values())
        self.notices = [notice for block in self.blocks for notice in block.notices]
        self.n_tracks = len(np.unique(self.peaks["track"]))

    @property
    def residual(self):
        return np.concatenate([block.residual for block in self.blocks])


@dataclass(frozen=True)
class Score:
    n_required: int = 0
    n_found: int = 0
    n_right: int = 0  # found peaks that are true
    n_hits: int = 0  # required peaks that were found
    n_on_main_track: int = 0
    squared_error: float = 0.0

    def __add__(self, other):
        return Score(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def recall(self):
        return self.n_hits / max(self.n_required, 1)

    @property
    def precision(self):
        return self.n_right / max(self.n_found, 1)

    @property
    def f1(self):
        return 2 * self.recall * self.precision / (self.recall + self.precision or 1)

    @property
    def error_cm1(self):
        return (self.squared_error / max(self.n_hits, 1)) ** 0.5

    @property
    def continuity(self):
        """The share of a line's found peaks that lie on its one main track."""
        return self.n_on_main_track / max(self.n_hits, 1)


def score(truth, peaks):
    """In each frame, true and found peaks are paired one to one within the gate."""
    pairs = [np.empty((0, 2), int)]
    for frame in np.intersect1d(truth["frame"], peaks["frame"]):
        true, found = (np.flatnonzero(rows["frame"] == frame) for rows in (truth, peaks))
        apart = np.abs(np.subtract.outer(truth["position"][true], peaks["position"][found]))
        i, j = linear_sum_assignment(apart + 1e6 * (apart > GATE_CM1))
        pairs.append(np.column_stack([true[i], found[j]])[apart[i, j] <= GATE_CM1])
    true, found = np.concatenate(pairs).T
    is_required = truth["snr"] >= REQUIRED_SNR
    hit, by = truth[true[is_required[true]]], peaks[found[is_required[true]]]
    links = Counter(zip(hit["line"].tolist(), by["track"].tolist(), strict=True))
    longest = {line: n for (line, _), n in reversed(links.most_common())}
    return Score(
        n_required=int(is_required.sum()),
        n_found=len(peaks),
        n_right=len(found),
        n_hits=len(hit),
        n_on_main_track=sum(longest.values()),
        squared_error=float(np.sum((hit["position"] - by["position"]) ** 2)),
    )
