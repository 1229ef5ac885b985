"""Prints are cut from a scan straight, at its depth, and with the metadata that is still true."""

import io
import subprocess
import sys

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms, JpegImagePlugin

from tests.photo.samples import (
    FORMS,
    PICTURE,
    REGIONS,
    TAGGED,
    clockwise,
    deep,
    deep_png,
    difference,
    exiftool,
    jpeg_segment,
    sample,
    shown,
    tagged,
    tiff_file,
)
from tests.support import encode
from upright.errors import BadOption
from upright.photo.cutout import cut_out
from upright.photo.decode import open_photo
from upright.photo.formats import jpeg_decode

BOX = np.array([(8, 4), (56, 4), (56, 36), (8, 36)], float)


def rectangle(centre, size, degrees):
    corners = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
    corners = (corners.real * size[0] + 1j * corners.imag * size[1]) / 2
    corners = corners * np.exp(1j * np.radians(degrees)) + complex(*centre)
    return np.column_stack([corners.real, corners.imag])


TILTED = rectangle((30, 21), (40, 26), 7)


def cut(source, corners):
    (found,) = cut_out(open_photo(source), [corners])
    return found


@pytest.mark.parametrize("name", FORMS)
def test_every_form_keeps_its_format_and_depth(name):
    photo = open_photo(sample(name)).page(0)
    straight, tilted = cut_out(photo, [np.roll(BOX, 1, axis=0), TILTED])
    expected = clockwise(shown(sample(name))[4:36, 8:56], 90)
    assert difference(shown(straight.data), expected) < 6
    before = photo.stored.load().rows(0, 1)
    for found, size in ((straight, (32, 48)), (tilted, (40, 26))):
        result = open_photo(found.data)
        assert found.format is result.file_format is photo.file_format
        assert (found.width, found.height) == (result.width, result.height) == size
        after = result.stored.load().rows(0, 1)
        assert (after.dtype.kind, after.itemsize) == (before.dtype.kind, before.itemsize)
        assert np.atleast_3d(after).shape[2] == np.atleast_3d(before).shape[2] or "anim" in name
        assert result.is_cmyk == ("cmyk" in name)


@pytest.mark.parametrize("format", TAGGED)
@pytest.mark.parametrize("tag", [3, 5, 6])
def test_corners_refer_to_the_picture_as_displayed(format, tag):
    found = cut(tagged(format, tag), TILTED)
    assert open_photo(found.data).exif_orientation == 1
    assert difference(shown(found.data), shown(cut(PICTURE, TILTED).data)) < 9


@settings(max_examples=40)
@given(st.floats(-180, 180), st.floats(90, 110), st.floats(90, 110), st.sampled_from([0, 6]))
def test_each_pixel_comes_from_where_the_corners_say(degrees, x, y, slant):
    rows, columns = np.mgrid[:200, :200] + 0.5
    scan = np.dstack([columns, rows, rows]) * 256  # Each pixel holds its own position.
    corners = rectangle((x, y), (120, 80), degrees)
    corners[2] += slant
    found = tifffile.imread(io.BytesIO(cut(tiff_file(scan.astype(np.uint16)), corners).data))
    seen = found[[0, 0, -1, -1], [0, -1, -1, 0], :2] / 256
    assert np.abs(seen - corners).max() < 1.4
    if not slant:
        assert np.abs(found[..., :2].mean(axis=(0, 1)) / 256 - (x, y)).max() < 0.65


@pytest.mark.parametrize("make", [deep_png, tiff_file])
def test_all_sixteen_bits_are_kept(make):
    samples = deep(PICTURE, 256) + np.arange(61, dtype=np.uint16)[:, None]
    found = open_photo(cut(make(samples), BOX).data).stored.load().rows(0, 32)
    assert np.array_equal(found, samples[4:36, 8:56])


@pytest.mark.parametrize("source", [PICTURE, np.asarray(PICTURE), np.asarray(PICTURE) / 255])
def test_a_picture_in_memory_gives_a_png(source):
    found = cut(source, BOX)
    assert found.format.name == "PNG"
    assert difference(shown(found.data), PICTURE.crop((8, 4, 56, 36))) < 1


