"""The page in Chromium, against the whole service."""

import re

import numpy as np
from playwright.sync_api import expect

from acquisition.items import Label, Note, Scan
from acquisition.recording import read_frames
from tests.monitor.browser import colour_at, figure, submit
from tests.service.support import stored_peaks
from tests.support import wait_until


def recorded(service, item_type):
    with read_frames(service.recording) as journal:
        entries = journal.entries(kinds=[item_type.__name__.lower()])
        return [entry.item for entry in entries]


def test_each_control_acts_and_is_recorded_and_the_run_can_be_browsed_later(service, open_page):
    demo = service("demo", "--rate=150").wait_for_monitor().wait_for_frames()
    page = open_page(demo.url, may_disconnect=True)
    state, caption = page.locator("#state"), page.locator("#shown-frame")
    expect(state).to_have_text("Acquiring")
    page.click("#event-rows tr")
    expect(page.locator("#event-detail canvas")).to_have_count(3)
    expect(page.locator("#event-tracks tr").first).to_be_visible()
    page.keyboard.press("Escape")
    expect(figure(page, "Latency")).to_have_text(re.compile(r"\d"))
    expect(figure(page, "Rate")).to_have_text(re.compile(r"\d"))

    submit(page, "#marker", "germinant added")
    expect(page.locator("#log")).to_contain_text("Marker: germinant added")
    page.click("[data-control=next_particle]")
    expect(caption).to_contain_text("scan 1")
    submit(page, "#exposure", "0.02")
    wait_until(lambda: recorded(demo, Scan)[-1].exposure_s > 0.015)
    for control, word in (("pause", "Paused"), ("start", "Acquiring"), ("stop", "Stopped")):
        page.click(f"[data-control={control}]")
        expect(state).to_have_text(word)
    for kind in ("dark", "background"):
        page.click(f"#references [value={kind}]")
        expect(caption).to_contain_text(f"{kind} scan")
    submit(page, "#measure", "spore 12")
    expect(caption).to_contain_text(re.compile("single scan.*spore 12"))
    submit(page, "#label", "B. subtilis")
    expect(page.locator("#log")).to_contain_text("Label: B. subtilis")

    n_events = demo.interrupt()["events"]
    expect(state).to_have_text("Offline")
    used = [note.details.get("command") for note in recorded(demo, Note) if note.kind == "control"]
    assert [command for command in used if command] == [
        *("next_particle", "exposure", "pause", "start", "stop"),
        *("reference", "reference", "measure"),
    ]
    assert [(label.text, label.scan.name) for label in recorded(demo, Label)] == [
        ("B. subtilis", "spore 12")
    ]

    viewer = service("view", demo.recording).wait_for_monitor()
    page = open_page(viewer.url)
    expect(page.locator("#state")).to_have_text("Finished recording")
    expect(page.locator("#event-count")).to_have_text(f"{n_events} in the run")
    expect(page.locator("#controls")).to_be_hidden()
    expect(page.locator("#alerts")).to_be_hidden()
    page.click("#log li:has-text('germinant added')")
    expect(page.locator("#shown-frame")).to_contain_text("scan 0")
    page.click("#event-rows tr")
    expect(page.locator("#event-detail canvas")).to_have_count(3)


def test_a_replay_pauses_changes_speed_and_seeks_to_a_frame_or_an_event(
    service, open_page, tmp_path
):
    x = np.linspace(400, 1600, 400)
    frame = np.arange(300)[:, None]
    line = 150 * np.exp(-(((x - 800 - 5 * np.sin(frame / 4)) / 8) ** 2))
    counts = 400 + line * ((frame >= 200) & (frame < 240))
    spectra = np.random.default_rng(0).poisson(counts)
    np.savez(tmp_path / "slow.npz", x=x, spectra=spectra, time_s=600.0 * np.arange(300))
    replay = service("replay", "slow.npz", headless=False).wait_for_monitor().wait_for_frames()
    page = open_page(replay.url)
    state, place = page.locator("#state"), figure(page, "In file")
    expect(state).to_have_text("Replaying")
    expect(page.locator("#exposure")).to_be_hidden()

    page.click("[data-control=pause]")
    expect(state).to_have_text("Paused")
    submit(page, "#seek", "99")
    expect(page.locator("#shown-range")).to_have_text("Frames 0\u201399")
    page.fill("#seek-slider", "149")
    expect(place).to_have_text("150of 300")
    page.select_option("#speed", "max")
    page.click("[data-control=start]")
    expect(state).to_have_text("Finished")

    page.select_option("#speed", "1")
    page.locator("#event-rows tr", has=page.get_by_text(re.compile("^20[0-4]$"))).click()
    page.click("#event-replay")
    expect(place).to_have_text(re.compile(r"^19\dof 300"))
    expect(page.locator("#shown-frame")).to_contain_text("scan 1")


def test_the_transients_of_a_real_series_stand_out(service, open_page, test_data):
    file = test_data / "kinetic" / "real_sers_2.npz"
    replay = service("replay", file, "--speed=max", headless=False).wait_for_monitor()
    page = open_page(replay.wait_for_frames(500).url)
    expect(page.locator("#shown-range")).to_have_text("Frames 0\u2013499")
    page.uncheck("#show-tracks")

    def red(pixel, frame):
        return colour_at(page, "#waterfall", pixel / 499, 1 - (frame + 0.5) / 500)[0]

    wait_until(lambda: min(red(328, 148), red(385, 148), red(335, 207)) > 200, 60)
    assert np.median([red(328, frame) for frame in range(350, 400, 5)]) < 80
    seen = set(stored_peaks(replay.recording)["frame"])
    assert len(seen & set(range(141, 157))) >= 8
    assert len(seen & set(range(203, 213))) >= 5
