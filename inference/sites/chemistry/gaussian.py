"""A user's own Gaussian frequency logs, as the calculations behind a table of sites."""

import io
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from ase.data import atomic_masses, chemical_symbols
from cclib.parser.gaussianparser import Gaussian
from scipy.spatial.distance import pdist

from acquisition.errors import UserError
from acquisition.formats.text import read_text
from inference.sites.chemistry.molecule import atom_named, make_molecule
from inference.sites.geometry import Geometry
from inference.sites.tabulate import Calculations


@dataclass(frozen=True, eq=False)
class _Log:
    path: Path
    numbers: list[int]
    method: str
    geometry: Geometry  # with every atom of the log in it


def read_logs(paths: Sequence[Path], title: str, site_name: str | None = None) -> Calculations:
    """One log is of the free molecule. The others have the same atoms in order, plus the metal.

    A log belongs to the site nearest its metal, unless `site_name` says which it is.
    """
    logs = sorted(map(_read_log, paths), key=lambda log: (len(log.numbers), log.geometry.energy_ev))
    free, notices = logs[0], []
    metals: set[str] = set()
    symbols = [chemical_symbols[number] for number in free.numbers]
    molecule = make_molecule(symbols, free.geometry.positions_angstrom, str(free.path))
    heavy = np.array(free.numbers) > 1
    by_site: defaultdict[int, list[Geometry]] = defaultdict(list)
    for log in logs[1:]:
        if log.method != free.method:
            raise UserError(
                f"{log.path} is {log.method}, and {free.path} is {free.method}. Give logs of one "
                "method: their frequencies are compared."
            )
        if log.numbers == free.numbers:
            notices.append(f"{log.path.name} is the free molecule again. {free.path.name} is used.")
            continue
        metal_index = _extra_atom(log, free)
        metals.add(chemical_symbols[log.numbers[metal_index]])
        if len(metals) > 1:
            raise UserError(f"{log.path} has another metal than the logs before it. Give one kind.")
        geometry = _without_metal(log.geometry, metal_index)
        gaps = np.linalg.norm(geometry.positions_angstrom - geometry.metal_angstrom, axis=1)
        nearest = int(np.where(heavy, gaps, np.inf).argmin())
        by_site[atom_named(molecule, site_name) if site_name else nearest].append(geometry)
    if not by_site:
        notices.append(
            "There are no sites yet. Add logs of the same molecule with a metal atom held at "
            "several distances from an atom."
        )
    return Calculations(
        title,
        "".join(metals),
        free.method,
        molecule,
        free.geometry,
        dict(sorted(by_site.items())),
        notices,
    )


def _read_log(path: Path) -> _Log:
    remedy = "Give the whole log of a finished Gaussian job with freq=raman."
    text = read_text(path)
    if "Gaussian" not in text:
        raise UserError(f"{path} is not a Gaussian log. {remedy}")
    try:
        data = Gaussian(io.StringIO(text), loglevel=logging.CRITICAL).parse()
        masses_u = atomic_masses[data.atomnos]
        # Gaussian prints displacements of unit length, and not of unit normal coordinate.
        norms = np.sqrt(np.einsum("mac,a->m", data.vibdisps**2, masses_u))
        geometry = Geometry(
            data.atomcoords[-1],
            None,
            float(data.scfenergies[-1]),
            data.vibfreqs,
            data.vibdisps / norms[:, None, None],
            data.vibramans,
        )
    except Exception as error:  # cclib lets through whatever a cut log happens to cause
        raise UserError(f"{path} holds no Raman frequency calculation. {remedy}") from error
    if len(geometry.shift_cm1) < 3 * len(masses_u) - 6:
        raise UserError(f"{path} lacks some of its modes. {remedy}")
    method = f"{data.metadata.get('functional', 'Gaussian')}/{data.metadata.get('basis_set', '?')}"
    return _Log(path, data.atomnos.tolist(), method, geometry)


def _extra_atom(log: _Log, free: _Log) -> int:
    """The metal. Where the molecule holds one of its kind, it is the one that is out of place."""
    numbers = log.numbers
    fits = [i for i in range(len(numbers)) if numbers[:i] + numbers[i + 1 :] == free.numbers]
    if not fits:
        raise UserError(
            f"{log.path} is not the molecule of {free.path} plus one atom. Keep the atoms in the "
            "same order in every job."
        )

    def misfit(index: int) -> float:
        positions = np.delete(log.geometry.positions_angstrom, index, axis=0)
        return float(np.abs(pdist(positions) - pdist(free.geometry.positions_angstrom)).sum())

    return min(fits, key=misfit)


def _without_metal(geometry: Geometry, index: int) -> Geometry:
    """The metal's three modes stay, to be left over when the molecule's are followed."""
    return replace(
        geometry,
        positions_angstrom=np.delete(geometry.positions_angstrom, index, axis=0),
        metal_angstrom=geometry.positions_angstrom[index],
        displacements=np.delete(geometry.displacements, index, axis=1),
    )
