import json
from pathlib import Path

import numpy as np
import pytest

import ramanlive
from acquisition.axis import Axis
from acquisition.items import Frames, Label, RunEnd, Scan
from ramanlive.learning.demo import demo_analysis
from simulators.scenes.spores import SporeScene
from tests.batch.inputs import (
    AXIS,
    N_FRAMES,
    csv_texts,
    frames,
    record,
    save_nplab,
    save_npz,
    simulated,
    table,
)

BAND = {"name": "ring", "centre_cm1": 1583}
STEP = "def analyse(spectra, x):\n    print('a block')\n    return {'top': spectra.max(axis=1)}\n"


def test_the_tracks_lie_on_the_simulated_lines(analyze, tmp_path, out):
    summary = analyze(save_npz(tmp_path / "scan.npz"))
    tracks, events = table(out / "scan", "tracks"), table(out / "scan", "events")
    assert list(tracks)[:9] == [
        *("scan", "frame", "time_s", "event", "track", "position_cm1", "height", "fwhm_cm1", "snr")
    ]
    truth = simulated().truth
    strong = truth[truth["snr"] > 5]
    by_frame = tracks.groupby("frame")["position_cm1"].agg(list)
    found = [
        any(abs(x - peak["position"]) < 5 for x in by_frame.get(peak["frame"], []))
        for peak in strong
    ]
    assert len(found) > 100 and np.mean(found) > 0.8
    assert np.allclose(tracks["time_s"], tracks["frame"] * 0.04)
    assert tracks.groupby("event")["track"].nunique().tolist() == events["n_tracks"].tolist()
    assert (summary["n_frames"], summary["n_events"]) == (N_FRAMES, len(events))
    assert sorted(path.name for path in out.iterdir()) == ["scan"]


def test_frames_count_through_the_file_and_ids_within_a_scan(analyze, tmp_path, out):
    analyze(save_nplab(tmp_path / "night.h5", [0, 1, 0]))
    tracks, scans = table(out / "night", "tracks"), table(out / "night", "scans")
    first, third = (tracks[tracks["scan"] == n].reset_index(drop=True) for n in (0, 2))
    assert (third["frame"] - first["frame"] == 2 * N_FRAMES).all()
    assert first.drop(columns=["scan", "frame"]).equals(third.drop(columns=["scan", "frame"]))
    assert scans["name"][2].endswith("Particle_2")


def test_the_live_tables_are_the_same_bytes_as_the_offline_ones(
    analyze, cli, service, tmp_path, out
):
    (tmp_path / "step.py").write_text(STEP)
    settings = tmp_path / "service.toml"
    settings.write_text(
        '[[bands]]\nname = "ring"\ncentre_cm1 = 1583\n[[steps]]\nname = "own"\nfile = "step.py"\n'
    )
    night = save_nplab(tmp_path / "night.h5", [0, 1])
    live = service("replay", night, "--speed", "max", "--settings", settings)
    live.summary()
    assert cli("export", live.recording, "--results", tmp_path / "live").exit_code == 0
    analyze(live.recording, "--settings", settings)
    texts = csv_texts(tmp_path / "live")
    assert {"bands.csv", "steps.csv"} < texts.keys()
    assert texts == csv_texts(out / "recording")
    stored = ramanlive.read(live.recording).results.residual(1, 123, 456)
    assert np.array_equal(stored, ramanlive.analyze(night).residual(1)[123:456])


def test_a_recording_brings_its_settings_but_never_runs_its_code(analyze, tmp_path, out):
    (tmp_path / "step.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n{STEP}")
    settings = {"bands": [BAND], "steps": [{"name": "own", "file": tmp_path / "step.py"}]}
    summary = analyze(record(tmp_path / "run", [Scan(AXIS), frames(), RunEnd()], settings))
    assert len(table(out / "run", "bands")) == N_FRAMES
    assert not (tmp_path / "ran").exists()
    assert "--settings" in summary["stderr"]

    (tmp_path / "plain.toml").write_text("")
    analyze(tmp_path / "run", "--settings", tmp_path / "plain.toml")
    assert not (out / "run" / "bands.csv").exists()


