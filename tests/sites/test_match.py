import json
from itertools import combinations
from pathlib import Path

import msgspec
import numpy as np
import pytest

from acquisition.errors import UserError
from inference.sites.match import SiteRanking, verdict
from inference.sites.settings import SiteSettings
from inference.sites.table import Site, load_table
from tests.sites.simulation import site_scans

MODES_CM1 = np.arange(600.0, 1600, 100)
DIRECTIONS = {"a": [1, -1, 1, -1, 1, -1, 1, -1, 1, -1], "b": [1, 1, 1, 1, 1, -1, -1, -1, -1, -1]}
HEADER = "position_a_cm1,position_b_cm1,label\n"


def made_up_site(name, directions, intensity=(1.0,) * 10):
    distances = np.arange(2.1, 3.65, 0.1)
    shift_cm1 = MODES_CM1 + 12 * np.outer(np.exp((2.1 - distances) / 0.6), directions)
    n = len(distances)
    return Site(
        name, 0, True, distances.tolist(), [0.0] * n, shift_cm1.tolist(), [list(intensity)] * n, []
    )


@pytest.fixture
def ranking(tmp_path):
    def make(*sites, **settings):
        sites = sites or [made_up_site(*each) for each in DIRECTIONS.items()]
        table = msgspec.structs.replace(load_table(), shift_cm1=MODES_CM1.tolist(), sites=sites)
        table.save(tmp_path / "table.json")
        return SiteRanking(SiteSettings(table=tmp_path / "table.json", **settings))

    return make


def pairs_following(directions, offset_cm1=0):
    a, b = np.array(list(combinations(range(len(directions)), 2))).T
    together = np.array(directions)[a] == np.array(directions)[b]
    labels = np.where(together, "correlated", "anticorrelated")
    return MODES_CM1[a] + offset_cm1, MODES_CM1[b] + offset_cm1, labels


def test_the_site_that_made_the_pairs_agrees_fully_and_beyond_chance(ranking):
    ranked = ranking()
    for _ in range(3):  # the same pairs of modes again are no new evidence
        ranked.add_final(*pairs_following(DIRECTIONS["b"]))
    best, other = ranked.scores()
    assert (best.site, best.n_agreeing, best.n_pairs) == ("b", 45, 45)
    assert best.p_value == pytest.approx(2 / 252, rel=0.3)  # 2 of the 252 ways to deal 5 and 5
    assert other.agreement < 0.6
    assert verdict([best, other]).startswith("Site b fits best")


def test_one_agreeing_pair_proves_nothing(ranking):
    narrow = made_up_site("narrow", DIRECTIONS["a"], [1, 1] + [0.001] * 8)
    ranked = ranking(narrow, made_up_site("wide", [*DIRECTIONS["a"][:-1], 1]))
    ranked.add_final(*pairs_following(DIRECTIONS["a"]))
    wide, narrow = ranked.scores()
    assert (wide.site, wide.agreement) == ("wide", 0.8)
    assert (narrow.n_pairs, narrow.agreement, narrow.p_value) == (1, 1.0, 1.0)


def test_random_pairs_seldom_name_a_site(ranking):
    rng, n_named = np.random.default_rng(0), 0
    for _ in range(40):
        ranked = ranking()
        ranked.add_final(*pairs_following(rng.choice([-1, 1], 10)))
        n_named += "fits best" in verdict(ranked.scores(499))
    assert n_named <= 4


def test_the_users_own_assignments_replace_the_calculated_ranges(ranking, tmp_path):
    rows = [f"v{n},{shift + 35},{shift + 55}" for n, shift in enumerate(MODES_CM1, 1)]
    (tmp_path / "modes.csv").write_text("\n".join(["mode,low_cm1,high_cm1", *rows]))
    for settings, n_agreeing in (({}, 0), ({"assignments": tmp_path / "modes.csv"}, 45)):
        ranked = ranking(**settings)
        ranked.add_final(*pairs_following(DIRECTIONS["a"], offset_cm1=45))
        assert ranked.scores()[0].n_agreeing == n_agreeing


def test_a_newer_table_is_refused(tmp_path):
    msgspec.structs.replace(load_table(), version=2).save(tmp_path / "newer.json")
    with pytest.raises(UserError, match="format version 2"):
        load_table(tmp_path / "newer.json")


def test_scans_that_follow_a_site_rank_it_first_through_analyze(cli, tmp_path):
    site = next(site for site in load_table().sites if site.favourable)
    for index, (axis, counts) in enumerate(site_scans(site, seed=0, n_scans=4)):
        np.savez(tmp_path / f"scan{index}.npz", x=axis.values, spectra=counts)
    cli("analyze", *tmp_path.glob("*.npz"), "--out", tmp_path / "out", "--no-report", "--jobs", 1)
    outcome = cli("sites", "match", tmp_path / "out", "--out", tmp_path / "sites.html", "--json")
    best = json.loads(outcome.stdout)["sites"][0]
    assert best["site"] == site.name
    assert best["n_pairs"] >= 10
    assert best["agreement"] > 0.85
    assert (tmp_path / "sites.html").read_text(encoding="utf-8").count("<figure") == 5


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (HEADER, "No correlated or anticorrelated pair"),
        (HEADER.replace("cm1", "px") + "1,2,correlated", "not Raman shifts"),
        (HEADER + "1,2,friendly", "line 2"),
    ],
)
def test_results_that_cannot_be_ranked_say_why(cli, tmp_path, text, said):
    (tmp_path / "correlations.csv").write_text(text, encoding="utf-8")
    outcome = cli("sites", "match", tmp_path, "--out", tmp_path / "sites.html")
    assert said in outcome.stdout + outcome.stderr


def test_the_report_replaces_no_other_page(cli, tmp_path):
    (tmp_path / "correlations.csv").write_text(HEADER, encoding="utf-8")
    (tmp_path / "notes.html").write_text("<p>Mine</p>", encoding="utf-8")
    assert "is kept" in cli("sites", "match", tmp_path, "--out", tmp_path / "notes.html").stderr
    assert (tmp_path / "notes.html").read_text(encoding="utf-8") == "<p>Mine</p>"


def test_a_table_of_version_1_opens():
    table = load_table(Path(__file__).parents[1] / "fixtures" / "v1" / "sites.json")
    (site,) = table.sites
    assert (table.molecule, len(table.shift_cm1), site.name) == ("ethene", 12, "C1")
    assert site.distance_angstrom == [2.1, 2.4, 2.7, 3.0, 3.3, 3.6]
    assert site.fitted_cm1(np.array([2.4]))[0] == pytest.approx(site.shift_cm1[1], abs=15)
