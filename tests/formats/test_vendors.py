"""The binary formats, on simulated files."""

import os
import struct
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import ramanlive
from acquisition.errors import UserError
from acquisition.formats import limits
from acquisition.formats.reader import ReadOptions, open_file
from tests.formats import samples
from tests.formats.samples import COUNTS, TIME_S, X, whole

BINARY = [samples.wdf, samples.sif, samples.spc, samples.labspec_binary, samples.npz]
WRITERS = [
    *BINARY,
    samples.labspec_xml,
    samples.labspec_text,
    samples.wire_text,
    samples.solis_text,
]
FLOATS = st.floats(-1e9, 1e9, width=32)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "sample.dat"  # no reader may rely on the name


def axis_of(file):
    return file.scans[0].scan.axis


@pytest.mark.parametrize("write", [*WRITERS, samples.nplab])
@settings(max_examples=8)
@given(counts=arrays(float, (5, len(X)), elements=FLOATS))
def test_counts_are_read_exactly_and_in_order(tmp_path_factory, write, counts):
    file = open_file(write(tmp_path_factory.mktemp("read") / "sample", counts=counts))
    assert np.array_equal(whole(file).counts, counts)
    assert write is samples.sif or np.array_equal(axis_of(file).values, X)


@pytest.mark.parametrize("write", WRITERS)
@settings(max_examples=40)
@given(data=st.data())
def test_damaged_file_is_read_or_refused_by_name(tmp_path_factory, write, data):
    path = write(tmp_path_factory.mktemp("damage") / "damaged")
    content = bytearray(path.read_bytes())
    places = st.integers(0, len(content) - 1)
    for place, byte in data.draw(st.dictionaries(places, st.integers(0, 255), max_size=4)).items():
        content[place] = byte
    kept = len(content) - data.draw(places)
    path.write_bytes(content[:kept].ljust(data.draw(st.sampled_from([0, len(content)])), b"\0"))
    try:
        file = open_file(path)
        shapes = [(whole(file).counts.shape if len(file.scans) == 1 else None)]
    except UserError as error:
        assert "damaged" in str(error)
    else:
        assert shapes[0] in (None, (file.n_frames, len(axis_of(file))))


def test_stopped_measurement_says_how_many_are_missing(path, cli):
    file = open_file(samples.wdf(path, capacity=8))
    assert (file.n_frames, file.n_missing) == (5, 3)
    assert whole(file).time_s == pytest.approx(np.arange(5))
    assert "3 never taken" in cli("info", path).stdout


@pytest.mark.parametrize("fill", [b"", b"\0"])
def test_wdf_without_its_axis_is_refused(path, fill):
    data = samples.wdf(path).read_bytes()
    path.write_bytes(data[:700] + fill * (len(data) - 700))
    with pytest.raises(UserError, match=r"sample\.dat is incomplete.*axis"):
        open_file(path)


@pytest.mark.parametrize("fill", [b"", b"\0"])
def test_sif_that_ends_early_gives_its_whole_frames(path, fill):
    data = samples.sif(path).read_bytes()
    path.write_bytes(data[:-130] + fill * 130)
    file = open_file(path)
    assert np.array_equal(whole(file).counts, COUNTS[:3])
    assert file.n_missing == 2


@pytest.mark.parametrize("cycle_s", [2000, 5000])
def test_sif_timestamps_are_unwrapped(path, cycle_s):
    time_s = np.arange(5) * (cycle_s + 0.25)
    samples.sif(path, stamps_us=(time_s * 1e6).astype(np.int64) % 2**32, cycle_s=cycle_s)
    assert whole(open_file(path)).time_s == pytest.approx(time_s)


@pytest.mark.parametrize("stamps", [[0] * 5, [0, 500_000, 1_000_000, "", ""]])
def test_sif_without_timestamps_takes_the_cycle_time(path, stamps):
    file = open_file(samples.sif(path, stamps_us=stamps))
    assert whole(file).time_s == pytest.approx(0.5 * np.arange(5))
    assert np.array_equal(whole(file).counts, COUNTS)
    assert "estimated" in file.notices[0]


@pytest.mark.parametrize("second_clock", [False, True])
def test_sif_agrees_with_sif_parser(path, second_clock):
    import sif_parser

    file = open_file(samples.sif(path, polynomial="800 0.1 1e-5 2e-9", second_clock=second_clock))
    counts, about = sif_parser.np_open(str(path))
    assert np.array_equal(whole(file).counts, counts[:, 0])
    assert axis_of(file).values == pytest.approx(sif_parser.utils.extract_calibration(about))


def test_sif_axis_follows_the_crop_and_the_binning(path):
    axis = axis_of(open_file(samples.sif(path, left=101, binning=2)))
    assert axis.values[:2] == pytest.approx([810.15, 810.35])
    assert (axis.unit, axis.laser_nm) == ("nm", None)


def test_sif_labelled_raman_shift_is_converted_with_its_laser(path):
    samples.sif(path, label="Raman shift")
    assert axis_of(open_file(path)).values[0] == pytest.approx(1e7 / 785 - 1e7 / 800.1)
    exact = axis_of(open_file(path, ReadOptions(laser_nm=784.8)))
    assert exact.values[0] == pytest.approx(1e7 / 784.8 - 1e7 / 800.1)


