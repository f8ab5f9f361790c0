import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pybaselines.whittaker import airpls as reference_airpls
from scipy.signal import savgol_filter

from acquisition.axis import Axis, wavelength_nm
from acquisition.errors import UserError
from inference.preprocessing.airpls import airpls
from inference.preprocessing.despike import despike
from inference.preprocessing.recipe import Recipe
from inference.preprocessing.resample import Resampler
from inference.preprocessing.robust_pca import principal_axes, sparse_part, sparse_part_given
from simulators.scenes.spores import SporeScene

SPECTRA = SporeScene(frames_per_sample=1).frames(19)  # one set of 16 lanes, and three alone
X = np.linspace(400, 1800, 141)


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@pytest.mark.parametrize("stiffness", [1e3, 1e6])
def test_airpls_agrees_with_pybaselines(stiffness):
    expected = [reference_airpls(row.astype(float), lam=stiffness)[0] for row in SPECTRA]
    np.testing.assert_allclose(airpls(SPECTRA, stiffness), expected, atol=1e-3)


def test_the_spore_papers_chain_agrees_with_scipy():
    smooth = savgol_filter(SPECTRA - airpls(SPECTRA), 5, 2, mode="mirror")
    expected = (smooth - smooth.min(1, keepdims=True)) / np.ptp(smooth, axis=1, keepdims=True)
    recipe = Recipe(baseline="airpls", savgol_points=5, normalise="min-max")
    np.testing.assert_allclose(recipe.apply(SPECTRA), expected, atol=1e-5)


@pytest.mark.parametrize("baseline", ["offset", "airpls", "high-pass", "derivative"])
@pytest.mark.parametrize("normalise", ["none", "snv", "min-max"])
def test_a_row_is_the_same_alone_and_in_a_block_and_the_input_is_kept(baseline, normalise):
    recipe, given_rows = Recipe((7, 990), 3, baseline, 1.5, 5, normalise), SPECTRA.copy()
    alone = np.concatenate([recipe.apply(row[None]) for row in given_rows])
    np.testing.assert_array_equal(recipe.apply(given_rows), alone)
    np.testing.assert_array_equal(given_rows, SPECTRA)
    assert np.isfinite(recipe.apply(np.zeros_like(SPECTRA[:1]))).all()


@given(st.integers(0, 198), st.integers(1, 2))
def test_a_cosmic_ray_is_removed_wherever_it_lands(start, width):
    clean = 100 + noise(1, 200)
    hit = clean.copy()
    hit[0, start : start + width] += 500
    np.testing.assert_allclose(despike(hit), clean, atol=5)


@given(st.floats(20, 180), st.floats(2.2, 8))
def test_a_strong_narrow_line_is_not_taken_for_a_cosmic_ray(centre, fwhm_points):
    line = 5000 * 0.5 ** ((2 * (np.arange(200) - centre) / fwhm_points) ** 2) + noise(1, 200)
    np.testing.assert_array_equal(despike(line), line.astype(np.float32))


def test_a_steep_rayleigh_edge_is_not_taken_for_a_cosmic_ray():
    edge = (6e4 * np.exp(-np.arange(200) / 6) + noise(1, 200)).astype(np.float32)
    np.testing.assert_array_equal(despike(edge), edge)


@pytest.mark.parametrize(
    "shift_cm1",
    [np.linspace(1900, 300, 333), np.repeat(np.linspace(390, 1810, 200), 2)],
    ids=["descending", "repeated"],
)
def test_any_order_and_unit_is_resampled(shift_cm1):
    source = Axis(wavelength_nm(shift_cm1, 785), "nm", 785)
    moved = Resampler(source, Axis(X, "cm-1"), "the model needs")(2 * shift_cm1[None])
    np.testing.assert_allclose(moved[0], 2 * X, rtol=1e-6)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (Axis(X[20:], "cm-1"), "cover 600 to 1800 cm-1, but the model needs 400 to 1800"),
        (Axis(np.delete(X, range(50, 80)), "cm-1"), "no points from 890 to 1200"),
        (Axis(X, "pixel"), "calibrate"),
        (Axis(np.linspace(300, 2000, 99), "unknown"), "--x-unit"),
    ],
)
def test_an_axis_that_does_not_cover_the_target_is_refused(source, message):
    with pytest.raises(UserError, match=message):
        Resampler(source, Axis(X, "cm-1"), "the model needs")


def test_robust_pca_and_its_fast_form_recover_sparse_faults():
    low_rank = noise(120, 3) @ np.sin(np.outer([1, 2, 3], np.linspace(0, 6, 150)))
    faults = np.zeros_like(low_rank)
    faults[[5, 60], 40:44] = 8
    np.testing.assert_allclose(sparse_part(low_rank + faults), faults, atol=0.3)

    directions = principal_axes(low_rank)[1][:3]
    residuals = faults - faults @ directions.T @ directions
    found = sparse_part_given(residuals, directions, np.full(150, 0.3))
    np.testing.assert_allclose(found, faults, atol=0.8)
