import weakref

import numpy as np
import pytest

from acquisition.axis import Axis
from acquisition.errors import UserError
from inference.correlation.matrix import CorrelationMatrix, Range, axis_bins
from inference.correlation.modes import read_modes
from inference.correlation.results import Pair
from inference.tracking.results import Event

MODES = [Range("v42", 1070, 1110), Range("v48", 1270, 1300), Range("v49", 1290, 1340)]


def pair(label, position_a=1080.0, position_b=1280.0, first_frame=0):
    return Pair(0, 0, 1, first_frame, 200, label, 0.99, position_a, position_b)


def test_entries_are_averaged_over_scans_and_mirrored():
    matrix = CorrelationMatrix(MODES)
    for label in ("correlated", "correlated", "anticorrelated", "uncorrelated"):
        matrix.start_scan()
        matrix.add([pair(label)])
    assert matrix.counts[0, 1].tolist() == matrix.counts[1, 0].tolist() == [2, 1, 1]
    assert matrix.mean_sign[0, 1] == 0.25
    assert np.isnan(matrix.mean_sign[0, 2])


def test_a_later_report_replaces_an_entry_and_a_change_of_sign_adds_one():
    matrix = CorrelationMatrix(MODES)
    matrix.add([pair("uncorrelated", position_b=1330)])
    matrix.add([pair("correlated"), pair("anticorrelated", first_frame=100)])
    matrix.add([pair("correlated")], [Event(0, 0, 200, 2, closed=True)])
    assert matrix.counts[0, 1].tolist() == [1, 1, 0]
    assert matrix.n_pairs.sum() == 4


def test_an_event_that_never_closes_keeps_only_its_recent_pairs():
    matrix, given = CorrelationMatrix(MODES), weakref.WeakSet()
    for frame in range(0, 30_000, 100):
        lasting = Pair(0, 0, 1, 0, frame, "correlated", 0.99, 1080, 1280)
        brief = Pair(0, 0, frame + 2, frame, frame, "anticorrelated", 0.99, 1080, 1280)
        given |= {lasting, brief}
        matrix.add([lasting, brief])
    assert matrix.counts[0, 1].tolist() == [1, 300, 0]
    assert len(given) < 30


def test_a_line_goes_to_the_nearest_mode_that_holds_it():
    matrix = CorrelationMatrix(MODES)
    matrix.add_final(
        np.array([1295, 1305, 1500, 1075]), np.full(4, 1080), np.array(["correlated"] * 4)
    )
    assert matrix.n_pairs[0].tolist() == [1, 1, 1]
    assert matrix.n_outside == 1


@pytest.mark.parametrize("unit", ["cm-1", "nm", "pixel"])
def test_bins_cover_a_descending_axis(unit):
    values = np.linspace(1804.5, -86, 2500)
    matrix = CorrelationMatrix(axis_bins(Axis(values, unit)))
    matrix.add_final(values, np.full(2500, 3.0), np.full(2500, "anticorrelated"))
    assert matrix.n_outside == 0
    assert np.triu(matrix.counts[..., 1]).sum() == 2500


@pytest.mark.parametrize(
    "text",
    [
        "mode,low_cm1,high_cm1\nv42,1070,1110\nv48,1270,1300\nv49,1290,1340\n",
        "BPT\n\nName;From (cm-1);To (cm-1)\r\nv49;1340,0;1290,0\r\nv42;1070;1110\r\nv48;1270;1300",
        "v42\t1070\t1110\nv48\t1270\t1300\nv49\t1290\t1340\n",
    ],
)
def test_a_table_of_modes_is_read_as_people_save_it(tmp_path, text):
    (tmp_path / "modes.csv").write_text(text, encoding="utf-8-sig", newline="")
    assert read_modes(tmp_path / "modes.csv") == MODES


@pytest.mark.parametrize(
    ("row", "message"),
    [("a,5,6", "listed twice"), ("b,5,5", "no width"), ("b,high,5", "Give a number")],
)
def test_a_wrong_mode_is_named_by_its_line(tmp_path, row, message):
    (tmp_path / "modes.csv").write_text(f"mode,low,high\na,1,2\n{row}\n", encoding="utf-8")
    with pytest.raises(UserError, match=f"line 3: .*{message}"):
        read_modes(tmp_path / "modes.csv")
