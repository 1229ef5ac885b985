"""The expected values are the published conversions of each space, as in CSS Color 4."""

import io
import struct

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from tests.support import encode
from upright.photo.decode import open_photo
from upright.publish.encode import ENCODERS
from upright.publish.render import render

# sRGB's pure red, as each wider space writes it.
RED_IN_P3, RED_IN_BT2020, RED_IN_ADOBE = (234, 51, 35), (208, 74, 34), (219, 0, 0)
P3_COLORANTS = (0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)


def srgb_profile():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def p3_profile():
    """sRGB's profile, with the colorants of Display P3."""
    profile = bytearray(srgb_profile())
    for tag, xyz in zip((b"rXYZ", b"gXYZ", b"bXYZ"), P3_COLORANTS, strict=True):
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag, 128) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(65536 * value) for value in xyz))
    return bytes(profile)


def shown(file):
    return list(render(open_photo(file), 16).getpixel((8, 8)))


def flat(colour, mode="RGB"):
    return Image.new(mode, (64, 64), colour)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_an_icc_profile_is_applied(format):
    file = encode(flat(RED_IN_P3), format, icc_profile=p3_profile())
    red, green, blue = shown(file)
    assert red >= 253 and max(green, blue) < 12


def test_alpha_survives_the_conversion_and_no_profile_is_written():
    file = encode(flat((*RED_IN_P3, 128), "RGBA"), "PNG", icc_profile=p3_profile())
    png = ENCODERS["png"].encode(render(open_photo(file), 64))
    assert b"iCCP" not in png
    assert shown(png) == pytest.approx([255, 0, 0, 128], abs=3)


@pytest.mark.parametrize(("primaries", "stored"), [(12, RED_IN_P3), (9, RED_IN_BT2020)])
def test_a_heic_s_primaries_are_applied(primaries, stored):
    options = {"color_primaries": primaries, "transfer_characteristics": 13}
    options |= {"matrix_coefficients": 0, "chroma": 444, "quality": -1}
    pillow_heif.from_pillow(flat(stored)).save(file := io.BytesIO(), **options)
    assert shown(file.getvalue()) == pytest.approx([255, 0, 0], abs=5)


def test_a_camera_s_adobe_rgb_needs_no_profile():
    exif = Image.Exif()
    exif[0x8769] = {0xA001: 0xFFFF, 0xA005: {1: "R03"}}
    assert shown(encode(flat(RED_IN_ADOBE), "PNG", exif=exif)) == pytest.approx([255, 0, 0], abs=1)


@pytest.mark.parametrize("profile", [srgb_profile(), p3_profile()[:200], b"no profile"])
def test_srgb_and_damaged_profiles_change_nothing(portrait, profile):
    file = encode(portrait, "PNG", icc_profile=profile)
    assert np.array_equal(render(open_photo(file), 512), portrait)


def test_a_colour_profile_on_a_grey_picture_is_ignored():
    file = encode(flat(100, "L"), "PNG", icc_profile=p3_profile())
    assert render(open_photo(file), 16).getpixel((8, 8)) == 100
