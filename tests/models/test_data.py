import os
from contextlib import closing

import numpy as np
import pytest

from acquisition.errors import UserError
from acquisition.items import Frames, Scan, ScanEnd
from acquisition.journal import create_journal
from acquisition.recorder import Recorder
from acquisition.recording import FRAMES_FILE
from inference.preprocessing.despike import despike
from ramanlive.learning.data.dataset import read_dataset
from ramanlive.learning.data.rows import DataOptions
from tests.models.support import dna, labels_of, save_npz, spores

SMALL = spores()[np.r_[0:10, 25:35]]  # two of each species, in each of two batches
X, LABELS = SMALL.axis.values, labels_of(SMALL)


def read(path, task="classifier", **options):
    return read_dataset(path, task, DataOptions(**options))


def write_spectrum(path, counts, x=X):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, np.column_stack([x, counts])[::-1], delimiter="\t", header="Wave\tIntensity")
    return path


def class_folders(folder):
    return [
        write_spectrum(folder / LABELS[n] / f"day {SMALL.groups[n]}" / f"{n}.txt", counts)
        for n, counts in enumerate(SMALL.spectra)
    ]


def write_table(path, rows, separator=",", encoding="utf-8"):
    lines = [separator.join(map(str, row)) for row in rows]
    path.write_text("\r\n".join(lines), encoding=encoding, newline="")
    return path


def wide_rows():
    body = zip(LABELS, SMALL.groups, SMALL.spectra, strict=True)
    return [["Class", "Batch", *X], *([label, batch, *counts] for label, batch, counts in body)]


def assert_is_small(data):
    samples = data.samples
    order, expected = (np.argsort(each.spectra.sum(axis=1)) for each in (samples, SMALL))
    np.testing.assert_allclose(samples.spectra[order], despike(SMALL.spectra)[expected], rtol=1e-5)
    assert labels_of(samples)[order].tolist() == LABELS[expected].tolist()
    assert samples.groups[order].tolist() == SMALL.groups[expected].tolist()
    assert len(data.batch_names) == 2


def test_a_folder_per_class_with_batches_inside(tmp_path):
    class_folders(tmp_path)
    (tmp_path / LABELS[0] / "README.txt").write_text("Grown on Monday.")
    assert_is_small(read(tmp_path))


def test_a_list_of_files_as_a_spreadsheet_saves_it(tmp_path):
    names = [str(path.relative_to(tmp_path)).replace("/", "\\") for path in class_folders(tmp_path)]
    rows = [
        ["My spores"],
        ["File name", "Label", "Batch"],
        *zip(names, LABELS, SMALL.groups, strict=True),
    ]
    assert_is_small(read(write_table(tmp_path / "list.csv", rows, ";", "utf-16")))


def test_a_class_named_average_is_no_row_of_totals(tmp_path):
    rows = wide_rows()
    rows[-2][0] = rows[-1][0] = "average"
    data = read(write_table(tmp_path / "wide.csv", [*rows, ["Total", "", *X]]))
    assert len(data.samples) == 20 and labels_of(data.samples)[-1] == "average"


def test_a_wide_table_and_an_npz(tmp_path):
    assert_is_small(read(write_table(tmp_path / "wide.csv", wide_rows())))
    assert_is_small(read(save_npz(tmp_path / "set.npz", SMALL)))


def test_a_wide_table_may_end_in_its_labels(tmp_path):
    rows = [[*row[2:], row[1], row[0]] for row in wide_rows()]
    assert_is_small(read(write_table(tmp_path / "wide.csv", rows)))


def labels_of_columns(folder, *title_rows):
    body = np.column_stack([X, SMALL.spectra[: len(title_rows[0])].T])
    rows = [*(["Raman shift", *titles] for titles in title_rows), *body]
    return labels_of(read(write_table(folder / "t.csv", rows), None).samples).tolist()


@pytest.mark.parametrize(
    ("titles", "labels"),
    [
        (LABELS, LABELS.tolist()),
        (["pH 7.4", "pH 7.1"] * 3, ["pH 7.4", "pH 7.1"] * 3),
        (["a", "b", "a.1", "b.1", "a.2", "b.2"], ["a", "b"] * 3),
        ([0, 0, 2.5, 2.5, 40, 40], [0, 0, 2.5, 2.5, 40, 40]),
        ([0, 0.1, 0.2, 0.5, 1, 2], [0, 0.1, 0.2, 0.5, 1, 2]),
        (["0", "0.5mM", "5 mM"] * 2, [0, 0.5, 5] * 2),
    ],
)
def test_a_table_with_a_column_for_each_spectrum_is_labelled_by_its_titles(
    titles, labels, tmp_path
):
    assert labels_of_columns(tmp_path, titles) == labels


