import re

import numpy as np
import pytest

from inference.sites.table import load_table

RULE = " " + "-" * 69


def log_text(numbers, positions, energy_hartree, modes):
    """The parts of a frequency log that matter. `modes` are (shift, activity, displacements)."""
    lines = [" Entering Gaussian System, Link 0=g16", " Gaussian 16:  ES64L-G16RevA.03 25-Dec-2016"]
    lines += ["                         Standard orientation:", RULE, " Center", " Number", RULE]
    for index, (number, (x, y, z)) in enumerate(zip(numbers, positions, strict=True), 1):
        lines.append(f"{index:7}{number:11}{0:12}{x:16.6f}{y:12.6f}{z:12.6f}")
    lines += [RULE, f" SCF Done:  E(RB3LYP) =  {energy_hartree:.9f}     A.U. after    9 cycles"]
    lines += [" Harmonic frequencies (cm**-1), IR intensities (KM/Mole), Raman scattering"]
    lines += [" activities", " incident light", " and normal coordinates:"]
    for index, (shift_cm1, activity, displacements) in enumerate(modes, 1):
        lines += [f"{index:23}", " " * 22 + "A", f" Frequencies --{shift_cm1:11.4f}"]
        lines += [f" Raman Activ --{activity:11.4f}", "  Atom  AN      X      Y      Z"]
        for atom, (number, (x, y, z)) in enumerate(zip(numbers, displacements, strict=True), 1):
            lines.append(f"{atom:6}{number:4}{x:9.2f}{y:7.2f}{z:7.2f}")
    return "\n".join([*lines, "", " Normal termination of Gaussian 16", ""])


def test_logs_with_a_metal_become_a_site_whose_modes_are_followed_across(cli, tmp_path):
    rng = np.random.default_rng(0)
    water = np.array([[0, 0, 0.12], [0, 0.76, -0.47], [0, -0.76, -0.47]])
    shapes = rng.uniform(-0.7, 0.7, (3, 3, 3))
    free_modes = list(zip([1600, 3700, 3720], [10, 80, 40], shapes, strict=True))
    (tmp_path / "free.log").write_text(log_text([8, 1, 1], water, -76.4, free_modes))
    for gap, energy, (lower, upper) in [(2.3, -212.02, (3695, 3660)), (3.0, -212.0, (3699, 3715))]:
        # The metal comes first, and Gaussian has turned the frame.
        still = np.zeros((1, 3))
        shifts = [(1590, 11), (lower, 90), (upper, 45)]
        modes = [
            (*each, np.vstack([still, shape])) for each, shape in zip(shifts, shapes, strict=True)
        ]
        modes += [(shift, 1, rng.uniform(-1, 1, (4, 3))) for shift in (90, 200, 310)]
        modes = [(shift, activity, np.roll(shape, 1, axis=1)) for shift, activity, shape in modes]
        positions = np.roll(np.vstack([[0, 0, 0.12 + gap], water]), 1, axis=1)
        text = log_text([79, 8, 1, 1], positions, energy, sorted(modes, key=lambda mode: mode[0]))
        (tmp_path / f"gold_{gap}.log").write_text(text)

    outcome = cli("sites", "import", *tmp_path.glob("*.log"), "--out", tmp_path / "water.json")
    assert outcome.exit_code == 0, outcome.stderr
    table = load_table(tmp_path / "water.json")
    (site,) = table.sites
    assert (table.metal, site.name, site.favourable) == ("Au", "O1", True)
    assert site.distance_angstrom == [2.3, 3.0]
    assert site.energy_ev == pytest.approx([-0.02 * 27.211, 0], abs=1e-3)
    assert site.shift_cm1 == [[1590, 3695, 3660], [1590, 3699, 3715]]


@pytest.mark.parametrize("version", ["g09", "g16"])
def test_a_real_log_gives_its_printed_frequencies(cli, test_data, tmp_path, version):
    log = test_data / "gaussian" / f"{version}_divinylbenzene_raman.out"
    assert "no sites yet" in cli("sites", "import", log, "--out", tmp_path / "dvb.json").stderr
    table, text = load_table(tmp_path / "dvb.json"), log.read_text(encoding="utf-8")
    printed = " ".join(re.findall(r"Frequencies -- (.*)", text)).split()
    assert table.shift_cm1 == pytest.approx(list(map(float, printed)), abs=0.006)
    assert (len(table.bonds), table.method) == (20, "B3LYP/STO-3G")

    (tmp_path / "cut.log").write_text(text[: text.rindex("Frequencies --") - 200], encoding="utf-8")
    refused = cli("sites", "import", tmp_path / "cut.log", "--out", tmp_path / "cut.json")
    assert "cut.log" in refused.stderr
    assert "freq=raman" in refused.stderr