def test_a_recordings_labels_are_learnt_in_order_and_last_into_later_scans(analyze, tmp_path, out):
    scene = SporeScene(seed=5)
    scan, spores = Scan(scene.axis), Frames(scene.frames(110), np.arange(110.0))
    labels = [Label("my strain", frame, spores.counts[frame], scan) for frame in range(5)]
    (model,), bands = demo_analysis("spores")
    settings = {"tracking": {"enabled": False}, "models": [model], "bands": bands}
    items = [scan, spores[:10], *labels, spores[10:], scan, spores, RunEnd()]
    analyze(record(tmp_path / "run", items, settings), "--report")
    calls = table(out / "run", "predictions")
    assert calls["species_version"].diff().fillna(0).to_numpy().nonzero()[0].tolist() == [10]
    assert "my strain" not in set(calls["species_prediction"][:10])
    assert set(calls["species_prediction"][110:115]) == {"my strain"}
    assert "my strain" in (out / "report.html").read_text(encoding="utf-8")


def test_a_map_is_tracked_only_on_request(analyze, tmp_path, out):
    recording = record(tmp_path / "map", [Scan(AXIS, "map"), frames(), RunEnd()])
    summary = analyze(recording)
    assert summary["n_events"] == 0 and "--maps" in summary["stderr"]
    summary = analyze(recording, "--maps")
    assert summary["n_events"] > 0 and "--maps" not in summary["stderr"]


def test_the_columns_name_the_unit_of_the_axis(analyze, tmp_path, out):
    path = save_npz(tmp_path / "raw.npz", x=np.arange(len(AXIS)), x_unit="pixel")
    assert analyze(path)["n_tracks"]
    assert "cm1" not in "".join(csv_texts(out / "raw").values())
    assert table(out / "raw", "tracks")["position_px"].max() < len(AXIS)


def test_a_calibration_moves_the_positions(analyze, tmp_path, out):
    calibration = Path(__file__).parents[1] / "fixtures" / "v1" / "calibration.json"
    known = json.loads(calibration.read_text())
    x = np.array(known["raw_x"])
    path = save_npz(tmp_path / "scan.npz", x=x, spectra=frames().counts[:, -len(x) :])
    plain = ramanlive.analyze(path).tracks["position_cm1"].median()
    analyze(path, "--calibration", calibration)
    moved = table(out / "scan", "tracks")["position_cm1"].median()
    assert plain - moved == pytest.approx(known["lines"][0]["error_before_cm1"], abs=0.5)


def test_bad_files_are_reported_at_the_end_and_stop_nothing(analyze, tmp_path, out):
    good, cut = save_npz(tmp_path / "good.npz"), tmp_path / "cut.npz"
    cut.write_bytes(good.read_bytes()[:5000])
    summary = analyze(cut, tmp_path / "missing.npz", good, exit_code=1)
    assert summary["n_failed"] == 2
    last_lines = summary["stderr"].splitlines()[-2:]
    assert "cut.npz" in last_lines[0] and "missing.npz" in last_lines[1]
    assert [path.name for path in out.iterdir()] == ["good"] and csv_texts(out / "good")


def test_a_scan_that_fails_leaves_the_others_of_its_file(analyze, tmp_path, out):
    pixels = Scan(Axis(np.arange(len(AXIS), dtype=float), "pixel"))
    items = [Scan(AXIS), frames(), pixels, frames(), RunEnd()]
    summary = analyze(record(tmp_path / "run", items, {"bands": [BAND]}), exit_code=1)
    assert "scan 1" in summary["stderr"].splitlines()[-1]
    assert table(out / "run", "scans")["scan"].tolist() == [0]
    assert json.loads((out / "run" / "analysis.json").read_text())["errors"]


