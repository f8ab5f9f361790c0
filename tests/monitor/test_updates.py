"""What the server sends to a page, read without a browser."""

import json
from contextlib import contextmanager

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosedError
from websockets.sync.client import connect

from acquisition.axis import Axis
from acquisition.items import Frames, Note
from inference.tracking.results import PEAK, Event
from ramanlive.monitor.run import landmarks, watch
from tests.monitor.scripted import AXIS, flat
from tests.support import DEADLINE_S, wait_until


def decode(message):
    start = 4 + int.from_bytes(message[:4], "little")

    def array(described):
        if "$array" not in described:
            return described
        code, offset, length = described["$array"]
        return np.frombuffer(message, f"<{code}", length, start + offset)

    return json.loads(message[4:start], object_hook=array)


@contextmanager
def client(run):
    """Gives `ask(part, **view)`, which returns the next update that has that part."""
    with connect(
        f"ws://127.0.0.1:{run.access.port}/api/live", sock=run.socket(), max_size=None
    ) as live:

        def ask(part, **view):
            def next_with_part():
                live.send(json.dumps(view))
                update = decode(live.recv(DEADLINE_S))
                return update if part in update else None

            return wait_until(next_with_part)

        ask.socket = live
        yield ask


def rows_of(picture, axis=AXIS):
    return picture["values"].reshape(-1, len(axis))


def test_a_peak_of_one_frame_survives_pooling(run):
    residual = flat(1000, 0)
    residual[637, 40] = 50
    run.scan()
    run.block(flat(1000) + residual, residual)
    with client(run) as ask:
        for layer, height in (("residual", 25), ("raw", 150)):
            picture = ask("picture", span=1000, max_rows=100, layer=layer)["picture"]
            assert (picture["pool"], picture["layer"]) == (10, layer)
            assert np.argwhere(rows_of(picture) == height).tolist() == [[63, 40]]


def test_a_page_is_sent_only_the_rows_that_it_lacks(run):
    run.scan()
    run.block(flat(50))
    with client(run) as ask:
        assert len(rows_of(ask("picture")["picture"])) == 50
        run.block(flat(3, 7))
        picture = ask("picture")["picture"]
    assert (picture["axis"], picture["first_row"], picture["stop"]) == (None, 50, 53)
    np.testing.assert_array_equal(rows_of(picture), flat(3, 7))


def test_a_page_that_stops_asking_is_sent_nothing_and_later_skips_to_the_present(run):
    run.scan()
    run.block(flat(10))
    with client(run) as slow, client(run) as quick:
        slow("picture", span=100)
        for n_frames in range(210, 1011, 200):
            run.block(flat(200))
            assert quick("picture", span=100)["picture"]["stop"] == n_frames
        with pytest.raises(TimeoutError):
            slow.socket.recv(0)
        picture = slow("picture", span=100)["picture"]
    assert (picture["first"], len(rows_of(picture))) == (910, 100)


def test_no_frame_is_read_unless_a_page_is_in_view(run):
    run.scan()
    run.block(flat(10), flat(10, 0), events=[Event(0, 2, 9, 1, True)])
    with client(run) as ask:
        wait_until(lambda: ask("status", visible=False)["status"]["n_frames"] == 10)
    wait_until(lambda: any("results" in query.kinds for query in run.results.queries))
    assert not any("frames" in query.kinds for query in run.frames.queries)
    assert all(query.light for query in run.results.queries if "results" in query.kinds)


def test_each_scan_is_placed_on_the_ascending_axis_of_the_frame_shown(run):
    pixels = Axis(np.arange(4.0), "pixel")
    shifted = Axis(np.array([20.0, 30.0, 40.0]), "cm-1")
    descending = Axis(np.array([40.0, 30.0, 20.0, 10.0]), "cm-1")
    for axis in (pixels, shifted, descending):
        run.scan(axis)
        run.block(axis.values[None].astype(np.uint16))
    with client(run) as ask:
        update = ask("picture")
        assert update["picture"]["axis"]["x"].tolist() == [10, 20, 30, 40]
        assert update["spectrum"]["counts"].tolist() == [10, 20, 30, 40]
        expected = [[np.nan] * 4, [np.nan, 20, 30, 40], [10, 20, 30, 40]]
        np.testing.assert_array_equal(rows_of(update["picture"], descending), expected)
        assert ask("picture", stop=3, frame=0)["picture"]["axis"]["label"] == "Pixel"


