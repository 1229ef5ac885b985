"""Absolute offsets in a trailer still find their data after the file has grown."""

import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.photo.samples import exiftool, sample
from upright.photo.correct import correct
from upright.photo.trailers import with_offsets_updated

VIDEO = b"\0\0\0\x10ftypisom\0\0\0\0" + bytes(range(80))
AUDIO = b"RIFF and some sound"


def box(kind, body):
    return struct.pack(">I4s", 8 + len(body), kind) + body


def samsung_directory(kind, name, content):
    field = struct.pack("<2xHI", kind, len(name)) + name + content
    entry = struct.pack("<II2xHII", 107, 1, kind, len(field), len(field))
    return field + b"SEFH" + entry + b"\x18\0\0\0SEFT"


@pytest.mark.parametrize("name", ["heif", "avif", "jpeg", "png", "webp"])
def test_a_motion_video_is_still_found(name):
    pointer = b"mpv2" + struct.pack(">II", len(sample(name)) + 8, len(VIDEO))
    trailer = box(b"sefd", samsung_directory(0xA30, b"MotionPhoto_Data", pointer))
    data = sample(name) + box(b"mpvd", VIDEO) + trailer
    fixed = correct(data, 90).data
    start, length = struct.unpack_from(">II", fixed, fixed.index(b"mpv2") + 4)
    assert len(fixed) != len(data)
    assert fixed[start : start + length] == VIDEO


def test_the_audio_of_a_photo_is_still_found():
    data = sample("jpeg") + samsung_directory(0x100, b"SoundShot_000", AUDIO)
    start = data.index(AUDIO)
    data += b"QDIO" + struct.pack("<5I", 101, 1, start, start + len(AUDIO), 20) + b"QDIOBS"
    fixed = correct(data, 90).data
    start, end = struct.unpack_from("<II", fixed, len(fixed) - 18)
    assert fixed[start:end] == AUDIO


@pytest.mark.parametrize(("mark", "order"), [(b"AXS!", ">"), (b"AXS*", "<")])
def test_the_records_of_an_afcp_trailer_are_still_found(tmp_path, mark, order):
    start, text = len(sample("jpeg")), b"A caption"
    table = mark + b"\1\0" + struct.pack(order + "H4x4sII", 1, b"TEXT", len(text), start + 24)
    data = sample("jpeg") + table + text + mark + struct.pack(order + "I4x", start)
    before, after = exiftool(tmp_path, [data, correct(data, 90).data])
    assert before["AFCP:Text"] == after["AFCP:Text"] == "A caption"
    assert "ExifTool:Warning" not in after


MARKS = [b"MotionPhoto_Datampv2", b"QDIO", b"\x14\0\0\0QDIO", b"AXS!", b"AXS*", bytes(4)]


@given(st.lists(st.sampled_from(MARKS) | st.binary(max_size=12)).map(b"".join), st.integers(0, 9))
def test_any_trailer_keeps_its_length_and_leaves_the_picture_alone(trailer, growth):
    picture = b"picture" * 9
    corrected = bytes(growth) + picture + trailer
    updated = with_offsets_updated(picture + trailer, corrected)
    assert len(updated) == len(corrected)
    assert updated.startswith(bytes(growth) + picture)
