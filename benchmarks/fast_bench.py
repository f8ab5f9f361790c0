"""A rig whose clock moves only when its parts are busy, so that an hour's run takes seconds.

Times are those of a Newton, a ProScan III and an SC10 on 9600-baud lines.
"""

import math
import queue
from contextlib import nullcontext

import numpy as np

from acquisition.devices import StageLimits
from acquisition.items import Frames, Scan
from acquisition.runs.plan import Plan
from acquisition.runs.rig import Rig
from acquisition.runs.source import InstrumentSource
from acquisition.spectrometer import SpectrometerStatus
from simulators.bench import Bench, ParticleField
from simulators.devices.prior import move_time_s

START_S = 0.05  # to arm the camera
SERIAL_S = 0.08  # the queries around one move of the stage or the shutter


class FastRig:
    """The clock, the spectrometer, the stage and the shutter in one."""

    identity = "fast rig"
    limits = StageLimits()
    resolution_um = (0.04, 0.04, 0.02)

    def __init__(self, scene, particles, seed=0, frames_per_read=3, **field_options):
        self.particles = particles
        listed_um = [(p.x_um, p.y_um, p.z_um or 0.0) for p in particles]
        self.field = ParticleField(listed_um, seed, **field_options)
        self.bench = Bench(scene, lambda: float(self.is_open), (self.field, self.position_um))
        self.now_s = 0.0
        self.is_open = False
        self._at_um = listed_um[0]
        self._frames_per_read = frames_per_read

    def run(self, sink, acquisition, plan, inbox=None):
        rig = Rig(self, stage=self, shutter=self, clock=lambda: self.now_s)
        self.source = InstrumentSource(
            lambda: nullcontext((rig, self.bench)),
            acquisition,
            lambda scanner: Plan(scanner, plan, self.particles),
            name=self.identity,
        )
        self.source.run(sink, inbox or queue.Queue())

    def open(self):
        self._interval_s = None

    def close(self):
        self.stop()

    def start(self, exposure_s, n_frames):
        self.now_s += START_S
        self._interval_s, self._n_wanted, self._n_read = exposure_s, n_frames or math.inf, 0

    def read(self, timeout_s):
        first, n_frames = self._n_read, min(self._frames_per_read, self._n_wanted - self._n_read)
        self._n_read += n_frames
        self.now_s += n_frames * self._interval_s
        time_s = np.arange(first, self._n_read) * self._interval_s
        frames = Frames(self.bench.frames(n_frames), time_s)
        return [frames] if first else [Scan(self.bench.axis), frames]

    def stop(self):
        self._interval_s = None
        return []

    def status(self):
        return SpectrometerStatus(self.identity, self._interval_s)

    def position_um(self):
        return self._at_um

    def move_to(self, target_um):
        steps = np.round(np.divide(target_um, self.resolution_um))
        goal_um = tuple((steps * self.resolution_um).tolist())
        self.now_s += SERIAL_S + move_time_s(math.dist(self._at_um, goal_um))
        self._at_um = goal_um
        return goal_um

    def set_open(self, is_open):
        self.now_s += SERIAL_S
        self.is_open = is_open
