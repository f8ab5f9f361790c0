"""Correlation-ready events per hour, with and without the processor's feedback.

    python -m benchmarks.feedback [--particles N] [--wait-frames N]

Both arms run the real plan, peak-up, processor and tracker on the same simulated particles, on a
simulated clock. An event is ready for correlation when it was tracked over 100 frames or more
in which the scene really held one, so that the tracker's false events cost time and earn nothing.
"""

import argparse
import queue
import time

import numpy as np

from acquisition.items import Frames, Scan
from acquisition.particles.lists import grid_particles
from acquisition.runs.settings import AcquisitionSettings, GridSettings, PlanSettings
from acquisition.wire import Entry
from benchmarks.fast_bench import FastRig
from inference.pipeline import AnalysisSettings, Pipeline
from inference.results import Results
from ramanlive.service.processor import Processor
from simulators.scenes.picocavity import PicocavityScene

READY_FRAMES = 100
FRAMES_PER_READ = 20  # so feedback comes every 0.7 s, where a live run has it every 0.1 s
COLUMNS = 20


class TruthfulScene(PicocavityScene):
    """Remembers, for every frame of the run, whether a picocavity was in it."""

    def __init__(self, seed, wait_frames):
        super().__init__(seed, wait_frames=wait_frames)
        self.had_event = []

    def select_sample(self, index):
        super().select_sample(index)
        self._n_shown = 0

    def frames(self, n_frames, light=1.0):
        scan = self.scan(n_frames, light)
        self.had_event += np.isin(self._n_shown + np.arange(n_frames), scan.truth["frame"]).tolist()
        self._n_shown += n_frames
        return scan.counts


class AnalysedAtOnce:
    """A sink that keeps no frames: it hands them to the processor, and returns its feedback."""

    def __init__(self, rig):
        self.inbox = queue.Queue()
        self.scan_index, self.n_frames = -1, 0
        self.began_s = {}  # by particle
        self.event_frames = {}  # by particle and event
        self._rig, self._n_entries = rig, 0
        settings = AnalysisSettings.model_validate({"correlation": {"enabled": False}})
        self._processor = Processor(Pipeline(settings, keep_residual=False), self._count, -1)

    def history(self):
        return []

    def emit(self, item):
        if isinstance(item, Scan):
            self.scan_index += 1
            self._particle = item.metadata["particle"] - 1
            self.began_s.setdefault(self._particle, self._rig.now_s)
        self._processor.consume(
            [Entry(self._n_entries, self.scan_index, self.n_frames, time.time(), item)]
        )
        self._n_entries += 1
        if isinstance(item, Frames):
            self.n_frames += len(item)
            self.inbox.put(self._processor.feedback)

    def _count(self, results, _):
        for event in results.events if isinstance(results, Results) else ():
            frames = slice(event.first_frame, event.last_frame + 1)
            self.event_frames[self._particle, event.event] = frames


def run_arm(feedback, options):
    """For each particle: the hours spent, its ready events, and the frames in them."""
    grid = GridSettings(step_um=30, columns=COLUMNS, rows=max(1, options.particles // COLUMNS))
    scene = TruthfulScene(options.seed, options.wait_frames)
    rig = FastRig(scene, grid_particles(grid), options.seed, FRAMES_PER_READ)
    sink = AnalysedAtOnce(rig)
    rig.run(sink, AcquisitionSettings(), PlanSettings(feedback=feedback), sink.inbox)
    yields = np.zeros((len(rig.particles), 3))
    yields[:, 0] = np.diff([*sink.began_s.values(), rig.now_s]) / 3600
    for (particle, _), frames in sink.event_frames.items():
        if (n_frames := sum(scene.had_event[frames])) >= READY_FRAMES:
            yields[particle, 1:] += 1, n_frames
    hours, n_events, n_frames = yields.sum(axis=0)
    print(
        f"{'with' if feedback else 'without':7} feedback: {n_events:.0f} ready events in "
        f"{hours:.1f} h, {n_events / hours:.1f} per hour, holding {n_frames / hours:.0f} frames/h",
        flush=True,
    )
    return yields


def gains(fixed, steered):
    """In ready events per hour, and in their frames per hour."""
    fixed, steered = fixed.sum(axis=0), steered.sum(axis=0)
    return steered[1:] / np.maximum(fixed[1:], 1) * fixed[0] / steered[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--particles", type=int, default=200)
    parser.add_argument("--wait-frames", type=float, help="between events; default: as measured")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    fixed, steered = run_arm(False, options), run_arm(True, options)
    draws = np.random.default_rng(0).integers(len(fixed), size=(2000, len(fixed)))
    low, high = np.percentile([gains(fixed[d], steered[d]) for d in draws], [2.5, 97.5], axis=0)
    for index, (what, gain) in enumerate(
        zip(("events", "frames"), gains(fixed, steered), strict=True)
    ):
        print(
            f"gain in {what} per hour: {gain:.2f} (target: above 1); "
            f"95% paired bootstrap {low[index]:.2f} to {high[index]:.2f}"
        )


if __name__ == "__main__":
    main()
