import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from acquisition.axis import Axis
from acquisition.errors import UserError
from acquisition.items import Scan
from inference.models.live import LiveBand, LiveModel
from inference.models.options import TrainOptions
from inference.models.settings import BandSettings, ModelSettings
from inference.models.storage import load_model, save_model
from inference.models.training.fit import fit_model
from tests.models.support import (
    block_of,
    dna,
    first_batches,
    labels_of,
    new_batches,
    spores,
    trained,
)

AXIS = spores().axis


def running(model, folder, versions="versions", **settings):
    path = folder / "original.model"
    if not path.exists():
        save_model(model, path)
    live = LiveModel(ModelSettings(name="species", path=path, **settings), folder / versions)
    live.start(Scan(model.axis))
    return live


def calls(live, samples):
    result = live.process(block_of(samples.spectra, samples.axis))
    return np.array(result.classes)[result.best], result


@pytest.mark.parametrize("method", ["auto", "knn"])
def test_a_new_class_is_learnt_from_two_labels_and_the_others_are_kept(method, tmp_path):
    samples = first_batches(spores())
    known = replace(samples[samples.y < 4], classes=samples.classes[:4])
    live = running(fit_model(method, known, TrainOptions()).model, tmp_path)
    new = new_batches(spores())
    before, _ = calls(live, new)
    for spectrum in samples.spectra[samples.y == 4][:2]:
        notice = live.learn("B. subtilis", spectrum, AXIS)
    after, result = calls(live, new)
    assert result.version == 3 and "version 3" in notice
    assert (after[new.y == 4] == "B. subtilis").mean() >= 0.8
    assert not result.unknown[new.y == 4].any()
    assert (after == before)[new.y != 4].mean() > 0.95


def test_a_correction_holds_for_its_spectrum_and_the_latest_label_wins(tmp_path):
    live, new = running(trained("auto", spores).model, tmp_path), new_batches(spores())
    before, _ = calls(live, new)
    wrong = next(name for name in new.classes if name != before[0])
    live.learn("something else", new.spectra[0], AXIS)
    live.learn(f" {wrong.upper()} ", new.spectra[0], AXIS)
    after, result = calls(live, new)
    assert after[0] == wrong and wrong.upper() not in result.classes
    assert (after == before).mean() > 0.85


def test_a_regressor_learns_the_bias_of_a_new_batch_from_numbers(tmp_path):
    live, batch = running(trained("pls", dna).model, tmp_path), dna()[dna().groups == 5]
    tilted = batch.spectra * np.linspace(1.5, 0.6, len(batch.axis), dtype=np.float32)

    def error():
        return np.median(np.abs(live.process(block_of(tilted, batch.axis)).value - batch.y)[6:])

    before = error()
    assert "learns from numbers" in live.learn("dust", tilted[0], batch.axis)
    for spectrum, value in zip(tilted[:6], batch.y, strict=False):
        live.learn(f"{value:.1f} %".replace(".", ","), spectrum, batch.axis)
    assert error() < 0.7 * before


def test_replayed_labels_give_the_same_versions_and_leave_the_original_alone(tmp_path):
    model, new = trained("auto", spores).model, new_batches(spores())
    results = []
    for versions in ("first", "second"):
        live = running(model, tmp_path, versions)
        original = (tmp_path / "original.model").read_bytes()
        for text, spectrum in zip(["new", "B. cereus", "new"], new.spectra, strict=False):
            live.learn(text, spectrum, AXIS)
        results.append(calls(live, new)[1])
        assert (tmp_path / "original.model").read_bytes() == original
    np.testing.assert_array_equal(results[0].confidence, results[1].confidence)
    latest = [tmp_path / versions / "species.v4.model" for versions in ("first", "second")]
    assert latest[0].read_bytes() == latest[1].read_bytes()
    alone = [load_model(latest[0]).answer(row[None]).outputs.max() for row in new.spectra[:3]]
    np.testing.assert_allclose(alone, results[0].confidence[:3], rtol=1e-6)


