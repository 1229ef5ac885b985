import io
import struct
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin

from tests.photo.samples import (
    FORMS,
    PICTURE,
    TAGGED,
    XMP,
    deep,
    difference,
    exif_block,
    png_chunk,
    png_file,
    sample,
    shown,
    stored_for,
    tagged,
    tiff_file,
)
from tests.support import encode
from upright import errors
from upright.photo.decode import Limits, open_photo
from upright.photo.format import format_of


@pytest.mark.parametrize("name", FORMS)
def test_every_form_shows_the_same_picture(name):
    photo = open_photo(sample(name))
    assert (photo.width, photo.height, photo.exif_orientation) == (61, 43, 1)
    assert photo.format == name.split("-")[0].upper()
    mode = "L" if "grey" in name or "1-bit" in name else "RGB"
    pixels = photo.pixels(15)
    assert pixels.dtype == np.uint8
    assert difference(pixels, PICTURE.convert(mode).reduce(4)) < (10 if "-bit" in name else 4)


@pytest.mark.parametrize(
    ("format", "tag"), [*product(TAGGED, range(1, 9)), *product(TAGGED[:4], [0, 256])]
)
def test_a_tag_is_applied_exactly_once(format, tag):
    data = tagged(format, tag)
    photo = open_photo(data)
    assert (photo.width, photo.height) == PICTURE.size
    assert photo.exif_orientation == (tag if 1 <= tag <= 8 else 1)
    assert difference(shown(data), PICTURE) < 9
    assert difference(shown(Image.open(io.BytesIO(data))), PICTURE) < 9


@pytest.mark.parametrize("format", ["JPEG", "WEBP", "TIFF", "PNG"])
def test_xmp_counts_only_where_exif_has_no_tag(format):
    def tag_with(exif):
        text = PngImagePlugin.PngInfo()
        text.add_itxt("XML:com.adobe.xmp", (XMP % 6).decode(), zip=True)
        if format == "TIFF":
            data = encode(PICTURE, format, tiffinfo={700: XMP % 6} | ({274: exif} if exif else {}))
        else:
            data = encode(PICTURE, format, xmp=XMP % 6, pnginfo=text, exif=exif_block(exif))
        photo = open_photo(data)
        assert photo.pixels(99).shape == (photo.height, photo.width, 3)
        return photo.exif_orientation

    assert [tag_with(None), tag_with(1), tag_with(3)] == [6, 1, 3]


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF"])
@pytest.mark.parametrize("junk", [b"junk", b"MM\0*\xff\xff\xff\xff", b"MM\0*\0\0\0\x08\xff\xff"])
def test_damaged_exif_does_not_cost_the_photo(format, junk):
    clean = encode(PICTURE, format, exif=exif_block())
    at = clean.index(b"MM\0*")
    assert np.array_equal(shown(clean[:at] + junk + clean[at + len(junk) :]), shown(clean))


def test_damaged_png_metadata_does_not_cost_the_photo():
    clean = sample("png")
    bad_checksum = png_chunk(b"tEXt", b"Title\0x")[:-4] + bytes(4)
    bad_profile = png_chunk(b"iCCP", b"name\0\0not deflate")
    assert np.array_equal(shown(clean[:33] + bad_checksum + bad_profile + clean[33:]), PICTURE)


def test_a_tiff_tag_that_points_nowhere_does_not_cost_the_photo():
    data = bytearray(encode(PICTURE, "TIFF", description="a long description"))
    struct.pack_into("<I", data, data.index(struct.pack("<HH", 270, 2)) + 8, 1 << 30)
    assert np.array_equal(shown(bytes(data)), PICTURE)


@pytest.mark.parametrize("format", ["PNG", "WEBP", "TIFF", "GIF", "AVIF", "HEIF", None])
def test_transparency_is_white(format):
    image = Image.new("RGBA", (32, 32), (200, 0, 0, 0))
    image.paste((0, 0, 0, 255), (0, 0, 16, 32))
    pixels = shown(encode(image, format) if format else np.asarray(image))
    assert pixels[:, :12].max() < 12
    assert pixels[:, 20:].min() > 243


@pytest.mark.parametrize(("mode", "key"), [("L", 7), ("RGB", (7, 7, 7)), ("P", 0)])
def test_a_transparent_png_colour_is_white(mode, key):
    image = Image.new("RGB", (4, 4), (7, 7, 7))
    image = image.quantize() if mode == "P" else image.convert(mode)
    assert shown(encode(image, "PNG", transparency=key)).min() == 255


@pytest.mark.parametrize(
    "convert",
    [
        lambda a: a,
        lambda a: a / 255,
        lambda a: a.astype(np.float32),
        lambda a: a.astype(np.int64),
        lambda a: a / 127.5 - 1,
        lambda a: deep(a),
        lambda a: deep(a, 16).astype(">u2"),
        lambda a: np.asfortranarray(a),
        lambda a: np.dstack([a / 255, np.ones(a.shape[:2])]),
    ],
)
def test_arrays_of_any_type(convert):
    plain = np.array(PICTURE)
    plain[0, 0] = (0, 0, 255)
    array = convert(plain)
    before = array.copy()
    assert difference(shown(array), plain) < 1
    assert difference(open_photo(array).pixels(30), Image.fromarray(plain).reduce(2)) < 1
    assert np.array_equal(array, before)


