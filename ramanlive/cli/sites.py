"""The `sites` commands: where the metal touches the molecule."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from acquisition.errors import UserError
from ramanlive.cli.common import JobsOption, JsonOption, SchedulerOption, print_json, progress, tell

if TYPE_CHECKING:
    from inference.sites.table import SiteTable

_MAX_DISTANCES = 200
_DEFAULT_REPORT = Path("sites.html")
_TableOutOption = Annotated[
    Path | None, typer.Option("--out", help="The table to write. Default: NAME.sites.json.")
]


def scan(
    molecule_file: Annotated[
        Path, typer.Argument(metavar="MOLECULE.xyz", help="In angstrom. `bpt` is the shipped one.")
    ],
    out: _TableOutOption = None,
    engine: Annotated[
        Literal["xtb", "pyscf"], typer.Option(help="GFN2-xTB, or the slow B3LYP-D3BJ.")
    ] = "xtb",
    basis: Annotated[str, typer.Option(help="For pyscf.")] = "def2-svp",
    metal: Literal["Au", "Ag", "Cu", "Pt", "Pd"] = "Au",
    charge: Annotated[int, typer.Option(min=-4, max=4)] = 0,
    site: Annotated[
        list[str] | None, typer.Option(help="An atom's name; repeat it. Default: one of each kind.")
    ] = None,
    nearest: Annotated[float, typer.Option(min=1.5, max=10, help="In angstrom.")] = 2.1,
    furthest: Annotated[float, typer.Option(min=1.5, max=10, help="In angstrom.")] = 3.6,
    step: Annotated[float, typer.Option(min=0.01, max=10, help="In angstrom.")] = 0.1,
    tilt_deg: Annotated[float, typer.Option(help="Of the molecule from the gap's field.")] = 40,
    twist_deg: Annotated[float, typer.Option(help="About its long axis.")] = 30,
    peak_field: Annotated[float, typer.Option(min=1, help="At the adatom; 1 is uniform.")] = 5,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Calculate how each mode shifts as a metal atom nears each site."""
    from acquisition.executor import open_executor
    from inference.sites.spectra import Cavity
    from inference.sites.table import SHIPPED
    from inference.sites.tabulate import tabulate

    with _needing_extra("sites"):
        from inference.sites.chemistry.engines import Method
        from inference.sites.chemistry.molecule import candidate_atoms, read_molecule
        from inference.sites.chemistry.scan import SiteScan
    remedy = "\nOn Windows, pip has neither engine: use WSL, or `ramanlive sites import`."
    with _needing_extra("sites" if engine == "xtb" else "dft", remedy):
        __import__("tblite" if engine == "xtb" else "pyscf.dispersion")

    n_distances = int((furthest - nearest) / step + 1e-6) + 1
    if not 2 <= n_distances <= _MAX_DISTANCES:
        raise UserError(
            f"Give --nearest, --furthest and --step for 2 to {_MAX_DISTANCES} distances."
        )
    if str(molecule_file).lower() == "bpt":
        molecule_file = SHIPPED / "bpt.xyz"
    molecule = read_molecule(molecule_file)
    out = _table_path(out, molecule_file)
    atoms = candidate_atoms(molecule, site or ())
    if not atoms:
        raise UserError(f"Name a site with --site. There are: {' '.join(molecule.names)}")
    distances = [round(nearest + step * index, 3) for index in range(n_distances)]
    work_folder = out.with_name(out.name + ".work")
    work = SiteScan(
        molecule_file.stem,
        molecule,
        atoms,
        distances,
        Method(engine, basis, charge),
        metal,
        work_folder,
    )
    tell(f"Finished points are kept in {work_folder}, so the same command carries on from them.")
    with open_executor(jobs, scheduler) as executor, progress("Scanning", work.n_points) as advance:
        calculations = work.run(executor, advance)
    _finish(tabulate(calculations, Cavity(tilt_deg, twist_deg, peak_field)), out, as_json)


