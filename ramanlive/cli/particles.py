"""`ramanlive particles`: from a dark-field image to the list that a plan visits."""

import math
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from acquisition.errors import UserError
from acquisition.wording import counted
from ramanlive.cli.common import JsonOption, print_json


def particles(
    image: Annotated[
        Path, typer.Argument(metavar="IMAGE", help="A dark-field image: PNG, TIFF, JPEG or BMP.")
    ],
    um_per_px: Annotated[
        float, typer.Option(min=0.001, max=100, help="The size of one pixel at the sample.")
    ],
    origin: Annotated[
        str, typer.Option(metavar="X,Y", help="Stage µm that put --origin-px under the laser.")
    ],
    out: Annotated[Path, typer.Option(help="The CSV to write. The picture goes beside it.")],
    origin_px: Annotated[
        str, typer.Option(metavar="COLUMN,ROW", help='From the top left pixel, or "centre".')
    ] = "0,0",
    flip_x: Annotated[bool, typer.Option("--flip-x", help="Stage X grows to the left.")] = False,
    flip_y: Annotated[bool, typer.Option("--flip-y", help="Stage Y grows upwards.")] = False,
    rotation_deg: Annotated[
        float, typer.Option(min=-360, max=360, help="Of the image, from stage X towards Y.")
    ] = 0.0,
    min_separation_um: Annotated[
        float, typer.Option(min=0, max=1e4, help="Leave out a particle with a nearer neighbour.")
    ] = 3.0,
    min_snr: Annotated[
        float, typer.Option(min=1, max=1e6, help="How far above the noise a spot must be.")
    ] = 8.0,
    at_most: Annotated[
        int, typer.Option(min=1, max=10_000, help="Keep this many, nearest the origin.")
    ] = 10_000,
    as_json: JsonOption = False,
) -> None:
    """List the isolated particles in a dark-field image, in a short travel order."""
    from acquisition.export.output import claim_output
    from acquisition.particles.finder import find_spots, read_image
    from acquisition.particles.lists import Particle, write_particles
    from acquisition.particles.route import route_length
    from acquisition.particles.survey import Placement, draw_choice, plan_route

    if math.isnan(um_per_px + rotation_deg + min_separation_um + min_snr):
        raise UserError("An option is NaN. Give numbers.")
    if out.suffix.lower() != ".csv":
        raise UserError(f"--out {out} must end in .csv.")
    origin_um = _pair(origin, "--origin")
    pixels = read_image(image)
    picture = out.with_name(f"{out.stem}-chosen.png")
    # A list with no picture beside it was typed by someone, and is kept.
    claim_output(picture, [image], lambda _: True)
    claim_output(out, [image], lambda _: picture.exists())
    centre_px = ((pixels.shape[1] - 1) / 2, (pixels.shape[0] - 1) / 2)
    is_centre = origin_px.lower() in ("centre", "center")
    pixel = centre_px if is_centre else _pair(origin_px, "--origin-px")
    placement = Placement(um_per_px, origin_um, pixel, flip_x, flip_y, rotation_deg)

    spots = find_spots(pixels, um_per_px, min_separation_um, min_snr)
    route_um = plan_route(spots, placement, at_most)
    draw_choice(picture, pixels, spots, placement, route_um)
    if not len(route_um):
        raise UserError(
            f"None of the {len(spots)} spots in {image} is an isolated particle: see {picture}. "
            "Check --um-per-px, or lower --min-separation-um or --min-snr."
        )
    write_particles(
        out, [Particle(f"particle {n}", x, y) for n, (x, y) in enumerate(route_um.tolist(), 1)]
    )
    left_out: Counter[str] = Counter(spot.verdict for spot in spots)
    left_out["beyond --at-most"] = left_out.pop("chosen") - len(route_um)
    travel_um = route_length(route_um)
    if as_json:
        found = {"n_particles": len(route_um), "left_out": dict(+left_out), "travel_um": travel_um}
        print_json(found | {"out": out, "picture": picture})
        return
    reasons = ", ".join(f"{n} {why}" for why, n in (+left_out).most_common()) or "none"
    chosen = counted(len(route_um), "particle")
    typer.echo(f"Wrote {chosen} to {out}: {travel_um:.0f} um of travel.")
    typer.echo(f"Left out: {reasons}. Check the choice in {picture}.")


def _pair(text: str, option: str) -> tuple[float, float]:
    try:
        first, second = map(float, text.strip("()[] ").replace(",", " ").split())
    except ValueError:
        first = second = math.nan
    if not math.isfinite(first + second):
        raise UserError(f"{option} is {text!r}. Give two numbers, such as {option} 1200.5,-340.")
    return first, second
