import inspect

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import ramanlive
from acquisition.axis import Axis, wavelength_nm
from acquisition.items import Frames, Gap, Label, Note, RunEnd, Scan
from tests.batch.inputs import (
    AXIS,
    N_FRAMES,
    TABLES,
    TIME_S,
    csv_texts,
    frames,
    record,
    save_nplab,
    save_npz,
    simulated,
    table,
)


@pytest.fixture(scope="module")
def analysis():
    return ramanlive.analyze(frames().counts, AXIS.values, TIME_S)


def test_read_gives_arrays_axis_times_and_metadata(tmp_path):
    night = ramanlive.read(save_nplab(tmp_path / "night.h5", [0, 1]))
    counts = np.concatenate([frames(0).counts, frames(1).counts])
    assert np.array_equal(night.spectra, counts) and night.spectra.dtype == counts.dtype
    assert np.array_equal(night.frames(490, 510), counts[490:510])
    assert np.array_equal(np.concatenate(list(night.blocks())), counts)
    assert np.array_equal(night.x, AXIS.values) and night.x_unit == "cm-1"
    assert np.allclose(night.time_s, np.tile(TIME_S, 2))
    assert night.metadata["cycle_time"] == 0.04 and "name" not in night.metadata
    assert night.scans[1].metadata["name"].endswith("Particle_1")
    assert np.array_equal(night.scans[1].spectra, frames(1).counts)
    assert night.notes.empty
    with pytest.raises(ramanlive.UserError, match="not a recording"):
        _ = night.results


def test_read_gives_a_recordings_notes_labels_gaps_and_coordinates(tmp_path):
    counts, short_axis = frames().counts, Axis(np.arange(3.0), "pixel")
    places = np.array([[1.0, 2.0], [3.0, 4.0]])
    items = [
        Scan(AXIS),
        frames()[:10],
        Note("marker", "trapped"),
        Gap(3, "overflow"),
        frames()[10:15],
        Scan(short_axis, "map", coordinate_names=("x_um", "y_um")),
        Frames(np.full((2, 3), 0.5), np.zeros(2), places),
        Label("spore", 4, counts[4], Scan(AXIS)),
        RunEnd(),
    ]
    run = ramanlive.read(record(tmp_path / "run", items))
    assert run.notes[["frame", "kind", "text"]].values.tolist() == [[10, "marker", "trapped"]]
    assert run.labels[["scan", "frame", "text"]].values.tolist() == [[0, 4, "spore"]]
    assert run.gaps[["frame", "n_lost"]].values.tolist() == [[10, 3]] and run.n_missing == 3
    assert np.array_equal(run.frames(8, 12), counts[8:12])
    assert run.scans[1].spectra.tolist() == [[0.5] * 3] * 2
    assert run.scans[1].coordinates["y_um"].tolist() == [2, 4]
    assert np.isnan(run.coordinates["x_um"][:15]).all()
    assert run.scans[1].labels.empty and run.settings["tracking"]["enabled"]
    with pytest.raises(ramanlive.UserError, match="differ in axis"):
        _ = run.spectra


def test_arrays_files_and_the_command_give_the_same_tables(analysis, analyze, tmp_path, out):
    path = save_npz(tmp_path / "scan.npz")
    analyze(path)
    (listed,) = ramanlive.analyze([path], out=tmp_path / "listed", report=False)
    for other in (ramanlive.analyze(path), ramanlive.analyze(ramanlive.read(path)), listed):
        assert all(getattr(other, name).equals(getattr(analysis, name)) for name in TABLES)
    for name in TABLES:
        written = table(out / "scan", name)
        pd.testing.assert_frame_equal(getattr(analysis, name), written, check_dtype=False)
    listed.save(tmp_path / "saved", report=False)
    assert csv_texts(tmp_path / "saved") == csv_texts(out / "scan")


def test_one_scan_of_a_file_keeps_its_numbers(tmp_path):
    path = save_nplab(tmp_path / "night.h5", [0, 1])
    whole, second = ramanlive.analyze(path), ramanlive.analyze(ramanlive.read(path).scans[1])
    assert second.tracks.equals(whole.tracks.query("scan == 1").reset_index(drop=True))
    with pytest.raises(ramanlive.UserError, match="`scan`"):
        whole.event_spectrum(0)


def test_an_events_spectrum_peaks_on_one_of_its_tracks(analysis):
    x, spectrum = analysis.event_spectrum(0)
    positions = analysis.tracks.query("event == 0").groupby("track")["position_cm1"].median()
    assert (positions - x[spectrum.argmax()]).abs().min() < 6


def test_the_plots_show_the_results(analysis):
    raw, _, residual, _ = analysis.plot().axes
    assert raw.images[0].get_array().shape[0] == N_FRAMES
    drawn = np.concatenate([line.get_xdata() for line in residual.lines])
    assert sorted(drawn[np.isfinite(drawn)]) == sorted(analysis.tracks["position_cm1"])
    assert analysis.plot_event().axes[-1].name == "3d"
    formed = analysis.plot_lifetimes().axes[1].lines[0].get_ydata()[-1]
    assert formed == (analysis.events["first_frame"] > 0).sum()
    assert analysis.plot_configurations().axes[0].lines
    assert len(analysis.plot_correlations().axes[0].collections[0].get_offsets()) > 1


