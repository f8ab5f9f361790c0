import re
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import ramanlive
from acquisition.recording import read_frames
from tests.service.support import recorded_counts
from tests.support import Service, free_port, wait_until


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("client"), "demo", "--rate", 200) as running:
        yield running.wait_for_monitor().wait_for_frames(100)


@pytest.fixture
def connection(demo):
    with ramanlive.connect(demo.url) as connected:
        yield connected


def test_frames_come_in_order_from_the_past_the_present_or_the_future(demo, connection):
    now = connection.n_frames
    from_now = connection.frames()
    for start in (0, 37, now + 50):
        frames = list(islice(connection.frames(start), 120))
        assert [frame.frame for frame in frames] == list(range(start, start + 120))
        recorded = recorded_counts(demo.recording)[start : start + 120]
        assert np.array_equal([frame.counts for frame in frames], recorded)
    assert (frames[0].x_unit, len(frames[0].x)) == ("cm-1", 1600)
    assert now <= next(from_now).frame < frames[-1].frame
    from_now.close()


def test_results_cover_every_frame_once(connection):
    covered = 0
    for block in islice(connection.results(0), 100):
        assert block.first_frame == covered
        assert block.residual_snr.shape == (len(block), 1600)
        covered += len(block)


def test_an_event_is_told_when_it_opens_and_when_it_has_closed(connection):
    told = []
    for event in connection.events(0):
        told += [event] if event.event == 0 else []
        if event.event == 0 and event.closed:
            break
    assert [event.closed for event in told] == [False, True]
    assert told[1].last_frame >= told[0].last_frame >= told[0].first_frame


def test_markers_labels_and_controls_are_recorded(demo, connection):
    connection.mark("germinant added")
    connection.label("spore", np.int64(7))
    connection.pause()
    wait_until(lambda: connection.status().source.state == "paused")
    connection.start()
    wait_until(lambda: connection.status().source.state == "acquiring")
    with read_frames(demo.recording) as frames:
        notes = [(entry.item.kind, entry.item.text) for entry in frames.entries(kinds=["note"])]
        label = frames.last("label").item
    assert notes[-3:] == [("marker", "germinant added"), ("control", "pause"), ("control", "start")]
    assert (label.text, label.frame) == ("spore", 7)
    assert np.array_equal(label.counts, recorded_counts(demo.recording)[7])


def test_a_control_that_does_not_apply_is_refused(connection):
    with pytest.raises(ramanlive.UserError, match="`seek` does not apply"):
        connection.seek(0)


def test_no_service_is_a_connection_error():
    with pytest.raises(ConnectionError, match="Give the link"):
        ramanlive.connect(f"127.0.0.1:{free_port()}")


def test_the_pyzmq_example_in_the_docs_gets_every_frame(demo):
    page = (Path(__file__).parents[2] / "docs" / "wire.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    command = [sys.executable, "-u", "-c", example, demo.bus.host, str(demo.bus.port)]
    with ramanlive.connect(str(demo.bus)) as connection:
        n_frames = connection.n_frames + 50
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as client:
        lines = [client.stdout.readline() for _ in range(n_frames)]
        client.kill()
    brightest = recorded_counts(demo.recording)[:n_frames].max(axis=1)
    assert lines == [f"{frame} {counts}\n" for frame, counts in enumerate(brightest)]
