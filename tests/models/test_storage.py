import io
import zipfile
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

from acquisition.errors import UserError
from inference.models.cores import Core
from inference.models.storage import load_model

FIXTURES = Path(__file__).parents[1] / "fixtures" / "v1" / "models"
MODELS = sorted(FIXTURES.glob("*.model"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_model_of_the_first_format_gives_the_answers_that_it_gave_then(path):
    with np.load(FIXTURES / "expected.npz") as expected:
        answers = load_model(path).answer(expected[f"{path.stem}.spectra"])
        for key, value in vars(answers).items():
            np.testing.assert_allclose(value, expected[f"{path.stem}.{key}"], rtol=1e-3, atol=1e-2)


def test_every_kind_of_core_has_a_stored_model():
    assert {type(load_model(path).core) for path in MODELS} == set(get_args(Core.__value__))


def rewritten(path, name, change):
    with zipfile.ZipFile(FIXTURES / "pls.model") as old, zipfile.ZipFile(path, "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return path


def test_a_newer_format_is_refused(tmp_path):
    path = rewritten(
        tmp_path / "m", "model.json", lambda t: t.replace(b'"version": 1', b'"version": 2')
    )
    with pytest.raises(UserError, match=r"format version 2.*Upgrade"):
        load_model(path)


def test_pickles_cut_files_and_other_files_are_refused(tmp_path):
    pickled = io.BytesIO()
    np.save(pickled, np.array([print], object))
    rewritten(tmp_path / "pickled", "0.npy", lambda _: pickled.getvalue())
    (tmp_path / "cut").write_bytes((FIXTURES / "pls.model").read_bytes()[:3000])
    for path in (tmp_path / "pickled", tmp_path / "cut", FIXTURES / "expected.npz"):
        with pytest.raises(UserError, match="not a ramanlive model, or is damaged"):
            load_model(path)
