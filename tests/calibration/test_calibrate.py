import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from acquisition.axis import Axis, shift_cm1
from acquisition.calibration.calibrate import calibrate
from acquisition.calibration.model import load_calibration
from acquisition.errors import UserError
from acquisition.recording import CALIBRATION_FILE
from tests.batch.inputs import record
from tests.calibration.spectra import (
    LASER_NM,
    PIXELS,
    TRUE_CM1,
    TRUE_NM,
    other_spectrum,
    standard_spectrum,
)

FIXTURE = Path(__file__).parents[1] / "fixtures" / "v1" / "calibration.json"
OFF_CM1 = TRUE_CM1 * 1.004 + 37
WRONG_AXES = {
    "cm-1": Axis(OFF_CM1, "cm-1", LASER_NM),
    "nm": Axis(TRUE_NM + 3.0, "nm", LASER_NM),
    "pixel": Axis(PIXELS, "pixel", LASER_NM),
    "reversed pixels": Axis(PIXELS[::-1], "pixel", LASER_NM),
    "unnamed cm-1": Axis(OFF_CM1, "unknown", LASER_NM),
    "unnamed nm": Axis(TRUE_NM + 3.0, "unknown", LASER_NM),
}
BETWEEN_LINES = (TRUE_CM1 > 620) & (TRUE_CM1 < 1650)


def error_cm1(calibration, axis):
    return np.abs(calibration.apply(axis).values - TRUE_CM1)


def saved(folder, standard, x=OFF_CM1, name="standard.npz", **arrays):
    np.savez(folder / name, x=x, spectra=standard_spectrum(standard), **arrays)
    return folder / name


@pytest.mark.parametrize("standard", ["polystyrene", "paracetamol", "neon"])
@pytest.mark.parametrize("kind", WRONG_AXES)
def test_true_axis_is_recovered_whatever_the_unit(standard, kind):
    axis = WRONG_AXES[kind]
    calibration = calibrate(axis, standard_spectrum(standard), standard, "test")
    assert calibration.raw_unit in kind
    assert error_cm1(calibration, axis)[BETWEEN_LINES].max() < 0.4
    assert max(abs(line.error_left_out_cm1) for line in calibration.lines) < 1


def test_silicon_corrects_a_grating_error_along_the_whole_axis():
    axis = Axis(TRUE_NM + 4.5, "nm", LASER_NM)
    calibration = calibrate(axis, standard_spectrum("silicon"), "silicon", "test")
    assert calibration.lines[0].error_before_cm1 == pytest.approx(104, abs=1)
    assert calibration.lines[0].error_left_out_cm1 is None
    assert error_cm1(calibration, axis).max() < 0.3


def test_silicon_in_nm_needs_the_laser_or_its_anti_stokes_line():
    with pytest.raises(UserError, match="--laser-nm"):
        calibrate(Axis(TRUE_NM, "nm"), standard_spectrum("silicon"), "silicon", "test")
    counts = standard_spectrum("silicon", x_cm1=shift_cm1(TRUE_NM - 40, LASER_NM))
    calibration = calibrate(Axis(TRUE_NM - 36, "nm"), counts, "silicon", "test")
    assert calibration.laser_is_fitted
    assert calibration.laser_nm == pytest.approx(LASER_NM, abs=0.15)


def test_one_line_cannot_calibrate_pixels():
    with pytest.raises(UserError, match="Measure neon"):
        calibrate(Axis(PIXELS, "pixel"), standard_spectrum("silicon"), "silicon", "test")


def test_cosmic_ray_is_not_taken_for_a_line():
    counts, axis = standard_spectrum("silicon"), Axis(TRUE_CM1 + 3, "cm-1")
    counts[np.argmin(abs(TRUE_CM1 - 560))] = 60_000
    assert error_cm1(calibrate(axis, counts, "silicon", "test"), axis).max() < 0.2


@pytest.mark.parametrize("standard", ["polystyrene", "paracetamol", "neon", "silicon"])
@pytest.mark.parametrize("kind", ["unnamed cm-1", "nm"])
def test_other_substances_are_refused(standard, kind):
    others = {"polystyrene", "paracetamol", "neon", "silicon"} - {standard}
    blank = [np.zeros(len(PIXELS)), np.random.default_rng(0).normal(300, 9, len(PIXELS))]
    for counts in [*map(standard_spectrum, others), other_spectrum(1), *blank]:
        with pytest.raises(UserError, match=standard):
            calibrate(WRONG_AXES[kind], counts, standard, "test")


def test_calibration_applies_on_export_and_keeps_the_raw_data(cli, tmp_path):
    path, cal, out = saved(tmp_path, "polystyrene"), tmp_path / "cal.json", tmp_path / "out.npz"
    outcome = cli("calibrate", path, "--standard", "polystyrene", "--out", cal, "--json")
    figures = json.loads(outcome.stdout)
    assert figures["max_error_before_cm1"] == pytest.approx(37 + 0.004 * 3054.3, abs=0.5)
    assert figures["max_error_after_cm1"] < 0.4
    assert cli("export", path, out, "--calibration", cal).exit_code == 0
    with np.load(out) as exported:
        assert np.abs(exported["x"] - TRUE_CM1)[BETWEEN_LINES].max() < 0.4
        assert np.array_equal(exported["raw_x"], OFF_CM1)
        assert np.array_equal(exported["spectra"][0], standard_spectrum("polystyrene"))


