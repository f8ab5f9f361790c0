"""What the manual's prose points at exists."""

import re

import pytest
from typer.main import get_command

from ramanlive.cli import app
from tests.manual.pages import BLOCK, PAGES, text_of


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.+)", path.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def options_of(command):
    own = {name for each in command.params for name in each.opts + each.secondary_opts}
    return own.union(["--help"], *map(options_of, getattr(command, "commands", {}).values()))


@pytest.fixture(scope="module")
def program():
    return get_command(app)


@pytest.mark.parametrize("page", PAGES)
def test_links_files_commands_and_options_exist(page, program):
    text = text_of(page)
    prose, blocks = BLOCK.sub("", text), BLOCK.findall(text)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"

    for _, title, _ in blocks:
        assert not title or f"`{title}`" in prose, "readers do not see a block's title"

    code = "\n".join([*re.findall(r"`([^`]+)`", prose), *(block for _, _, block in blocks)])
    if page != "performance":  # whose options are the benchmarks'
        assert set(re.findall(r"(?m)^--[a-z0-9-]+", code)) <= options_of(program)
    for line in re.findall(r"(?m)^ramanlive ([a-z].*)", code):
        commands, words = [program], line.split()
        while words and hasattr(commands[0], "commands"):
            commands = [commands[0].commands[name] for name in re.split(r"\\?\|", words.pop(0))]
        assert set(re.findall(r"--[a-z0-9-]+", line)) <= set().union(*map(options_of, commands))
