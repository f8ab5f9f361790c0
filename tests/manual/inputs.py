"""The files and variables that the manual's examples take for granted, all small and simulated."""

import shutil

import numpy as np
from PIL import Image

from inference.sites.table import SHIPPED
from ramanlive.learning.simulated import spore_samples
from tests.batch.inputs import AXIS, record, save_nplab, save_npz, simulated
from tests.calibration.spectra import TRUE_CM1, other_spectrum, standard_spectrum
from tests.formats.samples import wdf
from tests.manual.pages import ROOT
from tests.models.support import coarse, labels_of
from tests.runs.dark_field import dark_field

ANY_PORT = "[monitor]\nport = 0\n"  # so that `doctor` passes while the usual one is in use


def write_inputs(folder):
    """Returns the variables."""
    _write_scans(folder)
    wdf(folder / "polystyrene.wdf", TRUE_CM1 + 3, standard_spectrum("polystyrene")[None])
    wdf(folder / "sample.wdf", TRUE_CM1 + 3, other_spectrum(0)[None])
    Image.fromarray(dark_field(cells=(3, 3))[0]).save(folder / "field.tif")
    shutil.copy(SHIPPED / "bpt.json", folder / "molecule.sites.json")
    (folder / "night.toml").write_text(
        "[instrument]\nsimulate = true\n" + ANY_PORT, encoding="utf-8"
    )
    return _write_spores(folder)


def _write_scans(folder):
    save_npz(folder / "scan.npz")
    save_nplab(folder / "night1.h5", [0, 1])
    save_nplab(folder / "night2.h5", [2])
    (folder / "scans").mkdir()
    for name in ("scan.wdf", "scans/first.wdf"):
        wdf(folder / name, AXIS.values, simulated().counts)
    shutil.copytree(ROOT / "tests/fixtures/v1/recording", folder / "recordings/monday")
    unfinished = {
        "instrument": {"simulate": True},
        "acquisition": {"exposure_s": 0.005},
        "plan": {"grid": {"step_um": 10, "columns": 2, "rows": 1}},
    }
    record(folder / "tuesday", [], unfinished)


def _write_spores(folder):
    spores = coarse(spore_samples(3, 20, seed=1))
    x, species = spores.axis.values, labels_of(spores)
    for index, (counts, batch) in enumerate(zip(spores.spectra, spores.groups, strict=True)):
        path = folder / "spectra" / species[index] / f"batch {batch}" / f"cell_{index}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(path, np.c_[x, counts], header="Raman shift (cm-1)\tCounts", delimiter="\t")
    shutil.copytree(folder / "spectra", folder / "spores")
    shutil.copytree(path.parent, folder / "autosave")
    wdf(folder / "map.wdf", x, spores.spectra)
    np.savez(folder / "new.npz", x=x, spectra=spores.spectra)
    return {"spectra": spores.spectra, "shift_cm1": x, "species": species, "batches": spores.groups}
