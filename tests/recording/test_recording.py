import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.axis import Axis
from acquisition.disk import require_local_disk
from acquisition.errors import UserError
from acquisition.export.output import claim_output
from acquisition.items import Frames, Gap, Note, RunEnd, Scan, ScanEnd
from acquisition.journal import create_journal
from acquisition.recorder import Recorder
from acquisition.recording import open_recording, read_frames
from tests.support import wait_until

AXIS = Axis(np.linspace(400, 1800, 8), "cm-1", 633.0)


def new_recorder(folder, **options):
    folder.mkdir(exist_ok=True)
    create_journal(folder / "frames.sqlite", "test")
    return closing(Recorder(folder, **options))


def numbered(first, n_frames, n_points=8):
    numbers = np.arange(first, first + n_frames)
    return Frames(np.add.outer(numbers, np.arange(n_points)).astype("u2"), numbers / 27)


def first_column(folder):
    scans = open_recording(folder).scans
    return [[n for block in scan.blocks() for n in block.counts[:, 0].tolist()] for scan in scans]


@settings(max_examples=20)
@given(
    st.lists(st.lists(st.integers(0, 5), max_size=6), min_size=1, max_size=4),
    st.integers(0, 40),
    st.integers(1, 20),
)
def test_scans_and_ranges_come_back_as_written(scans, first_frame, length):
    """A block size of 0 stands for a note between blocks."""
    expected = []
    with tempfile.TemporaryDirectory() as name, new_recorder(Path(name)) as recorder:
        for block_sizes in scans:
            recorder.emit(Scan(AXIS))
            expected.append(list(range(recorder.n_frames, recorder.n_frames + sum(block_sizes))))
            for size in block_sizes:
                recorder.emit(numbered(recorder.n_frames, size) if size else Note("marker", ""))
        assert first_column(Path(name)) == expected

        wanted = range(first_frame, min(first_frame + length, recorder.n_frames))
        blocks = recorder.journal.entries(first_frame, first_frame + length, ["frames"])
        held = [entry.item.counts[:, 0].tolist() for entry in blocks]
        assert set(wanted) <= {number for block in held for number in block}
        assert all(set(block) & set(wanted) for block in held)


def test_a_second_recorder_carries_on_after_the_first(tmp_path):
    with new_recorder(tmp_path) as recorder:
        for item in (Scan(AXIS, name="a"), numbered(0, 3), Gap(4, "overflow")):
            recorder.emit(item)
    with closing(Recorder(tmp_path)) as recorder:
        assert (recorder.n_frames, recorder.n_lost, recorder.history()[0].name) == (3, 4, "a")
        for item in (Scan(AXIS), numbered(3, 2), RunEnd()):
            recorder.emit(item)
        assert recorder.counts(0).tolist() == numbered(0, 3).counts.tolist()
        assert len(list(recorder.journal.entries(kinds=["scan_end"]))) == 2
    assert first_column(tmp_path) == [[0, 1, 2], [3, 4]]
    assert open_recording(tmp_path).n_missing == 4


def test_a_label_holds_the_frame_that_it_names(tmp_path):
    with new_recorder(tmp_path) as recorder:
        with pytest.raises(UserError, match="no such frame"):
            recorder.label("early", None)
        for item in (Scan(AXIS, name="a"), numbered(0, 5), Scan(AXIS, name="b"), numbered(5, 5)):
            recorder.emit(item)
        for frame, scan, number in ((4, "a", 4), (5, "b", 5), (None, "b", 9)):
            label = recorder.label("spore", frame)
            assert (label.scan.name, label.frame, label.counts[0]) == (scan, number, number)
        with pytest.raises(UserError, match="10 are recorded"):
            recorder.label("late", 10)


def test_frames_of_the_wrong_length_are_kept_and_reported(tmp_path):
    with new_recorder(tmp_path) as recorder:
        for item in (Scan(AXIS), numbered(1, 1), numbered(2, 1, n_points=5), numbered(3, 1)):
            recorder.emit(item)
        assert next(recorder.journal.entries(1, 2)).item.counts.tolist() == [[2, 3, 4, 5, 6]]
    assert first_column(tmp_path) == [[1, 0, 3]]
    assert "do not fit their axis" in " ".join(open_recording(tmp_path).notices)


def test_a_calibration_that_does_not_fit_costs_no_frames(tmp_path):
    def refuse(axis):
        raise UserError("It is for another grating.")

    with new_recorder(tmp_path, calibrate=refuse) as recorder:
        for item in (Scan(AXIS), numbered(0, 2)):
            recorder.emit(item)
        assert "another grating" in recorder.history()[0].text
    assert first_column(tmp_path) == [[0, 1]]


def test_a_reader_that_never_lets_go_does_not_block_the_writer(tmp_path):
    with (
        new_recorder(tmp_path) as recorder,
        closing(sqlite3.connect(tmp_path / "frames.sqlite")) as reader,
    ):
        recorder.emit(Scan(AXIS))
        reader.execute("BEGIN")
        assert reader.execute("SELECT count(*) FROM entries").fetchone() == (1,)
        for number in range(100):
            recorder.emit(numbered(number, 1))
        assert first_column(tmp_path) == [list(range(100))]