def import_logs(
    logs: Annotated[
        list[Path],
        typer.Argument(metavar="LOG", help="The free molecule's, and those with the metal."),
    ],
    out: _TableOutOption = None,
    site: Annotated[
        str | None, typer.Option(help="The atom that the metal is held to. Default: its nearest.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Make the same table from Gaussian logs of freq=raman jobs."""
    from inference.sites.spectra import Cavity
    from inference.sites.tabulate import tabulate

    with _needing_extra("sites"):
        from inference.sites.chemistry.gaussian import read_logs

    out = _table_path(out, logs[0])
    _finish(tabulate(read_logs(logs, out.name.partition(".")[0], site), Cavity()), out, as_json)


def match(
    results: Annotated[
        list[Path],
        typer.Argument(metavar="RESULTS", help="Folders from `analyze`, or recordings."),
    ],
    table: Annotated[
        Path | None, typer.Option(help="From `sites scan` or `sites import`. Default: BPT's.")
    ] = None,
    report: Annotated[Path, typer.Option("--out", help="The report to write.")] = _DEFAULT_REPORT,
    assignments: Annotated[
        Path | None, typer.Option(help="Your own ranges of the modes: mode, low_cm1, high_cm1.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="Of detection, over the strongest line. Default: 0.02.")
    ] = None,
    scale: Annotated[float | None, typer.Option(help="Multiplies calculated frequencies.")] = None,
    tolerance_cm1: Annotated[
        float | None, typer.Option(help="Of a line from its mode's range. Default: 10.")
    ] = None,
    all_sites: Annotated[bool, typer.Option("--all-sites", help="Unfavourable ones too.")] = False,
    figures: Annotated[
        Literal["svg", "png"] | None, typer.Option(help="Save the figures as files too.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Rank the sites by how well they explain the measured pair correlations."""
    from acquisition.export.output import claim_output
    from inference.sites.match import SiteRanking, verdict
    from ramanlive.report import is_report
    from ramanlive.report.page import FigureFiles
    from ramanlive.settings import parse_settings
    from ramanlive.sites.measured import measured_pairs
    from ramanlive.sites.report import build_report

    if report.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"--out is {report}. Name an .html file.")
    claim_output(report, [], is_report)
    options = {"table": table, "assignments": assignments, "threshold": threshold, "scale": scale}
    options |= {"tolerance_cm1": tolerance_cm1, "all_sites": all_sites}
    given = {key: value for key, value in options.items() if value is not None}
    ranking = SiteRanking(parse_settings({"sites": given}).sites)
    for pairs in measured_pairs(results):
        ranking.add_final(*pairs)
    scores = ranking.scores()
    files = FigureFiles(report.with_name(f"{report.stem}_figures"), figures) if figures else None
    build_report(ranking, scores, files).write(report)
    if as_json:
        print_json({"verdict": verdict(scores), "sites": scores, "report": report})
        return
    typer.echo(f"{'Site':8}{'Agreeing':>12}{'Agreement':>11}{'p':>9}")
    for score in scores:
        figures_text = f"{score.agreement:11.2f}{score.p_value:9.4f}" if score.n_pairs else ""
        typer.echo(f"{score.site:8}{f'{score.n_agreeing} of {score.n_pairs}':>12}{figures_text}")
    typer.echo(f"{verdict(scores)}\nReport: {report}")


@contextmanager
def _needing_extra(extra: str, more: str = "") -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f'This needs {error.name}. In ramanlive\'s folder, run: pip install ".[{extra}]"{more}'
        ) from error


def _table_path(out: Path | None, source: Path) -> Path:
    from acquisition.export.output import claim_output
    from inference.sites.table import load_table

    out = out or Path(f"{source.stem}.sites.json")
    claim_output(out, [source], load_table)
    return out


def _finish(table: SiteTable, out: Path, as_json: bool) -> None:
    table.save(out)
    for notice in table.notices:
        tell(notice)
    if as_json:
        sites = [
            {
                "site": site.name,
                "favourable": site.favourable,
                "minimum_at_angstrom": site.distance_angstrom[site.well],
                "barrier_ev": site.barrier_ev,
            }
            for site in table.sites
        ]
        print_json({"table": out, "shift_cm1": table.shift_cm1, "sites": sites})
        return
    for site in table.sites:
        well = f"minimum at {site.distance_angstrom[site.well]:g} Å, {site.barrier_ev:.3f} eV deep"
        found = well if site.barrier_ev >= 0.001 else "no minimum"
        typer.echo(f"Site {site.name}: {found}{', favourable' * site.favourable}")
    typer.echo(f"{len(table.shift_cm1)} modes. Table: {out}")
