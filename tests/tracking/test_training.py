import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from acquisition.errors import UserError
from acquisition.formats.options import ReadOptions
from inference.background.autoencoder import CARD_FILE, NETWORK_FILE, SHIPPED, load_autoencoder
from inference.tracking.settings import TrackingSettings
from inference.tracking.tracker import NOT_FITTED, model_files
from ramanlive.background.quiet import find_quiet_scans
from simulators.scenes.picocavity.particle import random_molecule
from tests.tracking.scans import AXIS, event, scan
from tests.tracking.scoring import Tracked, score

OTHER = random_molecule(7)
VERSION_1 = Path(__file__).parents[1] / "fixtures" / "v1" / "background"


def save(path, simulated, **more):
    np.savez(path, x=AXIS.values, spectra=simulated.counts, **more)
    return path


def test_a_trained_model_fits_new_particles_of_its_molecule(cli, tmp_path):
    paths = [
        save(tmp_path / f"{n}.npz", scan(event(20, 30), n_frames=120, seed=n, molecule=OTHER))
        for n in range(3)
    ]
    model = tmp_path / "model"
    done = cli("train", "background", *paths, "--out", model, "--steps", 4, "--jobs", 1, "--json")
    assert done.exit_code == 0, done.stderr
    assert json.loads(done.stdout)["n_scans_fitted"] == 3
    assert "Training" in done.stderr
    assert (model / NETWORK_FILE).read_bytes() != (SHIPPED / NETWORK_FILE).read_bytes()

    new = scan(event(0, 100), seed=9, molecule=OTHER)
    tracked = Tracked(AXIS, new.counts, background=model)
    assert tracked.notices == []
    assert score(new.truth, tracked.peaks).f1 > 0.95
    assert Tracked(AXIS, scan(n_frames=20).counts, background=model).notices == [NOT_FITTED]


def test_training_from_nothing_makes_a_model_like_the_shipped_one(cli, tmp_path):
    done = cli("train", "background", "--synthetic", "--out", tmp_path, "--steps", 1, "--jobs", 1)
    assert done.exit_code == 0, done.stderr
    bands = [load_autoencoder(folder).reference.bands for folder in (tmp_path, SHIPPED)]
    assert bands[0] == pytest.approx(bands[1], abs=2e-4)


def test_quiet_frames_are_found_without_labels(tmp_path):
    simulated = scan(event(0, 60), event(200, 80))
    (quiet,), _ = find_quiet_scans([save(tmp_path / "a.npz", simulated)], ReadOptions(), print)
    assert len(quiet.counts) > 130
    assert quiet.counts.tobytes() in simulated.counts[60:200].astype(np.float32).tobytes()


@pytest.mark.parametrize(
    ("scans", "said"),
    [
        ([(scan(n_frames=3), "cm-1")], "no kinetic scan"),
        ([(scan(event(0, 40), n_frames=40), "cm-1")], "without a picocavity"),
        ([(scan(n_frames=20), "cm-1"), (scan(n_frames=20), "pixel")], "share a unit"),
        ([], "--synthetic"),
    ],
)
def test_unusable_input_is_refused(cli, tmp_path, scans, said):
    paths = [save(tmp_path / f"{unit}.npz", each, x_unit=unit) for each, unit in scans]
    done = cli("train", "background", *paths, "--out", tmp_path / "model")
    assert done.exit_code == 1
    assert said in done.stderr
    assert not (tmp_path / "model").exists()


def test_the_model_never_overwrites_an_input(cli, tmp_path):
    path = save(tmp_path / "a.npz", scan(n_frames=20))
    for out in (path, tmp_path):
        assert "is kept" in cli("train", "background", path, "--out", out).stderr


@pytest.mark.parametrize(
    ("name", "spoil", "said"),
    [
        (CARD_FILE, lambda data: data.replace(b'"version": 1', b'"version": 2'), "Upgrade"),
        (CARD_FILE, lambda data: data[:50], "train background"),
        (NETWORK_FILE, lambda data: data[:500], "damaged"),
    ],
)
def test_a_newer_or_damaged_model_is_refused(tmp_path, name, spoil, said):
    model = shutil.copytree(SHIPPED, tmp_path / "model")
    (model / name).write_bytes(spoil((model / name).read_bytes()))
    with pytest.raises(UserError, match=said):
        load_autoencoder(model)


def test_a_path_that_is_no_model_is_named(tmp_path):
    with pytest.raises(UserError, match="nothing is not a background model"):
        load_autoencoder(tmp_path / "nothing")


def test_the_shipped_model_is_small():
    assert sum(path.stat().st_size for path in model_files(TrackingSettings())) < 2e6


def test_a_model_of_version_1_still_opens():
    reference = load_autoencoder(VERSION_1).reference
    assert reference.unit == "cm-1"
    assert reference.x[reference.bands.argmax()] == pytest.approx(1584, abs=2)
    simulated = scan(event(0, 100), n_frames=120)
    assert (
        score(simulated.truth, Tracked(AXIS, simulated.counts, background=VERSION_1).peaks).f1 > 0.9
    )