def test_frames_that_do_not_fit_their_axis_leave_blank_rows(run):
    run.scan()
    run.block(flat(2))
    run.block(np.ones((1, 7), np.float32))
    with client(run) as ask:
        assert np.isnan(rows_of(ask("picture")["picture"])).all(axis=1).tolist() == [0, 0, 1]


def test_a_dark_is_the_background_of_a_frame_that_is_not_tracked(run):
    run.scan(kind="single", dark=flat(1, 30)[0])
    run.block(flat(1, 100))
    with client(run) as ask:
        spectrum = ask("spectrum")["spectrum"]
    assert (set(spectrum["background"]), set(spectrum["residual"])) == ({30}, {70})


def test_a_frozen_page_gains_the_results_that_arrive_late(run):
    run.scan()
    run.note(Frames(flat(5), np.arange(5.0)))
    wait_until(lambda: run.status()["n_frames"] == 5)
    with client(run) as ask:
        assert ask("picture", stop=5)["picture"]["layer"] == "raw"
        run.block(flat(5), flat(5, 6))
        np.testing.assert_array_equal(rows_of(ask("picture", stop=5)["picture"]), flat(5, 3))


def test_peaks_that_are_reported_late_reach_the_spectrum_the_waterfall_and_the_event(run):
    run.scan()
    for frame in range(10):
        peak = np.zeros(int(frame >= 3), PEAK)
        peak["frame"], peak["position"] = frame - 3, 700 + frame - 3
        run.block(flat(1), flat(1, 8), peaks=peak, events=[Event(0, 0, 6, 1, False)])
    with client(run) as ask:
        assert ask("spectrum")["spectrum"]["peaks"].tolist() == [706]
    with client(run) as ask:
        wait_until(lambda: run.status()["n_frames"] == 10)
        frozen = ask("picture", stop=5)
        assert frozen["spectrum"]["peaks"].tolist() == [704]
        assert 4 in frozen["picture"]["peaks"]["row"]
        wait_until(lambda: run.request(run.url() + "api/events/0/0")[0] == 200)
    assert set(decode(run.request(run.url() + "api/events/0/0")[1])["mean_spectrum"]) == {8}


def test_a_restarted_monitor_rebuilds_a_long_run_and_keeps_a_bounded_part(run, monkeypatch):
    run.stop_monitor()
    monkeypatch.setattr(landmarks, "MAX_KEPT", 100)
    monkeypatch.setattr(watch, "_CATCH_UP_ENTRIES", 40)
    run.scan()
    for event in range(150):
        run.block(flat(1), events=[Event(event, event, event, 1, True)], notices=["the same"])
    run.note(Note("marker", "trapped"))
    run.start_monitor()
    with client(run) as ask:
        wait_until(lambda: ask("events")["events"]["n_events"] == 150)
        earliest = ask("events", stop=60)["events"]
    assert [row["event"] for row in earliest["rows"]] == list(range(59, 49, -1))
    with client(run) as ask:
        assert [line["text"] for line in ask("log")["log"]["lines"]] == ["trapped", "the same"]


def test_a_bad_table_of_sites_is_named_and_stops_nothing(scripted, tmp_path):
    with client(scripted(sites=tmp_path / "missing.json")) as ask:
        assert "missing.json" in ask("sites")["sites"]["verdict"]


@pytest.mark.parametrize("message", ["{", '{"span": 1000000000}', b"\x00"])
def test_a_malformed_view_closes_only_its_own_socket(run, message):
    with client(run) as bad, client(run) as good:
        bad.socket.send(message)
        with pytest.raises(ConnectionClosedError):
            bad.socket.recv(DEADLINE_S)
        assert good("status")["status"]["answering"]
