import numpy as np
import pytest

from acquisition.formats.reader import ReadOptions, open_file
from ramanlive.service.replaying import describe_replay
from ramanlive.service.summary import Summary


@pytest.mark.parametrize(
    ("speed", "said"),
    [
        (1, "about 89 min. --speed max"),
        (0.1, "about 14.8 h"),
        (1000, "spectra."),
        (None, "spectra."),
    ],
)
def test_a_slow_replay_says_how_long_it_will_take(tmp_path, speed, said):
    spectra = np.random.default_rng(0).random((90, 64))
    np.savez(tmp_path / "slow.npz", x=np.arange(64), spectra=spectra, time_s=60.0 * np.arange(90))
    assert said in describe_replay(open_file(tmp_path / "slow.npz", ReadOptions()), speed)


def test_one_of_a_thing_is_singular(tmp_path):
    summary = Summary(tmp_path, frames_recorded=1, frames_analysed=1, events=1)
    assert summary.describe().startswith("1 frame recorded, 1 analysed, 0 lost. 1 event.")
