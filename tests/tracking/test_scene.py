import numpy as np
import pytest

from simulators.scenes.picocavity import PicocavityScene
from simulators.scenes.picocavity.particle import camera_axis

SMALL = camera_axis(100, 400, 1700)


def test_frames_do_not_depend_on_how_many_are_asked_for():
    scene = PicocavityScene(3, lively=True)
    parts = [scene.scan(n_frames) for n_frames in (1, 0, 99, 7, 193)]
    whole = PicocavityScene(3, lively=True).scan(300)
    assert np.array_equal(np.concatenate([part.counts for part in parts]), whole.counts)
    assert np.array_equal(np.sort(np.concatenate([p.truth for p in parts])), np.sort(whole.truth))


def test_the_same_index_gives_the_same_particle():
    scene, frames = PicocavityScene(3, axis=SMALL), []
    for index in (4, 5, 4):
        scene.select_sample(index)
        frames.append(scene.frames(5))
    assert np.array_equal(frames[0], frames[2])
    assert not np.array_equal(frames[0], frames[1])


def test_truth_tells_where_the_lines_are_and_how_tall():
    scan = PicocavityScene(2, lively=True).scan(300)
    pixels = np.abs(scan.axis.values - scan.truth["position"][:, None]).argmin(axis=1)
    noise = (scan.counts - scan.background)[:40].std(axis=0)
    snr = (scan.counts - scan.background)[scan.truth["frame"], pixels] / noise[pixels]
    assert np.median(snr / scan.truth["snr"]) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("seed", range(5))
def test_a_lively_scene_has_a_long_event_within_10_s(seed):
    truth = PicocavityScene(seed, lively=True, axis=SMALL).scan(300).truth
    assert truth["frame"].min() < 10 * 27
    assert np.ptp(truth["frame"][truth["event"] == 0]) > 100


def test_coupled_lines_move_together_or_apart():
    truth = PicocavityScene(1, lively=True, axis=SMALL).scan(300).truth
    coupled = truth[(truth["event"] == 0) & (truth["coupling"] != 0)]
    a, b = (coupled[coupled["line"] == line] for line in np.unique(coupled["line"])[:2])
    assert (
        np.corrcoef(a["position"], b["position"])[0, 1] * a["coupling"][0] * b["coupling"][0] > 0.6
    )


def test_particles_vary_and_about_3_in_10_scans_hold_an_event():
    scene, tops, is_busy = PicocavityScene(0, axis=SMALL), [], []
    for index in range(40):
        scene.select_sample(index)
        tops.append(scene.particle.top_counts)
        is_busy.append(len(scene.scan(1000).truth) > 0)
    assert min(tops) < 10 < 2000 < max(tops)
    assert np.mean(is_busy) == pytest.approx(0.29, abs=0.12)


def test_no_light_leaves_the_offset_and_read_noise():
    scene = PicocavityScene(0, lively=True)
    dark = scene.frames(120, light=0)
    assert np.median(dark) == pytest.approx(scene.particle.offset_counts, abs=1)
    assert np.median(dark.std(axis=0)) == pytest.approx(scene.particle.read_noise_counts, rel=0.05)
