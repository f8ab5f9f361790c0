"""The fold, on results that are made by hand."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acquisition.axis import Axis
from acquisition.items import Scan
from inference.configurations.results import EventSpectrum
from inference.correlation.results import Pair
from inference.models.results import BandTrace, Classified, Regressed
from inference.results import Results, StepOutput
from inference.tracking.results import PEAK, Event
from ramanlive.batch import folding
from ramanlive.batch.columns import joined
from ramanlive.batch.events import Kinetics
from ramanlive.batch.part import Part, PartWriter
from ramanlive.batch.tables import Tables


def scan_in(unit, **fields):
    return Scan(Axis(np.arange(4.0), unit), **fields)


def block(first, n_frames, peaks=(), **fields):
    """`peaks` are (frame, track, position)."""
    rows = [(frame, frame / 2, 0, track, position, 10, 8, 5) for frame, track, position in peaks]
    time_s = np.arange(first, first + n_frames) / 2
    flags, noise = np.zeros(n_frames, np.uint8), np.ones(n_frames, np.float32)
    return Results(time_s, flags, noise=noise, peaks=np.array(rows, PEAK), **fields)


def folded(*scans, coordinates=None):
    file, first_frame = io.BytesIO(), 0
    with PartWriter(file) as part:
        for number, (scan, stream) in enumerate(scans):
            folder = folding.ScanFolder(part, number, scan, first_frame)
            folder.locate(coordinates)
            for results in stream:
                folder.add(results)
                first_frame += len(results)
            folder.finish()
    return Tables([Part(file.getvalue())])


def lines(tables, name, folder):
    tables.write_csv(folder)
    return (folder / f"{name}.csv").read_text(encoding="utf-8").splitlines()


def cells(tables, name, folder):
    header, *rows = (line.split(",") for line in lines(tables, name, folder))
    return {column: [row[i] for row in rows] for i, column in enumerate(header)}


@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 3)), unique=True, min_size=1),
    st.integers(1, 6),
)
def test_peaks_come_out_in_frame_order_however_late_they_were_reported(peaks, chunk_rows):
    stream = [block(0, 10), *(block(10, 0, [(*peak, 1.0)]) for peak in peaks)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(folding, "CHUNK_ROWS", chunk_rows)
        rows = joined(list(folded((scan_in("cm-1"), stream)).chunks("tracks")))
    assert list(zip(rows["frame"], rows["track"], strict=True)) == sorted(peaks)


@pytest.mark.parametrize("chunk_rows", [1, 1000])
def test_a_later_report_replaces_an_earlier_one(monkeypatch, tmp_path, chunk_rows):
    def pair(first_frame, last_frame, label):
        return Pair(0, 0, 1, first_frame, last_frame, label, 0.75, 1000.5, 1200.5)

    def spectrum(height, configuration):
        return EventSpectrum(0, np.full(4, height, np.float32), configuration, 2)

    monkeypatch.setattr(folding, "CHUNK_ROWS", chunk_rows)
    stream = [
        block(0, 2, events=[Event(0, 1, 1, 1, False)], pairs=[pair(1, 1, "uncorrelated")]),
        block(2, 2, pairs=[pair(4, 5, "anticorrelated")], event_spectra=[spectrum(1, None)]),
        block(4, 2, pairs=[pair(1, 3, "correlated")], event_spectra=[spectrum(2, 3)]),
        block(6, 0, events=[Event(0, 1, 4, 2, True), Event(1, 5, 5, 1, True)]),
    ]
    tables = folded((scan_in("cm-1"), stream))
    assert lines(tables, "events", tmp_path)[0].startswith(
        "scan,event,first_frame,last_frame,n_tracks,"
    )
    events = cells(tables, "events", tmp_path)
    assert (events["last_frame"], events["configuration"]) == (["4", "5"], ["3", ""])
    assert list(map(float, events["duration_s"])) == [2.0, 0.5]
    assert [line.split(",")[:8] for line in lines(tables, "correlations", tmp_path)] == [
        ["scan", "event", "track_a", "track_b", "first_frame", "last_frame", "label", "confidence"],
        ["0", "0", "0", "1", "1", "3", "correlated", "0.75"],
        ["0", "0", "0", "1", "4", "5", "anticorrelated", "0.75"],
    ]
    assert tables.scans[0].whole("event_spectra")["spectrum"].tolist() == [[2, 2, 2, 2]]


def test_scans_in_different_units_fill_different_columns(tmp_path):
    calibrated = scan_in("pixel", calibrated_axis=Axis(np.arange(4.0), "cm-1"))
    tables = folded(
        (scan_in("pixel"), [block(0, 3, [(1, 0, 2.5)])]),
        (calibrated, [block(0, 3, [(5, 0, 1001.5)])]),
    )
    tracks = cells(tables, "tracks", tmp_path)
    assert (tracks["position_px"], tracks["position_cm1"]) == (["2.5", ""], ["", "1001.5"])
    assert (tracks["frame"], tracks["frame_in_scan"]) == (["1", "5"], ["1", "2"])


def test_an_empty_table_still_names_the_right_unit(tmp_path):
    assert lines(folded((scan_in("nm"), [block(0, 3)])), "tracks", tmp_path) == [
        "scan,frame,time_s,event,track,position_nm,height,fwhm_nm,snr,frame_in_scan"
    ]
    assert not (tmp_path / "predictions.csv").exists()


def test_tiny_values_keep_their_digits(tmp_path):
    tracks = cells(
        folded((scan_in("unknown"), [block(0, 1, [(0, 0, 6.5432e-7)])])), "tracks", tmp_path
    )
    assert float(tracks["position_x"][0]) == 6.5432e-7


def test_models_bands_and_steps_give_a_row_for_each_frame(tmp_path):
    one, yes = np.ones(1), np.ones(1, bool)
    first = block(
        0,
        1,
        classified=[Classified("kind", 1, ["a", "=cmd()"], np.array([1]), one / 2, ~yes)],
        regressed=[Regressed("sugar", 1, "g/L", one * 2.5, one * 1.5, one * 3.5, yes)],
        bands=[BandTrace("DPA", one * 7.5, yes)],
        steps=[StepOutput("own", {"a": one / 4})],
    )
    second = block(1, 1, steps=[StepOutput("own", {"b": one / 8})])
    tables = folded(
        (scan_in("cm-1", kind="map", coordinate_names=("x_um",)), [first, second]),
        coordinates=np.array([[0.5], [1.5]]),
    )
    predictions = cells(tables, "predictions", tmp_path)
    assert predictions["kind_prediction"] == ["'=cmd()"]
    assert (predictions["sugar_high"], predictions["sugar_unknown"]) == (["3.5"], ["true"])
    assert cells(tables, "bands", tmp_path)["DPA_value"] == ["7.5"]
    steps = cells(tables, "steps", tmp_path)
    assert (steps["own_a"], steps["own_b"]) == (["0.25", ""], ["", "0.125"])
    assert steps["x_um"] == ["0.5", "1.5"]


def test_the_median_lifetime_allows_for_events_that_outlive_their_scan():
    def median(is_cut_short):
        lifetimes = np.array([1.0, 2, 3, 4, 5])
        return Kinetics(
            True, 60, lifetimes, np.array(is_cut_short, bool), lifetimes
        ).median_lifetime()

    assert median([0, 0, 0, 0, 0]) == 3
    assert median([1, 1, 0, 0, 0]) == 4
    assert np.isnan(median([0, 1, 1, 1, 1]))
