"""Draws a metal atom away from each site in steps, keeping every finished point on disk."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import UserError
from acquisition.executor import finished
from inference.sites.chemistry.engines import ConvergenceError, Method
from inference.sites.chemistry.molecule import approach_direction
from inference.sites.chemistry.point import Point, compute
from inference.sites.geometry import Geometry, Molecule
from inference.sites.tabulate import Calculations


@dataclass(frozen=True, eq=False)
class SiteScan:
    title: str
    molecule: Molecule
    sites: Sequence[int]
    distances_angstrom: Sequence[float]  # ascending
    method: Method
    metal: str
    work_folder: Path

    @property
    def n_points(self) -> int:
        return 1 + len(self.sites) * len(self.distances_angstrom)

    def run(self, executor: Executor, advance: Callable[[], None]) -> Calculations:
        """Each point starts from the one before it, so the sites are what runs side by side."""
        self.work_folder.mkdir(parents=True, exist_ok=True)
        free_point = Point(self.molecule, self.method, self.molecule.positions_angstrom, self.metal)
        ((_, free),) = self._compute(executor, {"free": free_point}, advance)
        if isinstance(free, str):
            raise UserError(
                f"The free molecule failed: {free}. Check its geometry, and --charge if it has one."
            )
        by_site: dict[int, list[Geometry]] = {site: [] for site in self.sites}
        notices = []
        for distance in self.distances_angstrom:
            points = {
                f"{site}_{distance:.3f}": replace(
                    free_point,
                    positions_angstrom=_start(done[-1] if done else free, site, distance),
                    site=site,
                    hold_angles=bool(done),
                )
                for site, done in by_site.items()
            }
            for point, outcome in self._compute(executor, points, advance):
                assert point.site is not None
                if isinstance(outcome, str):
                    name = self.molecule.names[point.site]
                    notices.append(f"Site {name} at {distance:g} Å is left out: {outcome}.")
                else:
                    by_site[point.site].append(outcome)
        title = self.method.title
        return Calculations(
            self.title, self.metal, title, self.molecule, free, by_site, sorted(notices)
        )

    def _compute(
        self, executor: Executor, points: Mapping[str, Point], advance: Callable[[], None]
    ) -> Iterator[tuple[Point, Geometry | str]]:
        """Each point with its geometry, or with why it failed."""
        files = {point: self._file(name, point) for name, point in points.items()}
        missing = [point for point, file in files.items() if not file.exists()]
        for point in files.keys() - set(missing):
            advance()
            yield point, _load(files[point])
        for point, future in finished(executor, compute, missing):
            advance()
            if isinstance(error := future.exception(), ConvergenceError):
                yield point, str(error)
            else:
                _save(files[point], future.result())
                yield point, future.result()

    def _file(self, name: str, point: Point) -> Path:
        """Named after all that the result depends on, so that nothing stale is taken up."""
        inputs = (self.molecule.symbols, self.method, self.metal, point.hold_angles)
        digest = hashlib.sha256(repr(inputs).encode() + point.positions_angstrom.tobytes())
        return self.work_folder / f"{name}_{digest.hexdigest()[:16]}.npz"


def _start(previous: Geometry, site: int, distance_angstrom: float) -> Array:
    positions = previous.positions_angstrom
    if previous.metal_angstrom is None:
        direction = approach_direction(positions, site)
    else:
        direction = previous.metal_angstrom - positions[site]
    metal = positions[site] + distance_angstrom * direction / np.linalg.norm(direction)
    return np.vstack([positions, metal])


def _save(path: Path, geometry: Geometry) -> None:
    unfinished = path.with_suffix(".new.npz")
    np.savez(unfinished, **{name: v for name, v in vars(geometry).items() if v is not None})
    unfinished.replace(path)


def _load(path: Path) -> Geometry:
    with np.load(path) as stored:
        geometry = Geometry(**{field.name: stored.get(field.name) for field in fields(Geometry)})
    return replace(geometry, energy_ev=float(geometry.energy_ev))
