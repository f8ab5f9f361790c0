"""Each panel in Chromium, on a run whose every value is known."""

import re

import numpy as np
from playwright.sync_api import expect

from acquisition.axis import Axis
from acquisition.commands import LabelFrame, Mark, SetExposure
from acquisition.items import Gap, Label, Note, Scan
from inference.block import Flag
from inference.configurations.results import EventSpectrum
from inference.correlation.results import Pair
from inference.models.results import BandTrace, Classified, Regressed
from inference.results import StepOutput
from inference.sites.table import SiteTable
from inference.tracking.results import PEAK, Event
from tests.monitor.browser import colour_at, figure, place_in, submit
from tests.monitor.scripted import AXIS, flat
from tests.sites.test_match import DIRECTIONS, MODES_CM1, made_up_site, pairs_following
from tests.support import wait_until

MARKUP = '<img src="x" onerror="console.error(1)">'


def add_event(run, event, closed, n_frames=100):
    """Lines of 40 counts at 700 and 1300 cm-1, on a background of 100, in every frame."""
    first = run.frames.writer.extent.n_frames
    last = first + n_frames - 1
    residual = flat(n_frames, 0)
    residual[:, (abs(AXIS.values - 700) < 20) | (abs(AXIS.values - 1300) < 20)] = 40
    peaks = np.zeros((2, n_frames), PEAK)
    peaks["frame"], peaks["event"], peaks["snr"] = first + np.arange(n_frames), event, 20
    peaks["time_s"] = peaks["frame"] / 10
    peaks["track"], peaks["position"] = [[2 * event], [2 * event + 1]], [[700], [1300]]
    pair = Pair(event, 2 * event, 2 * event + 1, first, last, "anticorrelated", 0.93, 700, 1300)
    run.block(
        100 + residual,
        residual,
        peaks=peaks.ravel(),
        events=[Event(event, first, last, 2, closed)],
        pairs=[pair],
        event_spectra=[EventSpectrum(event, residual[0], configuration=3)],
    )


def add_quiet(run, n_frames):
    run.block(flat(n_frames), flat(n_frames, 0))


def expect_readout(page, plot, place, readout, pattern):
    def reads():
        page.mouse.move(*place_in(page, plot, *place))
        return re.search(pattern, page.locator(readout).text_content())

    wait_until(reads, 60)


def test_spectrum_and_waterfall_share_their_cursor_and_zoom(run, open_page):
    run.scan()
    add_quiet(run, 100)
    add_event(run, 0, closed=True)
    page = open_page(run.url())
    expect(page.locator("#shown-range")).to_have_text("Frames 0\u2013199")
    values = "700 cm⁻¹.*raw 140.*background 100.*residual 40"
    expect_readout(page, "#spectrum", [0.25], "#spectrum-readout", values)
    expect_readout(
        page, "#waterfall", (0.25, 0.25), "#waterfall-readout", "frame 1[45].*20.0 . noise"
    )
    expect(page.locator("#spectrum .cursor")).to_be_visible()

    def is_bright(across, down):
        return colour_at(page, "#waterfall", across, down)[0] > 200

    assert [is_bright(0.26, 0.25), is_bright(0.26, 0.75), is_bright(0.5, 0.25)] == [1, 0, 0]

    page.mouse.move(*place_in(page, "#spectrum", 0.2))
    page.mouse.down()
    page.mouse.move(*place_in(page, "#spectrum", 0.3))
    page.mouse.up()
    wait_until(lambda: is_bright(0.45, 0.25))
    expect_readout(page, "#waterfall", (0.5, 0.75), "#waterfall-readout", "700 cm⁻¹")
    page.click("#reset-zoom")
    wait_until(lambda: not is_bright(0.45, 0.25))

    def picture():
        return page.locator("#waterfall canvas").evaluate("(canvas) => canvas.toDataURL()")

    with_tracks = picture()
    page.uncheck("#show-tracks")
    wait_until(lambda: picture() != with_tracks)
    page.fill("#contrast", "1")
    expect(page.locator("#waterfall-scale")).to_contain_text("10.3")
    page.click("#layers [value=raw]")
    expect_readout(page, "#waterfall", (0.25, 0.25), "#waterfall-readout", "140 counts")


