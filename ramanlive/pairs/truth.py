"""Tracks simulated scans, and tells which true line each track followed."""

import numpy as np

from acquisition.arrays import Array
from acquisition.axis import Axis
from inference.block import Block
from inference.tracking.results import Tracking
from inference.tracking.settings import TrackingSettings
from inference.tracking.tracker import Tracker

GATE_CM1 = 5.0


def track_scan(axis: Axis, counts: Array) -> list[tuple[Block, Tracking]]:
    """The scan as one block, and then its end."""
    tracker = Tracker(axis, TrackingSettings())
    spectra = counts.astype(np.float32)
    time_s, flags = np.zeros(len(counts)), np.zeros(len(counts), np.uint8)
    block = Block(0, spectra, time_s, flags)
    end = Block(len(counts), spectra[:0], time_s[:0], flags[:0])
    return [(block, tracker.process(block)), (end, tracker.finish())]


def true_line(peaks: Array, truth: Array) -> Array:
    """TRUTH rows of the line that most of one track's peaks lie on; none for a false track."""
    rows = truth[np.isin(truth["frame"], peaks["frame"])]
    peaks = peaks[np.argsort(peaks["frame"])]
    found = peaks["position"][np.searchsorted(peaks["frame"], rows["frame"])]
    hits = np.bincount(rows["line"][np.abs(rows["position"] - found) <= GATE_CM1], minlength=1)
    return np.asarray(rows[(rows["line"] == hits.argmax()) & (hits.max() > len(peaks) / 2)])


def true_sign(a: Array, b: Array) -> int:
    """How two results of `true_line` move together. A false track is related to nothing."""
    if not len(a) or not len(b) or a["event"][0] != b["event"][0]:
        return 0
    return int(a["coupling"][0] * b["coupling"][0])
