"""Text tables as instruments and people save them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from acquisition.errors import UserError
from acquisition.formats.numbers import parse_number
from acquisition.formats.reader import ReadOptions, open_file
from acquisition.formats.records import read_records
from acquisition.formats.text import read_text
from tests.formats import samples
from tests.formats.samples import COUNTS, TIME_S, X, table, whole

COLUMNS = [list(row) for row in zip(X, *COUNTS, strict=True)]
TIMED_ROWS = [[time, *row] for time, row in zip(TIME_S, COUNTS, strict=True)]


@pytest.fixture
def read(tmp_path):
    def opened(text, **options):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return open_file(tmp_path / "table.csv", ReadOptions(**options))

    return opened


def shaped(shape, x, counts):
    if shape == "columns":
        return [["Shift (cm-1)", *"abcde"], *zip(x, *counts, strict=True)]
    if shape == "rows":
        return [
            ["Shift (cm-1)", *x],
            *([name, *row] for name, row in zip("abcde", counts, strict=True)),
        ]
    points = (
        [time, *point]
        for time, row in zip(TIME_S, counts, strict=True)
        for point in zip(x, row, strict=True)
    )
    return [["time_s", "Shift (cm-1)", "Counts"], *points]


@settings(max_examples=150)
@given(
    cents=arrays(int, COUNTS.shape, elements=st.integers(-(10**6), 10**7), unique=True),
    shape=st.sampled_from(["columns", "rows", "points"]),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|.", " .", " ,"]),
    x=st.sampled_from([X, X[::-1], np.sort([*X[1:], X[7]])]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "latin-1"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "Probe µ-Raman, 21 °C\n\n", "# run 7\n"]),
    blank_row=st.integers(2, 200),
    n_trailing=st.integers(0, 3),
)
def test_table_as_people_save_it_reads_like_a_clean_one(
    tmp_path_factory, cents, shape, marks, x, encoding, newline, title, blank_row, n_trailing
):
    separator, decimal = marks
    rows = [
        [f'"{cell}"' if " " in str(cell) else str(cell).replace(".", decimal) for cell in row]
        + [""] * n_trailing
        for row in shaped(shape, x, cents / 100)
    ]
    rows.insert(blank_row, [])
    path = tmp_path_factory.mktemp("table") / "saved"
    path.write_text(title + table(rows, separator), encoding=encoding, newline=newline)
    file = open_file(path)
    assert np.array_equal(whole(file).counts, cents / 100)
    assert np.array_equal(file.scans[0].scan.axis.values, x)
    assert file.scans[0].scan.axis.unit == "cm-1"


@settings(max_examples=300)
@given(
    text=st.lists(st.sampled_from([*'0123456789,,;\t\n\n\n .-e#"', "x", "nan", "nm"]), max_size=60)
)
def test_any_text_is_read_or_refused(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "scribble.txt"
    path.write_text("".join(text), encoding="utf-8")
    try:
        stored = open_file(path).scans[0]
    except UserError as error:
        assert path.name in str(error)
    else:
        assert next(stored.blocks()).counts.shape == (stored.n_frames, len(stored.scan.axis))


@pytest.mark.parametrize(
    "rows",
    [
        COLUMNS,
        [list(X), *COUNTS],
        [["", *range(1, 6)], ["Raman shift", *["Counts"] * 5], *COLUMNS],
        [["", *TIME_S], *COLUMNS],
        [[0, *TIME_S], *COLUMNS],
        [["", "shift", *"abcde"], *([index, *row] for index, row in enumerate(COLUMNS))],
        [[*"abcde", "Raman shift"], *([*row[1:], row[0]] for row in COLUMNS)],
        [["x", "y"] * 5, *([cell for y in row[1:] for cell in (row[0], y)] for row in COLUMNS)],
        [["x", *"abcde"], *COLUMNS, ["Total", *COUNTS.sum(axis=1)]],
        [["time", *X], *TIMED_ROWS],
        [[*X, "label"], *([*row, "spore"] for row in COUNTS)],
        [["id", *(f"X{x}" for x in X)], *([f"s{n}", *row] for n, row in enumerate(COUNTS))],
        [point for row in COUNTS for point in zip(X, row, strict=True)],
    ],
    ids=lambda rows: ",".join(map(str, rows[0][:3])),
)
def test_spectra_are_found_in_each_arrangement(read, rows):
    file = read(table(rows))
    assert np.array_equal(whole(file).counts, COUNTS)
    assert np.array_equal(file.scans[0].scan.axis.values, X)


def test_times_are_read_from_a_row_or_a_column(read):
    by_row = read(table([["Time (min)", *TIME_S], *COLUMNS]))
    by_column = read(table([["", *X], *TIMED_ROWS], "\t"))
    assert np.array_equal(whole(by_row).time_s, 60 * TIME_S)
    assert np.array_equal(whole(by_column).time_s, TIME_S)
    assert np.isnan(whole(read(table(COLUMNS))).time_s).all()


@pytest.mark.parametrize("shape", ["rows", "points"])
def test_times_typed_with_a_unit_are_read_and_other_text_is_mentioned(read, shape):
    times = ["0 s", "1500ms", "3", "0.075 min", "noon"]
    rows = [["time", *X], *([time, *row] for time, row in zip(times, COUNTS, strict=True))]
    if shape == "points":
        points = ([row[0], *point] for row in rows[1:] for point in zip(X, row[1:], strict=True))
        rows = [["time", "shift", "counts"], *points]
    file = read(table(rows))
    assert whole(file).time_s == pytest.approx([0, 1.5, 3, 4.5, np.nan], nan_ok=True)
    assert "'noon'" in file.notices[0]


def test_column_without_an_x_value_is_mentioned(read):
    assert "left out" in read(table([["time", "", *X[1:]], *TIMED_ROWS])).notices[0]
    assert "positions" in read(table([["", "", *X[1:]], *TIMED_ROWS])).notices[0]


def test_text_among_the_positions_is_mentioned(read):
    rows = [["x_um", *X], ["about 0", *COUNTS[0]], *TIMED_ROWS[1:]]
    assert "'about 0'" in read(table(rows)).notices[0]


def test_times_are_not_taken_for_missing_intensities(read):
    with pytest.raises(UserError, match="no intensities"):
        read(table(row[:2] for row in shaped("points", X, COUNTS)))


def test_table_that_reads_either_way_names_the_option(read):
    text = table([["", *(500 + TIME_S)], *COLUMNS])
    with pytest.raises(UserError, match="--spectra-in"):
        read(text)
    assert np.array_equal(whole(read(text, spectra_in="columns")).counts, COUNTS)
    assert np.array_equal(whole(read(text, spectra_in="rows")).counts, COUNTS.T)


def test_rising_series_without_titles_is_not_read_sideways(read):
    rising = np.add.outer(50 * np.arange(10), 1000 + 10 * np.arange(len(X)))
    assert np.array_equal(whole(read(table([X, *rising]))).counts, rising)
    assert np.array_equal(whole(read(table(np.array([X, *rising]).T))).counts, rising)


def test_table_without_an_axis_is_numbered_only_on_request(read):
    with pytest.raises(UserError, match="no x axis"):
        read(table(COUNTS.T))
    file = read(table(COUNTS), spectra_in="rows")
    assert np.array_equal(whole(file).counts, COUNTS)
    assert file.scans[0].scan.axis.unit == "pixel"


@pytest.mark.parametrize(
    ("title", "x", "unit"),
    [
        ("x", X, "unknown"),
        ("x", X * 40 - 15_950.3, "cm-1"),
        ("Raman shift [cm⁻¹]", X, "cm-1"),
        ("λ / nm", X, "nm"),
        ("Wavelength", X, "nm"),
        ("Wavelength", X * 4, "unknown"),
        ("Energy (eV)", X / 200, "unknown"),
        ("Pixels #", X, "pixel"),
    ],
)
def test_unit_is_taken_only_where_there_is_no_doubt(read, title, x, unit):
    file = read(table([[title, "Intensity"], *zip(x, COUNTS[0], strict=True)]))
    assert (file.scans[0].scan.axis.unit, file.scans[0].scan.kind) == (unit, "single")


def test_missing_unit_and_laser_name_their_options(read):
    with pytest.raises(UserError, match="--x-unit"):
        read(table(COLUMNS)).scans[0].scan.axis.as_shift()
    with pytest.raises(UserError, match="--laser-nm"):
        read(table(COLUMNS), x_unit="nm").scans[0].scan.axis.as_shift()
    scan = read(table(COLUMNS), x_unit="nm", laser_nm=400.25).scans[0].scan
    assert (scan.axis.unit, scan.best_axis.unit, scan.best_axis.values[0]) == ("nm", "cm-1", 0)


@pytest.mark.parametrize("row", [0, 7, 19])
@pytest.mark.parametrize("column", [0, 1])
def test_word_among_the_numbers_is_reported_with_its_line(read, row, column):
    rows = [point[:2] for point in COLUMNS]
    rows[row][column] = "about 412.5"
    with pytest.raises(UserError, match=rf"line {row + 2}: .*'about 412\.5'"):
        read(table([["x", "y"], *rows]))


def test_blank_intensity_is_nan_and_is_mentioned(read):
    file = read(table([*COLUMNS[:3], [X[3], "", "#N/A", *COLUMNS[3][3:]], *COLUMNS[4:]]))
    assert np.argwhere(np.isnan(whole(file).counts)).tolist() == [[0, 3], [1, 3]]
    assert "2 of the intensities" in file.notices[0]


def test_text_that_is_cut_gives_whole_spectra_or_nothing(read, tmp_path):
    for write in (samples.labspec_text, samples.wire_text):
        file = read(write(tmp_path / "whole").read_text(encoding="latin-1")[:-70])
        assert np.array_equal(whole(file).counts, COUNTS[:4])
        assert file.n_missing == 1
    with pytest.raises(UserError, match="cut short"):
        read(table(COLUMNS)[:-20])
    with pytest.raises(UserError, match="ends in zeros"):
        read(table(COLUMNS) + "\0" * 50)


def test_vendor_headers_give_positions_times_and_settings(tmp_path):
    wire = open_file(samples.wire_text(tmp_path / "a"))
    assert wire.scans[0].scan.coordinate_names == ("x_um", "y_um")
    assert whole(wire).coordinates[4].tolist() == [2.5, 2.5]
    scan = open_file(samples.labspec_text(tmp_path / "b")).scans[0].scan
    assert (scan.axis.unit, scan.axis.laser_nm, scan.exposure_s) == ("cm-1", 532, 2)
    assert np.array_equal(whole(open_file(samples.solis_text(tmp_path / "c"))).time_s[:2], [0, 1.5])


def test_folder_of_one_frame_files_is_a_series(tmp_path):
    for number, row in zip((1, 2, 10, 11, 100), COUNTS, strict=True):
        samples.solis_text(tmp_path / f"frame{number}.asc", counts=row[None])
    (tmp_path / "frame101.asc").write_bytes(b"")
    (tmp_path / "photo.jpg").write_bytes(b"\xff\xd8\xff")
    samples.wdf(tmp_path / "other.wdf", x=X + 1)
    samples.solis_text(tmp_path / "other.txt", x=X + 1)
    file = open_file(tmp_path)
    assert [(one.scan.kind, one.n_frames) for one in file.scans] == [("series", 5)] * 2
    frames = next(file.scans[0].blocks())
    assert np.array_equal(frames.counts, COUNTS)
    assert np.array_equal(frames.time_s, 1.5 * np.arange(5))
    assert file.n_missing == 1
    assert "frame101.asc" in file.notices[0]


@pytest.mark.parametrize(
    ("cell", "marks", "value"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1\u00a0234,5", ",", 1234.5),
        ("1,234", ",", 1.234),
        ("1,234", ".", 1234),
        ("\u221212,5e1", "", -125),
        ("01.02.2024", ".", None),
    ],
)
def test_numbers_as_people_write_them(cell, marks, value):
    assert parse_number(cell, marks) == value


def test_comma_that_could_mean_either_is_not_guessed(read):
    with pytest.raises(UserError, match="decimals or thousands"):
        read("100\t1,234\n101\t2,345\n102\t999\n")
    with pytest.raises(UserError, match="decimals and its columns"):
        read(table(zip(X, COUNTS[0], strict=True)).replace(".", ","))


@given(text=st.text(st.characters(exclude_characters="\r\ufeff", codec="utf-8"), max_size=30))
def test_unicode_text_is_never_taken_for_another_encoding(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "notepad.toml"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        path.write_text(text + "\n", encoding=encoding, newline="\r\n")
        assert read_text(path) == text + "\n"


@pytest.mark.parametrize(
    "text",
    [
        "x_um,y_um\n1.5,-2\n30,4\n",
        "Particles\n\nY (µm);note;X (µm);\n-2;a, b;1,5;\n;;;\n4;;30;\nTotal;;31,5\n",
        "x\ty\nµm\tµm\n1.5 µm\t\u22122\n30\t4\n",
        "1.5 -2\n30 4\n",
    ],
)
def test_list_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    (tmp_path / "list").write_text(text, encoding="utf-16")
    records = read_records(tmp_path / "list", ("x_um", "y_um"), {"x_um": ["x"], "y_um": ["y"]})
    assert [(row.number("x_um"), row.number("y_um")) for row in records] == [(1.5, -2), (30, 4)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x_um,y_um\n1,2\n3,oops\n", "line 3: y_um is 'oops'"),
        ("x_um,y_um\n1,2 mm\n", "line 2: y_um is '2 mm'"),
        ("x_um,y_um\n1,5,2,5\n", "more cells than the header"),
        ("x,y\nmm,mm\n1,2\n", "columns x_um, y_um"),
        ("x_um,y_um\n", "no rows"),
    ],
)
def test_fault_in_a_list_is_named(tmp_path, text, message):
    (tmp_path / "list").write_text(text, encoding="utf-8")
    with pytest.raises(UserError, match=message):
        [row.number("y_um") for row in read_records(tmp_path / "list", ("x_um", "y_um"))]


@pytest.mark.parametrize("ending", ["", "\t"])
def test_wire_map_with_no_intensities_is_refused(tmp_path, ending):
    rows = [f"{x}\t{y}\t{wave}{ending}" for x in range(3) for y in range(2) for wave in X]
    (path := tmp_path / "map.txt").write_text("\n".join(["#X\t\t#Y\t\t#Wave\t\t#Intensity", *rows]))
    with pytest.raises(UserError, match="column of intensities is empty"):
        open_file(path)


def test_folder_says_that_its_subfolders_are_not_read(tmp_path):
    (tmp_path / "day 1").mkdir()
    samples.wire_text(tmp_path / "day 1" / "a.txt")
    with pytest.raises(UserError, match=r"subfolders \(day 1\) are not read"):
        open_file(tmp_path)
    samples.wire_text(tmp_path / "b.txt")
    assert "are not read" in open_file(tmp_path).notices[0]


@pytest.mark.parametrize(
    ("header", "message"),
    [("name,x (mm),y (mm)", "gives x in mm. Convert it"), ("name,a,b", "and has name, a, b")],
)
def test_list_with_other_columns_is_told_which(tmp_path, header, message):
    (path := tmp_path / "list.csv").write_text(f"{header}\nP1,1,2\n")
    with pytest.raises(UserError, match=message):
        read_records(path, ["x_um", "y_um"])
