"""Real files from each vendor, against values that independent readers agreed on."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from acquisition.errors import UserError
from acquisition.formats.reader import open_file
from tests.formats.samples import whole

FILES = Path(os.environ.get("RAMANLIVE_TEST_DATA", "")) / "files"
LISTING = FILES / "expected.json"
EXPECTED = json.loads(LISTING.read_bytes()) if LISTING.exists() else {}
EXPECTED = EXPECTED.get("files", EXPECTED)
REFUSED = {"horiba/linescan.ngc": "as .txt", "other/shimadzu_not_galactic.spc": "Shimadzu"}
READABLE = [name for name in EXPECTED if name not in REFUSED]

pytestmark = pytest.mark.usefixtures("test_data")


@pytest.mark.parametrize("name", READABLE)
def test_file_gives_the_expected_values(name):
    expected, file = EXPECTED[name], open_file(FILES / name)
    axis, frames = file.scans[0].scan.axis, whole(file)
    assert frames.counts.shape == (expected["n_spectra"], expected["n_points"])
    assert axis.unit in (expected["x_unit"], expected["x_unit_stored"] or "unknown")
    assert axis.values.min() == pytest.approx(expected["x_min"], abs=0.01)
    assert axis.values.max() == pytest.approx(expected["x_max"], abs=0.01)
    assert (axis.values[0] < axis.values[-1]) == (expected["x_order"] == "ascending")
    assert axis.laser_nm == pytest.approx(expected["laser_nm"], abs=0.01)
    first = expected.get("first_nonzero") or {
        "index": 0,
        "sum": expected["first_sum"],
        "x_at_max": expected["first_x_at_max"],
    }
    counts = frames.counts[first["index"]]
    assert counts.sum(dtype=float) == pytest.approx(first["sum"], rel=1e-5)
    assert axis.values[counts.argmax()] == pytest.approx(first["x_at_max"], abs=0.01)
    assert file.n_missing == expected.get("n_spectra_planned", len(frames)) - len(frames)
    if expected.get("time_span_s"):
        assert np.ptp(frames.time_s) == pytest.approx(expected["time_span_s"], abs=0.01)


@pytest.mark.parametrize("name", REFUSED)
def test_unreadable_format_is_named_with_advice(name):
    with pytest.raises(UserError, match=REFUSED[name]):
        open_file(FILES / name)


@pytest.mark.parametrize(
    ("name", "kind", "coordinates"),
    [
        ("renishaw/calcite_785.wdf", "single", ()),
        ("renishaw/timeseries_3.wdf", "series", ()),
        ("renishaw/line_235.wdf", "map", ("x_um", "y_um")),
        ("renishaw/laser_timeseries.txt", "series", ()),
        ("andor/kinetic_raman_785.sif", "series", ()),
        ("andor/cropped_image.sif", "map", ("row",)),
        ("andor/cropped_image.asc", "map", ("row",)),
        ("horiba/map_72.l6m", "map", ("x_um", "y_um")),
        ("horiba/map_bare.txt", "map", ("x_um", "y_um")),
        ("horiba/linescan.txt", "map", ("y_um",)),
        ("horiba/stopped_series.txt", "series", ()),
        ("horiba/labram_1.spc", "map", ("z",)),
    ],
)
def test_maps_are_told_from_series(name, kind, coordinates):
    scan = open_file(FILES / name).scans[0].scan
    assert (scan.kind, scan.coordinate_names) == (kind, coordinates)


@pytest.mark.parametrize("name", ["calcite_785", "interrupted_map", "line_235", "streamline_map"])
def test_wdf_agrees_with_renishaws_reader(name):
    import wdf

    path = FILES / "renishaw" / f"{name}.wdf"
    file = open_file(path)
    frames = whole(file)
    with wdf.Wdf(str(path)) as theirs:
        assert np.array_equal(frames.counts[-1], theirs[len(frames) - 1])
        settings = theirs.get_section_properties(wdf.WdfBlockId.MEASUREMENT, -1)
        exposure_ms = settings.items["NamedItems"].value.items["Scan"].value.items["Exposure Time"]
        assert file.scans[0].scan.exposure_s == exposure_ms.value / 1000
        if frames.coordinates is not None:
            y_um = theirs.origins[wdf.WdfDataType.Spatial_Y][: len(frames)]
            assert np.array_equal(frames.coordinates[:, 1], y_um)


def test_neighbours_in_a_labspec_map_have_similar_spectra():
    frames = whole(open_file(FILES / "horiba/map_72.l6m"))
    shapes = frames.counts / frames.counts.sum(axis=1, keepdims=True)
    x_um = frames.coordinates[:, 0]
    # The sample changes along X only, so a wrong order of points would mix the columns up.
    spread = np.mean([shapes[x_um == value].std(axis=0) for value in np.unique(x_um)])
    assert spread < 0.5 * shapes.std(axis=0).mean()


def test_missing_timestamps_are_estimated_and_said_to_be():
    file = open_file(FILES / "andor/kinetic_no_timestamps.sif")
    assert np.diff(whole(file).time_s) == pytest.approx(3.0221)
    assert "estimated" in file.notices[0]


@pytest.mark.parametrize("name", [name for name in READABLE if name[-3:] not in "txt asc csv"])
@pytest.mark.parametrize("fill", [b"", b"\0"], ids=["cut", "zeroed"])
def test_half_written_file_is_refused_or_gives_only_true_frames(name, fill, tmp_path):
    data, truth = (FILES / name).read_bytes(), open_file(FILES / name)
    path = tmp_path / Path(name).name
    for size in (3, 100, 1000, len(data) // 2, len(data) * 9 // 10):
        path.write_bytes(data[:size] + fill * (len(data) - size))
        try:
            file = open_file(path)
        except UserError as error:
            assert path.name in str(error)
            continue
        assert np.array_equal(file.scans[0].scan.axis.values, truth.scans[0].scan.axis.values)
        assert np.array_equal(whole(file).counts, whole(truth).counts[: file.n_frames])
        assert file.n_frames + file.n_missing == truth.n_frames + truth.n_missing
