import gc
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inference.correlation.correlator import Correlator, model_files
from inference.correlation.settings import CorrelationSettings
from inference.correlation.sums import pearson, plain_sums
from inference.correlation.traces import describe, to_traces
from tests.pairs.streams import label, moving_lines, stream, to_peaks


def labels_of(pairs):
    return {key[:2]: pair.label for key, pair in pairs.items()}


def troubled_scan():
    """Two overlapping events, with a change of sign, gaps and a track that starts late."""
    couplings = np.tile([1, 1, -1, 0], (420, 1))
    couplings[230:, 1] = -1
    first = moving_lines(1, couplings, 420)
    first[np.random.default_rng(1).random(first.shape) < 0.1] = np.nan
    first[:95, 2] = first[150:165] = np.nan
    second = moving_lines(2, [1, -1, 0], 130)
    return np.concatenate([to_peaks(first, 7), to_peaks(second, 380, event=1, first_track=4)])


@pytest.mark.parametrize("method", ["combined", "siamese", "positions"])
def test_each_method_gives_all_three_labels(method):
    pairs = label(to_peaks(moving_lines(0, [1, 1, -1, 0], 300), 40), method=method)
    assert labels_of(pairs) == {
        (0, 1): "correlated",
        (0, 2): "anticorrelated",
        (1, 2): "anticorrelated",
        **{(track, 3): "uncorrelated" for track in range(3)},
    }
    pair = pairs[0, 2, 40]
    assert pair.last_frame == 339
    assert 0.9 < pair.confidence <= 1
    assert (pair.position_a, pair.position_b) == pytest.approx((600, 1266.7), abs=2)


def test_a_label_comes_while_the_event_goes_on():
    correlator = Correlator(CorrelationSettings())
    blocks = stream(to_peaks(moving_lines(0, [1, -1], 400), 200), 600, 1)
    frame = next(block.first_frame for block, found in blocks if correlator.process(block, found))
    assert 300 <= frame <= 330


@pytest.mark.parametrize("turn", [120, 260, 480])
def test_a_change_of_sign_makes_a_new_entry(turn):
    couplings = np.ones((600, 3))
    couplings[turn:, 1] = -1
    pairs = label(to_peaks(moving_lines(turn, couplings, 600)))
    before, after = (pair for key, pair in sorted(pairs.items()) if key[:2] == (0, 1))
    assert (before.label, after.label) == ("correlated", "anticorrelated")
    assert (before.first_frame, after.last_frame) == (0, 599)
    assert before.last_frame + 1 == after.first_frame == pytest.approx(turn, abs=25)
    assert pairs[0, 2, 0].last_frame == 599


def test_the_papers_four_segments_make_three_entries():
    couplings = np.stack([np.ones(400), np.repeat([-1, -1, 1, -1], 100)], axis=1)
    pairs = label(to_peaks(moving_lines(0, couplings, 400)))
    assert [pair.label[:4] for _, pair in sorted(pairs.items())] == ["anti", "corr", "anti"]


def test_steady_pairs_keep_one_entry_however_long_they_last():
    assert len(label(to_peaks(moving_lines(3, [1, -1, 0, 0], 6000, noise_cm1=1.5)))) == 6


def test_one_shared_jump_does_not_relate_two_lines():
    positions = moving_lines(4, [0, 0], 300)
    positions[140:] += 30
    assert labels_of(label(to_peaks(positions))) == {(0, 1): "uncorrelated"}
    assert labels_of(label(to_peaks(positions), method="positions")) == {(0, 1): "correlated"}


def test_bright_companions_help_to_label_two_faint_lines():
    right = {"combined": 0, "siamese": 0}
    for seed in range(25):
        positions = moving_lines(seed, [1, -1, 1, 1, -1], 40)
        positions[:, :2] += np.random.default_rng(seed).normal(0, 2, (40, 2))
        peaks = to_peaks(positions)
        peaks["snr"][peaks["track"] < 2] = 1.8
        for method in right:
            pair = label(peaks, method=method, short_pair_confidence=0)[0, 1, 0]
            right[method] += pair.label == "anticorrelated"
    assert right["combined"] > right["siamese"]


