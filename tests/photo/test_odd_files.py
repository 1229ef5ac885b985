"""Files that real devices and programs write, though the rule books frown on them."""

import io
import struct
import subprocess

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from tests.photo.samples import (
    PICTURE,
    XMP,
    bit_field_bmp,
    clockwise,
    deep,
    deep_png,
    difference,
    exif_block,
    exiftool,
    jpeg_segment,
    png_chunk,
    program,
    sample,
    shown,
    shown_by_pillow,
    shown_by_vips,
    stored_for,
    tiff_file,
)
from tests.support import encode
from upright import errors
from upright.photo.correct import correct
from upright.photo.decode import open_photo
from upright.photo.formats import exif

SCANS = [{}, {"progressive": True}, {"restart_marker_blocks": 2}]
TRAILERS = [b"", bytes(500), b"\0\0\x01\x0aImage_UTC\xff\x7f\0SEFT", b"\0\0" + sample("jpeg")]


@pytest.mark.parametrize("trailer", TRAILERS, ids=["none", "zeros", "fields", "picture"])
@pytest.mark.parametrize("options", SCANS, ids=str)
def test_a_jpeg_needs_no_end_marker(options, trailer):
    whole = encode(PICTURE, quality=95, **options)
    data = whole[:-2] + trailer
    assert np.array_equal(shown(data), shown(whole))
    fixed = correct(data, 90).data
    assert fixed.endswith(data[100:])
    assert np.array_equal(shown(fixed), clockwise(shown(whole), 90))


@pytest.mark.parametrize("options", SCANS, ids=str)
def test_a_jpeg_that_is_cut_anywhere_is_refused(options):
    data = encode(PICTURE, quality=95, **options)
    markers = [at for at in range(700, len(data) - 2) if data[at] == 0xFF and data[at + 1]]
    for end in [*range(700, len(data) - 12, 37), *markers]:
        for tail in (b"", bytes(5000)):
            with pytest.raises(errors.DamagedPhoto):
                open_photo(data[:end] + tail).pixels(1)


@pytest.mark.parametrize("stated", [0, 500, 65535])
def test_a_jpeg_may_give_its_height_after_the_picture(stated):
    whole = sample("jpeg")
    at = whole.index(b"\xff\xc0") + 5
    data = whole[:at] + stated.to_bytes(2) + whole[at + 2 : -2] + b"\xff\xdc\0\4\0\x2b\xff\xd9"
    assert np.array_equal(shown(data), shown(whole))
    for mode in ("lossless", "pixels"):
        seen = shown_by_pillow(correct(data, 90, mode).data)[..., :3]
        assert difference(seen, clockwise(shown(whole), 90)) < 4


def with_exif(picture, *payloads):
    return encode(picture, quality=95, extra=b"".join(jpeg_segment(0xE1, p) for p in payloads))


def two_tags(first, second):
    entries = (struct.pack(">HHIH2x", 274, 3, 1, tag) for tag in (first, second))
    return b"Exif\0\0MM\0*\0\0\0\x08\0\2" + b"".join(entries) + bytes(4)


DISPUTED = {
    "two tags": with_exif(stored_for(PICTURE, 8), two_tags(8, 1)),
    "two prefixes": with_exif(stored_for(PICTURE, 6), b"Exif\0\0" + exif_block(6)),
}
UNCLEAR = DISPUTED | {
    "equal tags": with_exif(PICTURE, two_tags(1, 1)),
    "two blocks": with_exif(stored_for(PICTURE, 3), exif_block(3), exif_block(3)),
    "XMP only": encode(stored_for(PICTURE, 3), quality=95, xmp=XMP % 3),
}


@pytest.mark.parametrize("mode", ["lossless", "pixels"])
@pytest.mark.parametrize("degrees", [0, 90])
@pytest.mark.parametrize("name", UNCLEAR)
def test_after_a_chosen_rotation_every_program_agrees(tmp_path, name, degrees, mode):
    assert difference(shown(UNCLEAR[name]), PICTURE) < 6
    assert difference(shown(Image.open(io.BytesIO(UNCLEAR[name]))), PICTURE) < 6
    fixed, expected = correct(UNCLEAR[name], degrees, mode).data, clockwise(PICTURE, degrees)
    assert difference(shown_by_pillow(fixed)[..., :3], expected) < 7
    assert difference(shown_by_vips(tmp_path, fixed), expected) < 7


def test_an_upright_photo_is_mended_only_where_its_exif_is_faulty(analyzer, portrait):
    stored = stored_for(portrait, 6)
    fixed = analyzer.fix(with_exif(stored, b"Exif\0\0" + exif_block(6)), min_confidence=0.8)
    assert (fixed.rotate_clockwise, fixed.method) == (0, "tag")
    assert fixed.data == with_exif(stored, exif_block(6))
    assert analyzer.fix(encode(stored, xmp=XMP % 6), min_confidence=0.8).method == "unchanged"


def split(block, at):
    return with_exif(PICTURE, block[:at], b"Exif\0\0" + block[at:])


@pytest.mark.parametrize("mode", ["lossless", "pixels"])
def test_exif_that_goes_on_in_a_second_segment_survives(tmp_path, mode):
    captions = ["a caption in two parts", "long " * 15000 + "end"]
    files = [split(exif_block(None, captions[0]), 70), split(exif_block(3, captions[1]), 65533)]
    assert open_photo(files[0]).description.caption == captions[0]
    tags = exiftool(tmp_path, [correct(data, 90, mode).data for data in files])
    assert [found["IFD0:ImageDescription"] for found in tags] == captions


