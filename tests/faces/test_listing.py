"""What the shipped model lists: hard faces, landmarks and roll."""

import tracemalloc

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageFilter
from sklearn.datasets import load_sample_image

from tests.support import encode
from upright.options import Options
from upright.photo.decode import open_photo

POINTS = {
    "right_eye": 204 + 101j,
    "left_eye": 247 + 104j,
    "nose": 224 + 127j,
    "mouth_right": 202 + 141j,
    "mouth_left": 245 + 143j,
}
ROLL = 4


def points_of(face):
    return {name: complex(point.x, point.y) for name, point in face.landmarks}


@pytest.mark.parametrize(
    ("effort", "lean"),
    [("fast", lean) for lean in (0, -18, 90, 165, -90)]
    + [("thorough", lean) for lean in (0, 35, 45, -55, 135, -140, 176)],
)
def test_landmarks_and_roll_follow_a_leaning_head(analyzer, portrait, effort, lean):
    picture = portrait.rotate(-lean, Image.Resampling.BILINEAR)
    (face,) = analyzer.analyze(encode(picture), effort=effort).faces
    centre, rotation = 256 + 256j, np.exp(1j * np.radians(lean))
    expected = {name: centre + (point - centre) * rotation for name, point in POINTS.items()}
    assert points_of(face) == pytest.approx(expected, abs=6)
    assert -180 <= face.roll <= 180
    assert abs((face.roll - ROLL - lean + 180) % 360 - 180) < 4
    assert abs((face.roll + face.rotate_clockwise + 180) % 360 - 180) <= 45


def test_landmarks_are_at_full_size_and_as_displayed(analyzer, portrait):
    exif = Image.Exif()
    exif[274] = 5
    stored = portrait.resize((3072, 3072)).transpose(Image.Transpose.TRANSPOSE)
    (face,) = analyzer.analyze(encode(stored, exif=exif)).faces
    assert points_of(face) == pytest.approx({k: 6 * v for k, v in POINTS.items()}, abs=36)


@pytest.mark.parametrize("effort", ["fast", "thorough"])
@pytest.mark.parametrize(
    "crop", [(206, 0, 512, 400), (0, 0, 242, 400), (0, 97, 512, 512), (0, 0, 512, 143)]
)
def test_a_face_is_found_with_three_tenths_outside_the_frame(analyzer, portrait, crop, effort):
    (face,) = analyzer.analyze(portrait.crop(crop), effort=effort).faces
    eye = complex(face.landmarks.left_eye.x + crop[0], face.landmarks.left_eye.y + crop[1])
    assert eye == pytest.approx(POINTS["left_eye"], abs=12)


HARD = {
    "dark": lambda picture: picture.point(lambda level: 70 * (level / 255) ** 2),
    "flat": lambda picture: picture.point(lambda level: 120 + level // 7),
    "blurred": lambda picture: picture.filter(ImageFilter.GaussianBlur(1.6)),
    "grey": lambda picture: picture.convert("L"),
}


@pytest.mark.parametrize("kind", HARD)
def test_a_small_face_is_found_in_a_poor_picture(analyzer, portrait, kind):
    (face,) = analyzer.analyze(encode(HARD[kind](portrait.resize((160, 160))))).faces
    assert points_of(face)["nose"] == pytest.approx(POINTS["nose"] * 160 / 512, abs=4)


def test_thorough_finds_smaller_faces(analyzer, portrait):
    picture = Image.new("RGB", (1200, 900), "grey")
    picture.paste(portrait.resize((105, 105)), (500, 400))
    counts = [len(analyzer.analyze(picture, effort=e).faces) for e in ("fast", "thorough")]
    assert counts == [0, 1]


@pytest.mark.parametrize("effort", ["fast", "thorough"])
def test_a_cup_and_a_flower_are_no_faces(analyzer, effort):
    for picture in (skimage.data.coffee(), load_sample_image("flower.jpg")):
        assert analyzer.analyze(picture, effort=effort).faces == []


@pytest.mark.parametrize("shape", [(1, 1), (3, 100_000), (100_000, 3), (13, 40)])
def test_the_thorough_search_takes_any_shape(analyzer, shape):
    picture = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    assert analyzer.analyze(picture, effort="thorough").faces == []


def test_the_thorough_search_of_a_panorama_stays_within_its_estimate_of_memory(analyzer, portrait):
    photo = open_photo(encode(portrait.resize((3200, 400))))
    options = Options(effort="thorough", min_face_size=40)
    analyzer.warm_up()
    tracemalloc.start()
    analyzer.analyze(photo, options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 20e6 < peak < analyzer.memory_needed(photo, options)