def test_position_of_silicons_line_is_an_option(cli, tmp_path):
    path, cal = saved(tmp_path, "silicon", TRUE_CM1), tmp_path / "cal.json"
    table = cli("calibrate", path, "--standard", "silicon", "--out", cal, "--silicon-cm1", 520.7)
    assert "520.7" in table.stdout
    assert np.mean(load_calibration(cal).x - TRUE_CM1) == pytest.approx(0.25, abs=0.1)


@pytest.mark.parametrize("laser_nm", [633, LASER_NM])
def test_nominal_laser_in_a_file_does_not_shift_a_neon_calibration(cli, tmp_path, laser_nm):
    path, cal = saved(tmp_path, "neon", TRUE_CM1, laser_nm=laser_nm), tmp_path / "cal.json"
    cli("calibrate", path, "--standard", "neon", "--out", cal)
    assert np.abs(load_calibration(cal).x - TRUE_CM1).max() < 0.3


def test_output_replaces_only_a_calibration(cli, tmp_path):
    path, other = saved(tmp_path, "silicon"), saved(tmp_path, "neon", name="other.npz")
    before = path.read_bytes(), other.read_bytes()
    for out, exit_code in [(path, 1), (other, 1), (tmp_path / "a", 0), (tmp_path / "a", 0)]:
        assert cli("calibrate", path, "--standard", "silicon", "--out", out).exit_code == exit_code
    assert (path.read_bytes(), other.read_bytes()) == before


def test_a_recording_keeps_the_calibration_that_it_was_made_with(cli, tmp_path):
    stored = record(tmp_path / "run", []) / CALIBRATION_FILE
    shutil.copy(FIXTURE, stored)
    outcome = cli("calibrate", saved(tmp_path, "silicon"), "--standard", "silicon", "--out", stored)
    assert "is kept" in outcome.stderr and stored.read_bytes() == FIXTURE.read_bytes()


@pytest.mark.parametrize(
    "axis",
    [
        Axis(OFF_CM1 + 300, "cm-1"),
        Axis(OFF_CM1[::2] + 0.9, "cm-1"),
        Axis(OFF_CM1, "nm"),
        Axis(OFF_CM1, "cm-1", 785.0),
    ],
    ids=["centre", "binning", "unit", "laser"],
)
def test_calibration_refuses_an_axis_that_it_was_not_made_for(axis):
    calibration = calibrate(WRONG_AXES["cm-1"], standard_spectrum("neon"), "neon", "lamp.txt")
    with pytest.raises(UserError, match=r"lamp\.txt"):
        calibration.apply(axis)


def test_calibration_suits_a_crop_a_reversal_and_a_rounded_export():
    calibration = calibrate(WRONG_AXES["cm-1"], standard_spectrum("neon"), "neon", "test")
    for points in (slice(200, 900), slice(None, None, -1)):
        applied = calibration.apply(Axis(OFF_CM1[points].round(2), "unknown"))
        assert applied.values == pytest.approx(calibration.x[points], abs=0.006)


def test_first_format_still_opens():
    axis = load_calibration(FIXTURE).apply(Axis(np.arange(400.0, 1000.0, 3), "cm-1"))
    assert axis.values[[0, -1]] == pytest.approx([396, 993], abs=0.1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "Upgrade"),
        ({"format": "other"}, "is not a"),
        ({"x": [1]}, "damaged"),
        ({"laser_nm": "633"}, "damaged.*laser_nm"),
    ],
)
def test_newer_or_broken_calibration_is_refused(tmp_path, change, message):
    path = tmp_path / "cal.json"
    path.write_text(json.dumps(json.loads(FIXTURE.read_bytes()) | change), encoding="utf-8")
    with pytest.raises(UserError, match=message):
        load_calibration(path)


REAL = {
    "andor/nplab_silicon.h5": "silicon",
    "horiba/silicon_532.txt": "silicon",
    "horiba/silicon_633.txt": "silicon",
    "horiba/neon_633.txt": "neon",
    "other/neon_pixels.csv": "neon",
    "horiba/polystyrene_785.l6s": "polystyrene",
    "renishaw/polystyrene_532.txt": "polystyrene",
    "other/polystyrene_decimal_comma.txt": "polystyrene",
    "renishaw/paracetamol.txt": "paracetamol",
}


@pytest.mark.parametrize(("name", "standard"), REAL.items())
def test_real_standard_is_fitted_and_is_no_other(cli, test_data, tmp_path, name, standard):
    command = ("calibrate", test_data / "files" / name, "--out", tmp_path / "cal", "--json")
    figures = json.loads(cli(*command, "--standard", standard).stdout)
    half_pixel = np.median(np.abs(np.diff(load_calibration(tmp_path / "cal").x))) / 2
    assert figures["max_error_after_cm1"] < max(1, half_pixel)
    for other in set(REAL.values()) - {standard}:
        assert cli(*command, "--standard", other).exit_code == 1


def test_real_axis_that_is_100_cm1_off_is_corrected(cli, test_data, tmp_path):
    path, cal = test_data / "files/andor/nplab_silicon.h5", tmp_path / "cal"
    made = cli(
        "calibrate", path, "--standard", "silicon", "--laser-nm", 632.8, "--out", cal, "--json"
    )
    assert json.loads(made.stdout)["lines"][-1]["error_before_cm1"] == pytest.approx(104, abs=1)
    cli("export", path, tmp_path / "out.npz", "--calibration", cal)
    with np.load(tmp_path / "out.npz") as exported:
        x, counts = exported["x"], exported["spectra"][0]
    assert x[counts.argmax()] == pytest.approx(520.45, abs=1.9)
    assert x[np.where(x < -300, counts, 0).argmax()] == pytest.approx(-520.45, abs=3)
