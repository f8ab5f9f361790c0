"""From calculated geometries to a table of sites."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from scipy.optimize import linear_sum_assignment
from scipy.stats import rankdata

from acquisition.arrays import Array
from inference.sites.geometry import Geometry, Molecule, aligned
from inference.sites.spectra import Cavity, field_directions, intensities
from inference.sites.table import Site, SiteTable

KT_EV = 0.0254  # at 295 K
FAVOURABLE_WITHIN_EV = 4 * KT_EV  # a site this far above the best has 2% of its population
# Between neighbouring geometries, a jump this large costs as much as no likeness at all. Ranks
# are noisy for a mode that leaves most atoms still, and this keeps such a mode from leaping.
_JUMP_CM1 = 150.0
_SLIPPED_ANGSTROM = 0.2


@dataclass(frozen=True, eq=False)
class Calculations:
    title: str
    metal: str
    method: str
    molecule: Molecule
    free: Geometry
    by_site: Mapping[int, Sequence[Geometry]]
    notices: Sequence[str] = ()


def follow_modes(known: Geometry, order: Array, other: Geometry) -> Array:
    """For each of the modes `order` of `known`, the mode of `other` that moves most like it."""

    def standard_ranks(displacements: Array) -> Array:
        ranks = rankdata(displacements.reshape(len(displacements), -1), axis=1)
        ranks -= ranks.mean(axis=1, keepdims=True)
        return np.asarray(ranks / np.linalg.norm(ranks, axis=1, keepdims=True))

    spearman = standard_ranks(known.displacements[order]) @ standard_ranks(other.displacements).T
    jump = (known.shift_cm1[order, None] - other.shift_cm1) / _JUMP_CM1
    return np.asarray(linear_sum_assignment(jump**2 - np.abs(spearman))[1])


def tabulate(calculations: Calculations, cavity: Cavity) -> SiteTable:
    molecule, free = calculations.molecule, calculations.free
    directions = field_directions(free.positions_angstrom, cavity)
    notices, sites, wells_ev = list(calculations.notices), [], []
    for atom, geometries in calculations.by_site.items():
        kept = [geometry for geometry in geometries if _is_at(geometry, atom, molecule)]
        if len(kept) < len(geometries):
            notices.append(
                f"Site {molecule.names[atom]}: {len(geometries) - len(kept)} of {len(geometries)} "
                "geometries are left out, because another atom came closer to the metal."
            )
        if kept:
            kept.sort(key=lambda geometry: _distance_angstrom(geometry, atom))
            sites.append(_site(molecule, free, atom, kept, directions, cavity))
            wells_ev.append(kept[sites[-1].well].energy_ev)

    # Energies of all sites share one zero, since each has the same atoms.
    bound = [ev for site, ev in zip(sites, wells_ev, strict=True) if site.barrier_ev > KT_EV]
    limit_ev = min(bound, default=-np.inf) + FAVOURABLE_WITHIN_EV
    has_tensors = free.polarizability_derivatives is not None
    return SiteTable(
        molecule=calculations.title,
        metal=calculations.metal,
        method=calculations.method,
        field_model=(
            f"tilt {cavity.tilt_deg:g}°, twist {cavity.twist_deg:g}°, "
            f"peak field {cavity.peak_field:g} times the nanocavity's"
            if has_tensors
            else "Raman activities averaged over orientations, with no field gradient"
        ),
        symbols=molecule.symbols,
        names=molecule.names,
        positions_angstrom=free.positions_angstrom.round(4).tolist(),
        bonds=molecule.bonds,
        shift_cm1=free.shift_cm1.round(2).tolist(),
        intensity=intensities(free, directions, 1.0).round(3).tolist(),
        sites=[
            replace(site, favourable=ev in bound and ev <= limit_ev)
            for site, ev in zip(sites, wells_ev, strict=True)
        ],
        notices=notices,
    )


def _site(
    molecule: Molecule,
    free: Geometry,
    atom: int,
    geometries: Sequence[Geometry],
    directions: Array,
    cavity: Cavity,
) -> Site:
    shifts_cm1: list[Array] = []
    strengths: list[Array] = []
    known, order = free, np.arange(len(free.shift_cm1))
    for geometry in reversed(geometries):  # from the furthest, which is most like the free one
        geometry = aligned(geometry, free)
        known, order = geometry, follow_modes(known, order, geometry)
        shifts_cm1.insert(0, geometry.shift_cm1[order])
        strengths.insert(0, intensities(geometry, directions, cavity.peak_field)[order])
    energies_ev = np.array([geometry.energy_ev for geometry in geometries])
    lengths = np.array([_bond_lengths(molecule, geometry) for geometry in geometries])
    return Site(
        name=molecule.names[atom],
        atom=atom,
        favourable=False,
        distance_angstrom=[round(_distance_angstrom(each, atom), 3) for each in geometries],
        energy_ev=(energies_ev - energies_ev[-1]).round(4).tolist(),
        shift_cm1=np.round(shifts_cm1, 2).tolist(),
        intensity=np.round(strengths, 3).tolist(),
        bond_change_percent=(100 * (lengths / _bond_lengths(molecule, free) - 1)).round(2).tolist(),
    )


def _distance_angstrom(geometry: Geometry, atom: int) -> float:
    return float(np.linalg.norm(geometry.positions_angstrom[atom] - geometry.metal_angstrom))


def _is_at(geometry: Geometry, atom: int, molecule: Molecule) -> bool:
    heavy = (i for i, symbol in enumerate(molecule.symbols) if symbol != "H" or i == atom)
    nearest = min(_distance_angstrom(geometry, other) for other in heavy)
    return _distance_angstrom(geometry, atom) < nearest + _SLIPPED_ANGSTROM


def _bond_lengths(molecule: Molecule, geometry: Geometry) -> Array:
    a, b = np.transpose(molecule.bonds)
    positions = geometry.positions_angstrom
    return np.asarray(np.linalg.norm(positions[a] - positions[b], axis=1))