def test_equal_stems_are_kept_apart_within_a_run_and_between_runs(analyze, tmp_path):
    paths = [save_npz(tmp_path / day / "scan.npz", seed) for seed, day in enumerate("abc")]

    def folders(*inputs):
        return [each["folder"] for each in analyze(*inputs)["inputs"]]

    a, b = folders(*paths[:2], paths[0])
    (c,) = folders(paths[2])
    assert folders(*reversed(paths)) == [c, b, a]
    assert a.endswith("a_scan") and len({a, b, c}) == 3


def test_results_never_go_into_an_input(analyze, cli, tmp_path):
    recording = record(tmp_path / "run", [Scan(AXIS), frames()[:20], RunEnd()])
    spectra = tmp_path / "tracks" / "tracks.csv"
    spectra.parent.mkdir()
    np.savetxt(spectra, np.column_stack([AXIS.values, frames().counts[0]]), delimiter=",")
    before = spectra.read_bytes()
    analyze(recording, spectra, out=tmp_path)
    assert spectra.read_bytes() == before and not list(recording.glob("*.csv"))
    for refused in (recording, spectra):
        outcome = cli("analyze", recording, "--out", refused)
        assert outcome.exit_code == 1 and "is kept" in outcome.stderr


def test_results_replace_no_file_of_the_users(analyze, cli, tmp_path, out):
    recording = record(tmp_path / "run", [Scan(AXIS), frames()[:20], RunEnd()])
    (out / "run").mkdir(parents=True)
    theirs = [out / "report.html", out / "run" / "events.csv"]
    for path in theirs:
        path.write_text("mine")
    assert "is kept" in cli("analyze", recording, "--out", out).stderr
    assert "is kept" in cli("export", recording, "--results", out / "run").stderr
    with pytest.raises(ramanlive.UserError, match="is kept"):
        ramanlive.analyze(recording).save(out / "run")
    theirs.append(Path(analyze(recording)["inputs"][0]["folder"], "predictions.csv"))
    theirs[-1].write_text("mine")
    analyze(recording)
    assert [path.read_text() for path in theirs] == ["mine"] * 3


@pytest.mark.parametrize(
    "option", ["--background", "--correlation", "--configurations", "--modes", "--calibration"]
)
def test_a_missing_or_wrong_model_is_named(cli, tmp_path, out, option):
    scan, wrong = save_npz(tmp_path / "scan.npz"), tmp_path / "wrong.txt"
    outcome = cli("analyze", scan, "--out", out, option, wrong)
    assert outcome.exit_code == 1 and option in outcome.stderr
    wrong.write_text("not what was asked for")
    outcome = cli("analyze", scan, "--out", out, option, wrong)
    assert outcome.exit_code == 1 and "wrong.txt" in outcome.stderr.splitlines()[-1]
    assert not list(out.rglob("*.csv"))


def test_the_transients_of_a_real_series_are_found(analyze, test_data, out):
    analyze(test_data / "kinetic" / "real_sers_2.npz")
    seen = set(table(out / "real_sers_2", "tracks")["frame"])
    assert {148, 207} <= seen


def test_a_folder_of_recordings_stands_for_them(analyze, tmp_path):
    for name in ("run 10", "run 9"):
        record(tmp_path / "recordings" / name, [Scan(AXIS), frames()[:2], RunEnd()])
    inputs = analyze(tmp_path / "recordings")["inputs"]
    assert [Path(each["folder"]).name for each in inputs] == ["run 9", "run 10"]


def test_results_are_not_taken_for_spectra(analyze, cli, tmp_path, out):
    assert cli("analyze", save_npz(tmp_path / "scan.npz"), "--out", out).exit_code == 0
    for results in (out, out / "scan"):
        said = analyze(results, out=tmp_path / "again", exit_code=1)["stderr"]
        assert "is a table of results" in said and "%" not in said


def test_a_choice_is_taken_in_any_case_or_refused_plainly(analyze, cli, tmp_path, out):
    path = save_npz(tmp_path / "scan.npz", spectra=frames().counts[:1], time_s=[0])
    analyze(path, "--x-unit", "NM")
    assert table(out / "scan", "scans")["x_unit"][0] == "nm"
    assert "'--x-unit': 'eV' is not one of" in cli("info", path, "--x-unit", "eV").stderr
