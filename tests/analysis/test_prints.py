"""Prints on a scanner's bed."""

import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.support import encode, turned
from upright.analysis.prints import find_prints
from upright.analysis.thumbnail import measure_thumbnail
from upright.options import Options

BED = 850, 1170


def scan(shade, *placed):
    """`placed` has each print, its centre, and the degrees by which it leans clockwise."""
    bed = Image.new("RGB", BED, (shade,) * 3)
    for picture, (x, y), skew in placed:
        leaning = picture.convert("RGBA").rotate(-skew, Image.Resampling.BILINEAR, expand=True)
        bed.paste(leaning, (x - leaning.width // 2, y - leaning.height // 2), leaning)
    return bed


@given(
    shade=st.sampled_from([5, 235, 255]),
    size=st.tuples(st.integers(200, 450), st.integers(200, 450)),
    centre=st.tuples(st.integers(300, 550), st.integers(300, 870)),
    skew=st.floats(-12, 12),
)
def test_a_print_is_found_where_it_lies_and_cut_out_straight(shade, size, centre, skew):
    cat = Image.fromarray(skimage.data.chelsea()).resize(size)
    half = np.asarray(scan(shade, (cat, centre, skew)).reduce(2))
    (found,) = find_prints(half, BED, measure_thumbnail(half).bed_shade)
    assert found.centre == pytest.approx(centre, abs=8)
    assert found.size == pytest.approx(size, abs=28)
    three_outline_pixels = 3 * max(BED) / 200
    assert found.skew == pytest.approx(skew, abs=np.degrees(three_outline_pixels / max(size)))
    cut, expected = Image.fromarray(found.cut(half, 0.5)).resize((12, 12)), cat.resize((12, 12))
    assert abs(np.subtract(cut, expected, dtype=int))[2:-2, 2:-2].mean() < 9


@pytest.mark.parametrize("shade", [15, 245])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_print_in_a_corner_is_judged_and_not_the_bed(analyzer, pagoda, shade, degrees):
    picture = turned(pagoda.resize((420, 280)), degrees)
    corner = picture.width // 2, BED[1] - picture.height // 2
    assert analyzer.fix(encode(scan(shade, (picture, corner, 0)))).rotate_clockwise == degrees


def test_faces_are_placed_on_the_whole_scan(analyzer, portrait):
    (face,) = analyzer.analyze(scan(240, (portrait, (500, 800), 0))).faces
    assert (face.box.x, face.box.y) == pytest.approx((244 + 178, 544 + 62), abs=12)


@pytest.mark.parametrize(("second", "expected"), [(180, 180), (90, None), (0, None)])
def test_several_prints_are_turned_only_together(analyzer, portrait, pagoda, second, expected):
    upper = turned(portrait.resize((400, 400)), 180), (420, 270), 2
    lower = turned(pagoda.resize((420, 280)), second), (400, 850), -3
    result = analyzer.analyze(encode(scan(245, upper, lower)), effort="thorough")
    assert result.rotate_clockwise == expected
    assert (result.reason == "several_pictures") == (expected is None)


def test_land_under_an_empty_sky_and_pages_are_not_prints(analyzer, pagoda):
    view = Image.new("RGB", (640, 700), (225, 232, 240))
    view.paste(pagoda.crop((0, 230, 640, 427)), (0, 503))
    page = scan(255, (Image.fromarray(skimage.data.page() > 110), (400, 500), 0))
    for picture in (view, page, pagoda):
        (evidence,) = analyzer.examine(picture, Options(faces=False))
        assert [region.corners for region in evidence.regions] == [None]


@given(st.integers(0, 2**32), st.integers(1, 3))
def test_thumbnail_statistics_rotate_with_their_picture(seed, turn):
    picture = np.random.default_rng(seed).integers(256, size=(48, 48), dtype=np.uint8)
    picture[:20, :30] //= 2
    picture[:10] //= 2
    before, after = measure_thumbnail(picture), measure_thumbnail(np.rot90(picture, turn).copy())
    assert (before.brightest_side, after.brightest_side) == (2, (2 + turn) % 4)
    shares = [np.mean((picture >= low) & (picture < low + 18)) for low in range(256)]
    assert before.plain_share == after.plain_share == pytest.approx(max(shares))
