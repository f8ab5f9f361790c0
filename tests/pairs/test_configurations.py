import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score

from acquisition.axis import Axis, wavelength_nm
from acquisition.errors import UserError
from inference.configurations.clustering import ArchivedEvent, find_configurations, silhouette
from inference.configurations.labeller import EventLabeller
from inference.configurations.prototypes import load_prototypes
from inference.configurations.settings import ConfigurationSettings
from inference.configurations.signature import signature
from tests.pairs.streams import AXIS, moving_lines, residual_of, stream, to_peaks

KINDS = [(600, 1100, 1600), (700, 1200, 1700), (450, 900, 1320, 1500), (1000, 1400)]
STORED = Path(__file__).parents[1] / "fixtures" / "v1" / "configurations.json"


def spectrum_of(lines, seed=0, x=AXIS.values):
    rng = np.random.default_rng(seed)
    centres, heights = rng.normal(lines, 3), 100 * rng.lognormal(0, 0.3, len(lines))
    return heights @ np.exp(-0.5 * ((x - centres[:, None]) / 5) ** 2) + rng.normal(0, 2, len(x))


def archive(kinds):
    return [ArchivedEvent(n, 0, 50, AXIS, spectrum_of(kind, n)) for n, kind in enumerate(kinds)]


def last_reports(peaks, residual, block_frames, axis=AXIS, unusable=(), **settings):
    labeller = EventLabeller(axis, ConfigurationSettings(**settings))
    blocks = stream(peaks, len(residual), block_frames, residual, unusable)
    return {report.event: report for each in blocks for report in labeller.process(*each)}


def test_the_distance_grows_as_the_lines_shift():
    spectrum = spectrum_of(KINDS[0])
    distances = [
        np.linalg.norm(signature(np.roll(spectrum, cells)) - signature(3 * spectrum))
        for cells in (0, 2, 5, 15, 100)
    ]
    assert distances == sorted(distances)
    assert distances[0] < 1e-9 < 1.3 < distances[-1]


@pytest.mark.parametrize("n_kinds", [1, 2, 3, 4])
def test_the_number_of_kinds_is_found(n_kinds):
    true = np.arange(24) % n_kinds
    clustering = find_configurations(archive(KINDS[kind] for kind in true))
    assert len(clustering.prototypes) == n_kinds
    assert adjusted_rand_score(true, clustering.labels) == 1


def test_the_commonest_kind_comes_first_and_a_one_off_has_none():
    clustering = find_configurations(archive([KINDS[0]] * 3 + [KINDS[1]] * 5 + [KINDS[2]]))
    assert clustering.labels.tolist() == [1] * 3 + [0] * 5 + [-1]
    assert clustering.prototypes.n_events == [5, 3]


def test_a_given_number_of_clusters_is_kept():
    assert len(find_configurations(archive(KINDS[:2] * 6), number=3).prototypes) == 3


def test_tiny_and_empty_archives_are_clustered():
    assert find_configurations(archive(KINDS[:1])).labels.tolist() == [0]
    assert find_configurations(archive(KINDS[:2])).labels.tolist() == [0, 1]
    assert find_configurations(archive(KINDS[:1]) * 3).labels.tolist() == [0, 0, 0]
    flat = find_configurations([ArchivedEvent(0, 0, 5, AXIS, np.zeros(len(AXIS)))])
    assert (flat.labels.tolist(), len(flat.prototypes)) == ([-1], 0)


def test_flicker_is_merged_only_if_near_alike_and_in_one_scan():
    places = [("a", 0, 0), ("a", 60, 1), ("a", 130, 0), ("a", 400, 0), ("b", 450, 0)]
    events = [
        ArchivedEvent(scan, first, first + 40, AXIS, spectrum_of(KINDS[kind], first))
        for scan, first, kind in places
    ]
    clustering = find_configurations(events)
    assert clustering.occurrences.tolist() == [0, 1, 0, 2, 3]
    assert clustering.prototypes.n_events[0] == 3


def test_axes_may_differ_in_range_direction_and_convertible_unit():
    x = np.linspace(1900, 400, 1100)
    in_nm = Axis(wavelength_nm(x, 633), "nm", 633)
    others = [ArchivedEvent("nm", 0, 9, in_nm, spectrum_of(kind, 99, x)) for kind in KINDS[:2]]
    labels = find_configurations(archive(KINDS[:2] * 3) + others).labels
    assert labels[-2:].tolist() == labels[:2].tolist()
    with pytest.raises(UserError, match="cm-1 and pixel"):
        find_configurations([*others, ArchivedEvent(0, 0, 9, Axis(x, "pixel"), x)])


def test_the_silhouette_is_scikit_learns():
    points = np.random.default_rng(0).normal(size=(30, 2))
    distances = np.linalg.norm(points[:, None] - points, axis=-1)
    clusters = np.append(np.arange(29) % 3, 3)
    assert silhouette(distances, clusters) == pytest.approx(silhouette_score(points, clusters))


def test_the_mean_spectrum_leaves_out_dark_frames_whatever_the_block_size():
    positions = moving_lines(0, [1, 0, -1], 420)
    positions[30:180] = positions[250:262] = np.nan
    peaks = to_peaks(positions, 3)
    residual = residual_of(peaks, 500)
    lit = np.unique(peaks["frame"])
    reports = [
        last_reports(peaks, residual, size, unusable=range(40, 180))[0] for size in (1, 37, 500)
    ]
    for report in reports:
        assert report.n_frames == len(lit)
        assert report.configuration is None
        np.testing.assert_array_equal(report.spectrum, reports[0].spectrum)
    np.testing.assert_allclose(reports[0].spectrum, residual[lit].mean(axis=0), atol=1e-3)


def test_stored_prototypes_label_live_events():
    prototypes = load_prototypes(STORED)
    assert prototypes.n_events == [5, 3]
    assert prototypes.axis.values[prototypes.spectra[1].argmax()] == pytest.approx(1100, abs=6)
    lines = moving_lines(0, [1, 0, -1], 60)
    peaks = np.concatenate(
        [to_peaks(lines + shift, 100 * n, n, 3 * n) for n, shift in enumerate((0, 100, -200))]
    )
    reports = last_reports(peaks, residual_of(peaks, 300), 64, prototypes=STORED)
    assert [reports[event].configuration for event in range(3)] == [1, 0, None]
    with pytest.raises(UserError, match="axis in cm-1, but this scan's is in pixel"):
        EventLabeller(Axis(AXIS.values, "pixel"), ConfigurationSettings(prototypes=STORED))


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 2}, "Upgrade"), ({"format": "x"}, "is not a"), ({"spectra": [[1]]}, "damaged")],
)
def test_newer_or_damaged_prototypes_are_refused(tmp_path, change, message):
    (tmp_path / "p.json").write_text(json.dumps(json.loads(STORED.read_bytes()) | change))
    with pytest.raises(UserError, match=message):
        load_prototypes(tmp_path / "p.json")
