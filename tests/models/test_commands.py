import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn import metrics

import ramanlive
from inference.models.storage import save_model
from ramanlive.learning import validation
from ramanlive.learning.metrics import HeldOut
from tests.models.support import (
    dna,
    first_batches,
    labels_of,
    new_batches,
    save_npz,
    spores,
    trained,
)


def succeeded(outcome):
    assert outcome.exit_code == 0, outcome.stderr
    return json.loads(outcome.stdout)


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def test_train_writes_a_model_and_a_report_in_which_names_stay_text(cli, tmp_path):
    samples, model, out = spores(), tmp_path / "spores.model", tmp_path / "calls.csv"
    names = np.array(["=1+1", "<script>x", "$a^$", "_d", "é"])
    data = save_npz(tmp_path / "set.npz", samples, y=names[samples.y])
    summary = succeeded(cli("train", "classifier", data, "--model=pls", "--out", model, "--json"))
    assert summary["balanced_accuracy"] > 0.9 and not summary["optimistic"]
    report = Path(summary["report"]).read_text(encoding="utf-8")
    assert "&lt;script&gt;x" in report and "<script>x" not in report and "Confusion" in report

    assert succeeded(cli("predict", model, data, "--out", out, "--json"))["n_spectra"] == 150
    rows = read_csv(out)
    assert [row["frame"] for row in rows] == list(map(str, range(150)))
    assert {row["prediction"] for row in rows} == {"'=1+1", *names[1:]}
    assert {row["unknown"] for row in rows} <= {"true", "false"}
    assert all(0.2 <= float(row["confidence"]) <= 1 for row in rows)


@pytest.mark.parametrize("scene", [spores, dna])
def test_a_map_gets_coordinates_and_an_image(scene, cli, tmp_path):
    samples, model, out = new_batches(scene()), tmp_path / "m", tmp_path / "calls.csv"
    save_model(trained("pls", scene).model, model)
    spectra = samples.spectra[:48].reshape(6, 8, -1)
    np.savez(tmp_path / "map.npz", x=samples.axis.values, spectra=spectra)
    for _ in range(2):  # its own output may be replaced
        summary = succeeded(cli("predict", model, tmp_path / "map.npz", "--out", out, "--json"))
    row = read_csv(out)[11]
    assert (row["x_index"], row["y_index"]) == ("3", "1")
    assert samples.classes or float(row["low"]) < float(row["prediction"]) < float(row["high"])
    with Image.open(summary["image"]) as image:
        assert image.width > 500


def test_no_output_replaces_an_input_or_a_file_of_another_kind(cli, tmp_path):
    data, model, notes = save_npz(tmp_path / "set.npz", spores()), tmp_path / "m", tmp_path / "n"
    save_model(trained("pls", spores).model, model)
    notes.write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for arguments in (
        ("train", "classifier", data, "--out", data),
        ("train", "classifier", data, "--out", notes),
        ("evaluate", data, "--report", notes),
        ("predict", model, data, "--out", model),
        ("predict", model, data, "--out", notes),
    ):
        outcome = cli(*arguments)
        assert outcome.exit_code == 1 and "Name another file" in outcome.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "xgboost"], "one of: auto, pls"),
        (["--range", "wide"], "LOW-HIGH"),
        (["--epochs", "0"], "--epochs is 0"),
        (["--model", "peak-ratio", "--band", "2000-2100", "--jobs", "1"], "--band LOW-HIGH"),
        (["--model", "quadratic", "--importance", "interval"], "needs its own bands"),
        (["--importance", "all"], "block, interval, window"),
    ],
)
def test_a_bad_option_is_named(arguments, message, cli, tmp_path):
    outcome = cli("evaluate", save_npz(tmp_path / "set.npz", dna()), *arguments)
    assert outcome.exit_code == 1 and message in outcome.stderr


def test_evaluate_compares_models_alike_in_one_process_and_in_two(cli, tmp_path):
    data = save_npz(tmp_path / "set.npz", first_batches(dna()))
    arguments = "evaluate", data, "--model", "pls,quadratic", "--folds=2", "--repeats=2", "--json"
    summary = succeeded(cli(*arguments, "--jobs=1"))
    assert summary == succeeded(cli(*arguments, "--jobs=2"))
    assert [each["model"] for each in summary["models"]] == ["pls", "quadratic"]
    assert summary["rmse"] == summary["models"][0]["rmse"] < 15
    assert summary["repeat_deviation"] is not None and not summary["optimistic"]


