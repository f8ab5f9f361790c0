"""Energy and forces in a uniform electric field, from GFN2-xTB or from DFT."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from ase.data import atomic_numbers
from ase.units import Bohr, Hartree

from acquisition.arrays import Array
from acquisition.errors import UserError

EngineName = Literal["xtb", "pyscf"]
NO_FIELD = np.zeros(3)
_FIRST_WITH_ECP = 37  # def2 basis sets replace the core from rubidium on
_LAST_IN_XTB = 86


class ConvergenceError(Exception):
    """The electrons or the geometry did not settle."""


class Engine(Protocol):
    def evaluate(self, positions_angstrom: Array, field_au: Array) -> tuple[float, Array]:
        """Energy in eV and forces in eV/angstrom."""


@dataclass(frozen=True)
class Method:
    engine: EngineName = "xtb"
    basis: str = "def2-svp"  # PySCF's
    charge: int = 0

    @property
    def title(self) -> str:
        return "GFN2-xTB" if self.engine == "xtb" else f"B3LYP-D3BJ/{self.basis}"

    def start(self, symbols: list[str]) -> Engine:
        """For the lowest spin."""
        numbers = np.array([atomic_numbers[symbol] for symbol in symbols])
        n_unpaired = int(numbers.sum() - self.charge) % 2
        if self.engine == "xtb":
            if numbers.max() > _LAST_IN_XTB:
                raise UserError("GFN2-xTB has no element beyond radon. Import Gaussian logs.")
            return _Xtb(numbers, self.charge, n_unpaired)
        return _Dft(numbers, self.charge, n_unpaired, self.basis)


class _Xtb:
    def __init__(self, numbers: Array, charge: int, n_unpaired: int) -> None:
        self._numbers, self._charge, self._n_unpaired = numbers, charge, n_unpaired
        self._last: Any = None  # the next calculation starts from its orbitals

    def evaluate(self, positions_angstrom: Array, field_au: Array) -> tuple[float, Array]:
        from tblite.interface import Calculator

        calculator = Calculator(
            "GFN2-xTB", self._numbers, positions_angstrom / Bohr, self._charge, self._n_unpaired
        )
        calculator.set("verbosity", 0)
        # A second derivative in the field magnifies the error of the forces 10^5 times.
        calculator.set("accuracy", 0.001 if field_au.any() else 0.1)
        if field_au.any():
            calculator.add("electric-field", field_au.tolist())
        try:
            self._last = calculator.singlepoint(self._last)
        except RuntimeError as error:
            raise ConvergenceError(str(error)) from None
        return float(self._last["energy"]) * Hartree, -self._last["gradient"] * Hartree / Bohr


class _Dft:
    def __init__(self, numbers: Array, charge: int, n_unpaired: int, basis: str) -> None:
        self._numbers, self._basis = numbers.tolist(), basis
        self._options = {"charge": charge, "spin": n_unpaired, "basis": basis, "verbose": 0}
        self._density: Array | None = None

    def evaluate(self, positions_angstrom: Array, field_au: Array) -> tuple[float, Array]:
        from pyscf import gto
        from pyscf.scf import hf

        hf.MUTE_CHKFILE = True  # or each calculation opens a temporary file, and never closes it
        atoms = list(zip(self._numbers, positions_angstrom, strict=True))
        ecp = {number: self._basis for number in self._numbers if number >= _FIRST_WITH_ECP}
        try:
            with warnings.catch_warnings(action="ignore"):  # which suggest another package
                molecule = gto.M(atom=atoms, ecp=ecp, **self._options)
        except RuntimeError:
            raise UserError(
                f"PySCF has no basis {self._basis} for all of these atoms, the metal included. "
                "Give --basis one such as def2-svp."
            ) from None
        scf = molecule.KS(xc="b3lyp-d3bj").set(conv_tol=1e-11, max_cycle=200)
        core = scf.get_hcore() + np.einsum("x,xij->ij", field_au, molecule.intor("int1e_r"))
        scf.get_hcore = lambda *_: core
        energy = scf.kernel(dm0=self._density)
        if not scf.converged:
            raise ConvergenceError("the SCF did not converge")
        self._density = density = scf.make_rdm1()
        gradient = scf.nuc_grad_method().set(grid_response=True).kernel()

        # PySCF knows nothing of the field's pull on the nuclei, or on the orbitals that they carry.
        charges, n_orbitals = molecule.atom_charges(), molecule.nao
        energy -= charges @ molecule.atom_coords() @ field_au
        total = density.reshape(-1, n_orbitals, n_orbitals).sum(axis=0)
        integrals = molecule.intor("int1e_irp").reshape(3, 3, n_orbitals, n_orbitals)
        by_orbital = -2 * np.einsum("x,xymn,mn->ny", field_au, integrals, total)
        for atom, (_, _, start, stop) in enumerate(molecule.aoslice_by_atom()):
            gradient[atom] += by_orbital[start:stop].sum(axis=0) - charges[atom] * field_au
        return float(energy) * Hartree, -gradient * Hartree / Bohr
