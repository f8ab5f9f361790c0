"""Particle lists, and the finder that makes them."""

import json
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image
from PIL.PngImagePlugin import putchunk

from acquisition.errors import UserError
from acquisition.particles.finder import find_spots, read_image
from acquisition.particles.lists import Particle, grid_particles, read_particles
from acquisition.particles.route import route_length, short_route
from acquisition.particles.survey import Placement
from acquisition.runs.settings import GridSettings
from tests.runs.dark_field import UM_PER_PX, dark_field


@pytest.fixture(scope="module")
def field():
    counts, truth = dark_field(seed=0, cells=(5, 6))
    assert len({kind for kind, _, _ in truth}) == 6
    return counts, np.array([where for kind, *where in truth if kind in ("single", "ring")])


def assert_same_points(found, true, within):
    assert len(found) == len(true)
    assert np.linalg.norm(found[:, None] - true, axis=2).min(axis=0).max() < within


def test_the_command_lists_just_the_isolated_particles(cli, tmp_path, field):
    counts, true_um = field
    Image.fromarray(counts).save(tmp_path / "field.tif")
    outcome = cli(
        *("particles", tmp_path / "field.tif", "--out", tmp_path / "plan.csv", "--json"),
        *("--um-per-px", UM_PER_PX, "--origin", "-1000,200", "--flip-y"),
    )
    printed = json.loads(outcome.stdout)
    found_um = np.array([(p.x_um, p.y_um) for p in read_particles(tmp_path / "plan.csv")])
    assert_same_points(found_um, true_um * (1, -1) + (-1000, 200), within=0.05)
    assert printed["n_particles"] == len(true_um)
    assert set(printed["left_out"]) == {"crowded", "cluster", "faint", "at the edge"}
    with Image.open(printed["picture"]) as picture:
        assert picture.width > 1000


@pytest.mark.parametrize("form", ["colour.jpg", "black.png", "binned.tif"])
def test_the_same_particles_are_found_however_the_image_was_saved(tmp_path, field, form):
    (counts, true_um), um_per_px = field, UM_PER_PX
    if form == "binned.tif":
        counts = counts.reshape(len(counts) // 2, 2, -1, 2).mean(axis=(1, 3), dtype=np.float32)
        um_per_px = 2 * UM_PER_PX
    elif form == "black.png":
        counts = np.clip((counts - 600.0) / 8, 0, 255).astype(np.uint8)
    else:
        counts = np.clip(counts[..., None] / (8, 16, 40), 0, 255).astype(np.uint8)
    Image.fromarray(counts).save(tmp_path / form)
    spots = find_spots(read_image(tmp_path / form), um_per_px)
    assert_same_points(Placement(um_per_px, (0, 0)).positions_um(spots, "chosen"), true_um, 0.15)


def test_colour_of_16_bits_keeps_its_depth(tmp_path):
    counts = np.random.default_rng(0).integers(4096, size=(4, 5, 3)).astype(">u2")
    with (tmp_path / "deep.png").open("wb") as file:  # Pillow cannot save one
        file.write(b"\x89PNG\r\n\x1a\n")
        putchunk(file, b"IHDR", struct.pack(">II5B", 5, 4, 16, 2, 0, 0, 0))
        putchunk(file, b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in counts)))
        putchunk(file, b"IEND", b"")
    np.testing.assert_array_equal(read_image(tmp_path / "deep.png"), counts.sum(axis=2))


def test_a_photograph_is_taken_the_way_up_that_a_viewer_shows_it(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # a quarter turn
    Image.new("L", (30, 20)).save(tmp_path / "turned.jpg", exif=exif)
    assert read_image(tmp_path / "turned.jpg").shape == (30, 20)


def test_the_image_can_be_turned_about_the_laser_s_pixel():
    placement = Placement(0.5, (100, 200), origin_px=(10, 10), flip_x=True, rotation_deg=90)
    assert placement.to_stage.transform((14, 10)) == pytest.approx((100, 198))


@pytest.mark.parametrize(
    ("image", "origin", "message"),
    [
        ("noise.png", "0,0", "None of the 0 spots"),
        ("noise.png", "1,5,2,5", "--origin"),
        ("text.png", "0,0", "cannot be read as an image"),
        ("missing.png", "0,0", "no image"),
        ("plan-chosen.png", "0,0", "input, and is kept"),
    ],
)
def test_bad_input_gets_a_message_and_no_list(cli, tmp_path, image, origin, message):
    noise = Image.fromarray(np.random.default_rng(0).poisson(20, (80, 80)).astype(np.uint8))
    noise.save(tmp_path / "noise.png")
    noise.save(tmp_path / "plan-chosen.png")
    (tmp_path / "text.png").write_text("no picture", encoding="utf-8")
    out = tmp_path / "plan.csv"
    outcome = cli(
        "particles", tmp_path / image, "--um-per-px=0.1", "--origin", origin, "--out", out
    )
    assert (outcome.exit_code, out.exists()) == (1, False)
    assert message in outcome.stderr


def test_a_list_that_someone_typed_is_not_overwritten(cli, tmp_path, field):
    Image.fromarray(field[0]).save(tmp_path / "field.tif")
    out = tmp_path / "plan.csv"
    out.write_text("x,y\n1,2\n", encoding="utf-8")
    outcome = cli(
        "particles", tmp_path / "field.tif", "--um-per-px=1", "--origin=0,0", "--out", out
    )
    assert "did not write it" in outcome.stderr
    assert len(read_particles(out)) == 1


@given(st.lists(st.tuples(st.integers(-5, 5), st.integers(-5, 5)), max_size=30))
def test_a_route_visits_every_point_once(points):
    order = short_route(np.reshape(points, (-1, 2)).astype(float), np.zeros(2))
    assert sorted(order) == list(range(len(points)))


def test_a_route_is_near_the_shortest():
    points = np.random.default_rng(0).random((400, 2))
    shortest = 0.7124 * np.sqrt(400)  # for many random points in a unit square
    assert route_length(points[short_route(points, np.zeros(2))]) < 1.15 * shortest


def test_a_grid_is_walked_back_and_forth():
    grid = GridSettings(origin_um=(10, 20), step_um=5, columns=2, rows=2)
    assert [(p.x_um, p.y_um) for p in grid_particles(grid)] == [
        (10, 20),
        (15, 20),
        (15, 25),
        (10, 25),
    ]


@pytest.mark.parametrize(
    "text", ["x_um,y_um\n1.5,-2\n", "X (µm);Y (µm)\r\n1,5;-2\r\n", "y\tx\n-2\t1.5", "1.5,-2\n"]
)
def test_a_list_is_read_as_people_save_it(tmp_path, text):
    (tmp_path / "plan.csv").write_text(text, encoding="utf-8-sig")
    assert read_particles(tmp_path / "plan.csv") == [Particle("particle 1", 1.5, -2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,x,y\na,1,2\na,3,4\n", "line 3: the name 'a' is used twice"),
        ("x,y,z\n1,2,3\n1,5,\n", "line 3: z_um is empty"),
        ("x,y\n1,two\n", "line 2: y_um is 'two'"),
        ("x_mm,y_mm\n1,2\n", "x in mm"),
        ("x,y,z_mm\n1,2,3\n", "z in mm"),
        ("x,y\n1e30,2\n", "over a metre"),
    ],
)
def test_a_bad_list_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "plan.csv").write_text(text, encoding="utf-8")
    with pytest.raises(UserError, match=message):
        read_particles(tmp_path / "plan.csv")
