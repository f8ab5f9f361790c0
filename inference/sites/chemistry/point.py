"""One point of a scan: relax the molecule beside the metal, then find its modes."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from ase import Atoms, units
from ase.calculators.calculator import Calculator
from ase.constraints import FixInternals
from ase.optimize import BFGS

from acquisition.arrays import Array
from acquisition.errors import UserError
from inference.sites.chemistry.engines import NO_FIELD, ConvergenceError, Engine, Method
from inference.sites.chemistry.molecule import surface_atoms
from inference.sites.geometry import Geometry, Molecule
from inference.sites.spectra import atomic_tensors, raman_activity

_MAX_FORCE_EV_PER_ANGSTROM = 0.005
_MAX_STEPS = 600
_STEP_ANGSTROM = 0.01
_FIELD_AU = 0.002
# From the square root of an eigenvalue in eV/(angstrom^2 u).
_CM1 = np.sqrt(units._e / units._amu) * 1e10 / (2 * np.pi * units._c * 100)


@dataclass(frozen=True, eq=False)
class Point:
    """All that a worker needs. With no `site` it is the free molecule."""

    molecule: Molecule
    method: Method
    positions_angstrom: Array  # to start from, with the metal last
    metal: str = "Au"
    site: int | None = None
    hold_angles: bool = False


class _AseCalculator(Calculator):
    def __init__(self, engine: Engine) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.implemented_properties = ["energy", "forces"]
        self._engine = engine

    def calculate(self, atoms: Any = None, *arguments: Any, **options: Any) -> None:
        super().calculate(atoms, *arguments, **options)  # type: ignore[no-untyped-call]
        energy, forces = self._engine.evaluate(atoms.positions, NO_FIELD)
        self.results = {"energy": energy, "forces": forces}


def compute(point: Point) -> Geometry:
    n_atoms = len(point.molecule.symbols)
    symbols = point.molecule.symbols + [point.metal] * (point.site is not None)
    engine = point.method.start(symbols)
    atoms = Atoms(symbols, point.positions_angstrom, calculator=_AseCalculator(engine))
    if point.site is not None:
        atoms.set_constraint(_hold_metals(point, point.site))
    with BFGS(atoms, logfile=None) as optimiser:
        try:
            has_converged = optimiser.run(_MAX_FORCE_EV_PER_ANGSTROM, _MAX_STEPS)
        except UserError:
            raise
        except (ValueError, RuntimeError, ZeroDivisionError) as error:  # from ASE's constraints
            raise ConvergenceError("the metal could not be held in place") from error
    if not has_converged:
        raise ConvergenceError("the geometry did not converge")
    positions, energy_ev = atoms.positions, float(atoms.get_potential_energy())
    shift_cm1, displacements = _modes(engine, positions, atoms.get_masses()[:n_atoms])
    derivatives = polarizability_derivatives(engine, positions)[:n_atoms]
    return Geometry(
        positions[:n_atoms],
        None if point.site is None else positions[-1],
        energy_ev,
        shift_cm1,
        displacements,
        raman_activity(atomic_tensors(displacements, derivatives).sum(axis=1)),
        derivatives,
    )


def _hold_metals(point: Point, site: int) -> FixInternals:
    """Held by distance alone, a receding adatom slides over and binds to the next atom.

    A metal atom of the molecule itself stands for the surface. Left free, it swings about its
    anchor, which puts steps in every curve, and may reach round to bind the adatom.
    """
    molecule, adatom = point.molecule, len(point.molecule.symbols)

    def beyond(atom: int, *behind: int) -> list[int]:
        others = [other for other in molecule.neighbours(atom) if other not in behind]
        return sorted(others, key=lambda other: molecule.symbols[other] == "H")

    angles = [[adatom, site, neighbour] for neighbour in beyond(site)[:2] if point.hold_angles]
    swings = [
        [metal, anchor, second, third]
        for metal in surface_atoms(molecule)
        for anchor in beyond(metal)[:1]
        for second in beyond(anchor, metal)[:1]
        for third in beyond(second, anchor, metal)[:1]
    ]
    return FixInternals(
        bonds=[[None, [site, adatom]]],
        angles_deg=[[None, atoms] for atoms in angles if len(angles) == 2],
        dihedrals_deg=[[None, atoms] for atoms in swings],
        epsilon=1e-3,  # ASE's own is out of reach where the constraints share atoms
    )


def _modes(engine: Engine, positions_angstrom: Array, masses_u: Array) -> tuple[Array, Array]:
    """The adatom is part of a surface, so only the molecule's atoms move."""
    size = 3 * len(masses_u)
    hessian = np.empty((size, size))
    for coordinate in range(size):
        step = np.zeros_like(positions_angstrom)
        step.flat[coordinate] = _STEP_ANGSTROM
        behind, ahead = (
            engine.evaluate(positions_angstrom + s, NO_FIELD)[1] for s in (-step, step)
        )
        hessian[coordinate] = (behind - ahead).ravel()[:size] / (2 * _STEP_ANGSTROM)
    weights = np.repeat(masses_u, 3) ** -0.5
    values, vectors = np.linalg.eigh((hessian + hessian.T) / 2 * np.outer(weights, weights))
    body = positions_angstrom[: len(masses_u)]
    n_rigid = 5 if np.linalg.matrix_rank(body - body.mean(axis=0), tol=0.1) == 1 else 6
    shift_cm1 = np.sign(values) * np.sqrt(np.abs(values)) * _CM1
    return shift_cm1[n_rigid:], (vectors.T * weights).reshape(size, -1, 3)[n_rigid:]


def polarizability_derivatives(engine: Engine, positions_angstrom: Array) -> Array:
    """(atoms, 3, 3, 3) in angstrom^2: they equal the forces' second derivatives in the field."""
    tiny_field = np.full(3, 1e-12)  # for the same accuracy as the others
    at_rest = engine.evaluate(positions_angstrom, tiny_field)[1]

    def curvature(direction: Array) -> Array:
        fields = (_FIELD_AU * direction, -_FIELD_AU * direction)
        forces = sum(engine.evaluate(positions_angstrom, field)[1] for field in fields)
        return np.asarray((forces - 2 * at_rest) / _FIELD_AU**2)

    axes = np.eye(3)
    derivatives = np.empty((len(positions_angstrom), 3, 3, 3))
    for i in range(3):
        derivatives[..., i, i] = curvature(axes[i])
    for i, j in combinations(range(3), 2):
        mixed = curvature(axes[i] + axes[j]) - derivatives[..., i, i] - derivatives[..., j, j]
        derivatives[..., i, j] = derivatives[..., j, i] = mixed / 2
    return np.asarray(derivatives * units.Bohr**3 / units.Hartree)
