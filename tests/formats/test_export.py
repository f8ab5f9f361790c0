import csv
import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from acquisition.axis import Axis
from acquisition.errors import UserError
from acquisition.export.csv import open_csv, write_csv
from acquisition.export.spectra import export_spectra
from acquisition.formats import blocks
from acquisition.formats.reader import open_file
from acquisition.items import Frames, Gap, Note, RunEnd, Scan, join_frames
from tests.formats import samples
from tests.formats.samples import COUNTS, TIME_S, X, whole
from tests.recording.test_recording import new_recorder

FIXTURES = Path(__file__).parents[1] / "fixtures" / "v1"
SUFFIXES = [".npz", ".csv", ".h5"]
FORMULA = '=HYPERLINK("x"),\n2'
SHIFT, OTHER = Axis(X, "cm-1", 633.0), Axis(X[:7] + 200, "nm")


@pytest.fixture
def recording(tmp_path):
    """Its axis and its type of counts change, and one scan has no frames."""
    with new_recorder(tmp_path / "run") as recorder:
        for item in (
            Scan(SHIFT, name=FORMULA, exposure_s=0.5, dark=COUNTS[0], metadata={"a/b": 1}),
            Frames(COUNTS[:2].astype(np.uint16), TIME_S[:2]),
            Note("marker", "@home"),
            Gap(3, "overflow"),
            Frames(COUNTS[2:].astype(np.uint16), TIME_S[2:]),
            Scan(OTHER, calibrated_axis=Axis(X[:7], "cm-1", 532.0)),
            Frames(COUNTS[:2, :7].astype(np.int32), TIME_S[:2]),
            Scan(SHIFT, name="skipped"),
            Note("skip", "no signal"),
            Scan(SHIFT, kind="map", coordinate_names=("x_um",)),
            Frames(COUNTS + 0.1, TIME_S * np.nan, TIME_S[:, None]),
        ):
            recorder.emit(item)
        recorder.emit(recorder.label("spore", 1))
        recorder.emit(RunEnd())
    return tmp_path / "run"


def csv_rows(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.reader(stream))


def assert_same_frames(ours, theirs):
    first, second = (whole_scan(stored) for stored in (ours, theirs))
    assert ours.scan.best_axis == theirs.scan.best_axis
    assert (ours.scan.kind, ours.scan.coordinate_names) == (
        theirs.scan.kind,
        theirs.scan.coordinate_names,
    )
    for name in ("counts", "time_s", "coordinates"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))


def whole_scan(stored):
    return join_frames(list(stored.blocks()))


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("write", [samples.wdf, samples.wire_text, samples.sif, samples.nplab])
def test_export_reads_back_exactly(cli, tmp_path, monkeypatch, write, suffix):
    monkeypatch.setattr(blocks, "BLOCK_POINTS", 2 * len(X))
    source, out = write(tmp_path / "in", counts=COUNTS / 7), tmp_path / "new" / f"out{suffix}"
    assert json.loads(cli("export", source, out, "--json").stdout) == {"files": [str(out)]}
    assert_same_frames(open_file(out).scans[0], open_file(source).scans[0])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_recording_whose_axis_changes_loses_nothing(recording, tmp_path, suffix):
    original = open_file(recording)
    written = export_spectra(original, tmp_path / f"out{suffix}")
    scans = [stored for path in written[:2] for stored in open_file(path).scans]
    order = [0, 3, 1] if suffix == ".csv" else [0, 1, 3]
    for stored, index in zip(scans, order, strict=True):
        assert_same_frames(stored, original.scans[index])
    assert scans[0].scan.name == FORMULA
    if suffix != ".csv":
        assert np.array_equal(scans[0].scan.dark, COUNTS[0])
        assert (scans[1].scan.axis, scans[0].scan.metadata) == (OTHER, {"a/b": 1})
        assert open_file(written[0]).n_missing == 3