def test_a_frozen_page_holds_still_and_scrolls_back(run, open_page):
    run.scan()
    add_quiet(run, 1000)
    page = open_page(run.url())
    shown = page.locator("#shown-range")
    expect(shown).to_have_text("Frames 500\u2013999")
    page.keyboard.press("f")
    add_quiet(run, 100)
    expect(figure(page, "Frames")).to_have_text("1100")
    expect(shown).to_have_text("Frames 500\u2013999")

    page.mouse.move(*place_in(page, "#waterfall", 0.5))
    page.mouse.wheel(0, 400)
    expect(shown).to_have_text("Frames 250\u2013749")
    page.select_option("#span", "50")
    page.fill("#timeline input", "60")
    expect(shown).to_have_text("Frames 10\u201359")
    page.mouse.click(*place_in(page, "#waterfall", 0.5, 0.49))
    expect(page.locator("#shown-frame")).to_contain_text(re.compile("Frame 35 .* 3.50 s"))
    page.keyboard.press("ArrowUp")
    expect(page.locator("#shown-frame")).to_contain_text("Frame 36 ")
    page.click("#freeze")
    expect(shown).to_have_text("Frames 1050\u20131099")


def test_the_unit_follows_the_axis_of_each_scan(run, open_page):
    page = open_page(run.url())
    for unit, text in (("pixel", r"^100\.0 px"), ("nm", r"^100\.0 nm"), ("unknown", r"^100\.0  ·")):
        axis = Axis(np.linspace(200, 0, 101), unit)
        run.scan(axis, name=f"in {unit}")
        run.block(flat(2, axis=axis))
        expect(page.locator("#shown-frame")).to_contain_text(f"in {unit}")
        expect_readout(page, "#spectrum", [0.5], "#spectrum-readout", text)


def test_events_open_close_and_show_their_detail_and_build_the_matrix(run, open_page):
    run.scan(name="particle 7")
    add_quiet(run, 600)
    page = open_page(run.url())
    expect(page.locator("#no-events")).to_be_visible()
    add_event(run, 0, closed=False)
    row = page.locator("#event-rows tr")
    expect(row).to_have_class("open")
    expect(row.locator("td")).to_have_text(["0", "particle 7", "600", "10 s", "2", "3"])
    expect(page.locator("#matrix .readout")).to_have_text("1 pair")

    row.click()
    facts = page.locator("#event-facts")
    expect(facts).to_contain_text(re.compile("particle 7.*configuration 3.*still open"))
    expect(page.locator("#event-tracks td:nth-child(2)")).to_have_text(["700", "1300"])
    expect(page.locator("#event-pairs")).to_contain_text("700 and 1300anticorrelated93%")
    expect(page.locator("#event-detail canvas")).to_have_count(3)
    page.click("#event-reset-zoom")
    wait_until(lambda: colour_at(page, "#event-waterfall", 0.26, 0.5)[0] > 200)
    run.block(flat(1), flat(1, 0), events=[Event(0, 600, 699, 2, True)])
    expect(facts).not_to_contain_text("still open")
    expect(row).not_to_have_class("open")

    add_quiet(run, 1000)
    add_event(run, 1, closed=True)
    expect(page.locator("#matrix .readout")).to_have_text("2 pairs")
    expect_readout(page, "#matrix", (0.12, 0.13), "#matrix .readout", r"695, 1295 .*1\.00 \(2\)")
    page.click("#event-show")
    expect(page.locator("#event-detail")).to_be_hidden()
    page.click("#matrix button")
    expect(page.locator("#centre #matrix canvas")).to_be_visible()
    page.click("#matrix button")
    expect(page.locator("#waterfall")).to_be_visible()
    expect(page.locator("#shown-range")).to_have_text("Frames 400\u2013899")


def test_the_binding_sites_are_ranked_as_pairs_arrive(scripted, open_page, tmp_path):
    sites = [made_up_site(*each) for each in DIRECTIONS.items()]
    unused = dict.fromkeys(["molecule", "metal", "method", "field_model"], "")
    unused |= dict.fromkeys(["symbols", "names", "positions_angstrom", "bonds", "notices"], ())
    table = SiteTable(shift_cm1=MODES_CM1.tolist(), intensity=[1] * 10, sites=sites, **unused)
    table.save(tmp_path / "sites.json")
    run = scripted(sites=tmp_path / "sites.json")
    run.scan()
    page = open_page(run.url())
    expect(page.locator("#sites p")).to_contain_text("No correlated or anticorrelated pair")
    measured = enumerate(zip(*pairs_following(DIRECTIONS["b"]), strict=True))
    pairs = [Pair(0, n, 99, 0, 0, str(label), 1.0, a, b) for n, (a, b, label) in measured]
    run.block(flat(1), pairs=pairs)
    expect(page.locator("#sites p")).to_contain_text("Site b fits best")
    expect(page.locator("#sites tbody tr").first).to_contain_text("b45 of 45")


def test_earlier_events_are_reached_from_the_end_of_the_list(run, open_page):
    run.scan()
    run.block(flat(700), events=[Event(n, 10 * n, 10 * n + 5, 1, True) for n in range(70)])
    page = open_page(run.url())
    page.click("#older-events")
    expect(page.locator("#event-rows td").first).to_have_text("9")