def test_values_that_are_not_numbers_are_black():
    assert shown(np.array([[np.nan, np.inf, 1.0, 0.5]])).tolist() == [[0, 0, 255, 128]]


@pytest.mark.parametrize("array", [np.zeros(9), np.zeros((3, 9, 9)), np.array([["a"]])])
def test_other_arrays_are_refused(array):
    with pytest.raises(errors.UnsupportedFormat, match="height x width"):
        open_photo(array)


def test_a_tagged_image_is_not_changed():
    image = Image.open(io.BytesIO(encode(stored_for(PICTURE, 6), exif=exif_block(6))))
    assert open_photo(image).pixels(8).shape == (11, 16, 3)
    assert (image.size, image.getexif()[274]) == ((43, 61), 6)


def test_paths_bytes_and_files_agree(tmp_path):
    path = tmp_path / "photo"
    path.write_bytes(data := sample("png"))
    written = io.BytesIO()
    written.write(data)
    with path.open("rb") as file:
        for source in (path, str(path), bytearray(data), file, written):
            assert np.array_equal(shown(source), PICTURE)


@given(st.integers(1, 90), st.integers(1, 90), st.integers(1, 100), st.sampled_from(TAGGED[:2]))
def test_the_reduction_is_the_cheapest_that_is_large_enough(width, height, side, format):
    photo = open_photo(encode(Image.new("RGB", (width, height)), format))
    pixels, longer = photo.pixels(side), max(width, height)
    assert min(side, longer) <= max(pixels.shape[:2]) <= max(2 * side, -(-longer // 8))
    assert pixels.flags.c_contiguous and pixels.flags.writeable
    assert photo.pixels(longer).shape == (height, width, 3)


@pytest.mark.parametrize("size", [(1, 1), (1, 60000), (60000, 1)])
@pytest.mark.parametrize(("format", "mode"), [("JPEG", "RGB"), ("PNG", "LA"), ("GIF", "P")])
def test_extreme_shapes(size, format, mode):
    pixels = open_photo(encode(Image.new(mode, size), format)).pixels(200)
    assert pixels.shape[:2] == (-(-size[1] // 8), -(-size[0] // 8))


def test_bands_join_without_a_seam():
    image = PICTURE.resize((1001, 1203))
    assert difference(open_photo(deep(image)).pixels(100), image.reduce(8)) < 0.5


@pytest.mark.parametrize("name", FORMS)
def test_a_truncated_file_says_so(name):
    data = sample(name)
    # Only the first of three frames is read.
    kept = len(data) // (5 if name.endswith(("animated", "mpo", "pages")) else 2)
    with pytest.raises(errors.DamagedPhoto, match="is truncated"):
        shown(data[:kept])


def test_a_jpeg_that_ends_in_zeros_is_truncated():
    with pytest.raises(errors.DamagedPhoto, match="is truncated"):
        shown(sample("jpeg")[:1000] + bytes(50_000))


def test_a_jpeg_with_endless_scans_is_refused():
    data = sample("jpeg-progressive")
    with pytest.raises(errors.DamagedPhoto, match="100 scans"):
        shown(data[:-2] + data[data.rindex(b"\xff\xda") : -2] * 100 + data[-2:])


@pytest.mark.parametrize(
    ("source", "error"),
    [
        (b"", errors.EmptyPhoto),
        (np.zeros((0, 5)), errors.EmptyPhoto),
        (b"%!PS-Adobe and so on", errors.UnsupportedFormat),
        (b"BMW service history, 2019", errors.UnsupportedFormat),
        (b"\0\0\0\x18ftypmp42" + bytes(20), errors.UnsupportedFormat),
        (tiff_file(np.zeros((4, 4), np.complex64)), errors.UnsupportedFormat),
        (io.StringIO("text"), errors.UnsupportedFormat),
        (png_file(30000, 30000, 8, 0, []), errors.TooManyPixels),
        (png_file(1, 200_000, 8, 0, []), errors.TooManyPixels),
        (png_file(0, 5, 8, 0, []), errors.DamagedPhoto),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_refusals_come_from_the_header(source, error):
    with pytest.raises(error):
        open_photo(source)


@pytest.mark.parametrize("name", [name for name in FORMS if "-" not in name])
def test_limits_are_exact(name):
    data = sample(name)
    assert open_photo(data, Limits(len(data), 61 * 43)).width == 61
    with pytest.raises(errors.TooManyPixels, match="61 x 43"):
        open_photo(data, Limits(max_pixels=61 * 43 - 1))
    with pytest.raises(errors.TooManyBytes):
        open_photo(io.BytesIO(data), Limits(max_bytes=len(data) - 1))


def test_heic_without_the_extra_says_how_to_get_it(monkeypatch):
    data = sample("heif")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(errors.UnsupportedFormat, match=r"pip install '\.\[heic\]'"):
        open_photo(data)
    assert open_photo(sample("avif")).width == 61


@pytest.mark.parametrize("name", ["jpeg", "png", "tiff", "tiff-lzw", "webp", "bmp", "gif", "avif"])
def test_pillows_own_limit_neither_applies_nor_changes(name, monkeypatch):
    data = sample(name)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    with warnings.catch_warnings(action="error"):
        assert shown(data).shape == (43, 61, 3)
    assert Image.MAX_IMAGE_PIXELS == 10


def test_threads_get_their_own_pictures():
    files = [sample(name) for name in FORMS]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(shown, files))
    assert all(map(np.array_equal, together, map(shown, files)))


MEASURE = """
import re, sys
from pathlib import Path
from upright.photo.decode import open_photo
def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
photo = open_photo(sys.argv[1])
before = peak()
photo.pixels(700)
print(peak() - before, photo.memory_needed(700))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("mode", "size", "format", "options", "most"),
    [
        ("L", (16320, 12240), "JPEG", {}, 100e6),
        ("RGB", (6000, 4000), "JPEG", {"progressive": True}, 150e6),
        ("RGBA", (6000, 4000), "PNG", {"compress_level": 1}, 150e6),
    ],
)
def test_memory_stays_within_the_estimate(tmp_path, mode, size, format, options, most):
    Image.new(mode, size).save(tmp_path / "large", format, **options)
    output = subprocess.check_output([sys.executable, "-c", MEASURE, tmp_path / "large"])
    used, estimate = map(int, output.split())
    assert used < estimate < most


@pytest.mark.parametrize("name", FORMS)
def test_the_format_is_told_from_the_first_bytes(name):
    found = format_of(sample(name)[:1024])
    assert found is open_photo(sample(name)).file_format
    assert Image.registered_extensions()[found.suffixes[0]] == found.name


@pytest.mark.parametrize("size", [(61, 43), (3, 200), (1, 70)])
@pytest.mark.parametrize("side", [1, 15, 30, 200])
def test_stray_bytes_in_a_jpeg_change_nothing_and_print_nothing(capfd, size, side):
    data = encode(PICTURE.resize(size))
    clean, odd = (open_photo(d).pixels(side) for d in (data, data[:-2] + b"x" * 99 + data[-2:]))
    assert difference(clean, odd) <= (0 if min(size) >= 8 else 30)
    assert capfd.readouterr().err == ""


def test_the_camera_is_named_by_its_make_and_model():
    exif = Image.Exif()
    exif.update({271: "Maker ", 272: "Model 5"})
    assert open_photo(encode(PICTURE, exif=exif)).camera == "Maker Model 5"
    assert open_photo(encode(PICTURE)).camera == ""


@pytest.mark.parametrize("format", ["PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_samples_keep_alpha(format):
    image = Image.new("RGBA", (64, 32), (200, 0, 0, 0))
    image.paste((0, 0, 200, 255), (0, 0, 31, 32))
    samples = open_photo(encode(image, format, exif=exif_block(6))).samples(32)
    assert samples.shape == (32, 16, 4)
    assert difference(samples[:12], np.full((12, 16, 4), (0, 0, 200, 255))) < 4
    assert samples[20:, :, 3].max() < 4


@pytest.mark.parametrize("name", ["jpeg", "png", "heif", "tiff-16-bit"])
def test_samples_of_an_opaque_picture_are_its_pixels(name):
    photo = open_photo(sample(name))
    assert photo.samples(30) is photo.pixels(30)


@pytest.mark.parametrize("name", ["jpeg-cmyk", "tiff-cmyk", "png-1-bit"])
def test_samples_keep_inks_and_sharp_dots(name):
    photo, image = open_photo(sample(name)), Image.open(io.BytesIO(sample(name)))
    assert photo.is_cmyk == ("cmyk" in name)
    assert np.array_equal(photo.samples(99), image if photo.is_cmyk else image.convert("L"))


@pytest.mark.parametrize("format", TAGGED)
def test_the_colour_profile_is_found(format):
    profile = bytes(range(256)) * 300  # A JPEG holds it in two segments.
    assert open_photo(encode(PICTURE, format, icc_profile=profile)).metadata.icc_profile == profile
    assert open_photo(encode(PICTURE, format)).metadata.icc_profile == b""


def test_colour_spaces_without_a_profile_are_found():
    data = sample("png")
    assert (
        open_photo(data[:33] + png_chunk(b"cICP", b"\x0c\r\0\1") + data[33:]).metadata.primaries
        == 12
    )
    assert open_photo(sample("avif").replace(b"nclx\0\1", b"nclx\0\x09")).metadata.primaries == 9
    exif = Image.Exif()
    exif[34665] = {40961: 0xFFFF, 40965: {1: "R03"}}
    assert open_photo(encode(PICTURE, exif=exif)).metadata.is_adobe_rgb
    assert not open_photo(encode(PICTURE, exif=exif_block())).metadata.is_adobe_rgb
