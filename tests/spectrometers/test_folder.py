import os
import queue
import shutil
import sqlite3
import threading
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from acquisition.axis import Axis
from acquisition.commands import Finish, Pause, Start
from acquisition.errors import UserError
from acquisition.formats import blocks
from acquisition.items import Frames, Note, Scan, ScanEnd
from drivers.folder.ledger import Ledger, Reading
from drivers.folder.listing import Listing
from drivers.folder.settings import FolderSettings
from drivers.folder.source import FolderSource
from simulators.renishaw.wdf import write_wdf
from tests.support import MemorySink, wait_until

AXIS = Axis(np.linspace(1800.5, 200.25, 32), "cm-1", 785.0)
FIXTURE = Path(__file__).parents[1] / "fixtures" / "v1" / "watched-files.sqlite"


class Killed(BaseException):
    pass


class DyingSink(MemorySink):
    """The process dies just before this many items are recorded."""

    def __init__(self, n_items):
        super().__init__()
        self._n_items = n_items

    def emit(self, item):
        if len(self.items) + 1 == self._n_items:
            raise Killed
        super().emit(item)


def numbers(sink):
    return [int(first) for frames in sink.of(Frames) for first in frames.counts[:, 0]]


def skips(sink):
    return [note.text for note in sink.of(Note) if note.kind == "skip"]


class Lab:
    def __init__(self, root):
        self.folder = root / "autosave"
        self.folder.mkdir()
        self.ledger = root / "ledger.sqlite"
        self.inbox = queue.Queue()
        self._n_saved = 0

    def save(self, name, frame_numbers, capacity=None):
        """A .wdf whose counts are its frames' numbers, which is newer than any before."""
        counts = np.outer(frame_numbers, np.ones(len(AXIS)))
        draft = self.folder.parent / "draft"
        write_wdf(draft, AXIS, counts, 1.7e9 + np.arange(len(counts)), capacity or len(counts))
        self._n_saved += 1
        os.utime(draft, (1.7e9, 1.7e9 + 2 * self._n_saved))
        (self.folder / name).parent.mkdir(exist_ok=True)
        return draft.replace(self.folder / name)

    def source(self, n_frames=None, **settings):
        settings = {"path": self.folder, "ledger": self.ledger, "settle_s": 0.01, **settings}
        return FolderSource(FolderSettings(**settings), n_frames=n_frames)

    def run(self, n_frames, sink=None, **settings):
        sink = sink or MemorySink()
        self.source(n_frames, **settings).run(sink, self.inbox)
        return sink

    @contextmanager
    def watching(self):
        self.watcher, sink = self.source(), MemorySink()
        thread = threading.Thread(target=self.watcher.run, args=(sink, self.inbox))
        thread.start()
        try:
            wait_until(lambda: self.watcher.status().state == "acquiring")
            yield sink
        finally:
            self.inbox.put(Finish())
            thread.join()


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


@pytest.fixture
def sink(lab):
    with lab.watching() as sink:
        yield sink


def test_files_are_read_oldest_first_each_as_a_scan_and_left_alone(lab):
    saved = [lab.save("b.wdf", [1, 2]), lab.save("day 2/µ.wdf", [3]), lab.save("a.wdf", [4])]
    sink = lab.run(4)
    assert numbers(sink) == [1, 2, 3, 4]
    assert [scan.name for scan in sink.of(Scan)] == ["b.wdf", "day 2/µ.wdf", "a.wdf"]
    assert [type(item) for item in sink.of(Scan, ScanEnd)] == [Scan, ScanEnd] * 3
    assert {path for path in lab.folder.rglob("*") if path.is_file()} == set(saved)


def test_a_new_run_reads_only_what_is_new(lab):
    first = lab.save("a.wdf", [1, 2])
    lab.run(2)
    os.utime(first, (1.6e9, 1.6e9))
    lab.save("b.wdf", [3])
    assert numbers(lab.run(1)) == [3]


@pytest.mark.parametrize("n_items", range(1, 12))
def test_a_run_that_dies_anywhere_resumes_with_every_frame_once(lab, monkeypatch, n_items):
    monkeypatch.setattr(blocks, "BLOCK_POINTS", 2 * len(AXIS))
    lab.save("a.wdf", [1, 2, 3, 4, 5])
    lab.save("b.wdf", [6, 7, 8])
    with pytest.raises(Killed):
        lab.run(None, dying := DyingSink(n_items))
    lab.save("c.wdf", [9])
    assert numbers(lab.run(9, MemorySink(dying.items))) == list(range(1, 10))
    lab.save("d.wdf", [10])
    assert numbers(lab.run(1)) == [10]


