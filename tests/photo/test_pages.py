"""Each page of a TIFF or a PDF is read and corrected on its own."""

import io
import struct
import subprocess

import numpy as np
import psutil
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.photo.samples import (
    PAGES,
    PICTURE,
    clockwise,
    difference,
    document,
    program,
    readers,
    shown_pages,
    tiff_file,
)
from tests.support import encode, turned
from upright import errors
from upright.photo.correct import correct
from upright.photo.decode import Limits, open_photo


@pytest.mark.parametrize("options", [{}, {"compression": "tiff_lzw"}, {"big_tiff": True}], ids=str)
def test_each_page_of_a_tiff_is_a_photo(options):
    photo = open_photo(data := document("TIFF", **options))
    assert (photo.has_pages, photo.page_count, photo.width) == (True, 3, 61)
    assert all(map(np.array_equal, shown_pages(data), PAGES))
    with pytest.raises(errors.BadOption, match="no page 4"):
        photo.page(3)


def test_an_ordinary_photo_is_its_own_only_page():
    photo = open_photo(encode(PICTURE, "TIFF"))
    assert (photo.has_pages, list(photo.pages())) == (False, [photo])


rotations = st.lists(st.sampled_from([0, 90, 180, 270]), min_size=3, max_size=3)


@settings(max_examples=40)
@given(
    st.lists(st.tuples(rotations, st.sampled_from(["lossless", "pixels"])), max_size=3),
    st.booleans(),
)
def test_the_rotations_of_each_tiff_page_add_up(steps, compressed):
    data = document("TIFF", compression="tiff_lzw" if compressed else None)
    for step in steps:
        data = correct(data, *step).data
    image = Image.open(io.BytesIO(data))
    for index, page in enumerate(PAGES):
        image.seek(index)
        assert np.array_equal(image, clockwise(page, sum(step[0][index] for step in steps)))


def pyramid(kind):
    buffer, levels = io.BytesIO(), [np.asarray(PICTURE.reduce(factor)) for factor in (1, 2, 4)]
    with tifffile.TiffWriter(buffer) as file:
        for _ in range(2):
            file.write(levels[0], tile=(16, 16), subifds=2 if kind == "nested" else None)
            for level in levels[1:]:
                file.write(level, tile=(16, 16), subfiletype=int(kind != "unmarked"))
    return buffer.getvalue(), levels


@pytest.mark.parametrize("mode", ["lossless", "pixels"])
@pytest.mark.parametrize("kind", ["chained", "nested", "unmarked"])
def test_every_level_of_a_pyramid_rotates_with_its_page(kind, mode):
    data, levels = pyramid(kind)
    assert open_photo(data).page_count == 2
    file = tifffile.TiffFile(io.BytesIO(correct(data, [90, 180], mode).data))
    found = [level for page in file.pages for level in (page, *(page.pages or ()))]
    assert len(found) == 6
    for index, level in enumerate(found):
        degrees, tag = [(90, 6), (180, 3)][index // 3]
        assert level.is_tiled
        assert level.tags.valueof(274, 1) == (tag if mode == "lossless" else 1)
        expected = clockwise(levels[index % 3], degrees * (mode == "pixels"))
        assert np.array_equal(level.asarray(), expected)


def test_libvips_reads_its_own_pyramid_rotated(tmp_path):
    PICTURE.resize((600, 400)).save(tmp_path / "plain.png")
    path, vips = tmp_path / "pyramid.tif", program("vips")
    options = "[pyramid,tile,compression=jpeg,Q=85]"
    subprocess.run([vips, "copy", tmp_path / "plain.png", f"{path}{options}"], check=True)
    assert not open_photo(path).has_pages
    path.write_bytes(correct(path.read_bytes(), 90, "pixels").data)
    subprocess.run([vips, "copy", f"{path}[page=2]", tmp_path / "level.png"], check=True)
    expected = clockwise(PICTURE.resize((150, 100)), 90)
    assert difference(Image.open(tmp_path / "level.png"), expected) < 6


def test_a_thumbnail_ahead_of_the_picture_is_not_taken_for_it():
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer) as file:
        file.write(np.asarray(PICTURE.reduce(4)), subfiletype=1)
        file.write(np.asarray(PICTURE))
    fixed = correct(buffer.getvalue(), 90).data
    assert [page.shape for page in shown_pages(fixed)] == [(61, 43, 3)]
    assert [page.tags[274].value for page in tifffile.TiffFile(io.BytesIO(fixed)).pages] == [6, 6]


def test_a_tiff_whose_pages_run_in_a_circle_ends():
    data = bytearray(tiff_file(np.asarray(PICTURE)))
    struct.pack_into("<I", data, 10 + 12 * data[8], 8)
    assert open_photo(bytes(data)).page_count == 1


def test_a_tiff_that_lacks_its_later_pages_is_truncated():
    data = document("TIFF", compression="tiff_lzw")
    with pytest.raises(errors.DamagedPhoto, match="truncated"):
        open_photo(data[:-500])


@pytest.mark.parametrize("format", ["TIFF", "PDF"])
def test_pages_are_limited_and_counted(format):
    data = document(format)
    assert open_photo(data, Limits(max_pages=3)).page_count == 3
    with pytest.raises(errors.TooManyPixels, match="max_pages"):
        open_photo(data, Limits(max_pages=2))
    with pytest.raises(errors.BadOption, match="2 rotations for 3 pages"):
        correct(data, [90, 0])


def test_all_pages_together_are_limited():
    with pytest.raises(errors.TooManyPixels, match="together"):
        open_photo(document("TIFF", [PICTURE] * 41), Limits(max_pixels=61 * 43))


@pytest.mark.parametrize("format", ["TIFF", "PDF"])
def test_each_page_follows_its_own_verdict(analyzer, portrait, format):
    data = document(format, [turned(portrait, degrees) for degrees in (90, 0, 180)])
    fixed = analyzer.fix(data, min_confidence=0.8)
    assert [page.rotate_clockwise for page in fixed.result.pages] == [90, 0, 180]
    assert analyzer.fix(fixed.data, min_confidence=0.8).data == fixed.data
    assert (fixed.rotate_clockwise, fixed.method) == (90, "tag")
    for page in shown_pages(fixed.data):
        assert difference(Image.fromarray(page).resize(portrait.size), portrait) < 8


@pytest.mark.parametrize("format", ["TIFF", "PDF"])
def test_memory_does_not_grow_with_the_pages(format):
    data = document(
        format, [Image.new("RGB", (800, 800))] * 25, compression="tiff_lzw", dpi=(150, 150)
    )
    photo, used, own = open_photo(data), [], psutil.Process()
    for page in photo.pages():
        page.pixels(800)
        used.append(sum(process.memory_info().rss for process in (own, *readers())))
    assert used[-1] - used[4] < 20e6
