"""Correlation-ready events per hour, with and without the processor's feedback.

    python -m benchmarks.feedback [--hours H] [--wait-frames N]

Both arms run the real plan, peak-up, processor and tracker on the same simulated particles, on a
simulated clock. An event is ready for correlation when it was tracked over 100 frames or more.
"""

import argparse
import math
import queue
import time

from acquisition.commands import Finish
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
ONLY_TRACKING = {"correlation": {"enabled": False}, "configurations": {"enabled": False}}


class AnalysedAtOnce:
    """A sink that keeps no frames: it hands them to the processor, and returns its feedback."""

    def __init__(self, rig, hours):
        self.inbox = queue.Queue()
        self.scan_index, self.n_frames, self.n_particles = -1, 0, 0
        self.events = {}
        self.n_cut_short = 0
        self._rig, self._hours, self._n_entries = rig, hours, 0
        pipeline = Pipeline(AnalysisSettings.model_validate(ONLY_TRACKING), keep_residual=False)
        self._processor = Processor(pipeline, self._count, last_source=-1)

    def history(self):
        return []

    def emit(self, item):
        if isinstance(item, Scan):
            self.scan_index += 1
            self.n_particles = item.metadata["particle"]
            if item.kind == "focus" and self._rig.now_s >= 3600 * self._hours:
                self.inbox.put(Finish())
        entry = Entry(self._n_entries, self.scan_index, self.n_frames, time.time(), item)
        self._n_entries += 1
        self.n_frames += len(item) if isinstance(item, Frames) else 0
        self._processor.consume([entry])
        if isinstance(item, Frames):
            self.inbox.put(self._processor.feedback)

    def _count(self, results, _):
        for event in results.events if isinstance(results, Results) else ():
            self.events[self.scan_index, event.event] = event.last_frame - event.first_frame + 1
            self.n_cut_short += not len(results) and event.last_frame >= self.n_frames - 3


def run_arm(feedback, options):
    particles = grid_particles(GridSettings(step_um=30, columns=100, rows=100))
    scene = PicocavityScene(options.seed, wait_frames=options.wait_frames)
    rig = FastRig(scene, particles, options.seed, FRAMES_PER_READ)
    sink = AnalysedAtOnce(rig, options.hours)
    rig.run(sink, AcquisitionSettings(), PlanSettings(feedback=feedback), sink.inbox)
    hours = rig.now_s / 3600
    ready = [n_frames for n_frames in sink.events.values() if n_frames >= READY_FRAMES]
    print(
        f"{'with' if feedback else 'without':8} {len(ready) / hours:6.1f} +- "
        f"{math.sqrt(len(ready)) / hours:3.1f} {sum(ready) / hours:14.0f} "
        f"{sink.n_cut_short:6} of {len(sink.events):<5} {sink.n_particles / hours:11.0f}",
        flush=True,
    )
    return len(ready), hours


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hours", type=float, default=2.0, help="simulated, for each arm")
    parser.add_argument("--wait-frames", type=float, help="between events; default: as measured")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print("feedback ready events/h their frames/h events cut short particles/h")
    (n_fixed, fixed_h), (n_steered, steered_h) = (run_arm(arm, options) for arm in (False, True))
    if n_fixed and n_steered:
        gain = (n_steered / steered_h) / (n_fixed / fixed_h)
        error = gain * math.sqrt(1 / n_fixed + 1 / n_steered)
        print(f"gain {gain:.2f} +- {error:.2f} (target: above 1; errors are one Poisson sd)")


if __name__ == "__main__":
    main()