def test_without_groups_the_score_is_called_optimistic(cli, tmp_path):
    data = save_npz(tmp_path / "set.npz", first_batches(spores()), group=None)
    assert "optimistic" in cli("evaluate", data, "--model=pls", "--folds=2", "--jobs=1").stdout


def test_a_score_that_leaves_out_a_class_gets_a_notice():
    samples = spores()[np.r_[0:10]]
    x, y = samples.axis.values, labels_of(samples)
    model = ramanlive.train(samples.spectra, "cnn", x=x, y=y, epochs=1)
    assert any("of the 5 classes" in notice for notice in model.notices)


@pytest.mark.parametrize("hold_out", ["groups", "values"])
def test_no_model_sees_the_stored_fold_or_the_values_that_it_is_tested_on(
    hold_out, tmp_path, monkeypatch
):
    samples, seen, fit = dna(), [], validation.fit_model
    monkeypatch.setattr(validation, "fit_model", lambda *a: seen.append(a[1]) or fit(*a))
    data = save_npz(tmp_path / "set.npz", samples, fold=samples.groups // 2)
    ramanlive.evaluate(data, "peak-ratio", hold_out=hold_out, folds=3)
    if hold_out == "groups":
        assert [set(range(6)) - set(each.groups) for each in seen] == [{0, 1}, {2, 3}, {4, 5}]
    else:
        missing = [set(samples.y) - set(each.y) for each in seen]
        assert sorted(value for values in missing for value in values) == sorted(set(samples.y))


def test_band_importance_finds_the_only_band_that_tells_classes_apart(tmp_path):
    x, y = np.linspace(400, 1200, 128), np.arange(60) % 2
    band = {centre: np.exp(-(((x - centre) / 15) ** 2)) for centre in (500, 900, 1100)}
    spectra = 50 * (band[500] + band[1100]) + np.outer(30 * y, band[900])
    evaluation = ramanlive.evaluate(
        spectra + np.random.default_rng(0).normal(size=spectra.shape),
        "pls",
        x=x,
        y=y,
        groups=np.arange(60) // 30,
        importance=["block", "interval", "window"],
        learning_curve=True,
        keep_outliers=True,
    )
    for study, bands in evaluation.importance.items():
        telling = [each for each in bands if each.low < 870 and each.high > 930]
        idle = [each for each in bands if each.low > 930 or each.high < 870]
        alone, without = (telling, idle) if study == "interval" else (idle, telling)
        assert min(each.score for each in alone) > 0.9 > 0.75 > max(each.score for each in without)
    assert list(evaluation.learning_curve) == [6, 8, 15, 22, 30]
    evaluation.write_report(tmp_path / "report.html")
    assert "Band importance" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_scores_agree_with_scikit_learn():
    samples = spores()[np.arange(3, 141)]
    noisy = (samples.targets + np.random.default_rng(0).random((138, 5)) * 2).round(1)
    held_out = HeldOut(samples, np.arange(138), noisy / 3, np.zeros(138), None)
    summary, best = held_out.summary(), noisy.argmax(axis=1)
    assert summary["balanced_accuracy"] == metrics.balanced_accuracy_score(samples.y, best)
    found = [
        [one[key] for one in summary["per_class"].values()]
        for key in ("precision", "recall", "f1", "auc")
    ]
    areas = metrics.roc_auc_score(samples.targets, noisy, average=None)
    expected = [*metrics.precision_recall_fscore_support(samples.y, best, average=None)[:3], areas]
    np.testing.assert_allclose(found, expected)


def test_the_python_example_in_the_manual_runs(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")
    samples, new = first_batches(spores()), new_batches(spores())
    monkeypatch.chdir(tmp_path)
    save_npz(tmp_path / "new.npz", new)
    names = {"spectra": samples.spectra, "shift_cm1": samples.axis.values}
    names |= {"species": labels_of(samples), "batches": samples.groups}
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), names)
    assert (names["table"]["prediction"] == labels_of(new)).mean() > 0.9
    assert names["scores"].score > 0.9


def test_training_a_network_ends_without_complaints_from_libraries(tmp_path):
    data = save_npz(tmp_path / "spores.npz", first_batches(spores()))
    command = [sys.executable, "-m", "ramanlive", "train", "classifier", data, "--no-report"]
    options = ["--model", "cnn", "--epochs", "1", "--out", tmp_path / "model"]
    done = subprocess.run([*command, *options], capture_output=True, text=True, check=True)
    assert "leaked" not in done.stderr and "Warning" not in done.stderr