def test_models_show_their_calls_counts_and_traces_and_take_labels(scripted, open_page):
    run = scripted(analyses=("models", "bands", "steps"))
    run.scan()

    def add(n_frames, best, unknown, alert=False):
        def each(value):
            return np.full(n_frames, value)

        run.block(
            flat(n_frames),
            classified=[
                Classified("species", 2, ["A", "B"], each(best), each(0.87), each(unknown))
            ],
            regressed=[Regressed("dna", 1, "adenine", *map(each, (0.5, 0.4, 0.6, unknown)))],
            bands=[BandTrace("Ca-DPA", each(321.0), each(alert))],
            steps=[StepOutput("mine", {"total": each(12)})],
        )

    add(30, best=1, unknown=False)
    page = open_page(run.url())
    expect(page.locator(".call .answer")).to_have_text("B87%")
    expect(page.locator(".trace h3")).to_have_text(
        ["dna: adenine", "Ca-DPA (counts)", "mine: total"]
    )
    expect(page.locator(".trace .readout")).to_have_text(["0.5000.400 to 0.600", "321", "12.0"])
    expect(page.locator(".trace canvas")).to_have_count(3)
    for panel in ("#events", "#matrix", "#stage", "#residual", "#layers"):
        expect(page.locator(panel)).to_be_hidden()

    add(5, best=0, unknown=True, alert=True)
    expect(page.locator(".call strong")).to_have_text("unknown")
    expect(page.locator("#alerts")).to_contain_text("Ca-DPA")
    expect(page.locator(".call li")).to_have_text(["A0", "B30", "unknown5"])
    page.click("#label-buttons button:text-is('A')")
    expect(page.locator("#toast")).to_contain_text("labelled A")
    submit(page, "#label", "new species")
    expect(page.locator("#toast")).to_contain_text("labelled new species")
    assert run.frames.commands == [LabelFrame("A", 34), LabelFrame("new species", 34)]
    for text in ("b", "New one", "new  ONE", "last"):
        run.note(Label(text, 2, flat(1)[0], Scan(AXIS)))
    expect(page.locator("#label-buttons button")).to_have_text(["A", "B", "New one", "last"])


def test_the_panels_of_tracking_wait_for_a_scan_that_is_tracked(run, open_page):
    run.scan(kind="map")
    run.block(flat(3))
    page = open_page(run.url())
    expect(figure(page, "Frames")).to_have_text("3")
    for panel in ("#events", "#matrix", "#layers"):
        expect(page.locator(panel)).to_be_hidden()
    run.scan(kind="map")
    add_quiet(run, 3)
    for panel in ("#events", "#matrix", "#layers"):
        expect(page.locator(panel)).to_be_visible()


def test_the_status_and_the_stage_map_follow_a_plan(run, open_page):
    run.report(
        temperature_c=-70.2,
        laser_power_mw=0.25,
        dose_mj=1500,
        shutter_open=True,
        particle=2,
        n_particles=1400,
        time_left_s=36_000,
        free_disk_bytes=250 * 10**9,
        last_frame_age_s=12.0,
    )
    in_plan = {"metadata": {"n_particles": 1400}}
    for _ in ("cut short by a fault", "the rest"):
        run.scan(name="first", kind="focus", stage_um=(1, 1, 0), **in_plan)
        run.scan(name="first", stage_um=(0, 0, 0), **in_plan)
        add_event(run, 0, closed=True)
    run.scan(name="second", stage_um=(50, 50, 0), saturation_counts=400, **in_plan)
    add_quiet(run, 600)
    page = open_page(run.url(), may_disconnect=True)
    expect(page.locator("#stage .readout")).to_have_text("2 particles")
    assert run.status()["n_scans"] == 3
    figures = {
        "Sensor": "\u221270°C",
        "Laser": "250µW",
        "Dose": "1.50J",
        "Shutter": "Open",
        "Particle": "2of 1400",
        "Time left": "10.0h",
        "Free disk": "250GB",
        "Last frame": "12s",
        "Saturation": "25%",
        "Lost": "0",
    }
    for name, text in figures.items():
        expect(figure(page, name)).to_have_text(text)
    first = (1 / 12, 11 / 12)
    expect_readout(page, "#stage", first, "#stage .readout", "first: 2 events")
    page.mouse.click(*place_in(page, "#stage", *first))
    expect(page.locator("#shown-frame")).to_contain_text("first")

    for width, height in ((360, 740), (768, 1024), (1024, 768), (2560, 1440)):
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator("#waterfall").bounding_box()["height"] > height / 5

    run.report(state="finished", was_stopped=True, shutter_open=None)
    expect(page.locator("#state")).to_have_text("Stopped")
    expect(figure(page, "Shutter")).to_have_text("\u2013")
    expect(figure(page, "Time left")).to_have_count(0)
    run.stop_monitor()
    expect(page.locator("#alerts")).to_contain_text("The run was stopped at particle 2 of 1400.")


