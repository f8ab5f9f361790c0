"""A scene whose frames carry their own numbers, and a reader that checks the interface's rules."""

import time

import numpy as np

from acquisition.axis import Axis
from acquisition.items import Frames, Gap, Scan
from tests.support import DEADLINE_S

OFFSET = 300
PEAK = 10
EXPOSURE_S = 0.002


class NumberedScene:
    """The first point of frame n is n + 1. There is one line, at the point `PEAK`."""

    def __init__(self):
        self.axis = Axis(np.linspace(200.25, 1800.5, 64), "cm-1", 632.8)
        self.n_given = 0

    def frames(self, n_frames, light=1.0):
        counts = np.full((n_frames, len(self.axis)), OFFSET, np.uint16)
        counts[:, 0] = (self.n_given + np.arange(n_frames)) % 60_000 + 1
        counts[:, PEAK] += round(1000 * light)
        self.n_given += n_frames
        return counts

    def select_sample(self, index):
        pass


class Taken:
    def __init__(self):
        self.items = []

    def of(self, kind):
        return [item for item in self.items if isinstance(item, kind)]

    @property
    def scan(self):
        (scan,) = self.of(Scan)
        return scan

    @property
    def counts(self):
        return np.concatenate([frames.counts for frames in self.of(Frames)])

    @property
    def time_s(self):
        return np.concatenate([frames.time_s for frames in self.of(Frames)])

    @property
    def numbers(self):
        return [int(first) - 1 for frames in self.of(Frames) for first in frames.counts[:, 0]]

    @property
    def n_lost(self):
        return sum(gap.n_lost for gap in self.of(Gap))

    def read(self, spectrometer, n_frames):
        deadline = time.monotonic() + DEADLINE_S
        while len(self.numbers) + self.n_lost < n_frames:
            assert time.monotonic() < deadline
            self.items += spectrometer.read(0.05)
        return self


def take(spectrometer, n_frames, exposure_s=EXPOSURE_S):
    spectrometer.start(exposure_s, n_frames)
    taken = Taken().read(spectrometer, n_frames)
    taken.items += spectrometer.stop()
    return taken
