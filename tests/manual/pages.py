"""The pages of the manual, and their fenced blocks."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]}
BLOCK = re.compile(r'```(\w*)(?: title="(.+?)")?\n(.+?)```', re.DOTALL)  # language, file, code


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")
