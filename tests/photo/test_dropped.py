"""What moves with rotated pixels, and what a correction must report as dropped."""

import io
import re

import pillow_heif
import pytest
from PIL import Image, PngImagePlugin

from tests.photo.samples import (
    PICTURE,
    REGIONS,
    TAGGED,
    animation,
    deep,
    exif_block,
    jpeg_segment,
    png_chunk,
    sample,
)
from tests.support import encode, turned
from upright import errors
from upright.photo.correct import correct
from upright.photo.decode import open_photo
from upright.photo.formats import gif

VIDEO = b"\0\0\0\x18ftypmp42" + bytes(20)
CLAIMS = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description
 xmlns:GCamera="http://ns.google.com/photos/1.0/camera/" GCamera:BurstID="7"
 GCamera:MotionPhoto="1" GCamera:MicroVideoOffset="32"
 xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" hdrgm:Version="1.0"
 xmlns:Container="http://ns.google.com/photos/1.0/container/">
<Container:Directory><rdf:Seq><rdf:li>GainMap</rdf:li></rdf:Seq></Container:Directory>
</rdf:Description></rdf:RDF></x:xmpmeta>"""
MANIFEST = b"\0\0\0\x26jumb\0\0\0\x1ejumdc2pa\0\x11\0\x10\x80\0\0\xaa\0\x38\x9b\x71\3c2pa\0"


def with_packet(format, packet):
    if format == "GIF":
        ending = b"\1" + bytes(range(255, -1, -1)) + b"\0"
        return sample("gif")[:-1] + b"!\xff\x0bXMP DataXMP" + packet + ending + b";"
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", packet.decode())
    return encode(PICTURE, format, xmp=packet, pnginfo=text, tiffinfo={700: packet})


@pytest.mark.parametrize("format", [*TAGGED, "GIF"])
def test_regions_move_with_the_pixels_and_only_with_them(format):
    data = with_packet(format, REGIONS.replace(b'"3"', b'"1"'))
    for mode in ("lossless", "pixels"):
        fixed, method, _, _ = correct(data, 90, mode)
        found = re.findall(rb"<stArea:.>([^<]+)", open_photo(fixed).xmp)
        expected = b"0.2 0.3 0.1 0.4" if method == "tag" else b"0.7 0.2 0.4 0.1"
        assert found == expected.split()


def test_the_subject_area_moves_with_the_pixels():
    tags = Image.Exif()
    tags.get_ifd(34665)[37396] = (10, 20, 4, 6)
    fixed = correct(encode(PICTURE, exif=tags), 90, "pixels").data
    assert Image.open(io.BytesIO(fixed)).getexif().get_ifd(34665)[37396] == (23, 10, 6, 4)


def test_xmp_claims_attachments_only_while_the_file_has_them():
    data = encode(PICTURE, xmp=CLAIMS) + encode(PICTURE, xmp=CLAIMS) + VIDEO
    assert open_photo(correct(data, 90).data).xmp == CLAIMS
    fixed, _, dropped, _ = correct(data, 90, "pixels")
    assert dropped == ("gain map", "motion video")
    assert not re.search(rb"(?i)motion|micro|gain|container", fixed)
    assert b'BurstID="7"' in fixed


def ten_bit_heic():
    buffer = io.BytesIO()
    pillow_heif.encode("RGB;16", PICTURE.size, deep(PICTURE).tobytes(), buffer)
    return buffer.getvalue()


def with_thumbnail(block):
    block = bytearray(block)
    link = 6 + 8 + 2 + 12 * block[15]
    block[link : link + 4] = (len(block) - 6).to_bytes(4)
    return bytes(block) + bytes(6)


@pytest.mark.parametrize(
    ("data", "dropped"),
    [
        (sample("jpeg"), ()),
        (sample("jpeg") + bytes(100), ()),
        (sample("jpeg-progressive") + b"notes", ("data after the picture",)),
        (sample("jpeg-mpo"), ("further pictures",)),
        (encode(PICTURE, exif=with_thumbnail(exif_block())), ("thumbnail",)),
        (encode(PICTURE, "PNG", exif=with_thumbnail(exif_block())), ("thumbnail",)),
        (animation(PICTURE, "HEIF", thumbnails=[32]), ("further pictures", "thumbnail")),
        (encode(PICTURE.convert("LA").convert("RGBA"), "HEIF"), ()),
        (ten_bit_heic(), ("bits beyond 8",)),
        (sample("avif") + b"\0\0\0\x28mpvd" + VIDEO, ("motion video",)),
    ],
    ids=lambda value: str(value) if isinstance(value, tuple) else "",
)
def test_what_is_dropped_is_named(data, dropped):
    assert correct(data, 90).dropped == ()
    assert correct(data, 90, "pixels").dropped == dropped


def signed(picture, format):
    if format == "JPEG":
        return encode(picture, extra=jpeg_segment(0xEB, b"JP\0\1\0\0\0\1" + MANIFEST))
    data = encode(picture, format)
    return data[:33] + png_chunk(b"caBX", MANIFEST) + data[33:]


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_content_credentials_yield_only_to_a_chosen_rotation(analyzer, portrait, format):
    assert analyzer.fix(signed(portrait, format)).method == "unchanged"
    data = signed(turned(portrait, 90), format)
    with pytest.raises(errors.Signed, match=r"Content Credentials.*rotate_clockwise"):
        analyzer.fix(data, min_confidence=0.8)
    fixed = analyzer.fix(data, rotate_clockwise=90)
    assert (fixed.method, fixed.dropped) == ("tag", ("valid Content Credentials",))


def test_too_many_frames_are_refused_before_any_is_rotated(monkeypatch):
    monkeypatch.setattr(gif, "_transformed_frame", None)
    frame = b",\0\0\0\0\1\0\1\0\0\2\2\x44\1\0"
    with pytest.raises(errors.TooManyPixels, match="4000 frames"):
        correct(b"GIF89a\xf4\1\xf4\1\x80\0\0" + bytes(6) + frame * 4000 + b";", 90)


def test_camera_files_name_their_gain_maps(shared):
    for name in ("apple_gainmap_new.jpg", "paris_exif_xmp_gainmap_bigendian.jpg"):
        data = (shared / "data" / "formats" / "libavif" / name).read_bytes()
        fixed, _, dropped, _ = correct(data, 90, "pixels")
        assert "gain map" in dropped
        assert b"hdrgm" not in open_photo(fixed).xmp