def test_a_stall_a_gap_saturation_and_a_full_disk_are_announced(run, open_page, monkeypatch):
    monkeypatch.setattr("ramanlive.monitor.run.alerts._STALL_MARGIN_S", 0.1)
    run.scan()
    add_quiet(run, 5)
    run.report(frame_interval_s=60.0, last_frame_age_s=59.0)
    page = open_page(run.url())
    alerts = page.locator("#alerts")
    expect(page.locator("#state")).to_have_text("Acquiring")
    expect(alerts).to_be_hidden()

    run.report(frame_interval_s=0.01)
    expect(page.locator("#state")).to_have_text("Stalled")
    expect(page).to_have_title(re.compile("No frames are arriving"))
    expect(page.locator("body")).to_have_class("alarmed")
    run.report(state="paused")
    expect(alerts).to_be_hidden()

    for n_lost in (12, 30):
        run.note(Gap(n_lost, "overflow"))
        expect(alerts).to_contain_text(f"At frame 5: overflow ({n_lost} lost)")
        page.click("#alerts button")
        expect(alerts).to_be_hidden()

    run.block(flat(1), flags=Flag.SATURATED)
    expect(alerts).to_contain_text("Detector saturated")
    run.report(state="reconnecting", detail="cable pulled", free_disk_bytes=10**9)
    expect(alerts).to_contain_text(re.compile("Instrument lost.*cable pulled.*nearly full"))


def test_a_dead_process_is_announced_and_the_page_reconnects(scripted, open_page, monkeypatch):
    monkeypatch.setattr("ramanlive.monitor.run.watch.DEAD_AFTER_S", 0.5)
    run = scripted()
    run.scan()
    add_quiet(run, 5)
    page = open_page(run.url(), may_disconnect=True)
    alerts = page.locator("#alerts")
    expect(page.locator("#shown-range")).to_have_text("Frames 0\u20134")
    run.results.down()
    add_quiet(run, 5)
    expect(alerts).to_contain_text("Analysis is down")
    expect(page.locator("#shown-range")).to_have_text("Frames 0\u20139")
    run.results.up()
    run.frames.down()
    expect(alerts).to_contain_text("Acquisition is down")
    run.frames.up()

    run.stop_monitor()
    expect(alerts).to_contain_text("No connection")
    expect(page.locator("#controls")).to_be_hidden()
    add_quiet(run, 5)
    run.start_monitor()
    expect(page.locator("#shown-range")).to_have_text("Frames 0\u201314")
    expect(alerts).to_be_hidden()


def test_users_text_stays_text_and_keys_mark(scripted, open_page):
    run = scripted(markers=("trapped",))
    run.scan(name=MARKUP)
    add_quiet(run, 5)
    run.note(Note("marker", MARKUP))
    run.note(Note("warning", MARKUP))
    run.note(Label(MARKUP, 2, flat(1)[0], Scan(AXIS)))
    page = open_page(run.url())
    for part in ("#log", "#shown-frame", "#marker-keys", "#label-buttons", "#alerts"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_count(1)

    for key, text in (("1", "Marked: trapped"), ("2", f"Marked: {MARKUP}"), ("m", "Marked")):
        page.keyboard.press(key)
        expect(page.locator("#toast")).to_have_text(text)
    page.locator("#exposure input").press_sequentially("1m")
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("Give an exposure above 0")
    submit(page, "#exposure", "0,5")
    expect(page.locator("#toast")).to_have_text("Exposure 0.5 s")
    assert run.frames.commands == [Mark("trapped"), Mark(MARKUP), Mark(""), SetExposure(0.5)]
    page.click("#log li:has-text('Label')")
    expect(page.locator("#shown-frame")).to_contain_text("Frame 2 ")


def test_the_view_link_has_no_controls_and_the_theme_is_remembered(scripted, open_page):
    run = scripted(lab_network=True)
    run.scan()
    add_event(run, 0, closed=True)
    page = open_page(run.url("view"))
    page.click("#event-rows tr")
    expect(page.locator("#event-title")).to_have_text("Event 0 of scan 0")
    expect(page.locator("#view-only")).to_be_visible()
    expect(page.locator("[data-control]:visible")).to_have_count(0)

    page.click("#theme")
    page.goto(run.url("control"))
    expect(page.locator("[data-control=stop]")).to_be_visible()
    expect(page.locator("#spectra")).to_have_css("background-color", "rgb(255, 255, 255)")