def test_sif_with_a_calibration_for_each_frame_gives_a_scan_for_each(path):
    text = "".join(f"Calibration data for frame {n}: {500 + n},0.1,0,0\n" for n in range(1, 6))
    file = open_file(samples.sif(path, user_text=text))
    assert [one.scan.axis.values[0] for one in file.scans] == pytest.approx(501.1 + np.arange(5))
    assert np.array_equal(whole(file).counts, COUNTS)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", ["f4", "i4", "i2"])
@pytest.mark.parametrize("listed_x", [False, True])
def test_spc_in_each_number_format(path, order, dtype, listed_x):
    file = open_file(samples.spc(path, order=order, dtype=dtype, listed_x=listed_x))
    assert np.array_equal(whole(file).counts, COUNTS)
    assert np.array_equal(axis_of(file).values, X)
    assert np.array_equal(whole(file).time_s, 1.5 * np.arange(5))


@pytest.mark.filterwarnings("ignore:Due to '_pack_':DeprecationWarning")  # in spc_io
def test_spc_agrees_with_spc_io(path):
    import spc_io

    file = open_file(samples.spc(path, dtype="i4"))
    with path.open("rb") as stream:
        theirs = [spectrum.yarray for spectrum in spc_io.SPC.from_bytes_io(stream)]
    assert np.array_equal(whole(file).counts, theirs)


def test_spc_old_layout_depth_scan_and_separate_axes(path):
    assert np.array_equal(whole(open_file(samples.old_spc(path))).counts, COUNTS[:1])
    depth = open_file(samples.spc(path, z_code=29))
    assert (depth.scans[0].scan.kind, whole(depth).coordinates[1, 0]) == ("map", 1500)
    separate = open_file(samples.spc(path, own_axes=True))
    assert [one.scan.axis.values[0] for one in separate.scans] == list(X[0] + np.arange(5))
    assert np.array_equal(whole(separate).counts, COUNTS)


@pytest.mark.parametrize("write", [samples.labspec_binary, samples.labspec_xml])
def test_labspec_series_and_stopped_map(path, write):
    series = open_file(write(path))
    assert np.array_equal(whole(series).time_s, TIME_S)
    assert (axis_of(series).unit, axis_of(series).laser_nm) == ("cm-1", 632.817)
    steps = [("X", "µm", np.array([0.0, 2, 4])), ("Y", "µm", np.array([10.0, 20]))]
    stopped = open_file(write(path, steps=steps))
    assert whole(stopped).coordinates.tolist() == [[0, 10], [2, 10], [4, 10], [0, 20], [2, 20]]
    assert (stopped.scans[0].scan.coordinate_names, stopped.n_missing) == (("x_um", "y_um"), 1)


def test_nplab_particles_are_scans_in_numerical_order(path):
    with h5py.File(samples.nplab(path, particles=(10, 2, 1)), "a") as file:
        run = file["ParticleScannerScan_0"]
        run["Tiles/tile_0"] = np.zeros((20, 20, 3))
        run.create_group("Particle_3")
        del run["Particle_10/kinetic_SERS"]
        packed = run.create_dataset("Particle_10/kinetic_SERS", data=COUNTS + 10, compression=1)
        packed.attrs.update(run["Particle_1/kinetic_SERS"].attrs)
        run["Particle_1/loop"], run["Particle_2/link"] = run, h5py.SoftLink("/nowhere")
        run["Particle_4/kinetic_SERS"] = np.zeros((0, 20))
        run.create_dataset("Particle_1/z_scan", data=COUNTS).attrs["wavelengths"] = X
    file = open_file(path)
    assert [one.scan.name.rpartition("_")[2] for one in file.scans] == ["1", "2", "10"]
    assert np.array_equal(next(file.scans[2].blocks()).counts, COUNTS + 10)
    assert next(file.scans[2].blocks()).time_s == pytest.approx(0.037 * np.arange(5))
    assert file.scans[0].scan.exposure_s == 0.035


@pytest.mark.parametrize(
    ("key", "x", "unit"),
    [
        ("wavelengths", np.linspace(640, 760, 20), "nm"),
        ("wavelengths", np.linspace(2798.3, -86.1, 20), "cm-1"),
        ("wavelengths", np.linspace(600.1, 1700.3, 20), "unknown"),
        ("wavelengths", np.zeros(20), "pixel"),
        ("x_axis", np.arange(20), "pixel"),
        ("x_axis", np.linspace(640, 760, 20), "unknown"),
    ],
)
@pytest.mark.parametrize("stored", [COUNTS, COUNTS.T, COUNTS[:, None]], ids=["plain", "T", "3d"])
def test_nplab_axis_is_not_taken_on_trust(path, key, x, unit, stored):
    with h5py.File(path, "w") as file:
        file.create_dataset("AndorData/Andor_data", data=stored).attrs[key] = x
    assert axis_of(open_file(path)).unit == unit
    assert np.array_equal(whole(open_file(path)).counts, COUNTS)


