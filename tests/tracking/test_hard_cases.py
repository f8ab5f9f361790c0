from dataclasses import replace

import numpy as np
import pytest

from inference.tracking.tracker import NOT_FITTED
from simulators.scenes.picocavity import PicocavityScene
from simulators.scenes.picocavity.particle import camera_axis, random_molecule
from tests.tracking.scans import AXIS, band, event, scan
from tests.tracking.scoring import Score, Tracked, score


def found(simulated, counts=None, **options):
    tracked = Tracked(simulated.axis, simulated.counts if counts is None else counts, **options)
    return tracked, score(simulated.truth, tracked.peaks)


def test_busy_scans_meet_the_accuracy_targets():
    scans = (PicocavityScene(seed, wait_frames=170).scan(1000) for seed in range(40, 44))
    total = sum((found(each)[1] for each in scans), Score())
    assert total.f1 > 0.96
    assert total.error_cm1 < 0.75
    assert total.continuity > 0.97


def test_quiet_scans_hold_no_tracks():
    scans = (PicocavityScene(seed, events=[]).scan(1000) for seed in range(40, 45))
    assert [found(each)[0].n_tracks for each in scans] == [0] * 5


def test_heights_widths_and_times_are_measured():
    simulated = scan(event(120, 150, centres=[880]))
    tracked, _ = found(simulated)
    peaks = tracked.peaks[np.isin(tracked.peaks["frame"], simulated.truth["frame"])]
    assert np.median(peaks["fwhm"]) == pytest.approx(8, rel=0.1)
    assert np.median(peaks["height"]) == pytest.approx(0.35 * 800, rel=0.1)
    assert np.median(peaks["snr"]) == pytest.approx(np.median(simulated.truth["snr"]), rel=0.15)
    assert np.array_equal(peaks["time_s"], 0.037 * peaks["frame"])
    noise = (simulated.counts - simulated.background - simulated.lines).std()
    assert (tracked.residual - simulated.lines)[100:].std() == pytest.approx(noise, rel=0.05)


@pytest.mark.parametrize("n_frames", [8, 60, 300])
def test_an_event_that_is_there_from_frame_0_is_tracked_from_frame_0(n_frames):
    tracked, result = found(scan(event(0, n_frames), n_frames=400))
    assert result.f1 > 0.95
    assert [(e.first_frame, e.n_tracks) for e in tracked.events] == [(0, 3)]


def test_a_scan_that_ends_inside_its_opening_is_tracked_in_full():
    assert found(scan(event(0, 30), n_frames=30))[1].f1 > 0.95


def test_an_event_that_lasts_minutes_is_not_learnt_as_background():
    tracked, result = found(scan(event(150, 5000, height=0.15), n_frames=5400))
    assert result.f1 > 0.98
    assert result.continuity > 0.99
    assert [e.last_frame for e in tracked.events] == [pytest.approx(5149, abs=1)]


@pytest.mark.parametrize("first_frame", [0, 150])
def test_lines_on_top_of_nanocavity_lines_are_found(first_frame):
    lines = event(first_frame, 120, centres=(1078, 1280, 1583), height=0.45)
    assert found(scan(lines))[1].f1 > 0.9


def test_static_bands_that_the_autoencoder_never_saw_are_background():
    quiet = scan()
    gain = (quiet.background - quiet.background.min()).mean(axis=1, keepdims=True)
    bands = 200 * (band(830, 8) + band(1350, 14) + band(1510, 30))
    assert found(quiet, quiet.counts + bands * gain / gain.mean())[0].n_tracks == 0


def test_a_band_that_appears_and_keeps_still_joins_the_background():
    quiet = scan(n_frames=600)
    gain = (quiet.background - quiet.background.min()).mean(axis=1, keepdims=True)
    counts = quiet.counts.astype(float)
    counts[150:] += 200 * band(830, 9) * gain[150:] / gain.mean()
    tracked, _ = found(quiet, counts)
    assert tracked.peaks["frame"].min() == 150
    assert tracked.peaks["frame"].max() < 300


@pytest.mark.parametrize("height", [0.1, 0.6])
def test_a_line_keeps_its_track_through_a_jump(height):
    lines = event(120, 120, height=height)
    lines.position_cm1[60:] += [30, -15, 0]
    tracked, result = found(scan(lines))
    assert result.f1 > 0.97
    assert tracked.n_tracks == 3


def test_flicker_is_one_event_and_a_long_gap_makes_two():
    lines = event(120, 200)
    lines.height[30:38] = lines.height[100:150] = 0
    tracked, result = found(scan(lines, n_frames=350))
    assert result.f1 > 0.99
    spans = [(e.first_frame, e.last_frame, e.n_tracks) for e in tracked.events]
    assert spans == [(120, 219, 3), (270, 319, 3)]


