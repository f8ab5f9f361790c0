"""Does what each page says, block by block, in a folder of small inputs.

A block with a title is saved under that name, TOML is loaded as settings, Python is executed, and
each line of shell is run.
"""

import json
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import ramanlive
from ramanlive.settings import parse_settings
from tests.manual.inputs import ANY_PORT, write_inputs
from tests.manual.pages import BLOCK, PAGES, text_of

# Lines and blocks that are not run here, by a pattern that they match.
NOT_RUN = {
    r"pip install -e|^pip install": "installs packages; .ci/run does it",
    r"^python -m benchmarks": "a benchmark",
    r"^\[Unit\]": "needs systemd",
    r"^schtasks": "needs Windows",
    r"^ramanlive sites scan": "minutes of chemistry; tests/sites runs a small molecule",
    r"^dask |^ramanlive .* --scheduler": "needs a cluster; tests/batch starts one",
    r"^import json\nimport struct": "a program of its own, which tests/service runs",
}
# Options that make training short.
QUICKER = {
    "train background": "--steps 1 --jobs 1",
    "train correlation": "--steps 1 --folds 2",
    "evaluate": "--folds 2 --epochs 1",
}
SERVICES = ("demo", "run", "replay", "process", "view")


class Reader:
    def __init__(self, cli, service, variables, bus_port):
        self.cli, self.service, self.variables = cli, service, variables
        # Every address becomes a free one on this computer.
        self.addresses = {
            "0.0.0.0": "127.0.0.1",
            "LAB-PC": "127.0.0.1",
            "8760": str(bus_port),
        }

    def follow(self, page):
        for language, title, code in BLOCK.findall(text_of(page)):
            for written, here in self.addresses.items():
                code = code.replace(written, here)
            if title:
                Path(title).write_text(code + ANY_PORT * (title == "night.toml"), encoding="utf-8")
            if language in ("sh", "console", "bat"):
                for line in filter(is_run, code.splitlines()):
                    self.run_line(line)
            elif is_run(code):
                self.load(language, title, code)

    def load(self, language, title, code):
        if language == "python":
            exec(code, self.variables)
        elif language == "toml":
            tables = tomllib.loads(code)
            if title != "pyproject.toml":
                parse_settings(tables)
        elif language == "json":
            json.loads(code)
        else:
            assert title or language == "text", f"Nothing checks this block:\n{code}"

    def run_line(self, line):
        program, *words = shlex.split(line, comments=True)
        if program == "cp":
            shutil.copy(*words)
            return
        assert program == "ramanlive", line
        if words[0] in SERVICES:
            self.serve(words, keep="# leave it running" in line)
            return
        words = [str(each) for word in words for each in expanded(word)]
        for command, options in QUICKER.items():
            if line.startswith(f"ramanlive {command} "):
                words += options.split()
        outcome = self.cli(*words)
        assert outcome.exit_code == 0, f"{line}\n{outcome.stdout}{outcome.stderr}"

    def serve(self, words, keep):
        named = re.search(r"(?:--recording|--resume|^view) (\S+)", " ".join(words))
        ends = "--headless" in words
        running = self.service(*words, headless=ends, recording=named and Path(named[1]).absolute())
        if ends:
            assert running.summary()["frames_lost"] == 0
            return
        if "--acquire-only" not in words:
            running.wait_for_monitor()
            self.addresses["http://127.0.0.1:8750"] = running.url
        if words[0] != "process":
            running.wait_for_frames()
        if not keep and words[0] != "view":
            assert running.interrupt()["error"] is None


def is_run(code):
    return not any(re.search(pattern, code.partition(" #")[0]) for pattern in NOT_RUN)


def expanded(word):
    return sorted(Path().glob(word)) or [word] if "*" in word else [word]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    return folder, write_inputs(folder)


@pytest.fixture
def reader(inputs, cli, service, reserve_port, tmp_path, monkeypatch):
    folder, variables = inputs
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return Reader(cli, service, dict(variables), reserve_port())


def test_the_tutorial_gives_what_it_promises(reader):
    reader.follow("tutorial")

    scans = pd.read_csv("results/monday/scans.csv")
    assert scans.query("kind == 'series'")["name"].tolist() == ["P1", "P2", "P3"]
    assert len(pd.read_csv("results/monday/events.csv")) >= 3
    assert Path("results/report.html").exists() and Path("species.report.html").exists()
    assert "No site stands out" in Path("results/sites.html").read_text(encoding="utf-8")

    saved = next(Path("autosave").iterdir())
    species = next(Path("spectra").glob(f"*/*/{saved.name}")).parts[1]
    assert set(pd.read_csv("calls/predictions.csv")["species_prediction"]) == {species}

    tracks = reader.variables["tracks"]
    assert len(tracks) > 100
    assert tracks.equals(ramanlive.analyze("scan.wdf").tracks)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page != "tutorial" and BLOCK.search(text_of(page))]
)
def test_the_examples_work(page, reader):
    reader.follow(page)


@pytest.mark.parametrize("pattern", NOT_RUN)
def test_each_exception_is_still_needed(pattern):
    blocks = (code for page in PAGES for _, _, code in BLOCK.findall(text_of(page)))
    assert any(re.search(pattern, code, re.MULTILINE) for code in blocks)