def test_labels_that_are_not_for_a_model_change_nothing(tmp_path):
    model, spectrum = trained("pls", spores).model, spores().spectra[0]
    live, fixed = running(model, tmp_path), running(model, tmp_path, learn=False)
    assert "learns from names" in live.learn("2.5", spectrum, AXIS)
    assert "could not learn" in live.learn("new", spectrum[:99], Axis(AXIS.values[:99], "cm-1"))
    assert fixed.learn("new", spectrum, AXIS) is None
    assert calls(live, spores())[1].version == calls(fixed, spores())[1].version == 1
    assert not (tmp_path / "versions").exists()


def test_bad_frames_are_unknown_and_do_not_touch_their_neighbours(tmp_path):
    live, spectra = running(trained("auto", spores).model, tmp_path), spores().spectra[:6].copy()
    expected = live.process(block_of(spectra, AXIS))
    spectra[0, 9], spectra[1], spectra[2, 110] = np.nan, 5, 65535
    spectra[3] = np.random.default_rng(0).uniform(-1e30, 0, len(AXIS))
    spectra[4, 20] += 9000  # a cosmic ray spoils nothing
    result = live.process(block_of(spectra, AXIS, saturation_counts=65535))
    assert result.unknown.tolist() == [True] * 4 + [False] * 2
    assert np.isfinite(result.confidence).all() and (result.best[4:] == expected.best[4:]).all()


def test_a_stored_background_is_subtracted_unless_the_scan_has_its_own(tmp_path):
    background = 900 * np.exp(-(((AXIS.values - 1100) / 20) ** 2)).astype(np.float32)
    samples = replace(first_batches(spores()), background=background)
    live = running(fit_model("pls", samples, TrainOptions()).model, tmp_path)
    for own in (None, background):
        live.start(Scan(AXIS, background=own))
        result = live.process(block_of(samples.spectra + background, AXIS, background=own))
        assert (np.array(result.classes)[result.best] == labels_of(samples)).mean() > 0.95
        assert result.unknown.mean() < 0.05


def test_a_live_model_refuses_a_range_that_it_does_not_cover(tmp_path):
    with pytest.raises(UserError, match="the model needs 402"):
        running(trained("pls", spores).model, tmp_path).start(Scan(Axis(AXIS.values[50:], "cm-1")))


def test_a_live_network_needs_neither_torch_nor_scikit_learn(tmp_path):
    save_model(trained("kan-cnn", spores).model, tmp_path / "m")
    code = (
        "import sys; from inference.models import live, settings;"
        "live.LiveModel(settings.ModelSettings(name='m', path=sys.argv[1]), None);"
        "sys.exit(bool({'torch', 'sklearn'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "m"]).returncode == 0


@pytest.mark.parametrize(("measure", "unit_value"), [("height", 1), ("area", 3 * 2.5066)])
def test_a_band_is_measured_above_a_sloping_baseline_and_alerts(measure, unit_value):
    axis = Axis(np.arange(1200.0, 800, -1), "cm-1")
    heights = np.array([10, 100, 1000, np.nan, 100])
    spectra = heights[:, None] * np.exp(-0.5 * ((axis.values - 1017) / 3) ** 2) + axis.values
    spectra[4, 173] += 5000  # a cosmic ray inside the band
    limits = {"alert_below": 50 * unit_value, "alert_above": 500 * unit_value}
    band = LiveBand(BandSettings(name="Ca-DPA", centre_cm1=1017, measure=measure, **limits))
    band.start(Scan(axis))
    trace = band.process(block_of(spectra, axis))
    np.testing.assert_allclose(trace.value, heights * unit_value, rtol=0.01)
    assert trace.alert.tolist() == [True, False, True, False, False]
    with pytest.raises(UserError, match="Ca-DPA at 1017"):
        band.start(Scan(Axis(axis.values + 1000, "cm-1")))