def test_a_tag_is_not_added_where_only_some_programs_would_find_it():
    with pytest.raises(errors.CannotCorrect, match="64 kB"):
        correct(split(exif_block(None, "long " * 15000), 65533), 90)


@pytest.mark.parametrize("keyword", ["exif", "APP1"])
def test_exif_in_png_text_becomes_the_one_exif_chunk(tmp_path, keyword):
    text, block = PngImagePlugin.PngInfo(), exif_block(3)
    text.add_itxt("XML:com.adobe.xmp", (XMP % 3).decode(), zip=True)
    text.add_text(f"Raw profile type {keyword}", f"\nexif\n{len(block)}\n{block.hex()}\n", zip=True)
    text.add_text("exif:Orientation", "3")
    fixed = correct(encode(PICTURE, "PNG", pnginfo=text), 90).data
    info = Image.open(io.BytesIO(fixed)).info
    assert (info["xmp"], info["exif"], info["exif:Orientation"]) == (XMP % 8, exif_block(8), "8")
    assert b"Raw profile" not in fixed
    (path := tmp_path / "fixed.png").write_bytes(fixed)
    subprocess.run([program("exiftool"), "-q", "-Artist=Somebody", path], check=True)


def test_other_exif_in_png_text_is_kept_in_step():
    other = exif_block(3, "another block")
    text = png_chunk(b"tEXt", b"Raw profile type exif\0\nexif\n0\n" + other.hex().encode())
    data = encode(PICTURE, "PNG", exif=exif_block(3))
    info = Image.open(io.BytesIO(correct(data[:33] + text + data[33:], 90).data)).info
    kept = bytes.fromhex(info["Raw profile type exif"].split("\n", 3)[3])
    assert kept == exif_block(8, "another block")


@pytest.mark.parametrize("mode", ["lossless", "pixels"])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_big_endian_bigtiff_is_an_ordinary_tiff(tmp_path, compression, mode):
    data = tiff_file(np.asarray(PICTURE), bigtiff=True, byteorder=">", compression=compression)
    assert np.array_equal(shown(data), PICTURE)
    fixed = correct(data, 90, mode).data
    assert np.array_equal(shown(fixed), clockwise(PICTURE, 90))
    (path := tmp_path / "fixed.tif").write_bytes(fixed)
    subprocess.run([program("vips"), "autorot", path, tmp_path / "seen.png[strip]"], check=True)
    assert np.array_equal(Image.open(tmp_path / "seen.png"), clockwise(PICTURE, 90))


def test_a_tiff_may_hold_jpeg_in_the_old_way():
    picture = encode(PICTURE, quality=95)
    head = b"II*\0\x08\0\0\0" + bytes(6)
    scan = picture.index(b"\xff\xda") + 14
    tags = {256: [61], 257: [43], 258: [8] * 3, 259: [6], 262: [6], 277: [3], 278: [43], 512: [1]}
    places = {513: len(head), 514: len(picture), 273: len(head) + scan, 279: len(picture) - scan}
    changes = {tag: (exif.SHORT, values) for tag, values in (tags | {274: [1]}).items()}
    data = exif.edited(head + picture, changes | {t: (exif.LONG, [v]) for t, v in places.items()})
    assert difference(shown(data), PICTURE) < 8
    assert np.array_equal(shown(correct(data, 90).data), clockwise(shown(data), 90))


def test_a_tiff_without_strip_lengths_or_with_a_stray_link_is_corrected():
    plain = encode(PICTURE, "TIFF")
    stray = bytearray(plain)
    stray[exif.Directory(plain).link] = b"\xff" * 4
    for data in (exif.edited(plain, {279: None}), bytes(stray)):
        assert np.array_equal(shown(correct(data, 90).data), clockwise(PICTURE, 90))


@pytest.mark.parametrize(
    ("masks", "options"),
    [
        ((0xFF, 0xFF00, 0xFF0000), {"header": 40}),
        ((0xFF0000, 0xFF00, 0xFF, 0xFF000000), {"header": 124}),
        ((0xFF00, 0xFF0000, 0xFF000000, 0xFF), {"header": 40, "compression": 6}),
        ((0x3FF00000, 0xFFC00, 0x3FF), {}),
    ],
)
def test_a_bmp_may_name_the_bits_of_each_channel(masks, options):
    data = bit_field_bmp(PICTURE, masks, **options)
    assert np.array_equal(shown(data), PICTURE)
    assert (
        correct(data, 90).data[54:]
        == (bit_field_bmp(PICTURE.rotate(-90, expand=True), masks, **options)[54:])
    )


def test_alpha_that_a_bmp_uses_is_obeyed():
    data = bytearray(bit_field_bmp(PICTURE, (0xFF0000, 0xFF00, 0xFF, 0xFF000000)))
    data[-1] = 255
    assert (shown(bytes(data)) < 255).any(axis=2).sum() == 1


@pytest.mark.parametrize(
    ("samples", "hot", "make"),
    [
        (deep(PICTURE, 4), 65535, deep_png),
        (deep(PICTURE, 16), 65535, tiff_file),
        (deep(PICTURE.convert("L"), 1), 65535, tiff_file),
        (np.asarray(PICTURE.convert("F")) / 255, 3e38, tiff_file),
        (np.asarray(PICTURE.convert("F")) / 255, -9999, tiff_file),
        (np.asarray(PICTURE) / 255, 1e300, np.asarray),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_hot_pixel_or_line_does_not_set_the_range(samples, hot, make):
    spoiled = samples.copy()
    spoiled[20, 30] = spoiled[:, 50] = hot
    assert difference(shown(make(spoiled))[:, :30], shown(make(samples))[:, :30]) < 0.1
