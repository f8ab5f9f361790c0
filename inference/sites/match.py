"""Ranks sites by how many of the measured pair correlations their calculated shifts explain."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from acquisition.arrays import Array
from acquisition.errors import UserError
from inference.correlation.matrix import CorrelationMatrix, Range
from inference.correlation.modes import read_modes
from inference.correlation.results import LABELS, Pair
from inference.sites.settings import SiteSettings
from inference.sites.table import Site, SiteTable, load_table
from inference.tracking.results import Event

# A lone atom binds more tightly than one that is part of a surface, so shorter gaps do not occur.
CLOSEST_ANGSTROM = 2.25
WINDOW_CM1 = (300.0, 2500.0)  # from the filter's edge to short of the C-H stretches
MIN_SHIFT_CM1 = 1.0  # a smaller one is lost in the error of a tracked position
_MIN_STEADINESS = 0.75  # net shift over total travel: a mode that turns back has no one sign
SIGNIFICANT_P = 0.05


@dataclass(frozen=True, eq=False)
class Lines:
    """The modes that could be seen in a picocavity at one site."""

    mode: Array  # counts from 1
    distance_angstrom: Array  # (distances,)
    shift_cm1: Array  # (distances, lines), fitted
    intensity: Array  # (lines,) at most, relative to the strongest
    change_cm1: Array  # (lines,) as the metal comes close; 0 where the direction is unclear


@dataclass(frozen=True)
class Comparison:
    """One pair of modes. Signs are 1 for correlated and -1 for anticorrelated."""

    mode_a: int
    mode_b: int
    measured_sign: float  # the mean over the pairs of tracks
    calculated_sign: int
    n_track_pairs: int


@dataclass(frozen=True)
class SiteScore:
    site: str
    favourable: bool
    n_pairs: int  # of modes
    n_agreeing: int
    agreement: float | None
    p_value: float | None
    comparisons: list[Comparison]


def visible_lines(site: Site, threshold: float, scale: float = 1.0) -> Lines:
    distances = np.array(site.distance_angstrom)
    used = distances >= min(CLOSEST_ANGSTROM, distances[-min(2, len(distances))])
    shift_cm1 = scale * site.fitted_cm1(distances[used])
    intensity = np.array(site.intensity)[used]
    intensity *= (shift_cm1 > WINDOW_CM1[0]) & (shift_cm1 < WINDOW_CM1[1])
    relative = (intensity / intensity.max(axis=1, keepdims=True).clip(min=1e-30)).max(axis=0)
    (seen,) = np.nonzero(relative > threshold)
    change_cm1 = shift_cm1[0] - shift_cm1[-1]
    travel_cm1 = np.abs(np.diff(shift_cm1, axis=0)).sum(axis=0)
    is_clear = np.abs(change_cm1) >= np.maximum(MIN_SHIFT_CM1, _MIN_STEADINESS * travel_cm1)
    change_cm1 = np.where(is_clear, change_cm1, 0.0)
    return Lines(seen + 1, distances[used], shift_cm1[:, seen], relative[seen], change_cm1[seen])


class SiteRanking:
    """Takes pairs as `CorrelationMatrix` does, with positions in cm-1."""

    def __init__(self, settings: SiteSettings) -> None:
        self.table: SiteTable = load_table(settings.table)
        sites = [site for site in self.table.sites if site.favourable or settings.all_sites]
        if not sites:
            remedy = "Give --all-sites, or add" if self.table.sites else "Add"
            raise UserError(
                f"{settings.table} has no favourable site. {remedy} geometries with the metal at "
                "several distances."
            )
        assigned = _read_assignments(settings, len(self.table.shift_cm1))
        self.lines = {s.name: visible_lines(s, settings.threshold, settings.scale) for s in sites}
        self._matrices = [
            (site, CorrelationMatrix(assigned or _ranges(self.lines[site.name], settings)))
            for site in sites
            if assigned or len(self.lines[site.name].mode)
        ]

    def start_scan(self) -> None:
        for _, matrix in self._matrices:
            matrix.start_scan()

    def add(self, pairs: Sequence[Pair], events: Sequence[Event] = ()) -> None:
        for _, matrix in self._matrices:
            matrix.add(pairs, events)

    def add_final(self, position_a_cm1: Array, position_b_cm1: Array, labels: Array) -> None:
        for _, matrix in self._matrices:
            matrix.add_final(position_a_cm1, position_b_cm1, labels)

    def scores(self, n_permutations: int = 9999) -> list[SiteScore]:
        """Best first, by agreeing less disagreeing pairs: a site that explains few cannot win."""
        scores = [
            _score(site, self.lines[site.name], matrix, n_permutations)
            for site, matrix in self._matrices
        ]
        return sorted(scores, key=lambda score: score.n_pairs - 2 * score.n_agreeing)


def verdict(scores: Sequence[SiteScore]) -> str:
    if not scores or not scores[0].n_pairs:
        return "No correlated or anticorrelated pair of tracks lies on two calculated modes."
    best = scores[0]
    found = f"{best.n_agreeing} of {best.n_pairs} pairs of modes agree, p = {best.p_value:.2g}"
    # The best of several sites has had several chances.
    if best.p_value is None or best.p_value * len(scores) > SIGNIFICANT_P:
        return f"No site stands out from chance. The best is {best.site}: {found}."
    return f"Site {best.site} fits best: {found}."


def _ranges(lines: Lines, settings: SiteSettings) -> list[Range]:
    margin = settings.tolerance_cm1
    return [
        Range(str(mode), float(swept.min()) - margin, float(swept.max()) + margin)
        for mode, swept in zip(lines.mode, lines.shift_cm1.T, strict=True)
    ]


def _read_assignments(settings: SiteSettings, n_modes: int) -> list[Range]:
    assigned = []
    for mode in read_modes(settings.assignments) if settings.assignments else []:
        number = re.fullmatch(r"\D*(\d{1,4})", mode.name)
        if not number or not 1 <= int(number[1]) <= n_modes:
            raise UserError(
                f"{settings.assignments}: {mode.name!r} is not a calculated mode. Name each by its "
                f"number, from 1 to {n_modes}, such as 48 or v48."
            )
        assigned.append(Range(str(int(number[1])), mode.low, mode.high))
    return assigned


def _score(site: Site, lines: Lines, matrix: CorrelationMatrix, n_permutations: int) -> SiteScore:
    """Each pair of modes counts once, since its many track pairs repeat one fact."""
    modes = [int(each.name) for each in matrix.ranges]
    sign_of = dict(zip(lines.mode.tolist(), np.sign(lines.change_cm1).tolist(), strict=True))
    signs = np.array([sign_of.get(mode, 0) for mode in modes], int)
    together, opposed = (
        matrix.counts[..., LABELS.index(label)] for label in ("correlated", "anticorrelated")
    )
    a, b = np.nonzero(np.triu((together != opposed) & (np.outer(signs, signs) != 0), 1))
    n_track_pairs = (together + opposed)[a, b]
    measured = (together - opposed)[a, b] / n_track_pairs
    n_agreeing = int((signs[a] * signs[b] * measured > 0).sum())
    rows: Iterable[tuple[int, int, float, int]] = zip(a, b, measured, n_track_pairs, strict=True)
    return SiteScore(
        site.name,
        site.favourable,
        len(a),
        n_agreeing,
        n_agreeing / len(a) if len(a) else None,
        _p_value(signs, a, b, measured, n_agreeing, n_permutations) if len(a) else None,
        [
            Comparison(modes[i], modes[j], float(mean), int(signs[i] * signs[j]), int(count))
            for i, j, mean, count in rows
        ],
    )


def _p_value(
    signs: Array, a: Array, b: Array, measured: Array, n_agreeing: int, n_permutations: int
) -> float:
    """How often the site's directions, dealt out among its modes at random, agree as well.

    Whole modes are shuffled, because pairs that share a mode are not independent.
    """
    shuffled = np.zeros((n_permutations, len(signs)), np.int8)
    directions = np.tile(signs[signs != 0], (n_permutations, 1))
    shuffled[:, signs != 0] = np.random.default_rng(0).permuted(directions, axis=1)
    by_chance = (shuffled[:, a] * shuffled[:, b] == np.sign(measured)).sum(axis=1)
    return (1 + int((by_chance >= n_agreeing).sum())) / (1 + n_permutations)
