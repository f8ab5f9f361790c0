import json

import numpy as np
import pandas as pd
import pytest

import ramanlive
from acquisition.errors import UserError
from acquisition.items import Frames, RunEnd, Scan
from inference.models.storage import save_model
from tests.batch.inputs import record
from tests.models.support import dna, first_batches, labels_of, new_batches, spores, trained


@pytest.fixture
def model(tmp_path):
    save_model(trained("pls", spores).model, tmp_path / "spores.model")
    return tmp_path / "spores.model"


@pytest.fixture
def classes(model, tmp_path):
    """Saves twelve one-spectrum files in `new`, and gives the call on each by its name."""
    samples, folder = new_batches(spores())[np.arange(12) * 4], tmp_path / "new"
    folder.mkdir()
    for number, spectrum in enumerate(samples.spectra):
        np.savez(folder / f"s{number}.npz", x=samples.axis.values, spectra=spectrum)
    calls = ramanlive.load_model(model).predict(samples.spectra)["prediction"]
    assert calls.nunique() > 2
    return {f"s{number}": call for number, call in enumerate(calls)}


def test_each_call_is_named_after_its_file(cli, model, classes, tmp_path):
    folder, out = tmp_path / "new", tmp_path / "calls.csv"
    for inputs in ([folder], sorted(folder.iterdir())):
        assert "12 spectra" in cli("predict", model, *inputs, "--out", out).stdout
        calls = pd.read_csv(out)
        assert dict(zip(calls["name"], calls["prediction"], strict=True)) == classes
    assert calls["file"].tolist() == list(map(str, inputs))

    (settings := tmp_path / "s.toml").write_text(f"[[models]]\nname = 'm'\npath = '{model}'")
    calls = ramanlive.analyze(folder, settings=settings).predictions
    assert dict(zip(calls["name"], calls["m_prediction"], strict=True)) == classes


def test_the_call_on_one_spectrum_is_printed(cli, model, classes, tmp_path):
    outcome = cli("predict", model, tmp_path / "new" / "s3.npz", "--out", tmp_path / "calls.csv")
    assert outcome.stdout.startswith(f"s3: {classes['s3']} (confidence ")


def test_a_map_among_other_files_is_drawn(cli, tmp_path):
    samples, out = new_batches(dna()), tmp_path / "calls.csv"
    save_model(trained("pls", dna).model, tmp_path / "m")
    shapes = {tmp_path / "two.npz": (2, -1), tmp_path / "map.npz": (2, 3, -1)}
    for path, shape in shapes.items():
        spectra = samples.spectra[: np.prod(shape[:-1])].reshape(shape)
        np.savez(path, x=samples.axis.values, spectra=spectra)
    summary = json.loads(cli("predict", tmp_path / "m", *shapes, "--out", out, "--json").stdout)
    assert summary["n_spectra"] == 8 and summary["image"] == str(out.with_suffix(".png"))
    assert pd.read_csv(out)["x_index"].isna().tolist() == [True] * 2 + [False] * 6


def test_the_report_lists_the_call_on_each_single_spectrum(cli, model, tmp_path):
    samples, items = new_batches(spores()), []
    for row in (0, 7):
        scan = Scan(samples.axis, "single", f"file {row}")
        items += [scan, Frames(samples.spectra[row : row + 1], np.zeros(1))]
    settings = {"models": [{"name": "m", "path": model}]}
    run, out = record(tmp_path / "run", [*items, RunEnd()], settings), tmp_path / "out"
    assert cli("analyze", run, "--out", out).exit_code == 0
    assert pd.read_csv(out / "run" / "predictions.csv")["name"].tolist() == ["file 0", "file 7"]
    html = (out / "report.html").read_text(encoding="utf-8")
    assert labels_of(samples)[7] in html.partition("(file 7)")[2].partition("</tr>")[0]


def test_an_array_is_taken_in_the_order_of_the_training_spectra(tmp_path):
    old, new = first_batches(spores()), new_batches(spores())
    table = pd.DataFrame(old.spectra[:, ::-1], columns=old.axis.values[::-1])
    ramanlive.train(table, "pca-lda", y=labels_of(old), groups=None).save(tmp_path / "m")
    model = ramanlive.load_model(tmp_path / "m")
    calls = model.predict(new.spectra[:, ::-1])
    assert (calls["prediction"] == labels_of(new)).mean() > 0.9
    by_columns = model.predict(pd.DataFrame(new.spectra, columns=new.axis.values))
    assert by_columns["prediction"].tolist() == calls["prediction"].tolist()


def test_groups_beside_a_path_are_refused_and_not_ignored(tmp_path):
    with pytest.raises(UserError, match="go with an array"):
        ramanlive.evaluate(tmp_path, groups=[0, 1])


def test_a_model_given_as_spectra_is_called_a_model(cli, model):
    assert "is a trained model" in cli("info", model).stderr
