"""The positions that a plan visits."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from acquisition.errors import UserError
from acquisition.export.csv import write_csv
from acquisition.formats.grid import column_key
from acquisition.formats.records import Record, read_records
from acquisition.paths import is_file
from acquisition.runs.settings import MAX_PARTICLES, GridSettings, PlanSettings

_ALIASES = {f"{axis}_um": [axis, f"stage_{axis}", f"stage_{axis}_um"] for axis in "xyz"}
_ALIASES["name"] = ["particle", "id", "label"]
_FURTHEST_UM = 1e6


@dataclass(frozen=True)
class Particle:
    name: str
    x_um: float
    y_um: float
    z_um: float | None = None  # None: at the focus of the particles before it


def planned_particles(plan: PlanSettings) -> list[Particle]:
    if plan.grid is not None:
        return grid_particles(plan.grid)
    return [] if plan.particles is None else read_particles(plan.particles)


def grid_particles(grid: GridSettings) -> list[Particle]:
    """Row by row, back and forth."""
    (x_um, y_um), columns = grid.origin_um, range(grid.columns)
    return [
        Particle(
            f"row {row + 1} column {column + 1}",
            x_um + column * grid.step_um,
            y_um + row * grid.step_um,
        )
        for row in range(grid.rows)
        for column in (columns[::-1] if row % 2 else columns)
    ]


def read_particles(path: Path) -> list[Particle]:
    if not is_file(path):
        raise UserError(
            f"[plan] particles names {path}, which is not a file. `ramanlive particles` makes one."
        )
    records = read_records(path, required=("x_um", "y_um"), aliases=_ALIASES)
    if len(records) > MAX_PARTICLES:
        raise UserError(f"{path} lists more than {MAX_PARTICLES} particles. Split it.")
    for unit in ("mm", "nm"):
        if column_key(f"z_{unit}") in records[0].cells:
            raise UserError(f"{path} gives z in {unit}. Give it in µm, in a column named z_um.")
    has_z = any(record.has("z_um") for record in records)
    particles: dict[str, Particle] = {}
    for number, record in enumerate(records, 1):
        name = record.text("name") if record.has("name") else f"particle {number}"
        if name in particles:  # a resumed run tells by name what is done
            raise record.error(f"the name {name!r} is used twice. Give each particle its own.")
        z_um = _coordinate(record, "z_um") if has_z else None
        particles[name] = Particle(
            name, _coordinate(record, "x_um"), _coordinate(record, "y_um"), z_um
        )
    return list(particles.values())


def _coordinate(record: Record, column: str) -> float:
    if abs(value_um := record.number(column)) > _FURTHEST_UM:
        raise record.error(f"{column} is {value_um:g}, which is over a metre. Give it in µm.")
    return value_um


def write_particles(path: Path, particles: Sequence[Particle]) -> None:
    rows = ((each.name, round(each.x_um, 3), round(each.y_um, 3)) for each in particles)
    write_csv(path, ("name", "x_um", "y_um"), rows)