def test_a_row_of_units_is_not_taken_for_the_titles(tmp_path):
    assert labels_of_columns(tmp_path, LABELS, ["counts"] * 20) == LABELS.tolist()


def test_titles_that_may_be_values_or_numbered_repeats_are_refused(tmp_path):
    with pytest.raises(UserError, match=r"5\.1 may be a value, or a repeat of 5"):
        labels_of_columns(tmp_path, [5, *(f"5.{n}" for n in range(1, 12)), 20, "20.1"])


def test_batches_that_differ_only_in_case_are_one(tmp_path):
    names = np.array(["Day 1", "day 1", "Day 2", "Day 2"]).repeat(5)
    assert_is_small(read(save_npz(tmp_path / "set.npz", SMALL, group=names)))


def test_values_in_several_units_are_refused(tmp_path):
    path = save_npz(tmp_path / "set.npz", SMALL, y=["5 mM", "500 µM"] * 10)
    with pytest.raises(UserError, match=r"'5 mM'.*'500 µM'.*one unit"):
        read(path, None)
    save_npz(path, SMALL, y=["5 µg/mL", "10ug/ml"] * 10)
    assert read(path, None).samples.y[:2].tolist() == [5, 10]


def test_a_file_beside_the_class_folders_gets_a_notice(tmp_path):
    class_folders(tmp_path)
    write_spectrum(tmp_path / "stray.txt", SMALL.spectra[0])
    assert "stray.txt" in read(tmp_path).notices[0]
    with pytest.raises(UserError, match="--group names a column"):
        read(tmp_path, group="day")


def test_values_with_decimal_commas_in_a_named_column(tmp_path):
    rows = [["file", "glucose", "lactate"]]
    rows += [[path, f"{n},125", "0,5"] for n, path in enumerate(class_folders(tmp_path))]
    path = write_table(tmp_path / "list.csv", rows, ";")
    with pytest.raises(UserError, match=r"--target.*glucose, lactate"):
        read(path, None)
    samples = read(path, None, target="Glucose").samples
    assert samples.y.tolist() == [n + 0.125 for n in range(20)] and samples.target == "Glucose"


def test_a_recording_gives_its_latest_labels_and_its_named_single_spectra(tmp_path):
    create_journal(tmp_path / FRAMES_FILE, "run")
    axis, background = SMALL.axis, np.full(len(X), 7.0)
    with closing(Recorder(tmp_path)) as recorder:
        for item in (Scan(axis, background=background), Frames(SMALL.spectra, np.zeros(20))):
            recorder.emit(item)
        recorder.emit(ScanEnd())
        for name in ("alive", "Alive", "dead", "stray"):
            for item in (Scan(axis, "single", name), Frames(SMALL.spectra[:1], np.zeros(1))):
                recorder.emit(item)
            recorder.emit(ScanEnd())
        for frame, text in [(2, "alive"), (5, "dead"), (2, "dead"), (7, "alive"), (21, "dead")]:
            recorder.emit(recorder.label(text, frame))
    data = read(tmp_path)
    labelled = dict(zip(data.origins, labels_of(data.samples), strict=True))
    expected = {2: "dead", 5: "dead", 7: "alive", 20: "alive", 21: "dead", 22: "dead"}
    assert labelled == {f"{tmp_path}, frame {frame}": text for frame, text in expected.items()}
    np.testing.assert_allclose(data.samples.spectra, despike(SMALL.spectra[[2, 5, 7, 0, 0, 0]]) - 7)
    assert "stray" in data.notices[0]


def test_a_recording_beside_the_class_folders_is_a_batch_with_its_own_labels(tmp_path):
    class_folders(tmp_path)
    (recording := tmp_path / "tuesday").mkdir()
    create_journal(recording / FRAMES_FILE, "run")
    with closing(Recorder(recording)) as recorder:
        for item in (Scan(SMALL.axis), Frames(SMALL.spectra, np.zeros(20)), ScanEnd()):
            recorder.emit(item)
        for frame, text in enumerate([LABELS[0].lower(), "new", "new", "stray"]):
            recorder.emit(recorder.label(text, frame))
    data = read(tmp_path)
    assert labels_of(data.samples)[20:].tolist() == [LABELS[0], "new", "new"]
    assert data.describe().endswith("new. Batches: day 0, day 1, tuesday.")

    with pytest.raises(UserError, match=r"2 usable.*only one spectrum.*stray"):
        read(recording)
    recording.rename(tmp_path / LABELS[0] / "tuesday")
    with pytest.raises(UserError, match="frame 1 is labelled 'new'"):
        read(tmp_path)


