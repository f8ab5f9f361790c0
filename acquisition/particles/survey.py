"""From a dark-field image to the list that a plan visits, and a picture of the choice."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from acquisition.arrays import Array
from acquisition.particles.finder import Spot, Verdict
from acquisition.particles.route import route_length, short_route

# Marker and colour. Shapes differ too, so that the picture reads without colour vision.
_MARKS: dict[Verdict, tuple[str, str]] = {
    "chosen": ("o", "#2ee6a8"),
    "crowded": ("s", "#ffb000"),
    "cluster": ("D", "#ff6fb1"),
    "faint": ("v", "#9aa0a6"),
    "at the edge": ("^", "#6cb6ff"),
}
_MOST_NUMBERS = 150


@dataclass(frozen=True)
class Placement:
    """How the image lies on the stage. As given, X grows to the right and Y downwards."""

    um_per_px: float
    origin_um: tuple[float, float]  # the stage position that puts `origin_px` under the laser
    origin_px: tuple[float, float] = (0.0, 0.0)  # column and row
    flip_x: bool = False
    flip_y: bool = False
    rotation_deg: float = 0.0  # after the flips, from the stage's X towards its Y

    @property
    def to_stage(self) -> Affine2D:
        scale_x, scale_y = (self.um_per_px * (1 - 2 * flip) for flip in (self.flip_x, self.flip_y))
        return (
            Affine2D()
            .translate(-self.origin_px[0], -self.origin_px[1])
            .scale(scale_x, scale_y)
            .rotate_deg(self.rotation_deg)
            .translate(*self.origin_um)
        )

    def positions_um(self, spots: Sequence[Spot], verdict: Verdict) -> Array:
        pixels = [(spot.column, spot.row) for spot in spots if spot.verdict == verdict]
        return np.asarray(self.to_stage.transform(np.reshape(pixels, (-1, 2))))


def plan_route(spots: Sequence[Spot], placement: Placement, at_most: int) -> Array:
    """Stage positions (n, 2) in travel order. If there are too many, those nearest the origin."""
    origin_um, chosen_um = np.array(placement.origin_um), placement.positions_um(spots, "chosen")
    chosen_um = chosen_um[np.hypot(*(chosen_um - origin_um).T).argsort()[:at_most]]
    return np.asarray(chosen_um[short_route(chosen_um, origin_um)])


def draw_choice(
    path: Path, image: Array, spots: Sequence[Spot], placement: Placement, route_um: Array
) -> None:
    """In stage coordinates, with the axes turned so that the image looks as it was saved."""
    n_rows, n_columns = image.shape
    height_in = min(max(9.0 * n_rows / n_columns, 3.0), 14.0)
    figure = Figure(figsize=(10, height_in + 1.3), dpi=150, layout="constrained")
    axes = figure.add_subplot()
    black, white = np.percentile(image[::2, ::2], [5, 99.95])
    axes.imshow(
        np.sqrt(np.clip(image, black, white) - black),  # faint spots show beside bright ones
        cmap="gray",
        transform=placement.to_stage + axes.transData,
    )
    axes.plot(*route_um.T, color=_MARKS["chosen"][1], linewidth=0.6, alpha=0.6)
    size = min(130.0, 60_000 / max(1, len(spots)))
    for verdict, (marker, colour) in _MARKS.items():
        where_um = route_um if verdict == "chosen" else placement.positions_um(spots, verdict)
        label = f"{verdict} ({len(where_um)})"
        x_um, y_um = where_um.T
        axes.scatter(x_um, y_um, size, "none", marker=marker, edgecolors=colour, label=label)
    for index in range(0, len(route_um), 1 + len(route_um) // _MOST_NUMBERS):
        axes.annotate(
            str(index + 1),
            tuple(route_um[index]),
            (6, 4),
            textcoords="offset points",
            color="white",
            fontsize=7,
        )
    corners_px = [(x - 0.5, y - 0.5) for x in (0, n_columns) for y in (0, n_rows)]
    x_um, y_um = placement.to_stage.transform(corners_px).T
    axes.set_xlim(*sorted((x_um.min(), x_um.max()), reverse=placement.flip_x))
    axes.set_ylim(*sorted((y_um.min(), y_um.max()), reverse=not placement.flip_y))
    axes.set(xlabel="Stage X (µm)", ylabel="Stage Y (µm)", facecolor="black")
    axes.set_title(f"{len(route_um)} isolated particles, {route_length(route_um):.0f} µm of travel")
    figure.legend(
        loc="outside lower center",
        ncols=len(_MARKS),
        facecolor="black",
        framealpha=1,
        labelcolor="white",
        markerscale=(100 / size) ** 0.5,
    )
    figure.savefig(path, format="png")
