"""One calculated geometry, whichever program made it."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from acquisition.arrays import Array


@dataclass(frozen=True, eq=False)
class Molecule:
    symbols: list[str]
    names: list[str]  # of the atoms, as sites
    positions_angstrom: Array  # (atoms, 3)
    bonds: list[tuple[int, int]]

    def neighbours(self, atom: int) -> list[int]:
        return [a + b - atom for a, b in self.bonds if atom in (a, b)]


@dataclass(frozen=True, eq=False)
class Geometry:
    """The molecule and its modes, in ascending order. The metal is part of neither."""

    positions_angstrom: Array  # (atoms, 3)
    metal_angstrom: Array | None  # (3,); None for the free molecule
    energy_ev: float
    shift_cm1: Array  # (modes,)
    displacements: Array  # (modes, atoms, 3) for one unit of normal coordinate, in 1/sqrt(u)
    activity: Array  # (modes,) averaged over orientations, in angstrom^4/u
    # (atoms, 3, 3, 3): d(polarizability)/d(coordinate), in angstrom^2. Gaussian's logs give none.
    polarizability_derivatives: Array | None = None


def aligned(geometry: Geometry, reference: Geometry) -> Geometry:
    """The same geometry, moved and turned to lie on the reference."""
    centre, target = (each.positions_angstrom.mean(axis=0) for each in (geometry, reference))
    turn = Rotation.align_vectors(
        reference.positions_angstrom - target, geometry.positions_angstrom - centre
    )[0].as_matrix()
    metal, derivatives = geometry.metal_angstrom, geometry.polarizability_derivatives
    if derivatives is not None:
        derivatives = np.einsum("ia,jb,kc,nabc->nijk", turn, turn, turn, derivatives, optimize=True)
    return Geometry(
        (geometry.positions_angstrom - centre) @ turn.T + target,
        None if metal is None else turn @ (metal - centre) + target,
        geometry.energy_ev,
        geometry.shift_cm1,
        geometry.displacements @ turn.T,
        geometry.activity,
        derivatives,
    )