def test_transparent_colours_do_not_bleed():
    image = Image.new("RGBA", (61, 43), (255, 0, 0, 0))
    image.paste((0, 0, 200, 255), (0, 0, 30, 43))
    found = np.asarray(Image.open(io.BytesIO(cut(encode(image, "PNG"), TILTED).data)))
    assert {0, 255} < set(found[..., 3].ravel())
    assert found[found[..., 3] > 0][:, 0].max() == 0


def test_what_is_transparent_in_a_bmp_or_a_grey_gif_stays_white():
    pixels = np.zeros((43, 61, 4), np.uint8)
    pixels[:, 40:] = 90, 90, 90, 255
    grey = Image.fromarray(pixels[..., 0])
    gif = encode(grey, "GIF", transparency=0, optimize=False)
    for data in (cv2.imencode(".bmp", pixels)[1].tobytes(), gif):
        found = shown(cut(data, BOX).data)
        assert np.all(found[:, :32] == 255)
        assert np.all(found[:, 32:] == 90)


def test_one_sample_that_is_not_a_number_does_not_spoil_the_print():
    samples = np.asarray(PICTURE.convert("L"), np.float32) / 255
    samples[9, 9] = np.nan
    found = tifffile.imread(io.BytesIO(cut(tiff_file(samples), BOX).data))
    assert np.array_equal(found, samples[4:36, 8:56], equal_nan=True)


def test_a_lab_scan_gives_rgb_without_the_lab_profile():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes()
    data = encode(Image.new("LAB", (61, 43), (128, 140, 140)), "TIFF", icc_profile=profile)
    found = Image.open(io.BytesIO(cut(data, BOX).data))
    assert (found.mode, found.info.get("icc_profile")) == ("RGB", None)


@pytest.mark.parametrize("options", [{"quality": 60}, {"quality": 97, "subsampling": "4:4:4"}])
def test_a_jpeg_keeps_its_quality(options):
    data = encode(PICTURE, **options)
    before, after = (Image.open(io.BytesIO(d)) for d in (data, cut(data, TILTED).data))
    assert [after.quantization[c[3]] for c in after.layer] == [
        before.quantization[c[3]] for c in before.layer
    ]
    assert JpegImagePlugin.get_sampling(after) == JpegImagePlugin.get_sampling(before)


@pytest.mark.parametrize("format", TAGGED)
def test_metadata_is_kept_unless_it_is_stale(tmp_path, format):
    exif = Image.Exif()
    exif.update({270: "Summer", 271: "Scanner", 274: 3, 282: 600, 283: 300, 296: 2})
    exif[34665] = {36867: "1974:07:01 12:00:00", 40962: 61, 40963: 43, 37396: (5, 5)}
    exif[34853] = {1: "N"}
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    xmp = REGIONS.replace(b'tiff:Orientation="3"', b'tiff:Orientation="3" tiff:Artist="Ada"')
    (path := tmp_path / "scan").write_bytes(
        encode(PICTURE, format, exif=exif.tobytes(), icc_profile=profile)
    )
    exiftool(tmp_path, [b""])
    (tmp_path / "packet.xmp").write_bytes(xmp)
    subprocess.run(["exiftool", "-q", f"-xmp<={tmp_path / 'packet.xmp'}", path], check=True)
    found = cut(path, np.roll(BOX, 1, axis=0)).data
    (tags,) = exiftool(tmp_path, [found])
    assert open_photo(found).metadata.icc_profile == profile
    assert (tags["IFD0:ImageDescription"], tags["IFD0:Make"]) == ("Summer", "Scanner")
    assert (tags["IFD0:XResolution"], tags["IFD0:YResolution"]) == (300, 600)
    assert tags["ExifIFD:DateTimeOriginal"] == "1974:07:01 12:00:00"
    assert (tags["GPS:GPSLatitudeRef"], tags["XMP-tiff:Artist"]) == ("N", "Ada")
    stale = ("Region", "Orientation", "SubjectArea", "ExifImage", "Warning")
    assert [name for name in tags if any(word in name for word in stale)] == []


