import io
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.photo.samples import PICTURE, TAGGED, XMP
from tests.support import encode
from upright.photo.decode import open_photo
from upright.photo.description import Description, read_description
from upright.photo.formats import exif
from upright.photo.xmp import XmpPacket

EXPOSURE = {33434: 0.01, 33437: 2.8}


def block(first, details=None):
    tags = Image.Exif()
    tags.update({271: "Maker", 272: "Model"} | first)
    tags.get_ifd(34665).update(details or {})
    return tags.tobytes()


@pytest.mark.parametrize("tag", [1, 6])
@pytest.mark.parametrize("format", TAGGED)
def test_a_camera_is_known_by_its_exposure_data(format, tag):
    for details, expected in ((EXPOSURE, True), ({}, False), (EXPOSURE | {41728: b"\2"}, False)):
        data = encode(PICTURE, format, exif=block({274: tag}, details))
        assert open_photo(data).from_camera == expected
        assert open_photo(Image.open(io.BytesIO(data))).from_camera == expected


def test_a_camera_that_wrote_no_orientation_says_nothing_of_it():
    assert not open_photo(encode(PICTURE, exif=block({}, EXPOSURE), xmp=XMP % 6)).from_camera
    assert not open_photo(PICTURE).from_camera


@pytest.mark.parametrize("format", ["JPEG", "WEBP", "AVIF", "HEIF"])
def test_the_packet_and_the_exif_description_are_read(format):
    tags = {270: "Gran, 1968", 18246: 4, 40094: "Åse; sea\0".encode("utf-16-le")}
    photo = open_photo(encode(PICTURE, format, exif=block(tags), xmp=XMP % 1))
    assert photo.xmp == XMP % 1
    assert photo.description == ("", "Gran, 1968", ("Åse", "sea"), 4)


def test_iptc_is_read_in_either_encoding():
    values = [(5, b"Title"), (25, "Åse".encode()), (25, b"caf\xe9"), (120, b"A\x07 day")]
    records = b"".join(struct.pack(">3BH", 28, 2, n, len(value)) + value for n, value in values)
    payload = b"Photoshop 3.0\0" + b"8BIM\4\4\0\0" + len(records).to_bytes(4) + records
    data = encode(PICTURE, extra=b"\xff\xed" + (len(payload) + 2).to_bytes(2) + payload)
    assert open_photo(data).description == Description("Title", "A day", ("Åse", "café"))


@given(st.sampled_from([b"", b"\x1c\2\x78\0\4", b"8BIM\4\4"]), st.binary(), st.binary())
def test_any_description_fits_in_a_packet(head, iptc, text):
    first = exif.directory(block({270: text, 40091: text}, {37510: b"UNICODE\0" + text})[6:])
    packet = XmpPacket(b"")
    packet.add_description(read_description(first, head + iptc))
    assert XmpPacket(packet.to_bytes()).orientation is None
