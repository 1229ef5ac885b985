import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from model_build.faces.boxes import overlaps
from model_build.faces.views import View
from upright.faces.channels import ChannelScanner
from upright.faces.crops import cut_squares
from upright.faces.detections import Detections, boxes_around, centres
from upright.faces.pyramid import Pyramid
from upright.faces.refiner import roll_of
from upright.faces.suppression import non_maximum_suppression
from upright.photo.orientation import Orientation
from upright.photo.resample import resize

orientations = st.builds(Orientation, st.integers(0, 3), st.booleans())
seeds = st.integers(0, 2**32)
PICTURE = np.arange(35, dtype=np.uint8).reshape(5, 7)


@given(orientations, orientations)
def test_orientations_compose_and_invert(first, second):
    assert np.array_equal(first.then(second).apply(PICTURE), second.apply(first.apply(PICTURE)))
    assert first.then(first.inverse()) == Orientation()


@pytest.mark.parametrize("tag", range(1, 9))
def test_tags_mean_what_they_mean_to_pillow(tag):
    image = Image.fromarray(PICTURE)
    image.getexif()[274] = tag
    orientation = Orientation.from_exif(tag)
    assert np.array_equal(orientation.apply(PICTURE), ImageOps.exif_transpose(image))
    assert orientation.exif == tag


@given(orientations, st.integers(0, 3), st.integers(0, 2), st.integers(1, 4), st.integers(1, 3))
def test_a_box_follows_its_pixels(orientation, x, y, w, h):
    u, v, s, t = orientation.box((x, y, w, h), 7, 5)
    assert np.array_equal(
        orientation.apply(PICTURE)[v : v + t, u : u + s],
        orientation.apply(PICTURE[y : y + h, x : x + w]),
    )


@given(*[st.integers(1, 300)] * 4)
def test_resizing_gives_any_size_and_keeps_a_flat_grey(width, height, new_width, new_height):
    resized = resize(np.full((height, width), 77, np.uint8), new_width, new_height)
    assert resized.shape == (new_height, new_width)
    assert (resized == 77).all()


@given(st.integers(30, 300), st.integers(30, 300), seeds)
def test_a_level_is_the_one_an_octave_larger_interpolated_and_padded(width, height, seed):
    grey = np.random.default_rng(seed).integers(256, size=(height, width), dtype=np.uint8)
    pyramid = Pyramid(grey, ChannelScanner.window, (width, height), 14)
    pad, levels = pyramid.window.padding, []
    for start, across, down in pyramid.table:
        padded = pyramid.pixels[start : start + across * down].reshape(down, across)
        levels.append(padded[pad:-pad, pad:-pad])
        assert np.array_equal(padded, np.pad(levels[-1], pad, "edge"))
    for larger, level in zip(levels, levels[2:], strict=False):
        assert abs(cv2.resize(larger, level.shape[::-1]).astype(int) - level).max() <= 1


@given(st.integers(60, 300), st.integers(60, 300), seeds)
@example(127, 127, 4291854)  # Rounding leaves two levels 0.58 octaves apart.
def test_the_nearest_window_shifts_onto_its_face_at_every_rotation(width, height, seed):
    rng, window = np.random.default_rng(seed), ChannelScanner.window
    size = rng.integers(28, 0.9 * min(width, height)) * np.array([0.8, 1]) // 1
    face = np.array([[*rng.integers((width, height) - size), *size]])
    pyramid = Pyramid(np.zeros((height, width), np.uint8), window, (width, height), 20)
    view = View(pyramid, face, face[:0])
    positions, _ = view.face_positions(rng)
    assert overlaps(pyramid.boxes(positions), face) > 0.5
    shifts = view.shifts(positions, face).astype(np.float32)
    (level, row, column, _), box = positions[0], tuple(face[0])
    for needed in range(4):
        orientation = Orientation(needed).inverse()
        sides = orientation.size(width, height)
        rotated = Pyramid(np.zeros(sides[::-1], np.uint8), window, sides, 20)
        x, y, _, _ = orientation.box((column, row, 1, 1), *pyramid.grids()[level][::-1])
        placed = rotated.boxes(np.array([[level, y, x, needed]], np.int32), shifts)
        assert placed[0] == pytest.approx(orientation.box(box, width, height), abs=0.01)


@given(seeds, st.integers(0, 80))
def test_non_maximum_suppression_equals_comparing_every_pair(seed, count):
    rng = np.random.default_rng(seed)
    boxes = np.column_stack([rng.uniform(-20, 150, (count, 2)), rng.uniform(5, 90, (count, 2))])
    boxes, order = boxes.astype(np.float32), rng.permutation(count)
    groups, expected = rng.integers(2, size=count, dtype=np.int32), []
    centres, table = boxes[:, :2] + boxes[:, 2:] / 2, overlaps(boxes, boxes)
    for i in order:
        if not any(
            groups[i] == groups[j]
            and (abs(centres[i] - centres[j]) <= boxes[j, 2:] / 2).all()
            and table[i, j] > 0.3
            for j in expected
        ):
            expected.append(i)
    for limit in (count, 3):
        kept = non_maximum_suppression(
            boxes, order, groups, max_iou=0.3, max_covered=2.0, limit=limit
        )
        assert kept.tolist() == expected[:limit]


@given(st.floats(-3.1, 3.1), st.floats(0.5, 6), st.sampled_from([1, 2]))
def test_a_square_is_cut_where_its_centre_and_step_say(angle, length, reduction):
    centre, step = 203 + 188j, length * np.exp(1j * angle)
    mark = centre + step * (9 + 5j)
    y, x = (np.mgrid[: 400 // reduction, : 440 // reduction] + 0.5) * reduction
    picture = 255 * np.exp(-((abs(x + 1j * y - mark) / (1.5 * length + 1)) ** 2))
    (square,) = cut_squares(
        picture.astype(np.uint8), (440, 400), np.array([centre]), np.array([step]), 48
    )
    y, x = np.mgrid[:48, :48] - 23.5
    assert np.average(x + 1j * y, weights=square) == pytest.approx(9 + 5j, abs=0.15)


@given(st.floats(-3.1, 3.1), st.floats(5, 90), st.floats(5, 90))
def test_a_box_touches_its_rotated_ellipse_on_every_side(angle, width, height):
    around = np.linspace(0, 2 * np.pi, 2000)
    outline = (
        7 + 9j + np.exp(1j * angle) * (width * np.cos(around) + 1j * height * np.sin(around)) / 2
    )
    box = boxes_around(np.array([7 + 9j]), np.array([[width, height]]), angle)
    expected = [outline.real.min(), outline.imag.min(), np.ptp(outline.real), np.ptp(outline.imag)]
    assert box[0] == pytest.approx(expected, abs=0.01)
    assert centres(box) == pytest.approx([7 + 9j], abs=0.01)


@given(st.floats(-3.1, 3.1), st.floats(0.1, 1))
def test_roll_and_rotation_follow_the_landmarks_however_far_the_head_looks_aside(angle, width):
    upright = width * np.array([-2, 2, 0, -1.5, 1.5]) + 1j * np.array([-1, -1, 1, 3, 3])
    rolls = roll_of(np.array([50 + 20j + upright * np.exp(1j * angle)]))
    assert rolls == pytest.approx([angle])
    (quarters,) = Detections(
        np.zeros((1, 4)), rolls, np.zeros(1), np.zeros((1, 0))
    ).rotation_quarters
    assert abs(np.angle(np.exp(1j * (angle + quarters * np.pi / 2)))) <= np.pi / 4 + 1e-9
