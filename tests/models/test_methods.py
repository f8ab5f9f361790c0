from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.interpolate import BSpline
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Ridge

from inference.models.options import METHODS, TrainOptions
from inference.models.peaks import PeakShape
from inference.models.storage import load_model, save_model
from inference.models.training.chemometrics import _pls_path
from inference.models.training.fit import fit_model
from inference.models.training.kan import GRID_INTERVALS, GRID_REACH, b_splines
from inference.models.training.paper import augment
from inference.models.training.ridge import fit_ridge
from inference.models.training.samples import others, split
from inference.models.training.strangers import find_outliers
from ramanlive.learning.simulated import dna_samples
from simulators.scenes import dna as dna_scene
from tests.models.support import coarse, dna, first_batches, new_batches, spores, trained

# One network stands for all four as a regressor: they share their training.
REGRESSORS = [m for m in METHODS["regressor"] if m not in ("kan-cnn", "resnet", "transformer")]


@pytest.mark.parametrize(
    ("method", "scene"),
    [(method, spores) for method in METHODS["classifier"]] + [(m, dna) for m in REGRESSORS],
)
def test_every_model_learns_survives_saving_and_ignores_order_and_block_size(
    method, scene, tmp_path
):
    model, new = trained(method, scene).model, new_batches(scene())
    answers = model.answer(new.spectra)
    if new.classes:
        assert (answers.outputs.argmax(axis=1) == new.y).mean() > 0.6  # chance is 0.2
        np.testing.assert_allclose(answers.outputs.sum(axis=1), 1)
    else:
        assert np.median(np.abs(answers.outputs[:, 0] - new.y)) < 20  # the mean gives 30

    save_model(model, tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    backwards = [loaded.answer(row[None]) for row in new.spectra[::-1]][::-1]
    np.testing.assert_array_equal([one.outputs[0] for one in backwards], answers.outputs)
    np.testing.assert_array_equal([one.unknown[0] for one in backwards], answers.unknown)


def test_auto_is_calibrated_on_new_batches():
    new = new_batches(spores())
    answers = trained("auto", spores).model.answer(new.spectra)
    accuracy = (answers.outputs.argmax(axis=1) == new.y).mean()
    assert accuracy > 0.9 and answers.outputs.max(axis=1).mean() == pytest.approx(
        accuracy, abs=0.07
    )
    assert answers.unknown.mean() < 0.1


def test_auto_does_not_snap_to_the_concentrations_that_it_was_trained_on(monkeypatch):
    model = trained("auto", dna).model
    monkeypatch.setattr(dna_scene, "ADENINE_PERCENT", (5.0, 15.0, 25.0, 45.0, 65.0, 95.0))
    between = coarse(dna_samples(4, 24, seed=1))
    answers = model.answer(between.spectra)
    errors = np.abs(answers.outputs[:, 0] - between.y)[~answers.unknown]
    assert len(errors) > 80 and (errors <= answers.half_width[~answers.unknown]).mean() > 0.85


def test_a_species_that_was_not_trained_on_is_unknown():
    samples = spores()
    rest = samples[samples.y != 2]
    rest = replace(rest, y=rest.y - (rest.y > 2), classes=tuple("abcd"))
    model = fit_model("pca-lda", rest, TrainOptions()).model
    assert model.answer(samples.spectra[samples.y == 2]).unknown.mean() > 0.9


@pytest.mark.parametrize("n_features", [5, 200])
def test_leave_group_out_predictions_equal_those_of_refitting(n_features):
    samples = spores()[np.arange(7, 100)]  # so that the classes have unequal weights
    features, weights = samples.spectra[:, 50 : 50 + n_features].astype(float), samples.weights
    folds = split(samples, 4)
    held_out = fit_ridge(features, samples, folds, np.array([1e-3])).held_out
    centred = features - np.average(features, axis=0, weights=weights)
    for rows in folds:
        rest = others(rows, len(samples))
        plain = Ridge(1e-3 * weights @ np.square(centred).sum(axis=1))
        plain.fit(features[rest], samples.targets[rest], weights[rest])
        np.testing.assert_allclose(held_out[rows], plain.predict(features[rows]), atol=1e-6)


def test_pls_agrees_with_scikit_learn():
    samples = dna()
    features = samples.spectra - samples.spectra.mean(axis=0, dtype=float)
    expected = PLSRegression(6, scale=False).fit(features, samples.y).coef_
    np.testing.assert_allclose(_pls_path(features, samples)[0][5], expected, atol=1e-8)


@pytest.mark.parametrize("order", [1, 3, 10])
def test_kan_bases_are_b_splines(order):
    x = np.linspace(-GRID_REACH, GRID_REACH, 50, endpoint=False)
    steps = np.arange(-order, GRID_INTERVALS + order + 1)
    knots = steps * 2 * GRID_REACH / GRID_INTERVALS - GRID_REACH
    expected = BSpline.design_matrix(x, knots, order).toarray()
    np.testing.assert_allclose(b_splines(torch.tensor(x), order), expected, atol=1e-12)


def test_augmentation_follows_each_wavenumbers_deviation():
    features = np.random.default_rng(0).normal(0, [1, 20], (500, 2)).astype(np.float32)
    enlarged, source = augment(features, n_copies=4, noise_level=0.1, seed=0)
    np.testing.assert_array_equal(enlarged[:500], features)
    np.testing.assert_allclose((enlarged - features[source])[500:].std(axis=0), [0.1, 2], rtol=0.1)


def test_a_peaks_width_runs_from_the_minimum_on_one_side_to_that_on_the_other():
    x = np.arange(680.0, 771)
    spectrum = np.interp(x, [680, 705, 732, 750, 770], [0.3, 0.05, 1, 0.1, 0.25])[None]
    shape = PeakShape("quadratic", x, (0, 91), (80, 91))
    ratio = np.log(4)
    np.testing.assert_allclose(shape.terms(spectrum), [[ratio, 45, ratio**2, 45 * ratio, 45**2]])


def test_robust_pca_rejects_dust_and_wide_cosmic_rays_and_little_else():
    samples, scene = coarse(dna_samples(2, 100, seed=1)), dna_scene.DnaScene(1)
    samples.spectra[3, 200:203] *= 6
    faulty = {3} | {n for n in range(200) if scene.is_dusty(n // 100 * 120 + n % 100)}
    found = set(find_outliers(samples))
    assert len(faulty) > 5 and faulty <= found and len(found - faulty) <= 1


def test_folds_keep_groups_whole_and_every_class_in_training():
    samples = first_batches(spores())
    own_groups = replace(samples, groups=samples.groups % 2 + 2 * samples.y)
    for each in (samples, own_groups):
        folds = split(each, 5, seed=3)
        assert sorted(np.concatenate(folds)) == list(range(len(each)))
        for rows in folds:
            rest = others(rows, len(each))
            assert not set(each.groups[rows]) & set(each.groups[rest])
            assert len(set(each.y[rest])) == 5


@pytest.mark.parametrize("method", ["auto", "pls", "pca-lda", "svm", "knn", "reservoir"])
def test_two_spectra_of_each_class_are_enough_to_train(method):
    tiny = spores()[np.arange(10)]
    answers = fit_model(method, tiny, TrainOptions()).model.answer(tiny.spectra)
    assert np.isfinite(answers.outputs).all() and not answers.unknown.any()
