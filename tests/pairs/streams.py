"""Made-up tracker output, so that pairs are tested on tracks whose motion is known."""

import numpy as np

from acquisition.axis import Axis
from inference.block import Block, Flag
from inference.correlation.correlator import Correlator
from inference.correlation.settings import CorrelationSettings
from inference.tracking.results import LATE_FRAMES, PEAK, Event, Tracking
from simulators.scenes.picocavity.events import wander

AXIS = Axis(np.linspace(300, 1800, 750), "cm-1")
QUIET_FRAMES = 30


def moving_lines(seed, couplings, n_frames, noise_cm1=0.3):
    """(frames, lines) positions. `couplings` is (lines,), or (frames, lines) if they change."""
    rng = np.random.default_rng(seed)
    couplings = np.asarray(couplings)
    n_lines = couplings.shape[-1]
    paths = wander(rng, (n_frames, n_lines + 1), 6)
    common, own = paths[:, :1], paths[:, 1:]
    motion = np.where(couplings == 0, own, 0.95 * couplings * common + 0.3 * own)
    return np.linspace(600, 1600, n_lines) + 3 * motion + rng.normal(0, noise_cm1, own.shape)


def to_peaks(positions, first_frame=0, event=0, first_track=0):
    """PEAK rows, of the positions that are not NaN."""
    frames, lines = np.nonzero(~np.isnan(positions))
    peaks = np.zeros(len(frames), PEAK)
    peaks["frame"], peaks["track"] = first_frame + frames, first_track + lines
    peaks["position"], peaks["event"] = positions[frames, lines], event
    peaks["height"], peaks["fwhm"], peaks["snr"] = 100, 8, 8
    return peaks


def residual_of(peaks, n_frames, axis=AXIS):
    residual = np.random.default_rng(0).normal(0, 10, (n_frames, len(axis)))
    shapes = np.exp(-2.77 * ((axis.values - peaks["position"][:, None]) / 8) ** 2)
    np.add.at(residual, peaks["frame"], peaks["height"][:, None] * shapes)
    return residual.astype(np.float32)


def stream(peaks, n_frames, block_frames, residual=None, unusable=()):
    """(Block, Tracking) as a tracker gives them: first rows come late, and so does the close."""
    if residual is None:
        residual = np.zeros((n_frames, 1), np.float32)
    flags = np.isin(np.arange(n_frames), unusable) * np.uint8(Flag.CONSTANT)
    _, first, track = np.unique(peaks["track"], return_index=True, return_inverse=True)
    arrival = np.maximum(peaks["frame"], peaks["frame"][first][track] + LATE_FRAMES)
    closing = {
        event: peaks["frame"][peaks["event"] == event].max() + QUIET_FRAMES
        for event in np.unique(peaks["event"]).tolist()
    }
    for start in [*range(0, n_frames, block_frames), n_frames]:
        frames = residual[start : start + block_frames]
        stop = start + len(frames) if len(frames) else np.inf
        new = peaks[(arrival >= start) & (arrival < stop)]
        closed = {event for event, frame in closing.items() if start <= frame < stop}
        events = []
        for event in sorted(closed | set(new["event"].tolist())):
            known = peaks["frame"][(arrival < stop) & (peaks["event"] == event)]
            events.append(Event(event, int(known.min()), int(known.max()), 0, event in closed))
        block = Block(start, frames, np.zeros(len(frames)), flags[start : start + len(frames)])
        yield block, Tracking(new, events, frames, np.ones(len(frames), np.float32), 50.0, [])


def label(peaks, block_frames=250, **settings):
    """The pairs that stand at the end of the scan, by key."""
    correlator = Correlator(CorrelationSettings(**settings))
    blocks = stream(peaks, peaks["frame"].max() + 50, block_frames)
    return {pair.key: pair for each in blocks for pair in correlator.process(*each)}
