import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acquisition.axis import Axis
from acquisition.errors import UserError
from acquisition.formats.blocks import loaded_scan
from acquisition.items import Scan
from acquisition.stored import SpectraFile
from simulators.faults import Fault, FaultSchedule
from simulators.scenes.premade import PremadeScene
from simulators.scenes.recorded import RecordedScene
from tests.spectrometers.support import OFFSET, PEAK, NumberedScene


def recorded(*scans):
    stored = [
        loaded_scan(Scan(Axis(np.array(x), "nm"), kind), np.array(counts))
        for x, kind, counts in scans
    ]
    return RecordedScene(SpectraFile("night", "test", stored))


def test_premade_frames_run_forwards_then_backwards_but_a_dark_is_dark():
    scene = PremadeScene(NumberedScene(), n_frames=4)
    assert [*scene.frames(3)[:, 0], *scene.frames(6)[:, 0]] == [1, 2, 3, 4, 3, 2, 1, 2, 3]
    assert scene.frames(1, light=0.0)[0, PEAK] == OFFSET


def test_a_later_sample_makes_only_the_frames_that_are_asked_for():
    scene = PremadeScene(inner := NumberedScene(), n_frames=4)
    scene.select_sample(1)
    assert (scene.frames(2)[:, 0].tolist(), inner.n_given) == ([5, 6], 6)
    assert scene.frames(4)[:, 0].tolist() == [7, 8, 7, 6]


def test_a_file_gives_its_samples_in_turn_and_starts_again():
    x = [700.0, 701.0]
    scene = recorded(
        (x, "dark", [[0, 0]]), (x, "series", [[1, 11], [2, 12]]), (x, "single", [[3, 13]])
    )
    assert (scene.n_frames, scene.frames(4)[:, 0].tolist()) == (3, [1, 2, 3, 1])
    scene.select_sample(1)
    assert scene.frames(1, light=0.5).tolist() == [[3, 8]]


def test_a_file_with_two_axes_is_refused():
    with pytest.raises(UserError, match="differ in their x axis"):
        recorded(([700.0], "single", [[1]]), ([800.0], "single", [[1]]))


@given(st.integers(1, 20))
def test_faults_hit_the_same_frames_whatever_the_block_size(block):
    zeros = Fault(kind="zeros", at_frame=1, n_frames=2, every_frames=6)
    schedule, fates = FaultSchedule([zeros, Fault(kind="timeout", at_frame=4)]), ""
    while len(fates) < 11:
        kind, n_frames = schedule.advance(block)
        fates += (kind or "-")[0] * max(n_frames, 1)
    assert fates[:11] == "-zz-t---zz-"
