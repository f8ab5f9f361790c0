"""The figures of the binding-site report."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from scipy.optimize import isotonic_regression

from acquisition.arrays import Array
from acquisition.axis import AXIS_LABEL
from inference.sites.match import CLOSEST_ANGSTROM, Lines, SiteScore
from inference.sites.table import Site, SiteTable
from ramanlive.report.style import COLOURS, INK, MUTED, SIGN_COLOURS

PANELS_ACROSS = 2
_DISTANCE = "Distance of the metal (Å)"
_FINGERPRINT_CM1 = (400, 1750)
_FWHM_CM1 = 8.0
_LABELS_HIGH = 70  # as many mode numbers fit above each other in a panel
_SIGNS = ScalarMappable(Normalize(-1, 1), SIGN_COLOURS)


def panels(figure: Figure, count: int) -> list[Axes]:
    across = min(count, PANELS_ACROSS)
    grid = figure.subplots(-(-count // across), across, squeeze=False).ravel().tolist()
    for unused in grid[count:]:
        unused.remove()
    return list(grid[:count])


def draw_energies(figure: Figure, table: SiteTable) -> None:
    axes = figure.subplots()
    for site, colour in zip(table.sites, COLOURS * len(table.sites), strict=False):
        style = "o-" if site.favourable else ":"
        axes.plot(site.distance_angstrom, site.energy_ev, style, ms=3, c=colour, label=site.name)
    axes.set(xlabel=_DISTANCE, ylabel="Energy above the furthest point (eV)")
    axes.legend(title="Site", ncols=2)


def draw_spectra(figure: Figure, table: SiteTable, sites: Sequence[Site]) -> None:
    axes = figure.subplots()
    x_cm1 = np.arange(*_FINGERPRINT_CM1, 0.5)
    spectra = [("Nanocavity", table.shift_cm1, table.intensity)]
    for site in sites:
        at = _contact(site)
        title = f"{site.name} at {site.distance_angstrom[at]:g} Å"
        spectra.append((title, site.shift_cm1[at], site.intensity[at]))
    peaks = []
    for row, (title, shift_cm1, intensity) in enumerate(spectra):
        shapes = 1 / (1 + (2 * (x_cm1[:, None] - shift_cm1) / _FWHM_CM1) ** 2)
        spectrum = shapes @ intensity
        peaks.append(spectrum.max())
        axes.plot(
            x_cm1, row + 0.8 * spectrum / peaks[-1], c=INK if row == 0 else COLOURS[0], lw=0.8
        )
        strength = f", {peaks[-1] / peaks[0]:.2g} times as strong" if row else ""
        axes.text(x_cm1[0], row + 0.7, title + strength)
    axes.set(xlabel=AXIS_LABEL["cm-1"], ylabel="Intensity, each scaled to its peak", yticks=[])


def draw_frequencies(figure: Figure, sites: Sequence[Site], lines: Mapping[str, Lines]) -> None:
    for axes, site in zip(panels(figure, len(sites)), sites, strict=True):
        distances, calculated = np.array(site.distance_angstrom), np.array(site.shift_cm1)
        smooth = np.linspace(distances[0], distances[-1], 60)
        fitted, seen = site.fitted_cm1(smooth), lines[site.name]
        for mode, change_cm1 in zip(seen.mode, seen.change_cm1, strict=True):
            colour = MUTED if change_cm1 == 0 else COLOURS[int(change_cm1 > 0)]
            axes.plot(distances, calculated[:, mode - 1], ".", c=colour, ms=2.5)
            axes.plot(smooth, fitted[:, mode - 1], c=colour, lw=0.8)
        heights_cm1 = _spread(fitted[-1, seen.mode - 1], np.ptp(axes.get_ylim()) / _LABELS_HIGH)
        for mode, height_cm1 in zip(seen.mode, heights_cm1, strict=True):
            axes.text(smooth[-1], height_cm1, f" {mode}", va="center", size=6.5)
        axes.set(title=f"Site {site.name}", xlabel=_DISTANCE, ylabel=AXIS_LABEL["cm-1"])


def draw_comparisons(
    figure: Figure, scores: Sequence[SiteScore], lines: Mapping[str, Lines]
) -> None:
    every = panels(figure, len(scores))
    for axes, score in zip(every, scores, strict=True):
        seen = lines[score.site]
        centre_cm1 = dict(zip(seen.mode, seen.shift_cm1.mean(axis=0), strict=True))
        change_cm1 = dict(zip(seen.mode, seen.change_cm1, strict=True))
        modes = [(each.mode_a, each.mode_b) for each in score.comparisons]
        places = np.array([[centre_cm1[m] for m in pair] for pair in modes]).reshape(-1, 2)
        arrows = np.array([[change_cm1[m] for m in pair] for pair in modes]).reshape(-1, 2)
        measured = np.array([each.measured_sign for each in score.comparisons])
        calculated = np.array([each.calculated_sign for each in score.comparisons])
        axes.scatter(
            places[:, 0], places[:, 1], s=150, c=_SIGNS.to_rgba(0.4 * measured), linewidths=0
        )
        arrows /= np.linalg.norm(arrows, axis=1, keepdims=True)
        colours = _SIGNS.to_rgba(calculated)
        axes.quiver(*places.T, *arrows.T, color=colours, pivot="middle", scale=22, width=0.004)
        agreeing = f"{score.n_agreeing} of {score.n_pairs} agree"
        axes.set_title(f"Site {score.site}: {agreeing}")
        axes.set(xlabel="Lower mode (cm⁻¹)", ylabel="Upper mode (cm⁻¹)", box_aspect=1)
        axes.margins(0.08)
    bar = figure.colorbar(_SIGNS, ax=every, shrink=0.6, ticks=[-1, 1])
    bar.ax.set_yticklabels(["anticorrelated", "correlated"])


def draw_bonds(figure: Figure, table: SiteTable, site: Site) -> None:
    axes = figure.subplots()
    flat = _seen_from_above(np.array(table.positions_angstrom))
    changes = np.array(site.bond_change_percent[_contact(site)])
    limit = max(float(np.abs(changes).max()), 0.1)
    ends = flat[np.array(table.bonds)]
    axes.add_collection(LineCollection(list(ends), colors=MUTED, linewidths=7.5))
    bonds = LineCollection(list(ends), array=changes, cmap="PuOr_r", linewidths=6)
    bonds.set_clim(-limit, limit)
    axes.add_collection(bonds)
    for (x, y), change in zip(ends.mean(axis=1), changes, strict=True):
        if abs(change) >= limit / 10:
            box = {"fc": "white", "ec": "none", "pad": 1, "alpha": 0.85}
            axes.text(x, y, f"{change:+.1f}", ha="center", va="center", size=8, bbox=box)
    for atom, (x, y) in enumerate(flat):
        is_hydrogen = table.symbols[atom] == "H"
        fill = COLOURS[4] if atom == site.atom else "white"
        axes.scatter(x, y, s=60 if is_hydrogen else 380, c=fill, edgecolors=MUTED, zorder=3)
        if not is_hydrogen:
            axes.text(x, y, table.names[atom], ha="center", va="center", size=8, zorder=4)
    axes.set_aspect("equal")
    axes.margins(0.06, 0.12)
    axes.set_axis_off()
    figure.colorbar(bonds, label="Change in length (%)", shrink=0.7)


def contact_angstrom(site: Site) -> float:
    return site.distance_angstrom[_contact(site)]


def _contact(site: Site) -> int:
    """The index of the closest distance that an adatom reaches."""
    index = int(np.searchsorted(site.distance_angstrom, CLOSEST_ANGSTROM))
    return min(index, len(site.distance_angstrom) - 1)


def _spread(values: Array, gap: float) -> Array:
    """The values, moved as little as keeps them `gap` apart."""
    order, steps = np.argsort(values), gap * np.arange(len(values))
    spread = np.empty_like(values)
    spread[order] = isotonic_regression(values[order] - steps).x + steps
    return spread


def _seen_from_above(positions: Array) -> Array:
    centred = positions - positions.mean(axis=0)
    return np.asarray(centred @ np.linalg.svd(centred)[2][:2].T)
