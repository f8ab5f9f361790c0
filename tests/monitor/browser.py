"""Real Chromium, and what the tests and the benchmark read from its pages."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    """The one on PATH, or else the one from `playwright install chromium`."""
    with sync_playwright() as playwright:
        path = shutil.which("chromium")
        if path is None and not Path(playwright.chromium.executable_path).exists():
            pytest.skip("there is no Chromium: run `playwright install chromium`")
        browser = playwright.chromium.launch(executable_path=path)
        try:
            yield browser
        finally:
            browser.close()


def figure(page, name):
    """One of the figures at the top of the page."""
    return page.locator("#figures > div", has=page.get_by_text(name, exact=True)).locator("dd")


def place_in(page, plot, across, down=0.5):
    """The position on the screen of fractions of a plot's area."""
    area = page.locator(f"{plot} .u-over")
    while (box := area.bounding_box()) is None:  # the plot is made anew when its size changes
        continue
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def colour_at(page, plot, across, down):
    """The red, green and blue that a plot has painted there."""
    return page.locator(plot).evaluate(
        """(plot, [across, down]) => {
            const [area, canvas] = [".u-over", "canvas"].map((part) => plot.querySelector(part));
            if (!canvas) return [0, 0, 0];
            const x = area.offsetLeft + across * area.clientWidth;
            const y = area.offsetTop + down * area.clientHeight;
            const copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(canvas, -Math.round(x), -Math.round(y));
            return [...copy.getImageData(0, 0, 1, 1).data].slice(0, 3);
        }""",
        [across, down],
    )


def submit(page, form, text):
    page.fill(f"{form} [name=value]", text)
    page.press(f"{form} [name=value]", "Enter")
