import queue
from pathlib import Path

import numpy as np
import pytest

from acquisition.axis import Axis
from acquisition.commands import Finish, Pause, Seek, SetSpeed, Start
from acquisition.items import Frames, Label, Scan
from acquisition.stored import SpectraFile, StoredScan
from simulators.replay import UNTIMED_INTERVAL_S, Replay
from tests.support import MemorySink

SCAN = Scan(Axis(np.arange(4.0), "pixel"))


def file_of(*scans_time_s, extra=()):
    """Every count of frame n is n + 1."""
    scans, first = [], 0
    for time_s in scans_time_s:
        counts = np.repeat(np.arange(len(time_s))[:, None] + first + 1, 4, axis=1)
        items = [Frames(counts, np.array(time_s, float)), *extra]
        scans.append(StoredScan(SCAN, len(time_s), items.__iter__))
        first += len(time_s)
    return SpectraFile(Path("scan.npz"), "test", scans)


class Player(MemorySink):
    """The sink, the inbox and the clock of a replay, so that waiting takes no time."""

    def __init__(self, file, speed, script=(), **options):
        super().__init__()
        self.now_s, self.script, self.sent_at_s = 0.0, list(script), []
        Replay(file, speed, clock=lambda: self.now_s, **options).run(self, self)
        self.frames = [int(n) - 1 for block in self.of(Frames) for n in block.counts[:, 0]]

    def emit(self, item):
        super().emit(item)
        self.sent_at_s += [round(self.now_s, 3)] * len(item) if isinstance(item, Frames) else []

    def get(self, timeout=np.inf):
        if self.script and self.script[0][0] <= self.now_s + timeout:
            at_s, command = self.script.pop(0)
            self.now_s = max(self.now_s, at_s)
            return command
        self.now_s += timeout + 1e-9
        raise queue.Empty


@pytest.mark.parametrize(
    ("speed", "expected_s"), [(1, [0, 2, 72, 142]), (10, [0, 0.2, 7.2, 14.2]), (None, [0] * 4)]
)
def test_uneven_times_are_kept_at_any_multiple(speed, expected_s):
    sent_at_s = np.array(Player(file_of([500, 502, 572, 642]), speed).sent_at_s)
    assert sent_at_s - sent_at_s[0] == pytest.approx(expected_s, abs=0.002)


def test_a_file_without_times_plays_at_a_cameras_pace():
    sent_at_s = Player(file_of([np.nan] * 5), 1).sent_at_s
    assert np.diff(sent_at_s) == pytest.approx([UNTIMED_INTERVAL_S] * 4, abs=0.002)


def test_a_pause_holds_the_files_clock():
    player = Player(file_of([0, 10, 20]), 1, [(4, Pause()), (104, Start()), (115, SetSpeed(5))])
    assert player.sent_at_s == pytest.approx([0, 110, 116], abs=0.05)


def test_seeking_forward_skips_no_frame():
    player = Player(file_of(range(0, 100, 10)), 1, [(1, Seek(7))])
    assert player.frames == list(range(10))
    assert player.sent_at_s[7:] == pytest.approx([1, 11, 21], abs=1)


def test_seeking_back_from_the_end_starts_a_new_scan_there():
    file = file_of([0, 1, 2], [0, 1, 2])
    player = Player(file, 1, [(50, Seek(4)), (99, Finish())], hold_at_end=True)
    assert player.frames == [0, 1, 2, 3, 4, 5, 4, 5]
    assert [scan.source_frame for scan in player.of(Scan)] == [0, 3, 4]


def test_a_label_follows_its_frame_into_the_new_recording():
    labels = [Label("early", 0, np.ones(4), SCAN), Label("late", 2, np.ones(4), SCAN)]
    player = Player(file_of([0, 1, 2], extra=labels), None, first_frame=1)
    assert [(label.text, label.frame) for label in player.of(Label)] == [("late", 1)]