def test_nplab_scan_takes_what_it_lacks_from_its_group(path):
    with h5py.File(path, "w") as file:
        file.create_group("run").attrs.update(wavenumbers=X, Exposure=2)
        file.create_dataset("run/SERS", data=COUNTS).attrs["Exposure"] = 3
    scan = open_file(path).scans[0].scan
    assert (scan.axis.values.tolist(), scan.exposure_s) == (X.tolist(), 3)


def test_name_that_the_code_page_lacks_is_still_printed(tmp_path):
    command = [sys.executable, "-m", "ramanlive", "info", samples.npz(tmp_path / "胞子.npz")]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert rb"\u80de\u5b50.npz" in printed


def test_half_written_hdf5_is_refused(path):
    path.write_bytes(samples.nplab(path).read_bytes()[:3000])
    with pytest.raises(UserError, match="incomplete"):
        open_file(path)


def test_npz_is_in_cm1_unless_it_says_otherwise(path):
    assert axis_of(open_file(samples.npz(path))).unit == "cm-1"
    assert axis_of(open_file(path, ReadOptions(x_unit="nm"))).unit == "nm"
    file = open_file(samples.npz(path, x_unit="nm", laser_nm=633, time_s=TIME_S))
    assert (axis_of(file).unit, axis_of(file).laser_nm) == ("nm", 633)
    assert np.array_equal(whole(file).time_s, TIME_S)
    with pytest.raises(UserError, match="states that its x axis is in nm"):
        open_file(path, ReadOptions(x_unit="cm-1"))


@pytest.mark.parametrize("stored", [COUNTS.T, np.asfortranarray(COUNTS), COUNTS.astype(">i4")])
def test_npz_in_any_order_reads_the_same(path, stored):
    assert np.array_equal(whole(open_file(samples.npz(path, counts=stored))).counts, COUNTS)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"counts": COUNTS.astype(object)}, "Python objects"),
        ({"counts": COUNTS[:, 1:]}, "has 20 points"),
        ({"counts": COUNTS[:0]}, "no spectra"),
        ({"time_s": TIME_S[1:]}, "`time_s` should hold 5"),
        ({"x": X * np.nan}, "x axis"),
    ],
)
def test_wrong_npz_is_explained(path, arrays, message):
    with pytest.raises(UserError, match=message):
        open_file(samples.npz(path, **arrays))


def test_sizes_past_the_limits_are_refused_before_allocating(path, monkeypatch):
    data = bytearray(samples.spc(path).read_bytes())
    struct.pack_into("<I", data, 4, 2**31)
    path.write_bytes(data)
    with pytest.raises(UserError, match="The limits are"):
        open_file(path)
    with zipfile.ZipFile(path, "w") as archive:
        for name, shape in [("x", (20,)), ("spectra", (10**12, 20))]:
            with archive.open(f"{name}.npy", "w") as stream:
                header = {"descr": "<f8", "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(stream, header)
    with pytest.raises(UserError, match="The limits are"):
        open_file(path)
    monkeypatch.setattr(limits, "MAX_LOADED_BYTES", 100)
    with pytest.raises(UserError, match="the limit for a file of its kind"):
        open_file(samples.solis_text(path))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        (b"", "empty"),
        (b"NGSNextGen\1\0", "as .txt in LabSpec"),
        (b"\x89PNG\r\n", "an image"),
        (b"\7\0\1\2" * 50, "not a kind of file"),
        (b"Dear colleague,\nsee you at 5.\n", "no table of numbers"),
    ],
)
def test_wrong_file_gets_a_short_message(cli, path, content, message):
    if content is not None:
        path.write_bytes(content)
    outcome = cli("info", path, "--json")
    assert (outcome.exit_code, outcome.stdout) == (1, "")
    assert message in outcome.stderr
    assert path.name in outcome.stderr


def _compressed_npz(path, x, counts):
    with path.open("wb") as file:
        np.savez_compressed(file, x=x, spectra=counts)


def _chunked_images(path, x, counts):
    with h5py.File(path, "w") as file:
        images = counts.reshape(-1, 3, len(x))
        file.create_dataset("SERS", data=images, compression="gzip").attrs["wavenumbers"] = x


@pytest.mark.parametrize(
    "write",
    [samples.wdf, samples.spc, samples.npz, samples.nplab, _compressed_npz, _chunked_images],
)
def test_frames_are_read_from_the_middle_without_those_before(path, write, monkeypatch):
    monkeypatch.setattr("acquisition.formats.blocks.BLOCK_POINTS", 4 * len(X))
    counts = np.arange(12 * len(X), dtype="f4").reshape(12, -1)
    write(path, X, counts)
    spectra = ramanlive.read(path)
    for start, stop in ((0, 12), (4, 11), (11, 99), (5, 5), (7, 2), (12, 12)):
        assert np.array_equal(spectra.frames(start, stop), counts[start:stop])
    assert sum(map(len, spectra.file.scans[0].seek(range(4, 11)))) == 7
