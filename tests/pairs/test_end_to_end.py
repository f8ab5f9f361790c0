import json

import numpy as np
import pandas as pd

from acquisition.items import Frames, Scan
from inference.pipeline import AnalysisSettings, Pipeline
from ramanlive.pairs.truth import true_line, true_sign
from simulators.scenes.picocavity import PicocavityScene
from simulators.scenes.picocavity.events import draw_event
from tests.pairs.archive import draw_kinds, scan_of_kinds

SIGN = {"correlated": 1, "anticorrelated": -1, "uncorrelated": 0}


def analyse(scan, block_frames):
    pipeline = Pipeline(AnalysisSettings())
    pipeline.start(Scan(scan.axis), 0)
    blocks = np.split(scan.counts, range(block_frames, len(scan.counts), block_frames))
    results = [pipeline.process(Frames(counts, np.zeros(len(counts)))) for counts in blocks]
    results.append(pipeline.finish())
    pairs = {pair.key: pair for each in results for pair in each.pairs}
    spectra = {r.event: r.spectrum.tobytes() for each in results for r in each.event_spectra}
    return np.concatenate([each.peaks for each in results]), pairs, spectra


def test_pairs_from_spectra_are_right_and_alike_at_any_block_size():
    rng = np.random.default_rng(3)
    events = [draw_event(rng, first, 220, 0.5, coupled_share=0.7) for first in (0, 400)]
    scan = PicocavityScene(3, events=events, top_counts=2000).scan(650)
    peaks, pairs, spectra = analyse(scan, 650)
    assert analyse(scan, 1)[1:] == analyse(scan, 77)[1:] == (pairs, spectra)
    lines = {n: true_line(peaks[peaks["track"] == n], scan.truth) for n in set(peaks["track"])}
    right = [SIGN[p.label] == true_sign(lines[p.track_a], lines[p.track_b]) for p in pairs.values()]
    assert len(right) >= 10
    assert np.mean(right) >= 0.95


def save(path, scan):
    np.savez(path, x=scan.axis.values, spectra=scan.counts)
    return path


def test_trained_prototypes_label_the_events_of_another_scan(cli, tmp_path):
    a, b, stranger = draw_kinds(np.random.default_rng(1), 3)
    known = save(tmp_path / "known.npz", scan_of_kinds(1, [a, b, a, b, a], top_counts=2000))
    new = save(tmp_path / "new.npz", scan_of_kinds(2, [b, stranger, a], top_counts=1000))
    prototypes = tmp_path / "kinds.json"
    summary = json.loads(
        cli("train", "configurations", known, "--out", prototypes, "--json").stdout
    )
    assert [each["n_events"] for each in summary["configurations"]] == [3, 2]
    assert np.abs(np.subtract.outer(summary["configurations"][0]["lines"], a[0])).min(1).max() < 10
    cli("analyze", new, "--out", tmp_path / "out", "--configurations", prototypes, "--no-report")
    events = pd.read_csv(tmp_path / "out" / "new" / "events.csv")
    assert events["configuration"].fillna(-1).tolist() == [1, -1, 0]


def test_train_configurations_needs_events_and_keeps_its_input(cli, tmp_path):
    quiet = save(tmp_path / "dark.npz", PicocavityScene(0).scan(120, light=0))
    before = quiet.read_bytes()
    assert "is kept" in cli("train", "configurations", quiet, "--out", quiet).stderr
    run = cli("train", "configurations", quiet, "--out", tmp_path / "kinds.json")
    assert "no picocavity event" in run.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
