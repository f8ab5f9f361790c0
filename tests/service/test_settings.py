import re
from pathlib import Path

import pytest

from acquisition.errors import UserError
from acquisition.formats.text import read_text
from docs.generate_settings import page
from ramanlive.settings import as_tables, load_settings, parse_settings

ROOT = Path(__file__).parents[2]


def refusal(tmp_path, text):
    (tmp_path / "service.toml").write_text(text, encoding="utf-8")
    with pytest.raises(UserError) as error:
        load_settings(tmp_path / "service.toml")
    assert "service.toml" in str(error.value)
    return str(error.value)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[acquisition]\nexposure = 1", "Did you mean acquisition.exposure_s?"),
        ("[aquisition]\nexposure_s = 1", "aquisition: unknown key. Did you mean acquisition?"),
        ("[monitor]\nexposure_s = 1", "Did you mean acquisition.exposure_s?"),
        ("[acquisition]\nexposure_s = -1", "acquisition.exposure_s = -1: Input should be greater"),
        ("[acquisition]\nexposure_s = nan", "acquisition.exposure_s = nan"),
        ("[acquisition]\nexposure_s = 0,037", "exposure_s = 0,037\nWrite a number with a decimal"),
        ("[acquisition]\nexposure_s = 37 ms\n", "without its unit"),
        ("[instrument]\nsimulate = True\n", "simulate = True\nWrite true and false in lower case"),
        ("[instrument]\ndriver = andor", "Put text in quotes"),
        ("[instrument]\ndriver = \u201candor\u201d", "straight quotes"),
        ("[instrument", "[instrument"),
        ('[plan]\nparticles = "C:\\temp\\new.csv"', r"'C:\temp\new.csv': put a Windows path in"),
        ('[recording]\nfolder = "C:\\Users\\lab"', "single quotes"),
        ('[recording]\nfolder = "D:\\raman\\test"', "single quotes"),
        ('[bus]\nhost = "0.0.0.0"\nport = 9000', "ramanlive keys"),
        ('[[bands]]\nname = "a"', "bands.centre_cm1: Field required"),
        ('[[bands]]\nname = "a"\ncentre_cm1 = 1\n' * 2, "named 'a'"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, said):
    assert said in refusal(tmp_path, text)


def test_a_choice_is_taken_in_any_case():
    instrument = {"driver": "Andor", "andor": {"amplifier": "EM"}, "folder": {"x_unit": "NM"}}
    taken = parse_settings({"instrument": instrument}).instrument
    assert (taken.driver, taken.andor.amplifier, taken.folder.x_unit) == ("andor", "em", "nm")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_by_notepad_reads_the_same(tmp_path, encoding):
    text = "# 5 µm slit, -60 °C\r\n[recording]\r\nfolder = 'Données'\r\n"
    (tmp_path / "service.toml").write_bytes(text.encode(encoding))
    assert load_settings(tmp_path / "service.toml").recording.folder == tmp_path / "Données"


def test_stored_settings_give_the_same_settings_from_any_folder(tmp_path):
    settings = load_settings(ROOT / "service.toml")
    assert parse_settings(as_tables(settings), tmp_path / "settings.json") == settings


@pytest.mark.parametrize("instrument", ["andor", "renishaw", "labram", "folder"])
def test_a_starter_file_is_valid_and_names_the_real_instrument(cli, tmp_path, instrument):
    assert cli("init", tmp_path / "lab.toml", "--instrument", instrument).exit_code == 0
    settings = load_settings(tmp_path / "lab.toml")
    assert (settings.instrument.driver, settings.instrument.simulate) == (instrument, False)
    assert "already exists" in cli("init", tmp_path / "lab.toml").stderr


def test_the_shipped_file_is_the_starter_for_a_simulator(cli, tmp_path):
    cli("init", tmp_path / "service.toml")
    assert read_text(tmp_path / "service.toml") == read_text(ROOT / "service.toml")
    assert load_settings(ROOT / "service.toml").instrument.simulate


def test_every_line_that_is_switched_off_in_the_shipped_file_is_valid(tmp_path):
    text = (ROOT / "service.toml").read_text(encoding="utf-8")
    (tmp_path / "all.toml").write_text(re.sub(r"(?m)^# (?=\[|\w+ = )", "", text), encoding="utf-8")
    assert load_settings(tmp_path / "all.toml").plan.enabled


def test_the_reference_page_is_up_to_date():
    assert (ROOT / "docs" / "settings.md").read_text(encoding="utf-8") == page()