def test_a_file_that_a_dead_run_half_read_is_not_lost_to_a_new_run(lab, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_POINTS", len(AXIS))
    lab.save("a.wdf", [1, 2, 3])
    with suppress(Killed):
        lab.run(None, DyingSink(4))
    assert numbers(lab.run(3)) == [1, 2, 3]


def test_a_file_that_grows_gives_only_its_new_spectra(lab, sink):
    lab.save("series.wdf", [1, 2], capacity=4)
    wait_until(lambda: numbers(sink))
    lab.save("series.wdf", [1, 2, 3, 4])
    wait_until(lambda: 4 in numbers(sink))
    assert numbers(sink) == [1, 2, 3, 4]


def test_overwriting_and_copying_give_new_spectra_but_renaming_does_not(lab, sink):
    lab.save("auto.wdf", [1])
    wait_until(lambda: numbers(sink))
    second = lab.save("auto.wdf", [2])
    wait_until(lambda: len(numbers(sink)) == 2)
    renamed = second.rename(lab.folder / "sample 7.wdf")
    shutil.copyfile(lab.save("last.wdf", [3]), lab.folder / "copy.wdf")
    wait_until(lambda: len(numbers(sink)) == 4)
    assert numbers(sink) == [1, 2, 3, 3]
    assert renamed.name not in [scan.name for scan in sink.of(Scan)]


def test_a_renamed_file_is_not_read_again_when_its_old_name_is_reused(lab):
    first = lab.save("auto.wdf", [1])
    lab.run(1)
    first.rename(lab.folder / "sample 1.wdf")
    lab.save("auto.wdf", [2])
    assert numbers(lab.run(1)) == [2]


def test_a_file_is_not_read_again_under_another_spelling_of_its_path(lab):
    first = lab.save("a.wdf", [1])
    lab.run(1)
    (lab.folder / "the same.wdf").hardlink_to(first)
    lab.save("b.wdf", [2])
    assert numbers(lab.run(1)) == [2]


def test_a_bad_file_is_skipped_with_its_reason_and_read_once_it_is_whole(lab, sink):
    whole = lab.save(".hidden.wdf", [1, 2]).read_bytes()
    (half := lab.folder / "half.wdf").write_bytes(whole[:600].ljust(len(whole), b"\0"))
    wait_until(lambda: skips(sink))
    assert "half.wdf" in skips(sink)[0] and "incomplete" in skips(sink)[0]
    assert sink.of(Scan) == []
    half.write_bytes(whole)
    assert wait_until(lambda: numbers(sink)) == [1, 2]


def test_a_locked_file_is_tried_until_it_opens(lab, sink, monkeypatch):
    def locked(path, *arguments):
        raise PermissionError(13, "in use by another process")

    lab.save("a.tmp", [1])
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", locked)
        (lab.folder / "a.tmp").rename(lab.folder / "a.wdf")
        wait_until(lambda: skips(sink))
    assert wait_until(lambda: numbers(sink)) == [1]
    assert len(skips(sink)) == 1


def test_a_file_must_stand_still_and_text_in_mid_line_for_longer(tmp_path, monkeypatch):
    def settled_at(now_s):
        monkeypatch.setattr("drivers.folder.listing.monotonic", lambda: now_s)
        return [file.path.name for file in listing.settled()]

    listing = Listing(tmp_path, "*.TXT", settle_s=2)
    for name, text in {"a.txt": "1\t2\n", "b.txt": "1\t2\n3\t4", "c.wdf": "other"}.items():
        (tmp_path / name).write_text(text)
    assert settled_at(0) == settled_at(1.9) == []
    (tmp_path / "a.txt").write_text("1\t2\n3\t4\n")
    assert settled_at(2.5) == []
    assert settled_at(4.5) == ["a.txt"]
    assert sorted(settled_at(10)) == ["a.txt", "b.txt"]


def test_single_spectra_can_be_one_series(lab):
    for number in (1, 2, 3):
        lab.save(f"frame{number}.wdf", [number])
    sink = lab.run(3, one_series=True)
    assert [scan.kind for scan in sink.of(Scan)] == ["series"] and len(sink.of(ScanEnd)) == 1
    assert np.concatenate([frames.time_s for frames in sink.of(Frames)]).tolist() == [0, 2, 4]


def test_files_wait_through_a_pause_and_while_the_folder_is_away(lab, sink):
    lab.inbox.put(Pause())
    wait_until(lambda: lab.watcher.status().state == "paused")
    lab.save("a.wdf", [1])
    away = lab.folder.rename(lab.folder.with_name("away"))
    lab.inbox.put(Start())
    wait_until(lambda: lab.watcher.status().state == "reconnecting")
    assert numbers(sink) == []
    away.rename(lab.folder)
    assert wait_until(lambda: numbers(sink)) == [1]


def test_a_missing_folder_is_named(lab):
    with pytest.raises(UserError, match=r"instrument\.folder\.path.*nowhere"):
        lab.run(1, path=lab.folder / "nowhere")


def test_real_files_of_each_vendor_are_read(lab, test_data):
    names = ["renishaw/timeseries_3.wdf", "andor/emccd_single.sif", "horiba/linescan.txt"]
    for name in names:
        shutil.copy(test_data / "files" / name, lab.folder)
    with lab.watching() as sink:
        wait_until(lambda: len(sink.of(ScanEnd)) + len(skips(sink)) == 3)
    assert {scan.name for scan in sink.of(Scan)} == {Path(name).name for name in names}


def test_the_first_ledger_format_opens_and_a_newer_or_foreign_one_is_refused(tmp_path):
    path = Path(shutil.copy(FIXTURE, tmp_path))
    with closing(Ledger(path)) as ledger:
        assert ledger.get("/data/a.wdf") == Reading("/data/a.wdf", 900, 17 * 10**17, 3, "ab12", 2)
    with ExitStack() as stack:
        database = stack.enter_context(closing(sqlite3.connect(path)))
        database.execute("PRAGMA user_version = 2")
        with pytest.raises(UserError, match="newer ramanlive"):
            Ledger(path)
        database.execute("PRAGMA application_id = 0")
        with pytest.raises(UserError, match="some other database"):
            Ledger(path)
