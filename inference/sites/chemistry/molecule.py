"""A molecule from an XYZ file, and the atoms of it that a metal could touch."""

import io
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

import ase.io
import numpy as np
from ase.data import atomic_numbers, covalent_radii
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.formats.text import read_text
from inference.sites.geometry import Molecule

MAX_ATOMS = 200
_BOND_SLACK = 1.25  # times the sum of covalent radii
_CLOSEST_ANGSTROM = 0.5
_NON_METALS = {"H", "B", "C", "N", "O", "F", "Si", "P", "S", "Cl", "As", "Se", "Br", "Te", "I"}


def read_molecule(path: Path) -> Molecule:
    """A word after an atom's coordinates names it. Otherwise it is C1, C2 and so on."""
    text = read_text(path).strip()
    try:
        atoms = ase.io.read(io.StringIO(text), index=0, format="xyz")
        assert isinstance(atoms, ase.Atoms)
    except (ValueError, KeyError, IndexError, StopIteration) as error:
        raise UserError(
            f"{path} is not an XYZ file: it needs the number of atoms, a comment line, and then "
            "an element with x, y and z in angstrom on each line."
        ) from error
    rows = [line.split() for line in text.splitlines()[2 : 2 + len(atoms)]]
    names = [row[4] if len(row) == 5 else "" for row in rows]
    return make_molecule(atoms.get_chemical_symbols(), atoms.positions, str(path), names)


def make_molecule(
    symbols: list[str], positions_angstrom: Array, source: str, names: Sequence[str] = ()
) -> Molecule:
    if not 2 <= len(symbols) <= MAX_ATOMS:
        raise UserError(f"{source} has {len(symbols)} atoms. Give a molecule of 2 to {MAX_ATOMS}.")
    distances = pdist(positions_angstrom)
    if not (distances > _CLOSEST_ANGSTROM).all():
        raise UserError(f"{source} has atoms on top of each other. Give x, y and z in angstrom.")
    radii = covalent_radii[[atomic_numbers[symbol] for symbol in symbols]]
    is_bonded = np.triu(squareform(distances) < _BOND_SLACK * np.add.outer(radii, radii), 1)
    if connected_components(is_bonded, directed=False)[0] > 1:
        raise UserError(f"{source} is not one molecule. Give x, y and z in angstrom, not bohr.")
    if len({name for name in names if name}) < sum(map(bool, names)):
        names = ()  # that column holds something else, such as charges
    return Molecule(
        symbols,
        [name or f"{symbol}{i}" for i, (symbol, name) in enumerate(zip_longest(symbols, names), 1)],
        np.array(positions_angstrom, float),
        [(int(a), int(b)) for a, b in zip(*np.nonzero(is_bonded), strict=True)],
    )


def atom_named(molecule: Molecule, name: str) -> int:
    if name not in molecule.names:
        raise UserError(f"No atom is named {name}. There are: {' '.join(molecule.names)}")
    return molecule.names.index(name)


def candidate_atoms(molecule: Molecule, names: Sequence[str] = ()) -> list[int]:
    """Those that are named, or one of each kind of atom but hydrogen, metals and their anchors."""
    if names:
        return [atom_named(molecule, name) for name in dict.fromkeys(names)]
    atoms = range(len(molecule.symbols))
    # Atoms are of one kind when their surroundings, followed bond by bond, never differ.
    kinds = [molecule.symbols.index(symbol) for symbol in molecule.symbols]
    for _ in atoms:
        seen = [(kinds[a], sorted(kinds[b] for b in molecule.neighbours(a))) for a in atoms]
        kinds = [seen.index(surroundings) for surroundings in seen]
    return [
        atom
        for atom in sorted(set(kinds))
        if molecule.symbols[atom] != "H"
        and {atom, *molecule.neighbours(atom)}.isdisjoint(surface_atoms(molecule))
    ]


def surface_atoms(molecule: Molecule) -> list[int]:
    return [atom for atom, symbol in enumerate(molecule.symbols) if symbol not in _NON_METALS]


def approach_direction(positions_angstrom: Array, atom: int) -> Array:
    """The roomiest side of an atom: above a ring, or along a lone pair."""
    turns = np.arange(500)
    height, angle = 1 - (2 * turns + 1) / len(turns), turns * np.pi * (3 - np.sqrt(5))
    ring = np.sqrt(1 - height**2)
    directions = np.column_stack([ring * np.cos(angle), ring * np.sin(angle), height])
    others = np.delete(positions_angstrom, atom, axis=0) - positions_angstrom[atom]
    gaps = np.linalg.norm(2.2 * directions[:, None] - others, axis=2)
    best: Array = directions[(gaps**-6.0).sum(axis=1).argmin()]
    return best
