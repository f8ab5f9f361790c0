"""How well the peak-up finds simulated particles: python -m benchmarks.peak_up [--particles N]"""

import argparse

import numpy as np

from acquisition.items import Frames, Note, Scan
from acquisition.particles.lists import grid_particles
from acquisition.runs.settings import AcquisitionSettings, GridSettings, PlanSettings
from benchmarks.fast_bench import FastRig
from simulators.scenes.picocavity import PicocavityScene
from tests.support import MemorySink

DEAD_COUNTS = 10  # the scene's dead particles have a top line below this, the living above 100


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--particles", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    particles = grid_particles(GridSettings(step_um=10, columns=20, rows=options.particles // 20))
    scene, sink = PicocavityScene(options.seed), MemorySink()
    rig = FastRig(scene, particles, options.seed)
    rig.run(sink, AcquisitionSettings(frames_per_scan=1), PlanSettings())

    def is_dead(index):
        scene.select_sample(index)
        return scene.particle.top_counts < DEAD_COUNTS

    dead = {index for index in range(len(particles)) if is_dead(index)}
    skipped = {note.details["particle"] - 1 for note in sink.of(Note) if note.kind == "skip"}
    shares = [rig.field.look(scan.stage_um)[1] for scan in sink.of(Scan) if scan.kind == "series"]
    drift_um = np.linalg.norm(rig.field.true_um[-1, :2] - (particles[-1].x_um, particles[-1].y_um))
    n_looks = sum(frames.coordinates is not None for frames in sink.of(Frames))
    print(f"{len(particles)} simulated particles; the sample drifts {drift_um:.1f} um")
    print(f"dead and skipped     {len(dead & skipped)} of {len(dead)}  (target: all)")
    print(
        f"alive and skipped    {len(skipped - dead)} of {len(particles) - len(dead)}  (target: 0)"
    )
    median, low = np.percentile(shares, [50, 5])
    print(
        f"signal after peak-up median {median:.1%}, 5th percentile {low:.1%} of the best possible"
    )
    print(f"frames per peak-up   {n_looks / len(particles):.1f}")
    print(f"time per particle    {rig.now_s / len(particles):.1f} simulated s")


if __name__ == "__main__":
    main()
