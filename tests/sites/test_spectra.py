from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from inference.sites.geometry import Geometry, aligned
from inference.sites.spectra import (
    ADATOM_RADIUS_ANGSTROM,
    atomic_tensors,
    intensities,
    local_fields,
    raman_activity,
)
from inference.sites.tabulate import follow_modes

RNG = np.random.default_rng(0)
UNSYMMETRIC = RNG.normal(size=(8, 3, 3, 3))
GEOMETRY = Geometry(
    positions_angstrom=RNG.normal(size=(8, 3)),
    metal_angstrom=np.array([0.0, 0.0, 4.0]),
    energy_ev=0.0,
    shift_cm1=np.full(18, 1500.0),
    displacements=RNG.normal(size=(18, 8, 3)),
    activity=np.ones(18),
    polarizability_derivatives=UNSYMMETRIC + UNSYMMETRIC.swapaxes(2, 3),
)
ALONG_Z = np.array([[0.0, 0.0, 1.0]])


def relative(values):
    return values / values.max()


@pytest.mark.parametrize(("height_angstrom", "peak_field"), [(4.0, 1.0), (1e4, 5.0)])
def test_without_a_gradient_the_picocavity_is_the_uniform_field_result(height_angstrom, peak_field):
    geometry = replace(GEOMETRY, metal_angstrom=np.array([0, 0, height_angstrom]))
    alpha_zz = (GEOMETRY.displacements * GEOMETRY.polarizability_derivatives[..., 2, 2]).sum((1, 2))
    assert relative(intensities(geometry, ALONG_Z, peak_field)) == pytest.approx(
        relative(alpha_zz**2)
    )
    assert relative(intensities(GEOMETRY, ALONG_Z, 5.0)) != pytest.approx(
        relative(alpha_zz**2), abs=0.01
    )


def test_the_field_at_the_adatoms_tip_is_the_peak_field():
    tip = replace(
        GEOMETRY, positions_angstrom=GEOMETRY.metal_angstrom - ADATOM_RADIUS_ANGSTROM * ALONG_Z
    )
    assert local_fields(tip, ALONG_Z[0], 5.0) == pytest.approx(5 * ALONG_Z)


def test_raman_activity_is_45_times_the_average_over_orientations():
    tensors = atomic_tensors(GEOMETRY.displacements, GEOMETRY.polarizability_derivatives).sum(
        axis=1
    )
    turns = Rotation.create_group("I").as_matrix()  # exact for averages of this order
    turned = np.einsum("ria,mab,rjb->mrij", turns, tensors, turns)
    average = (turned[..., 2, 2] ** 2 + turned[..., 2, 0] ** 2).mean(axis=1)
    assert raman_activity(tensors) == pytest.approx(45 * average)


def test_turning_a_geometry_back_restores_its_spectrum():
    turn = Rotation.from_euler("xyz", [0.3, 1.1, -2.0]).as_matrix()
    elsewhere = replace(GEOMETRY, positions_angstrom=GEOMETRY.positions_angstrom @ turn.T + 7)
    turned = aligned(GEOMETRY, elsewhere)
    expected = intensities(GEOMETRY, ALONG_Z, 5.0)
    assert intensities(turned, ALONG_Z @ turn.T, 5.0) == pytest.approx(expected)
    assert intensities(aligned(turned, GEOMETRY), ALONG_Z, 5.0) == pytest.approx(expected)


def test_modes_are_followed_through_crossings_and_changes_of_sign():
    rng = np.random.default_rng(1)
    order = rng.permutation(18)
    moved = GEOMETRY.displacements[order] * rng.choice([-1, 1], (18, 1, 1))
    other = replace(GEOMETRY, displacements=moved + rng.normal(0, 0.3, moved.shape))
    assert order[follow_modes(GEOMETRY, np.arange(18), other)].tolist() == list(range(18))
