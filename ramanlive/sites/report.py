"""The ranking of sites as one HTML page."""

from collections.abc import Sequence

from inference.sites.match import SiteRanking, SiteScore, verdict
from ramanlive.report.page import FULL_WIDTH_IN, FigureFiles, Page
from ramanlive.sites import plots


def build_report(
    ranking: SiteRanking, scores: Sequence[SiteScore], files: FigureFiles | None = None
) -> Page:
    table = ranking.table
    by_name = {site.name: site for site in table.sites}
    sites = [by_name[name] for name in ranking.lines]
    page = Page("Binding site", f"{table.molecule} and {table.metal}, by {table.method}", files)
    page.heading("Ranking")
    page.notice(verdict(scores))
    page.table(
        ["Site", "Pairs of modes", "Agreeing", "Agreement (%)", "p"],
        [[s.site, s.n_pairs, s.n_agreeing, _percent(s.agreement), s.p_value] for s in scores],
    )
    page.text(
        "Sites are ranked by agreeing less disagreeing pairs, so that a few lucky pairs do not "
        "win. p is how often the site's calculated directions, shuffled among its modes, agree as "
        "well."
    )
    if compared := [score for score in scores if score.n_pairs]:
        caption = (
            "Dots are measured correlations. Arrows show how the two modes move as the metal comes "
            "closer. They agree where both are of one colour."
        )
        with page.figure("comparison", caption, _panel_size_in(len(compared), 4.6)) as figure:
            plots.draw_comparisons(figure, compared, ranking.lines)
        best = by_name[compared[0].site]
        caption = (
            f"Bond lengths with {table.metal} {plots.contact_angstrom(best):g} Å from site "
            f"{best.name} (yellow), against those of the free molecule."
        )
        with page.figure("bonds", caption) as figure:
            plots.draw_bonds(figure, table, best)

    page.heading("Calculations")
    if table.notices:
        page.text(" ".join(table.notices))
    half = (FULL_WIDTH_IN / 2, 4.2)
    with page.figure("energies", "Favourable sites are drawn solid.", half) as figure:
        plots.draw_energies(figure, table)
    with page.figure("spectra", f"Spectra of one molecule: {table.field_model}.", half) as figure:
        plots.draw_spectra(figure, table, sites)
    caption = (
        "The numbered modes that pass the detection threshold, with their fits. As the metal comes "
        "closer, blue ones fall and orange ones rise. Grey ones have no clear direction."
    )
    with page.figure("frequencies", caption, _panel_size_in(len(sites), 7.0)) as figure:
        plots.draw_frequencies(figure, sites, ranking.lines)
    return page


def _percent(share: float | None) -> int | None:
    return None if share is None else round(100 * share)


def _panel_size_in(n_panels: int, height_in: float) -> tuple[float, float]:
    return FULL_WIDTH_IN, height_in * -(-n_panels // plots.PANELS_ACROSS)