def test_frames_reach_the_disk_while_a_reader_holds_on(tmp_path, monkeypatch):
    synced_bytes = [0]
    monkeypatch.setattr("acquisition.database._SYNC_INTERVAL_S", 0.01)
    monkeypatch.setattr(os, "fsync", lambda file: synced_bytes.append(os.fstat(file).st_size))
    with (
        new_recorder(tmp_path) as recorder,
        closing(sqlite3.connect(tmp_path / "frames.sqlite")) as reader,
    ):
        reader.execute("BEGIN").execute("SELECT * FROM run").fetchall()
        for item in (Scan(AXIS), numbered(0, 1)):
            recorder.emit(item)
        wait_until(lambda: synced_bytes[-1] == (tmp_path / "frames.sqlite-wal").stat().st_size)


@pytest.mark.parametrize("state", ["finished", "write-protected", "cut off"])
def test_reading_changes_nothing_in_a_recording(tmp_path, state):
    def contents():
        return {
            path.name: path.read_bytes()
            for path in folder.glob("frames*")
            if "-shm" not in path.name
        }

    folder = tmp_path / ("copy" if state == "cut off" else "run")
    with new_recorder(tmp_path / "run") as recorder:
        for item in (Scan(AXIS), numbered(0, 2)):
            recorder.emit(item)
        shutil.copytree(
            tmp_path / "run", tmp_path / "copy", ignore=shutil.ignore_patterns(".*", "*-shm")
        )
    if state == "write-protected":
        (folder / "frames.sqlite").chmod(0o444)
    before = contents()
    with read_frames(folder):  # two readers at once
        assert first_column(folder) == [[0, 1]]
    assert contents() == before
    assert (folder / "frames.sqlite-shm").exists() == (state == "cut off")


def test_no_output_replaces_a_model_that_was_learnt_during_the_run(tmp_path):
    create_journal(tmp_path / "frames.sqlite", "run")
    learnt = tmp_path / "models" / "species.v1.model"
    learnt.parent.mkdir()
    learnt.write_bytes(b"a model")
    with pytest.raises(UserError, match="belongs to a recording"):
        claim_output(learnt, [], lambda _: True)
    claim_output(tmp_path / "retrained.model", [], lambda _: True)


READ_UNPRIVILEGED = """
import os, sys
from pathlib import Path
from acquisition.recording import open_recording
open_recording(Path(sys.argv[1]))  # every import, while they can still be read
if os.geteuid() == 0:
    os.setuid(65534)
print(sum(len(block) for block in open_recording(Path(sys.argv[2])).scans[0].blocks()))
"""


@pytest.mark.skipif(os.name == "nt", reason="uses POSIX permissions")
@pytest.mark.parametrize("copied", ["after the run", "during the run", "without its index"])
def test_a_read_only_copy_opens(tmp_path, copied):
    with tempfile.TemporaryDirectory() as shared:
        copy = Path(shared) / "copy 100% #1?"
        with new_recorder(tmp_path) as recorder:
            for item in (Scan(AXIS), numbered(0, 40), ScanEnd()):
                recorder.emit(item)
            left_out = shutil.ignore_patterns("*-shm") if copied == "without its index" else None
            if copied != "after the run":
                shutil.copytree(tmp_path, copy, ignore=left_out)
        if copied == "after the run":
            shutil.copytree(tmp_path, copy)
        for path in (*copy.iterdir(), copy, Path(shared)):
            path.chmod(0o555)
        command = [sys.executable, "-c", READ_UNPRIVILEGED, tmp_path, copy]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.stdout == "40\n", done.stderr


def test_a_newer_format_is_refused(tmp_path):
    create_journal(tmp_path / "frames.sqlite", "test")
    with closing(sqlite3.connect(tmp_path / "frames.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(UserError, match=r"format version 2.*newer ramanlive"):
        read_frames(tmp_path)


@pytest.mark.parametrize("content", [b"", b"not a database" * 100])
def test_a_damaged_journal_is_named(tmp_path, content):
    (tmp_path / "frames.sqlite").write_bytes(content)
    with pytest.raises(UserError, match=r"frames\.sqlite cannot be read"):
        open_recording(tmp_path)


def test_a_network_share_is_refused_with_the_reason(tmp_path, monkeypatch):
    mounts = [
        SimpleNamespace(mountpoint=tmp_path.anchor, fstype="ext4"),
        SimpleNamespace(mountpoint=str(tmp_path / "share"), fstype="cifs"),
    ]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    require_local_disk(tmp_path / "shared results")
    with pytest.raises(UserError, match=r"network share.*local disk"):
        require_local_disk(tmp_path / "share" / "night")


def test_recording_stops_while_there_is_still_room_to_end_it(tmp_path):
    with new_recorder(tmp_path, min_free_bytes=1e18) as recorder:
        recorder.emit(Scan(AXIS))
        with pytest.raises(UserError, match="nearly full"):
            recorder.emit(numbered(0, 2))
        recorder.emit(RunEnd("full"))
    assert first_column(tmp_path) == [[0, 1]]
    assert open_recording(tmp_path).notices == []
