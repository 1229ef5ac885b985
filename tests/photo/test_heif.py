"""What phones put in a HEIC: tiles, a preview, and an HDR picture derived from the plain one."""

import io
import struct
from contextlib import suppress
from functools import cache

import numpy as np
import pytest
import skimage.data
from PIL import Image

from tests.photo.samples import clockwise, difference, exif_block, mutated, stored_for
from tests.support import encode
from upright.errors import UprightError
from upright.photo.correct import correct
from upright.photo.decode import Limits, open_photo
from upright.photo.formats import heif, heif_rotation
from upright.photo.formats.heif_boxes import find_meta
from upright.photo.orientation import Orientation

SCENE = Image.fromarray(skimage.data.astronaut()).resize((1024, 768))
OPTIONS = {"quality": 50, "enc_params": {"preset": "ultrafast"}, "thumbnails": [128]}


@cache
def phone(tag=1, degrees=0, tile_size=256):
    picture = stored_for(SCENE.rotate(degrees), tag)
    return encode(picture, "HEIF", exif=exif_block(tag), tile_size=tile_size, **OPTIONS)


def preview_extent(data):
    meta = find_meta(data)
    item = next(source for kind, source, _ in meta.references if kind == b"thmb")
    return meta.extents[item][0]


def with_preview_of(data, other):
    """As an editor leaves it that replaces the picture and keeps everything else."""
    old, new, patched = preview_extent(data), preview_extent(other), bytearray(data)
    old.base.write(patched, len(data) + 8 - old.offset.value)
    length = old.offset._replace(position=old.offset.position + old.offset.size)
    length.write(patched, new.end - new.start)
    return bytes(patched) + box(b"mdat", other[new.start : new.end])


@pytest.fixture
def decoded(monkeypatch):
    """The longer side of everything that the codec is asked to decode."""
    sides, decode = [], heif._decode_heic
    monkeypatch.setattr(heif, "_decode_heic", lambda p: sides.append(max(p.size)) or decode(p))
    return sides


@pytest.mark.parametrize("tag", [1, 6, 7])
def test_a_true_preview_spares_decoding_the_picture(decoded, tag):
    photo = open_photo(phone(tag))
    assert difference(photo.pixels(100), SCENE.reduce(8)) < 16
    rotated = open_photo(correct(photo, 90).data)
    assert difference(rotated.pixels(100), clockwise(SCENE.reduce(8), 90)) < 16
    assert max(decoded) == 256


def test_the_same_size_gives_the_same_pixels_whatever_came_before():
    photo = open_photo(phone())
    assert photo.pixels(129).shape == (192, 256, 3)
    assert np.array_equal(photo.pixels(100), open_photo(phone()).pixels(100))


@pytest.mark.parametrize("degrees", [180, 10])
def test_a_stale_preview_is_not_believed(decoded, degrees):
    assert (
        difference(open_photo(with_preview_of(phone(), phone())).pixels(100), SCENE.reduce(8)) < 16
    )
    assert max(decoded) == 256
    stale = with_preview_of(phone(), phone(degrees=degrees))
    assert difference(open_photo(stale).pixels(100), SCENE.reduce(8)) < 6


def test_a_preview_that_cannot_be_checked_or_read_is_not_used(decoded):
    extent, broken = preview_extent(phone()), bytearray(phone())
    broken[extent.start : extent.end] = bytes(extent.end - extent.start)
    for data in (phone(tile_size=0), bytes(broken)):
        assert difference(open_photo(data).pixels(100), SCENE.reduce(8)) < 6
        assert decoded.pop() == 1024


@pytest.mark.filterwarnings("error")
def test_a_mutated_phone_file_is_rotated_or_refused_with_one_of_our_errors(capfd):
    random, rotated = np.random.default_rng(0), 0
    for _ in range(60):
        with suppress(UprightError):
            data = mutated(phone(6), random, find_meta(phone(6)).box.end)
            rotated += correct(data, 90, limits=Limits(max_pixels=1 << 20)).method == "tag"
    assert rotated
    assert capfd.readouterr().err == ""


def box(kind, body):
    return struct.pack(">I4s", 8 + len(body), kind) + body


def hdr_boxes(tone_map_properties):
    """Item 1 is the picture, 2 its gain map, and 3 the `tmap` that derives from both."""
    entries = (
        box(b"infe", struct.pack(">B3xH2x4sx", 2, item, kind))
        for item, kind in enumerate([b"hvc1", b"hvc1", b"tmap"], 1)
    )
    sizes = (box(b"ispe", struct.pack(">4xII", *size)) for size in [(400, 300), (200, 150)])
    lists = enumerate([[1, 0x83], [2, 0x83], tone_map_properties], 1)
    table = b"".join(struct.pack(">HB", item, len(own)) + bytes(own) for item, own in lists)
    properties = box(b"ipco", b"".join(sizes) + box(b"irot", b"\0"))
    children = [
        box(b"pitm", struct.pack(">4xH", 1)),
        box(b"iinf", struct.pack(">4xH", 3) + b"".join(entries)),
        box(b"iref", bytes(4) + box(b"dimg", struct.pack(">4H", 3, 2, 1, 2))),
        box(b"iprp", properties + box(b"ipma", struct.pack(">4xI", 3) + table)),
        box(b"iloc", bytes(8)),
    ]
    return box(b"meta", bytes(4) + b"".join(children))


@pytest.mark.parametrize("maker", ["Apple", "libavif"])
def test_the_hdr_picture_is_not_rotated_twice(maker):
    data = hdr_boxes([1, 0x83] if maker == "Apple" else [1])
    for quarters in (1, 2, 3, 0):
        data = heif_rotation.rotated(find_meta(data), Orientation(quarters))
        meta = find_meta(data)
        angles = [(found := meta.find(i, b"irot")) and data[found[1].body] for i in (1, 2, 3)]
        assert angles == [-quarters % 4, -quarters % 4, 0 if maker == "Apple" else None]
        shown = (300, 400) if maker == "Apple" and quarters % 2 else (400, 300)
        assert [meta.size(item) for item in (1, 2, 3)] == [(400, 300), (200, 150), shown]


def test_a_real_phone_file_is_judged_by_its_preview(shared, decoded):
    path = shared / "data" / "formats" / "pillow_heif" / "arrow.heic"
    pixels = open_photo(path).pixels(200)
    assert max(decoded) == 512
    assert difference(pixels, Image.open(io.BytesIO(path.read_bytes())).resize((240, 320))) < 8