def test_a_short_pair_is_reported_only_if_it_is_sure():
    peaks = to_peaks(moving_lines(5, [1, 1, 0, 0, 0, 0], 14, noise_cm1=1))
    everything, sure = label(peaks, short_pair_confidence=0), label(peaks)
    assert len(everything) == 15 > len(sure)
    assert sure == {key: pair for key, pair in everything.items() if pair.confidence >= 0.9}
    assert label(peaks[peaks["frame"] < 9], short_pair_confidence=0) == {}


def test_tracks_that_never_move_are_uncorrelated():
    still = to_peaks(np.tile([1000.1, 1500.3], (150, 1)))
    for method in ("combined", "positions"):
        assert labels_of(label(still, method=method)) == {(0, 1): "uncorrelated"}


@settings(max_examples=8)
@given(st.integers(2, 600))
def test_results_do_not_depend_on_block_size(block_frames):
    peaks = troubled_scan()
    assert label(peaks, block_frames) == label(peaks, 1)


def test_the_unit_and_direction_of_the_axis_do_not_matter():
    peaks = troubled_scan()
    in_nm = peaks.copy()
    in_nm["position"], in_nm["fwhm"] = 750 - 0.04 * peaks["position"], 0.04 * peaks["fwhm"]
    expected, found = label(peaks), label(in_nm)
    assert found.keys() == expected.keys()
    for key, pair in expected.items():
        assert found[key].label == pair.label
        assert found[key].confidence == pytest.approx(pair.confidence, abs=1e-4)


def test_mirroring_one_track_swaps_the_sign_and_keeps_the_confidence():
    positions = moving_lines(6, [1, 1, 0], 30, noise_cm1=1)
    plain = label(to_peaks(positions), short_pair_confidence=0)[0, 1, 0]
    mirrored = label(to_peaks(positions * [-1, 1, 1]), short_pair_confidence=0)[0, 1, 0]
    assert (plain.label, mirrored.label) == ("correlated", "anticorrelated")
    assert mirrored.confidence == pytest.approx(plain.confidence, abs=1e-5)


def test_memory_is_bounded_in_an_event_whose_tracks_come_and_go():
    lives = [to_peaks(moving_lines(n, [1, -1], 150), 100 * n, 0, 2 * n) for n in range(50)]
    blocks = list(stream(np.concatenate(lives), 5000, 100))
    correlator, held = Correlator(CorrelationSettings()), []
    for block, tracking in blocks[:5]:
        correlator.process(block, tracking)
    tracemalloc.start()
    for some in (blocks[5:15], blocks[15:-1]):
        assert sum(len(correlator.process(*each)) for each in some) >= len(some)
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] < 1.5 * held[0]


def test_a_crowd_of_ended_tracks_is_forgotten_and_a_lasting_pair_is_not():
    """A brief track starts in every other frame. Keeping each for 200 frames takes 200 MB."""
    lasting = moving_lines(0, [1, -1], 400)
    lasting[180:204] = np.nan
    brief = [to_peaks(np.full((3, 1), 900.0), 2 * n, 0, 2 + n) for n in range(200)]
    tracemalloc.start()
    pairs = label(np.concatenate([to_peaks(lasting), *brief]))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert labels_of(pairs) == {(0, 1): "anticorrelated"}
    assert pairs[0, 1, 0].last_frame == 399
    assert peak_bytes < 120e6


def test_pearson_from_sums_is_numpys_over_the_shared_frames():
    positions = moving_lines(7, [1, -1], 100)
    positions[:20, 0] = positions[90:, 1] = np.nan
    traces = to_traces(to_peaks(positions), np.arange(2), 0, 100)
    r = pearson(plain_sums(traces, describe(traces)).sum(axis=2))
    assert r[0, 1] == pytest.approx(np.corrcoef(positions[20:90].T)[0, 1])


def test_a_pair_keeps_its_event_and_a_disabled_step_reports_nothing():
    peaks = to_peaks(moving_lines(0, [1, 1], 120))
    later = to_peaks(moving_lines(0, [1, 1], 120), event=3)
    assert label(later)[0, 1, 0] == replace(label(peaks)[0, 1, 0], event=3)
    assert label(peaks, enabled=False) == {}
    assert model_files(CorrelationSettings(enabled=False)) == []