def test_axes_that_differ_a_little_are_resampled_and_a_stray_one_is_named(tmp_path):
    files = class_folders(tmp_path)
    write_spectrum(files[3], SMALL.spectra[3], X + 12)
    assert read(tmp_path).samples.axis.values[0] == X[3]
    write_spectrum(files[4], SMALL.spectra[4], X + 500)
    with pytest.raises(UserError, match=r"4\.txt covers 902.*--range"):
        read(tmp_path)
    assert read(tmp_path, x_range=(1000, 1700)).samples.axis.values[0] > 1000


def test_a_background_file_is_subtracted(tmp_path):
    background = write_spectrum(tmp_path / "water.txt", X / 10)
    samples = read(save_npz(tmp_path / "set.npz", SMALL), background=background).samples
    np.testing.assert_allclose(samples.spectra, despike(SMALL.spectra) - X / 10, atol=0.01)
    np.testing.assert_allclose(samples.background, X / 10, atol=0.01)


def changed(values, index, value):
    values = np.array(values)
    values[index] = value
    return values


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": np.full(20, "one")}, "only one class, 'one'"),
        ({"y": changed(LABELS, 4, "typo")}, "row 4 is the only spectrum of the class 'typo'"),
        ({"y": changed(LABELS, 19, LABELS[19].upper())}, "row 19 is labelled 'B. [A-Z]+'"),
        ({"y": changed(SMALL.y * 1.0, 6, np.nan)}, "row 6: `y` is empty or NaN"),
        ({"y": changed(LABELS, [2, 3], "#N/A")}, "row 2: #N/A stands for a missing label"),
        ({"y": LABELS[:5]}, r"`y` has shape \(5,\), but there are 20"),
        ({"spectra": SMALL.spectra[[0] * 20]}, "Every spectrum .* is a copy"),
        ({"y": None}, "has no `y`"),
        ({"y": LABELS.astype(object)}, "Python objects"),
        ({"spectra": changed(SMALL.spectra, (7, 3), np.nan)}, "row 7: the spectrum has NaN"),
        ({"spectra": changed(SMALL.spectra, 8, 0)}, "row 8: the spectrum has the same value"),
    ],
)
def test_bad_arrays_are_named_by_row(changes, message, tmp_path):
    with pytest.raises(UserError, match=message):
        read(save_npz(tmp_path / "set.npz", SMALL, **changes))


def test_faults_in_tables_and_folders_are_named_by_line_or_file(tmp_path):
    rows = wide_rows()
    rows[3][40] = "NaN"
    with pytest.raises(UserError, match=r"wide\.csv, line 4: the spectrum has NaN"):
        read(write_table(tmp_path / "wide.csv", rows))
    with pytest.raises(UserError, match=r"line 2: the label 'B\. \w+' is not a number"):
        read(write_table(tmp_path / "wide.csv", wide_rows()), "regressor")
    with pytest.raises(UserError, match=r"line 2: .*gone\.txt does not exist"):
        read(write_table(tmp_path / "list.csv", [["file", "label"], ["gone.txt", "a"]]))
    class_folders(tmp_path)[5].write_bytes(b"")
    with pytest.raises(UserError, match=r"5\.txt"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("y", "task"),
    [(LABELS, "classifier"), (SMALL.y, "classifier"), (dna().y[:20], "regressor")],
)
def test_the_task_is_told_from_the_labels(y, task, tmp_path):
    assert read(save_npz(tmp_path / "set.npz", SMALL, y=y), None).task == task


@pytest.mark.skipif(os.name == "nt", reason="links need privileges")
def test_a_spectrum_that_cannot_be_reached_is_named_and_not_left_out(cli, tmp_path):
    unreachable = class_folders(tmp_path / "data")[0]
    unreachable.unlink()
    unreachable.symlink_to(unreachable.name)  # permissions would not stop root
    done = cli("train", "classifier", tmp_path / "data", "--out", tmp_path / "model")
    assert done.exit_code == 1 and str(unreachable) in done.stderr
