"""A recording of each released format version must open, whole, for ever."""

import shutil
from pathlib import Path

import pytest

import ramanlive
from ramanlive.service.stored_settings import settings_to_resume


@pytest.fixture
def recording(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "fixtures/v1/recording", tmp_path / "v1")


def test_version_1_gives_its_frames_and_all_that_was_noted(recording):
    run = ramanlive.read(recording)
    dark, particle = run.scans
    assert (dark.spectra.shape, particle.spectra.shape) == ((5, 256), (240, 256))
    assert particle.spectra.sum() == 77_738_874
    assert (particle.x[0], particle.x[-1], particle.x_unit) == (1001, 1701, "cm-1")
    assert particle.time_s[-1] == pytest.approx(242 * 0.037)
    assert run.notes[["frame", "text"]].values.tolist() == [[125, "trapped"]]
    assert run.labels[["frame", "text"]].values.tolist() == [[100, "event"]]
    assert run.gaps[["frame", "n_lost"]].values.tolist() == [[125, 3]]


def test_version_1_gives_the_results_that_were_stored(recording):
    results = ramanlive.read(recording).results
    assert (len(results.tracks), len(results.events), len(results.bands)) == (680, 1, 240)
    assert results.tracks.position_cm1.sum() == pytest.approx(936_370.94, abs=0.5)
    assert results.correlations.label.tolist().count("correlated") == 1


def test_version_1_can_be_analysed_again_and_resumed_with_its_settings(recording):
    assert len(ramanlive.analyze(recording).bands) == 240
    assert settings_to_resume(recording, None).bands[0].name == "ring"