def test_no_thumbnail_of_the_scan_is_left_in_a_print(tmp_path):
    thumbnail = encode(PICTURE.reduce(4))
    resources = b"8BIM\4\4\0\0\0\0\0\x08\x1c\2\x78\0\3Sea"
    resources += b"8BIM\4\x0c\0\0" + len(thumbnail).to_bytes(4) + thumbnail
    extra = jpeg_segment(0xED, b"Photoshop 3.0\0" + resources)
    (path := tmp_path / "scan.jpg").write_bytes(encode(PICTURE, extra=extra, dpi=(600, 600)))
    (tmp_path / "small.jpg").write_bytes(thumbnail)
    exiftool(tmp_path, [b""])
    subprocess.run(["exiftool", "-q", f"-ThumbnailImage<={tmp_path}/small.jpg", path], check=True)
    assert path.read_bytes().count(thumbnail) == 2
    found = cut(path, TILTED).data
    assert found.count(b"\xff\xd8\xff") == 1
    assert open_photo(found).description.caption == "Sea"
    assert Image.open(io.BytesIO(found)).info["dpi"] == (600, 600)


NESTED_THUMBNAIL = b"""<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Label="Holiday"
 xmlns:xmpMM="http://ns.adobe.com/xap/1.0/mm/" xmlns:xmpGImg="http://ns.adobe.com/xap/1.0/g/img/">
<xmpMM:Pantry><rdf:Bag><rdf:li rdf:parseType="Resource">
<xmp:Thumbnails><rdf:Alt><rdf:li xmpGImg:image="AllThePrints"/></rdf:Alt></xmp:Thumbnails>
</rdf:li></rdf:Bag></xmpMM:Pantry></rdf:Description></rdf:RDF>"""


def test_no_thumbnail_is_left_deeper_in_the_xmp():
    found = cut(encode(PICTURE, xmp=NESTED_THUMBNAIL), BOX).data
    assert b"Holiday" in found
    assert b"AllThePrints" not in found


@pytest.mark.parametrize("corners", [BOX[::-1], BOX[[0, 2, 1, 3]], BOX[:3], BOX * 99, BOX * np.nan])
def test_an_outline_that_is_no_print_is_refused(corners):
    with pytest.raises(BadOption):
        cut(sample("png"), corners)


def test_the_analysis_and_all_prints_share_one_decode(monkeypatch):
    calls, decode = [], jpeg_decode.raster
    data = encode(PICTURE.resize((610, 430)))
    separately = open_photo(data).pixels(100)
    monkeypatch.setattr(jpeg_decode, "raster", lambda *given: calls.append(1) or decode(*given))
    photo = open_photo(data).sharing_one_decode()
    assert difference(photo.pixels(100), separately) < 3
    assert len(list(cut_out(photo, [BOX, TILTED]))) == 2
    assert len(calls) == 1


MEASURE = """
import re, sys
from pathlib import Path
from upright.photo.cutout import cut_out, memory_to_cut_out
from upright.photo.decode import open_photo
def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
photo = open_photo(sys.argv[1])
before = peak()
list(cut_out(photo, [[(40, 5), (2495, 40), (2460, 1995), (5, 1960)]]))
print(peak() - before, photo.memory_needed(300) + memory_to_cut_out(photo))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("name", ["jpeg", "tiff", "tiff-16-bit", "png-alpha"])
def test_memory_stays_within_the_estimate(tmp_path, name):
    image = Image.linear_gradient("L").resize((2500, 2000))
    data = encode(Image.merge("RGBA", [image] * 4), "PNG") if "alpha" in name else None
    (tmp_path / "scan").write_bytes(data or FORMS[name](image.convert("RGB")))
    output = subprocess.check_output([sys.executable, "-c", MEASURE, tmp_path / "scan"])
    used, estimate = map(int, output.split())
    assert used < estimate < 2.5 * used
