import numpy as np

from inference.half_precision import in_noise_units


def test_the_stored_residual_is_as_precise_as_numpys_float16_and_never_overflows():
    rng = np.random.default_rng(0)
    residual = (rng.normal(size=(3, 999)) * 10 ** rng.uniform(-8, 8, 999)).astype(np.float32)
    noise = np.array([0.5, 1, 30], np.float32)
    exact = (residual / noise[:, None]).clip(-65504, 65504)
    np.testing.assert_allclose(in_noise_units(residual, noise), exact, rtol=2**-11, atol=2**-14)
