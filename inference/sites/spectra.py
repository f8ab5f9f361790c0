"""Line intensities in a nanocavity's uniform field, and in the field of an adatom.

Mode v of a molecule whose atom i feels the field E(i) scatters with the amplitude

    A(v) = sum over i of E(i) . T(v, i) . E(i),    T(v, i) = d(alpha)/d(r_i) . L(v, i),

where L is the mode's displacement. The field counts twice because it also carries the scattered
light out. In a uniform field this is the usual E . (d(alpha)/dQ) . E.
"""

from dataclasses import dataclass

import numpy as np

from acquisition.arrays import Array
from inference.sites.geometry import Geometry

ADATOM_RADIUS_ANGSTROM = 1.44  # of gold
LASER_CM1 = 1e7 / 633
_KT_CM1 = 205.0  # at 295 K
_LOWEST_CM1 = 50.0  # the harmonic factors diverge for softer modes, which no filter passes anyway


@dataclass(frozen=True)
class Cavity:
    tilt_deg: float = 40.0  # of the molecule's long axis from the field
    twist_deg: float = 30.0  # of the molecule about that axis
    peak_field: float = 5.0  # at the adatom's tip, over the nanocavity's field; 1 is uniform


def atomic_tensors(displacements: Array, polarizability_derivatives: Array) -> Array:
    """(modes, atoms, 3, 3): each atom's share of each mode's Raman tensor."""
    return np.asarray(np.einsum("mac,acij->maij", displacements, polarizability_derivatives))


def raman_activity(tensors: Array) -> Array:
    """45 a^2 + 7 g^2 for each of (modes, 3, 3), as quantum chemistry programs print it."""
    mean = np.trace(tensors, axis1=1, axis2=2) / 3
    anisotropy = 1.5 * ((tensors - mean[:, None, None] * np.eye(3)) ** 2).sum(axis=(1, 2))
    return np.asarray(45 * mean**2 + 7 * anisotropy)


def field_directions(positions_angstrom: Array, cavity: Cavity) -> Array:
    """(4, 3): the gap's field in the molecule's frame, for each way round that it can stand."""
    long, wide, thin = np.linalg.svd(positions_angstrom - positions_angstrom.mean(axis=0))[2]
    tilt, twist = np.radians([cavity.tilt_deg, cavity.twist_deg])
    return np.array(
        [
            np.cos(tilt) * long
            + np.sin(tilt) * (a * np.cos(twist) * thin + b * np.sin(twist) * wide)
            for a in (1, -1)
            for b in (1, -1)
        ]
    )


def local_fields(geometry: Geometry, direction: Array, peak_field: float) -> Array:
    """(atoms, 3): the uniform field, plus the dipole that it induces in a spherical adatom."""
    if geometry.metal_angstrom is None:
        return np.broadcast_to(direction, geometry.positions_angstrom.shape)
    offsets = geometry.positions_angstrom - geometry.metal_angstrom
    distances = np.linalg.norm(offsets, axis=1, keepdims=True)
    outward = offsets / distances
    dipole = 3 * outward * (outward @ direction)[:, None] - direction
    strength = (peak_field - 1) / 2 * np.minimum(ADATOM_RADIUS_ANGSTROM / distances, 1) ** 3
    return np.asarray(direction + strength * dipole)


def intensities(geometry: Geometry, directions: Array, peak_field: float) -> Array:
    """(modes,) Stokes intensities, on one arbitrary scale. Without tensors, as in solution."""
    if geometry.polarizability_derivatives is None:
        strength = geometry.activity / 45
    else:
        tensors = atomic_tensors(geometry.displacements, geometry.polarizability_derivatives)
        fields = np.array([local_fields(geometry, each, peak_field) for each in directions])
        strength = (np.einsum("dai,maij,daj->dm", fields, tensors, fields) ** 2).mean(axis=0)
    shift_cm1 = np.maximum(geometry.shift_cm1, _LOWEST_CM1)
    population = 1 / -np.expm1(-shift_cm1 / _KT_CM1)
    return np.asarray(strength * (1 - shift_cm1 / LASER_CM1) ** 4 * population * 1000 / shift_cm1)
