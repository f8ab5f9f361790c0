"""A table of sites: how each mode shifts as a metal atom nears each atom. One JSON file."""

from pathlib import Path

import msgspec
import numpy as np

from acquisition.arrays import Array
from acquisition.export.output import replacing
from acquisition.formats.document import read_document

SHIPPED = Path(__file__).parent / "data"
_RANGE_ANGSTROM = 0.6  # over which the overlap with the metal's orbitals falls to 1/e
_FIT_DEGREE = 3


class Site(msgspec.Struct, frozen=True):
    """Lists run over distances, ascending, and then over the free molecule's modes."""

    name: str
    atom: int
    favourable: bool
    distance_angstrom: list[float]
    energy_ev: list[float]  # above the furthest distance
    shift_cm1: list[list[float]]
    intensity: list[list[float]]  # in the picocavity, on the scale of the table's nanocavity
    bond_change_percent: list[list[float]]  # for each of the table's bonds

    def fitted_cm1(self, distance_angstrom: Array) -> Array:
        """(distances, modes): a cubic in the overlap, which levels off as the metal leaves."""

        def powers(distances: Array) -> Array:
            overlap = np.exp((self.distance_angstrom[0] - distances) / _RANGE_ANGSTROM)
            return np.vander(overlap, min(_FIT_DEGREE + 1, len(self.distance_angstrom)))

        fit = np.linalg.lstsq(powers(np.array(self.distance_angstrom)), np.array(self.shift_cm1))
        return np.asarray(powers(distance_angstrom) @ fit[0])

    @property
    def well(self) -> int:
        """The index of the first minimum of the energy, or of the last point if there is none."""
        return int(np.argmax(np.diff(self.energy_ev, append=np.inf) > 0))

    @property
    def barrier_ev(self) -> float:
        """What the metal must climb to leave that minimum."""
        return round(max(self.energy_ev[self.well :]) - self.energy_ev[self.well], 4)


class SiteTable(msgspec.Struct, frozen=True, kw_only=True):
    format: str = "ramanlive sites"
    version: int = 1
    molecule: str
    metal: str
    method: str
    field_model: str
    symbols: list[str]
    names: list[str]
    positions_angstrom: list[tuple[float, float, float]]
    bonds: list[tuple[int, int]]
    shift_cm1: list[float]  # of the free molecule: mode n is at index n - 1
    intensity: list[float]  # of one molecule in the nanocavity
    sites: list[Site]
    notices: list[str]

    def __post_init__(self) -> None:
        for site in self.sites:
            shape = (len(site.distance_angstrom), len(self.shift_cm1))
            if not np.shape(site.shift_cm1) == np.shape(site.intensity) == shape:
                raise ValueError(f"the lists of site {site.name} do not fit each other")

    def save(self, path: Path) -> None:
        with replacing(path) as draft:
            draft.write_bytes(msgspec.json.encode(self) + b"\n")  # compact: it is mostly numbers


def load_table(path: Path | None = None) -> SiteTable:
    """By default the shipped table, for BPT and gold."""
    return read_document(path or SHIPPED / "bpt.json", SiteTable, "ramanlive sites scan")