def test_npz_has_plain_arrays(recording, tmp_path):
    export_spectra(open_file(recording), tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as out:
        assert np.array_equal(out["spectra"], [*COUNTS, *COUNTS + 0.1])
        assert out["frame"].tolist() == [0, 1, 2, 3, 4, 7, 8, 9, 10, 11]
        assert np.array_equal(out["coordinates"][5:, 0], TIME_S)
        assert (out["x_unit"], out["laser_nm"], out["spectra_2"].shape) == ("cm-1", 633, (2, 7))


def test_nexus_has_axes_metadata_and_notes(recording, tmp_path):
    chunks = [
        {"n": np.arange(2), "label": np.full(2, np.nan)},
        {"n": np.array([np.nan]), "label": np.array(["a"])},
    ]
    export_spectra(open_file(recording), tmp_path / "out.h5", lambda: {"table": iter(chunks)})
    with h5py.File(tmp_path / "out.h5") as file:
        entry = file[file.attrs["default"]]
        data = entry[entry.attrs["default"]]
        assert (entry.attrs["NX_class"], data.attrs["NX_class"]) == ("NXentry", "NXdata")
        assert data[data.attrs["signal"]].shape == tuple(len(data[a]) for a in data.attrs["axes"])
        assert (data["x"].attrs["units"], data["metadata"].attrs["exposure_s"]) == ("1/cm", 0.5)
        notes = dict(zip(entry["notes/text"].asstr(), entry["notes/frame"], strict=True))
        assert notes.items() >= {"@home": 2, "overflow": 2, "no signal": 7, "spore": 1}.items()
        np.testing.assert_array_equal(entry["results/table/n"], [0, 1, np.nan])
        assert list(entry["results/table/label"].asstr()) == ["", "", "a"]


def test_results_of_a_live_run_are_in_both_exports(service, cli, tmp_path):
    service("demo", "--rate", "max", "--frames", 400, recording=tmp_path / "live").summary()
    outcome = cli("export", tmp_path / "live", tmp_path / "all.h5", "--results", tmp_path / "csv")
    assert outcome.exit_code == 0, outcome.stderr
    header, *rows = csv_rows(tmp_path / "csv" / "tracks.csv")
    with h5py.File(tmp_path / "all.h5") as file:
        stored = file["entry/results/tracks/position_cm1"][()].tolist()
        assert "tracking" in json.loads(file["entry/settings/data"][()])
    assert stored == [float(row[header.index("position_cm1")]) for row in rows] != []


def test_users_text_in_an_export_is_no_formula(recording, tmp_path):
    spectra, _, notes = export_spectra(open_file(recording), tmp_path / "out.csv")
    assert csv_rows(spectra)[1][1] == "'" + FORMULA
    assert csv_rows(notes)[1][:4] == ["0", "2", "marker", "'@home"]


@given(text=st.text("=+-@'\t\r\n ,;\"a1", min_size=1, max_size=6))
def test_no_cell_starts_a_formula(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "formula.csv"
    write_csv(path, [text, "n"], [[text, -1.5]])
    for cell, _ in csv_rows(path):
        assert cell in (text, "'" + text)
        assert not cell.lstrip().startswith(tuple("=+-@"))
    assert csv_rows(path)[1][1] == "-1.5"


@given(values=arrays(st.sampled_from(["f8", "f4", "i8"]), (3, 2)), as_block=st.booleans())
def test_numbers_keep_every_digit(tmp_path_factory, values, as_block):
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    with open_csv(path, "ab") as writer:
        writer.write_columns([values] if as_block else list(values.T))
    read = [[float(cell or "nan") for cell in row] for row in csv_rows(path)[1:]]
    np.testing.assert_array_equal(read, values.astype(float))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_export_replaces_only_an_earlier_export(cli, tmp_path, suffix):
    source, raw = samples.npz(tmp_path / f"in{suffix}"), samples.nplab(tmp_path / f"raw{suffix}")
    before, out = (source.read_bytes(), raw.read_bytes()), tmp_path / f"out{suffix}"
    codes = [cli("export", source, target).exit_code for target in (source, raw, out, out)]
    assert codes == [1, 1, 0, 0]
    assert cli("export", out, out).exit_code == 1
    assert (source.read_bytes(), raw.read_bytes()) == before


def test_failed_export_leaves_no_file(tmp_path):
    file = open_file(samples.wdf(tmp_path / "in.wdf"))
    file.path.write_bytes(b"")
    with pytest.raises(UserError, match="incomplete"):
        export_spectra(file, tmp_path / "out.npz")
    assert list(tmp_path.iterdir()) == [file.path]


@pytest.mark.parametrize(("arguments", "message"), [([], "--results"), (["a.xlsx"], ".npz, .csv")])
def test_export_without_a_known_output_names_the_choices(cli, recording, arguments, message):
    assert message in cli("export", recording, *arguments).stderr


def test_info_describes_the_most_used_axis(cli, recording):
    expected = {"n_spectra": 12, "n_points": 20, "x_unit": "cm-1", "laser_nm": 633, "n_axes": 2}
    expected |= {"x_min": X[0], "x_max": X[-1], "n_missing": 3}
    assert json.loads(cli("info", recording, "--json").stdout).items() >= expected.items()


@pytest.mark.parametrize("suffix", [".npz", ".h5"])
def test_first_export_format_still_opens(suffix):
    file = open_file(FIXTURES / f"export{suffix}")
    assert file.scans[0].scan.axis.values[[0, -1]].tolist() == [400.25, 466.75]
    assert whole(file).time_s.tolist() == [0, 1, 2, 3, 4]
    assert whole(file).counts.sum() == 466863


def test_export_from_a_newer_release_is_refused(tmp_path):
    path = Path(shutil.copy(FIXTURES / "export.h5", tmp_path))
    with h5py.File(path, "a") as file:
        file["entry/contents/data"][()] = '{"format": "ramanlive export", "version": 2}'
    with pytest.raises(UserError, match="Upgrade"):
        open_file(path)
