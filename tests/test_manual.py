"""The manual says what the product does."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

import ramanlive
from ramanlive.cli import app
from simulators.scenes.picocavity import PicocavityScene
from simulators.scenes.spores import SporeScene
from tests.formats.samples import wdf

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'```(\w+)(?: title="(.+?)")?\n(.+?)```', re.DOTALL)


@pytest.fixture
def follow(cli, service, tmp_path, monkeypatch):
    """Does what one section of the tutorial says, and returns its Python variables."""
    monkeypatch.chdir(tmp_path)

    def run_command(arguments):
        if "--headless" in arguments:
            *arguments, _, name, _ = arguments
            assert service(*arguments, recording=tmp_path / name).summary()["frames_lost"] == 0
        else:
            outcome = cli(*arguments)
            assert outcome.exit_code == 0, outcome.stdout + outcome.stderr

    def run_section(heading):
        text = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
        names = {}
        for language, title, code in BLOCK.findall(
            text.split(f"## {heading}")[1].split("\n## ")[0]
        ):
            if title:
                Path(title).write_text(code, encoding="utf-8")
            elif language == "python":
                exec(code, names)
            elif language == "sh":
                for line in code.splitlines():
                    run_command(shlex.split(line)[1:])
        return names

    return run_section


def test_an_overnight_run(follow):
    follow("An overnight run")
    scans = pd.read_csv("results/monday/scans.csv")
    assert scans.query("kind == 'series'")["name"].tolist() == ["P1", "P2", "P3"]
    assert len(pd.read_csv("results/monday/events.csv")) >= 3
    assert Path("results/report.html").exists()
    assert "No site stands out" in Path("results/sites.html").read_text(encoding="utf-8")


def test_a_live_classifier(follow):
    scene = SporeScene(seed=5)
    for index in range(0, 360, 3):
        if species := scene.species(index):
            scene.select_sample(index)
            folder = Path("spectra", species, f"batch {scene.batch(index)}")
            folder.mkdir(parents=True, exist_ok=True)
            np.savetxt(folder / f"cell_{index}.txt", np.c_[scene.axis.values, scene.frames(1)[0]])
    follow("A live classifier")
    calls = pd.read_csv("calls/predictions.csv")
    assert len(calls) == 100
    assert calls["species_prediction"][:50].mode()[0] == SporeScene(seed=0).species(0)


def test_from_a_file_to_a_notebook(follow):
    scan = PicocavityScene(3, lively=True).scan(400)
    wdf(Path("scan.wdf"), scan.axis.values, scan.counts.astype(np.float32))
    names = follow("From a file to a notebook")
    assert len(names["tracks"]) > 100
    assert names["tracks"].equals(ramanlive.analyze("scan.wdf").tracks)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_exist(page):
    text = page.read_text(encoding="utf-8")
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
    code = [*re.findall(r"`(.+?)`", text), *(block for _, _, block in BLOCK.findall(text))]
    for line in re.findall(r"(?m)^ramanlive ([a-z].*)", "\n".join(code)):
        commands, words = [get_command(app)], line.split()
        while words and hasattr(commands[0], "commands"):
            commands = [commands[0].commands[name] for name in re.split(r"\\?\|", words.pop(0))]
        options = {name for c in commands for p in c.params for name in p.opts + p.secondary_opts}
        assert set(re.findall(r"--[a-z0-9-]+", line)) <= options | {"--help"}, line
