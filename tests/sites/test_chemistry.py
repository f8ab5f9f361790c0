import json

import numpy as np
import pytest

from acquisition.errors import UserError
from inference.sites.chemistry.engines import NO_FIELD, Method
from inference.sites.chemistry.molecule import candidate_atoms, make_molecule, read_molecule
from inference.sites.chemistry.point import Point, compute
from inference.sites.table import SHIPPED, load_table

pytest.importorskip("tblite")

ETHENE = """6
ethene
C 0.000 0.000 0.660
C 0.000 0.000 -0.660
H 0.000 0.920 1.230
H 0.000 -0.920 1.230
H 0.000 0.920 -1.230
H 0.000 -0.920 -1.230
"""


def written(folder, text, encoding="utf-8"):
    (folder / "molecule.xyz").write_bytes(text.encode(encoding))
    return folder / "molecule.xyz"


def test_the_candidates_of_bpt_are_one_carbon_of_each_kind():
    molecule = read_molecule(SHIPPED / "bpt.xyz")
    names = [molecule.names[atom] for atom in candidate_atoms(molecule)]
    assert names == ["1", "2", "3", "4", "1'", "2'", "3'", "4'"]


def test_an_xyz_file_from_notepad_reads_the_same(tmp_path):
    clean = read_molecule(written(tmp_path, ETHENE))
    typed = "\n" + ETHENE.replace("ethene", "").replace(" ", "\t").replace("\n", "\r\n") + "\r\n"
    saved = read_molecule(written(tmp_path, typed, "utf-16"))
    assert (saved.names, saved.bonds) == (clean.names, clean.bonds)
    assert np.array_equal(saved.positions_angstrom, clean.positions_angstrom)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "not an XYZ file"),
        (ETHENE.replace("6\n", "7\n", 1), "not an XYZ file"),
        (ETHENE.replace("6\n", "2\n", 1), "not an XYZ file"),
        (ETHENE.replace("C 0.000 0.000 0.660", "Q 0 0 0"), "not an XYZ file"),
        (ETHENE.replace("-0.660", "0.660"), "on top of each other"),
        (ETHENE.replace("1.230", "2.324"), "not bohr"),
    ],
)
def test_a_bad_molecule_is_refused(tmp_path, text, said):
    with pytest.raises(UserError, match=said):
        read_molecule(written(tmp_path, text))


@pytest.mark.parametrize("method", [Method("xtb"), Method("pyscf", "sto-3g")])
def test_forces_in_a_field_are_the_slope_of_the_energy(method):
    engine = method.start(["F", "H"])
    positions, field = np.array([[0.1, 0, 0], [0.6, 0.5, 0.6]]), np.array([0.01, -0.02, 0.03])
    step = np.array([[0, 0, 0], [3e-4, 5e-4, 8e-4]])
    forces = engine.evaluate(positions, field)[1]
    behind, ahead = (engine.evaluate(positions + each, field)[0] for each in (-step, step))
    assert (forces * step).sum() == pytest.approx((behind - ahead) / 2, rel=1e-3)
    without_field = engine.evaluate(positions, NO_FIELD)[1]
    assert (without_field * step).sum() != pytest.approx((behind - ahead) / 2, rel=2e-2)


def test_dft_gives_hydrogens_stretch_and_its_raman_activity():
    molecule = make_molecule(["H", "H"], np.array([[0, 0, 0], [0, 0, 0.743]]), "hydrogen")
    free = compute(Point(molecule, Method("pyscf", "6-31g"), molecule.positions_angstrom))
    assert free.shift_cm1 == pytest.approx([4401], rel=0.02)  # the measured harmonic frequency
    assert 50 < free.activity[0] < 250


def test_a_scan_finds_that_gold_softens_a_double_bond_and_it_resumes(cli, tmp_path):
    out = tmp_path / "ethene.json"
    command = ["sites", "scan", written(tmp_path, ETHENE), "--out", out, "--jobs", 1, "--json"]
    command += ["--step", 0.5]
    outcome = cli(*command)
    assert json.loads(outcome.stdout)["sites"][0]["favourable"], outcome.stderr
    table, first_bytes = load_table(out), out.read_bytes()
    (site,) = table.sites
    assert site.distance_angstrom == [2.1, 2.6, 3.1, 3.6]
    stretch = int(np.argmin(np.abs(np.array(table.shift_cm1) - 1680)))
    shifts_cm1 = [row[stretch] for row in site.shift_cm1]
    assert shifts_cm1 == sorted(shifts_cm1)
    assert shifts_cm1[0] < shifts_cm1[-1] - 30
    assert site.bond_change_percent[0][table.bonds.index((0, 1))] > 1

    *kept, lost = sorted((tmp_path / "ethene.json.work").glob("0_*"))
    lost.unlink()
    written_at = [path.stat().st_mtime_ns for path in kept]
    assert cli(*command).exit_code == 0
    assert [path.stat().st_mtime_ns for path in kept] == written_at
    assert lost.exists()
    assert out.read_bytes() == first_bytes


@pytest.mark.parametrize(("engine", "said"), [("xtb", "beyond radon"), ("pyscf", "Give --basis")])
def test_an_element_that_the_engine_lacks_is_named_as_the_cause(cli, tmp_path, engine, said):
    molecule = written(tmp_path, "2\n\nU 0 0 0\nO 0 0 1.9")
    options = ["--engine", engine, "--basis", "6-31g", "--site", "O2", "--jobs", 1]
    assert said in cli("sites", "scan", molecule, "--out", tmp_path / "u.json", *options).stderr


def test_a_scan_overwrites_nothing_but_a_table(cli, tmp_path):
    molecule = written(tmp_path, ETHENE)
    assert "is kept" in cli("sites", "scan", molecule, "--out", molecule).stderr
    assert molecule.read_text(encoding="utf-8") == ETHENE