@pytest.mark.parametrize("first_frame", [0, 40, 150])
def test_flares_make_no_tracks_and_hide_none(first_frame):
    simulated = scan(event(140, 60))
    flares = np.zeros(simulated.counts.shape)
    flares[first_frame : first_frame + 20] = 900 * band(1200, 400)
    flares[250:270] = 900 * band(450, 600) * (AXIS.values > 300)
    shot_noise = np.sqrt(flares) * np.random.default_rng(0).standard_normal(flares.shape)
    tracked, result = found(simulated, simulated.counts + flares + shot_noise)
    assert tracked.n_tracks == 3
    assert result.f1 > 0.98


def test_cosmic_rays_and_hot_pixels_make_no_tracks():
    quiet, rng = scan(), np.random.default_rng(0)
    counts = quiet.counts.astype(float)
    for frame in range(0, 300, 3):
        pixel = rng.integers(790)
        counts[frame, pixel : pixel + rng.integers(1, 4)] += rng.uniform(100, 20_000)
    counts[:, 300] += 30_000
    counts[:, 350] += 150
    counts[:, 400] += 500 * (rng.random(300) < 0.5)
    counts[150:, 450] += 400
    assert found(quiet, counts)[0].n_tracks == 0


@pytest.mark.parametrize("is_limit_known", [True, False])
def test_saturated_bands_make_no_tracks_and_saturated_lines_are_found(is_limit_known):
    simulated = scan(event(120, 100, height=0.7), top_counts=6000)
    clipped = np.minimum(simulated.counts, 4000)
    assert (clipped == 4000).any(axis=1).all()
    tracked, result = found(simulated, clipped, saturation=4000 if is_limit_known else None)
    assert tracked.n_tracks == 3
    assert result.f1 > 0.95


@pytest.mark.parametrize(
    ("top_counts", "height"), [(30, 2.0), (300, 0.4), (10_000, 0.05), (10_000, 2)]
)
def test_any_brightness_needs_no_setting(top_counts, height):
    tracked, result = found(scan(event(120, 120, height=height), top_counts=top_counts))
    assert result.f1 > 0.97
    assert tracked.n_tracks == 3


@pytest.mark.parametrize(
    "axis",
    [camera_axis(256, 600, 1700), camera_axis(10_000, 200, 1800), camera_axis(1024, -900, 3000)],
    ids=["coarse", "fine", "wide"],
)
def test_any_pixel_count_and_range(axis):
    assert found(scan(event(120, 60), n_frames=200, axis=axis))[1].f1 > 0.97


@pytest.mark.parametrize("first_frame", [20, 150])
def test_a_line_of_snr_3_is_announced_within_5_frames(first_frame):
    for seed in range(8):
        line = event(first_frame, 20, centres=[880], seed=seed)
        line = replace(line, height=np.ones_like(line.height))
        snr = scan(line, n_frames=first_frame + 1, seed=seed).truth["snr"][0]
        simulated = scan(
            replace(line, height=line.height * 3 / snr), n_frames=first_frame + 5, seed=seed
        )
        live = Tracked(simulated.axis, simulated.counts).blocks[0]
        assert score(simulated.truth, live.peaks).n_right > 0
        assert live.events


def test_a_dead_particle_is_not_taken_for_another_molecule():
    assert found(PicocavityScene(top_counts=3, events=[]).scan(40))[0].notices == []


def test_another_molecule_gets_a_notice_and_is_still_tracked():
    tracked, result = found(scan(event(0, 60), event(150, 100), molecule=random_molecule(7)))
    assert tracked.notices == [NOT_FITTED]
    assert result.f1 > 0.95


def test_an_axis_that_is_wrong_by_100_cm1_still_fits():
    simulated = scan(n_frames=20)
    assert Tracked(replace(AXIS, values=AXIS.values - 100), simulated.counts).notices == []


def test_a_change_of_exposure_or_a_closed_shutter_makes_no_tracks():
    scene = PicocavityScene(1, axis=AXIS, top_counts=800, events=[event(500, 50)])
    parts = [scene.scan(n, light) for n, light in ((150, 1), (100, 5), (100, 0), (250, 0.5))]
    tracked = Tracked(AXIS, np.concatenate([part.counts for part in parts]))
    assert tracked.n_tracks == 3
    assert score(parts[-1].truth, tracked.peaks).f1 > 0.98


def test_a_scan_that_starts_in_the_dark_makes_no_tracks_when_the_light_comes():
    scene = PicocavityScene(1, axis=AXIS, top_counts=800, events=[event(400, 50)])
    parts = [scene.scan(150, light=0), scene.scan(350)]
    tracked = Tracked(AXIS, np.concatenate([part.counts for part in parts]))
    assert score(parts[-1].truth, tracked.peaks[tracked.peaks["frame"] > 300]).f1 > 0.98


def test_signal_snr_tells_a_dead_particle():
    dead, live = (found(scan(n_frames=40, top_counts=n))[0].blocks[0].signal_snr for n in (3, 150))
    assert dead < 2 < 5 < live