def test_modes_apply_to_an_axis_in_nm_once_the_laser_is_known(tmp_path):
    modes = tmp_path / "modes.csv"
    modes.write_text("mode,low_cm1,high_cm1\nlow,400,1200\nhigh,1200,1750\n")
    in_nm = (frames().counts, wavelength_nm(AXIS.values, 633.0))
    with pytest.raises(ramanlive.UserError, match="laser"):
        ramanlive.analyze(*in_nm, x_unit="nm").plot_correlations(modes)
    shifted = ramanlive.analyze(*in_nm, x_unit="nm", laser_nm=633)
    assert shifted.tracks["position_cm1"].min() > 400
    states_its_laser = save_npz(tmp_path / "nm.npz", x=in_nm[1], x_unit="nm", laser_nm=633)
    unshifted = ramanlive.analyze(states_its_laser)
    cells = unshifted.plot_correlations(modes).axes[0].texts
    assert sum(int(count.get_text()) for count in cells) >= len(unshifted.correlations) > 0


def test_a_descending_axis_is_drawn_ascending():
    counts = frames().counts[:50]
    forward, backward = (
        ramanlive.analyze(counts[:, ::step], AXIS.values[::step]).plot().axes[0].images[0]
        for step in (1, -1)
    )
    assert np.array_equal(forward.get_array(), backward.get_array())


@pytest.mark.parametrize(
    ("arguments", "options", "remedy"),
    [
        ((AXIS.values, np.ones((5, len(AXIS)))), {}, "spectra first"),
        ((np.ones((2, 3, 4)),), {}, "frames, points"),
        ((np.array([["a"]]),), {}, "real numbers"),
        ((np.ones((5, 9)), np.arange(9), np.arange(4)), {}, "time_s"),
        ((np.ones((5, 9)),), {"x_unit": "1/cm"}, "cm-1"),
        ((np.ones((5, 9)),), {"out": "results"}, "save"),
        (("missing.sif",), {}, "missing.sif"),
        (("missing.sif",), {"jobs": 2}, "`out`"),
    ],
)
def test_a_mistake_names_its_remedy(arguments, options, remedy):
    with pytest.raises(ramanlive.UserError, match=remedy):
        ramanlive.analyze(*arguments, **options)


def test_the_residual_is_the_simulated_lines_and_noise(analysis):
    residual, lines = analysis.residual(), simulated().lines
    assert residual.shape == lines.shape
    assert np.array_equal(analysis.residual(start=490), residual[490:])
    strong = lines > 0.3 * lines.max()
    assert np.median(residual[strong] / lines[strong]) == pytest.approx(1, abs=0.15)
    assert abs(np.median(residual[lines < 1])) < 3
    with pytest.raises(ramanlive.UserError, match="not tracked"):
        ramanlive.analyze(frames().counts[0], AXIS.values).residual()


@pytest.mark.parametrize("label", [float, str])
def test_a_dataframes_columns_are_its_axis(analysis, label):
    spectra = pd.DataFrame(frames().counts, TIME_S, list(map(label, AXIS.values.tolist())))
    pd.testing.assert_frame_equal(ramanlive.analyze(spectra, time_s=TIME_S).tracks, analysis.tracks)
    assert ramanlive.analyze(pd.DataFrame(frames().counts[:1])).scans["x_unit"][0] == "pixel"
    for table_, message in ((spectra.T, "table.T"), (spectra.assign(time_s=TIME_S), "time_s")):
        with pytest.raises(ramanlive.UserError, match=message):
            ramanlive.analyze(table_)


def test_pixels_cropped_from_a_dataframe_are_not_taken_for_raman_shift():
    cropped = pd.DataFrame(frames().counts[:1]).iloc[:, 100:300]
    assert ramanlive.analyze(cropped).scans["x_unit"][0] == "unknown"
    assert ramanlive.analyze(cropped, x_unit="cm-1").scans["x_unit"][0] == "cm-1"


def test_an_array_of_another_library_is_taken_as_an_array():
    class Labelled(np.ndarray):  # as those of xarray and Polars, it has no `axes`
        def to_numpy(self):
            return np.asarray(self)

    assert ramanlive.analyze(frames().counts[:1].view(Labelled)).scans["x_unit"][0] == "pixel"


def test_the_version_is_told(cli):
    assert cli("--version").stdout == f"ramanlive {ramanlive.__version__}\n"
    assert ramanlive.__version__[0].isdigit()


def test_a_plot_leaves_a_notebooks_display_switched_on(analysis, monkeypatch):
    def as_in_a_fresh_notebook(**options):
        matplotlib.interactive(True)
        return Figure(**options)

    monkeypatch.setattr("matplotlib.pyplot.figure", as_in_a_fresh_notebook)
    with matplotlib.rc_context():
        analysis.plot_lifetimes()
        assert matplotlib.is_interactive()


@pytest.mark.parametrize("name", sorted({*ramanlive.__all__} - {"UserError"}))
def test_a_notebook_can_show_every_signature(name):
    public = getattr(ramanlive, name)
    methods = [method for _, method in inspect.getmembers(public, inspect.isfunction)]
    own = [method for method in methods if getattr(method, "__module__", "") == public.__module__]
    for function in [public, *own]:
        assert inspect.signature(function).parameters
