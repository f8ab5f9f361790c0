import base64
import re
from xml.etree import ElementTree

import numpy as np
from PIL import Image

import ramanlive
from acquisition.axis import Axis
from acquisition.items import Frames, Gap, Note, RunEnd, Scan
from ramanlive.batch import events
from ramanlive.batch.memory import analyse_file
from ramanlive.batch.method import Choices
from ramanlive.report.page import Page
from tests.batch.inputs import AXIS, TIME_S, frames, record, save_nplab, save_npz, table
from tests.monitor.browser import chromium

HOSTILE = "<img src=x onerror=alert(1)> $\\oops$ 胞子"


def figures_in(report):
    html = report.read_text(encoding="utf-8")
    found = re.findall(r'data-name="([^"]+)">\s*<img [^>]*base64,([^"]+)"', html)
    return {name: base64.b64decode(svg).decode() for name, svg in found}


def test_the_report_is_whole_safe_and_self_contained(cli, tmp_path, out):
    items = [Scan(AXIS, name=HOSTILE), frames(0), Scan(AXIS), frames(1), RunEnd()]
    modes = tmp_path / "modes.csv"
    modes.write_text("mode,low_cm1,high_cm1\n=$\\a$<b>,400,1200\nring,1200,1750\n")
    recording = record(tmp_path / "run", items)
    outcome = cli("analyze", recording, "--out", out, "--modes", modes, "--figures", "svg")
    assert outcome.exit_code == 0, outcome.stderr
    names = ["run_scan_0", "run_scan_1", "lifetimes", "configurations", "correlations"]
    assert list(figures_in(out / "report.html")) == [*names, "modes", "event"]
    assert "=$\\a$<b>" in ElementTree.parse(out / "figures" / "modes.svg").getroot().itertext()
    by_mode, pairs = table(out, "mode_correlations"), table(out / "run", "correlations")
    assert by_mode["n_correlated"].sum() == (pairs["label"] == "correlated").sum() > 0
    assert by_mode["mode_a"][0].startswith("'=")
    assert len(table(out, "configurations")) == len(table(out / "run", "events"))

    with chromium() as browser:
        page, requests, errors = browser.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.goto((out / "report.html").as_uri())
        assert HOSTILE in page.locator("h3").first.inner_text()
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 7
        with page.expect_download() as download:
            page.locator("[data-name=lifetimes] [data-format=png]").click()
        with Image.open(download.value.path()) as image:
            assert image.width == 3300 and np.asarray(image.convert("L")).std() > 10
    assert not errors
    assert all(url.startswith(("file:", "data:")) for url in requests)


def test_a_command_in_a_notice_is_set_as_code():
    page = Page("Title")
    page.notice("Run `ramanlive <x>` first.")
    assert '"notice">Run <code>ramanlive &lt;x&gt;</code> first.</p>' in page.html()


def test_a_large_archive_shows_the_scans_with_most_events(cli, monkeypatch, tmp_path, out):
    monkeypatch.setattr("ramanlive.batch.work.SMALL_ARCHIVE_SCANS", 1)
    monkeypatch.setattr("ramanlive.report.analysis.SMALL_ARCHIVE_SCANS", 1)
    monkeypatch.setattr("ramanlive.report.analysis._MOST_OF_AN_ARCHIVE", 1)
    quiet = save_npz(tmp_path / "quiet.npz", spectra=frames().counts[:2], time_s=TIME_S[:2])
    outcome = cli("analyze", quiet, save_npz(tmp_path / "busy.npz"), "gone.sif", "--out", out)
    assert outcome.exit_code == 1
    assert [name for name in figures_in(out / "report.html") if "scan" in name] == ["busy_scan_0"]
    assert "gone.sif" in (out / "report.html").read_text(encoding="utf-8")


def test_a_report_copes_with_odd_scans(cli, tmp_path, out):
    pixels = Axis(np.arange(len(AXIS), dtype=float), "pixel")
    untimed = Frames(frames().counts[:150], np.full(150, np.nan))
    broken = Frames(np.full((5, len(AXIS)), np.nan), TIME_S[:5])
    items = [
        *(Scan(AXIS), frames(1), Scan(pixels), untimed, Scan(AXIS), broken),
        *(Scan(AXIS), Scan(AXIS, "single"), frames()[:1], RunEnd()),
    ]
    outcome = cli("analyze", record(tmp_path / "run", items), "--out", out)
    assert outcome.exit_code == 0, outcome.stderr
    figures = figures_in(out / "report.html")
    assert "Pixel" in figures["run_scan_1"] and "Frame in scan" in figures["run_scan_1"]
    assert "Lifetime (frames)" in figures["lifetimes"]


def test_saved_prototypes_label_events_as_the_clustering_did(monkeypatch, tmp_path):
    path = save_nplab(tmp_path / "night.h5", [0, 1, 2] * 3)
    scans = events.scans_of([analyse_file(path, Choices())])
    clustered = events.configurations(scans)
    clustered.prototypes.save(tmp_path / "prototypes.json")
    labelled = ramanlive.analyze(path, configurations=tmp_path / "prototypes.json").events
    agree = labelled["configuration"].fillna(-1) == list(clustered.labels.values())
    assert len(clustered) > 1 and agree.mean() > 0.8

    monkeypatch.setattr(events, "_MOST_EVENTS_CLUSTERED", 10)
    assert events.configurations(scans).labels.keys() == clustered.labels.keys()


def test_a_nights_report_tells_its_incidents_and_shows_only_measurements(cli, tmp_path, out):
    skip = Note("skip", "Skipped P2: it is dead.", {"name": "P2", "reason": "it is dead"})
    items = [
        *(Scan(AXIS, "focus"), frames()[:9], Scan(AXIS), frames()[:4], Gap(1, "a full buffer")),
        *(Note("marker", "buffer added"), frames()[4:6], skip, RunEnd()),
    ]
    recording = record(tmp_path / "run", items)
    outcome = cli("analyze", recording, "--out", out)
    assert outcome.stdout.startswith("1 scan and 1 peak-up or reference, 15 frames")
    said = [cli("info", recording).stdout, outcome.stderr]
    html = (out / "report.html").read_text(encoding="utf-8")
    for text in (*said, html):
        assert "1 skipped particle: P2 (it is dead)." in text
        assert "1 gap: before frame 13 (1 frame lost: a full buffer)." in text
        assert "1 marker: at frame 13 (buffer added)." in text
    assert list(figures_in(out / "report.html")) == ["run_scan_1"] and "1 peak-up." in html
