"""The synthetic events that the pair network is pretrained on."""

from collections.abc import Iterator

import numpy as np

from acquisition.arrays import Array
from inference.correlation.examples import (
    LONGEST_FRAMES,
    Example,
    labels_from_signs,
    make_example,
    n_labelled,
)
from inference.correlation.traces import to_traces
from ramanlive.pairs.truth import track_scan, true_line, true_sign
from simulators.scenes.picocavity import PicocavityScene
from simulators.scenes.picocavity.events import Picocavity, draw_event
from simulators.scenes.picocavity.particle import log_uniform
from simulators.track_pairs import draw_tracks

SCAN_FRAMES = 1500
# Tests and benchmarks seed their scenes below this, so they never meet a training scene.
FIRST_SCENE_SEED = 2**32


def drawn_examples(rng: np.random.Generator) -> Iterator[Example]:
    """Tracks drawn directly: cheap, and of every kind."""
    while True:
        tracks = draw_tracks(rng, LONGEST_FRAMES)
        traces = np.stack([tracks.position, tracks.snr, tracks.fwhm], axis=1)
        yield from _if_labelled(traces, tracks.sign)


def tracked_examples(rng: np.random.Generator) -> Iterator[Example]:
    """What the tracker makes of simulated spectra, with its own mistakes."""
    while True:
        seed = FIRST_SCENE_SEED + int(rng.integers(2**31))
        scan = PicocavityScene(seed, events=list(_busy_events(rng))).scan(SCAN_FRAMES)
        peaks = np.concatenate([found.peaks for _, found in track_scan(scan.axis, scan.counts)])
        for event in np.unique(peaks["event"]):
            rows = peaks[peaks["event"] == event]
            first_frame = int(rows["frame"].min())
            rows = rows[rows["frame"] < first_frame + LONGEST_FRAMES]
            tracks = np.unique(rows["track"])
            lines = [true_line(rows[rows["track"] == track], scan.truth) for track in tracks]
            signs = np.array([[true_sign(a, b) for b in lines] for a in lines])
            traces = to_traces(rows, tracks, first_frame, int(np.ptp(rows["frame"])) + 1)
            yield from _if_labelled(traces, signs)


def _if_labelled(traces: Array, signs: Array) -> list[Example]:
    examples = [make_example(traces, labels_from_signs(signs))]
    return examples if n_labelled(examples) else []


def _busy_events(rng: np.random.Generator) -> Iterator[Picocavity]:
    frame = int(rng.integers(60))
    while frame < SCAN_FRAMES:
        n_frames, height = int(log_uniform(rng, 15, 400)), rng.lognormal(np.log(0.3), 0.65)
        yield draw_event(rng, frame, n_frames, height, coupled_share=rng.uniform(0.3, 1))
        frame += n_frames + int(rng.integers(30, 120))
