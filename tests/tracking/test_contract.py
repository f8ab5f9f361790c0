"""What the pipeline, and a restarted processor, rely on."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from acquisition.axis import Axis, wavelength_nm
from acquisition.formats.reader import open_file
from inference.block import Block
from inference.tracking.frames import track_frames
from inference.tracking.results import LATE_FRAMES, OPENING_FRAMES
from inference.tracking.settings import TrackingSettings
from inference.tracking.tracker import NOT_FITTED, Tracker
from tests.tracking.scans import AXIS, event, scan
from tests.tracking.scoring import Tracked, score


@pytest.fixture(scope="module")
def busy():
    return scan(event(0, 50), event(90, 60, seed=1), event(200, 100, (700, 1500), 0.1, seed=2))


@pytest.fixture(scope="module")
def spoilt(busy):
    counts = busy.counts.astype(np.float32)
    counts[[0, 1, 5, 13, 101, 120]] = np.nan
    counts[230:234] = 7
    return counts


def assert_sane(tracked, axis, n_frames):
    peaks = tracked.peaks
    assert tracked.residual.shape == (n_frames, len(axis))
    assert np.isfinite(tracked.residual).all()
    assert all(
        (block.noise > 0).all() and np.isfinite(block.signal_snr) for block in tracked.blocks
    )
    assert all(np.isfinite(peaks[name]).all() for name in peaks.dtype.names)
    assert np.array_equal(
        peaks["position"].clip(axis.values.min(), axis.values.max()), peaks["position"]
    )
    assert len(np.unique(peaks[["frame", "track"]])) == len(peaks)
    for each in tracked.events:
        own = peaks[peaks["event"] == each.event]
        assert each.closed
        assert (each.first_frame, each.last_frame) == (own["frame"].min(), own["frame"].max())
        assert each.n_tracks == len(np.unique(own["track"]))


@pytest.mark.parametrize("block_frames", [1, 7, 64])
def test_results_do_not_depend_on_block_size(spoilt, block_frames):
    whole, cut = (Tracked(AXIS, spoilt, n, saturation=1100) for n in (300, block_frames))
    assert len(whole.peaks) > 400
    assert whole.peaks.tobytes() == cut.peaks.tobytes()
    assert whole.events == cut.events
    assert np.array_equal(whole.residual, cut.residual)
    assert len(track_frames.signatures) == 1  # a second would be compiled in the middle of a run


def test_rows_come_in_time_and_never_after_their_event_has_closed(busy):
    tracked, known = Tracked(AXIS, busy.counts, 1), {}
    for now, block in enumerate(tracked.blocks):
        assert not any(known[e].closed for e in block.peaks["event"] if e in known)
        known |= {each.event: each for each in block.events}
        for peak in block.peaks:
            assert now < OPENING_FRAMES or 0 <= now - peak["frame"] <= LATE_FRAMES
            assert known[peak["event"]].first_frame <= peak["frame"]
    assert_sane(tracked, AXIS, 300)
    assert len(tracked.events) == 3


def test_unusable_frames_have_no_peaks_and_spoil_no_others(busy, spoilt):
    tracked = Tracked(AXIS, spoilt)
    bad = np.flatnonzero(~(np.ptp(spoilt, axis=1) > 0))
    assert not np.isin(tracked.peaks["frame"], bad).any()
    assert not tracked.residual[bad].any()
    assert score(busy.truth[~np.isin(busy.truth["frame"], bad)], tracked.peaks).f1 > 0.96


@pytest.mark.parametrize(("factor", "offset"), [(1e-12, 0), (1e12, 0), (1, -5000), (0.01, 1000)])
def test_the_scale_and_offset_of_the_counts_do_not_matter(busy, factor, offset):
    plain, scaled = (Tracked(AXIS, c) for c in (busy.counts, busy.counts * float(factor) + offset))
    assert np.array_equal(plain.peaks["frame"], scaled.peaks["frame"])
    assert scaled.peaks["position"] == pytest.approx(plain.peaks["position"], abs=0.05)
    assert scaled.peaks["height"] / factor == pytest.approx(plain.peaks["height"], rel=0.02)


@pytest.mark.parametrize(
    ("axis", "step", "notices"),
    [
        (Axis(AXIS.values[::-1], "cm-1"), -1, []),
        (Axis(np.round(AXIS.values / 2.5) * 2.5, "cm-1"), 1, []),
        (Axis(wavelength_nm(AXIS.values, 632.8), "nm", 632.8), 1, []),
        (Axis(wavelength_nm(AXIS.values, 632.8), "nm"), 1, [NOT_FITTED]),
        (Axis(np.arange(800.0), "pixel"), 1, [NOT_FITTED]),
        (Axis(AXIS.values, "unknown"), 1, [NOT_FITTED]),
    ],
    ids=["descending", "repeated", "nm", "nm without laser", "pixel", "unknown"],
)
def test_positions_are_in_the_unit_of_any_axis(busy, axis, step, notices):
    tracked = Tracked(axis, busy.counts[:, ::step])
    assert tracked.notices == notices
    assert (tracked.peaks["fwhm"] > 0).all()
    tracked.peaks["position"] = np.interp(
        tracked.peaks["position"], axis.values[::step], AXIS.values
    )
    assert score(busy.truth, tracked.peaks).f1 > 0.95


@settings(max_examples=120)
@given(
    st.tuples(st.integers(1, 14), st.sampled_from([1, 2, 15, 16, 34, 70])).flatmap(
        lambda shape: arrays(np.float32, shape, elements=st.floats(-(2.0**100), 2.0**100, width=32))
    ),
    st.sampled_from([0, 1e-3, 2, 500]),
)
def test_any_numbers_give_finite_results(counts, step_cm1):
    axis = Axis(900 + step_cm1 * np.arange(counts.shape[1], dtype=float), "cm-1")
    assert_sane(Tracked(axis, counts, 5), axis, len(counts))


def test_an_endless_scan_takes_no_more_memory():
    counts = scan(*(event(n, 10, seed=n) for n in range(10, 300, 50))).counts.astype(np.float32)
    tracker, sizes, n_events = Tracker(AXIS, TrackingSettings()), [], 0
    tracemalloc.start()
    try:
        for repeat in range(24):
            block = Block(300 * repeat, counts, np.zeros(300), np.zeros(300, np.uint8))
            n_events += sum(each.closed for each in tracker.process(block).events)
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert n_events > 130
    assert sizes[-1] - sizes[7] < 20_000


def tracked_file(path):
    (stored,) = open_file(path).scans
    counts = np.concatenate([frames.counts for frames in stored.blocks()])
    tracked = Tracked(stored.scan.axis, counts)
    assert_sane(tracked, stored.scan.axis, len(counts))
    return tracked, len(counts)


@pytest.mark.parametrize(
    "name",
    [
        "files/andor/kinetic_raman_785.sif",
        "files/renishaw/line_235.wdf",
        "files/horiba/timeseries_bare.txt",
        "kinetic/real_sers_1.npz",
        "kinetic/real_sers_2.npz",
    ],
)
def test_real_series_are_not_flooded_with_tracks(test_data, name):
    tracked, n_frames = tracked_file(test_data / name)
    assert len(tracked.peaks) < 2 * n_frames


def test_the_transients_of_a_real_series_are_events(test_data):
    tracked, _ = tracked_file(test_data / "kinetic/real_sers_2.npz")
    events = []
    for first, last, pixels in ((141, 156, (327, 354, 385)), (203, 212, (335, 399))):
        peaks = tracked.peaks[(tracked.peaks["frame"] >= first) & (tracked.peaks["frame"] <= last)]
        for pixel in pixels:
            assert (np.abs(peaks["position"] - pixel) < 5).sum() > 0.7 * (last - first)
        events.append(peaks["event"][peaks["snr"].argmax()])
    assert events[0] != events[1]
