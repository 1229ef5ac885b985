import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.photo.samples import REGIONS, XMP, exiftool
from upright.photo.description import Description
from upright.photo.orientation import Orientation
from upright.photo.xmp import XmpPacket


def followed(data, tag, pixels):
    packet = XmpPacket(data)
    packet.follow(tag, pixels)
    return packet.to_bytes()


def test_every_kind_of_region_moves_with_the_pixels(tmp_path):
    (tags,) = exiftool(tmp_path, [followed(REGIONS, 1, Orientation(1))])
    tags = {name.split(":")[1]: value for name, value in tags.items()}
    assert [tags[f"RegionArea{key}"] for key in "XYWH"] == [0.7, 0.2, 0.4, 0.1]
    assert [tags[f"RegionAppliedToDimensions{key}"] for key in "WH"] == [43, 61]
    assert tags["RegionRectangle"] == "0.5, 0.15, 0.4, 0.1"
    assert [tags[f"ImageRegionBoundary{key}"] for key in "XYWH"] == [0.5, 0.15, 0.4, 0.1]
    assert (tags["RegionName"], tags["Orientation"]) == ("Ada", 1)


@given(st.integers(1, 8))
def test_a_rotation_and_its_inverse_leave_the_regions(tag):
    transform = Orientation.from_exif(tag)
    assert (
        followed(followed(REGIONS, 3, transform), 3, transform.inverse())
        == XmpPacket(REGIONS).to_bytes()
    )


def test_a_new_tag_moves_no_region():
    expected = XmpPacket(REGIONS.replace(b'Orientation="3"', b'Orientation="6"')).to_bytes()
    assert followed(REGIONS, 6, Orientation()) == expected


@pytest.mark.parametrize(("data", "changed"), [(XMP % 3, True), (XMP % 6, False), (b"", False)])
def test_following_says_whether_anything_changed(data, changed):
    assert XmpPacket(data).follow(6, Orientation(1)) == changed


def test_a_description_adds_only_what_is_missing():
    packet = XmpPacket(XMP % 1)
    packet.add_description(Description("", "first", ("a", "b"), 0))
    packet.add_description(Description("title", "second", ("b", "c"), 5))
    items = re.findall(rb">(\w+)</rdf:li>", packet.to_bytes())
    assert items == [b"first", b"a", b"b", b"c", b"title"]
    assert b'xmp:Rating="0"' in packet.to_bytes()
