import io
import struct
from dataclasses import replace

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageSequence

from tests.photo.samples import (
    FORMS,
    PICTURE,
    TAGGED,
    XMP,
    animation,
    clockwise,
    deep,
    deep_png,
    difference,
    exif_block,
    netpbm,
    png_chunk,
    sample,
    shown,
    shown_by_pillow,
    tagged,
    tiff_file,
)
from tests.support import encode
from upright import errors
from upright.photo.correct import correct
from upright.photo.decode import Limits, open_photo
from upright.photo.formats import jpeg
from upright.photo.orientation import Orientation

LOSSY = ("jpeg", "avif", "heif")
NOISE = np.random.default_rng(0).integers(0, 1 << 16, (13, 21, 4), np.uint16)


def frames(data):
    image = Image.open(io.BytesIO(data))
    return [
        (np.asarray(frame.convert("RGBA")), frame.info.get("duration"))
        for frame in ImageSequence.Iterator(image)
    ]


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_is_rotated_without_loss(name, degrees):
    fixed, method, _, _ = correct(sample(name), degrees)
    assert method == ("lossless" if name.startswith(("webp", "gif", "bmp", "ppm")) else "tag")
    expected = clockwise(shown_by_pillow(sample(name)), degrees)
    # libheif rotates before it upsamples the chroma.
    assert difference(shown_by_pillow(fixed), expected) <= (4 if name == "heif" else 0)


@pytest.mark.parametrize("name", FORMS)
def test_rotated_pixels_need_no_tag(name):
    fixed, method, _, _ = correct(sample(name), 90, "pixels")
    lossy = name.startswith(LOSSY)
    assert method == ("reencoded" if lossy else "lossless")
    assert open_photo(fixed).exif_orientation == 1
    expected = clockwise(shown_by_pillow(sample(name)), 90)
    assert difference(shown_by_pillow(fixed), expected) <= (5 if lossy else 0)


@pytest.mark.parametrize("tag", range(1, 9))
@pytest.mark.parametrize("format", TAGGED)
def test_a_rotation_composes_with_every_tag(format, tag):
    data = tagged(format, tag)
    for degrees in (90, 180, 270):
        fixed = correct(data, degrees).data
        assert difference(shown_by_pillow(fixed), clockwise(shown_by_pillow(data), degrees)) < 4
    assert (correct(data, 0).data == data) == (format != "WEBP" or tag == 1)


@pytest.mark.parametrize("tag", [1, 5, 6])
@pytest.mark.parametrize("format", TAGGED)
def test_pixels_mode_works_a_tag_in_once(format, tag):
    fixed, method, _, _ = correct(tagged(format, tag), 0, "pixels")
    assert (method == "unchanged") == (tag == 1)
    assert difference(Image.open(io.BytesIO(fixed)).convert("RGB"), PICTURE) < 10
    assert open_photo(fixed).exif_orientation == 1
    assert correct(fixed, 0, "pixels") == (fixed, "unchanged", (), ())


def test_pixels_that_are_right_as_stored_are_not_compressed_again():
    assert correct(encode(PICTURE, exif=exif_block(6)), 270, "pixels") == (
        encode(PICTURE, exif=exif_block(1)),
        "tag",
        (),
        (),
    )


@pytest.mark.parametrize("format", ["JPEG", "TIFF", "AVIF"])
def test_an_existing_tag_changes_by_one_byte_and_can_be_changed_back(format):
    data = tagged(format, 6)
    fixed = correct(data, 90).data
    assert sum(a != b for a, b in zip(data, fixed, strict=True)) == 1
    assert correct(fixed, 270)[0] == data


@pytest.mark.parametrize("mode", ["lossless", "pixels"])
@pytest.mark.parametrize("name", ["webp-animated", "gif-animated", "png-animated"])
def test_every_frame_of_an_animation_rotates_and_keeps_its_time(name, mode):
    fixed, method, _, _ = correct(sample(name), 270, mode)
    before, after = frames(sample(name)), frames(fixed)
    assert [time for _, time in after] == [5000, 60, 70]
    for (old, _), (new, _) in zip(before, after, strict=True):
        assert np.array_equal(new, old if method == "tag" else clockwise(old, 270))


def test_an_avif_animation_needs_pixels_mode():
    data = animation(PICTURE, "AVIF", speed=10, duration=[50, 60, 70])
    with pytest.raises(errors.CannotCorrect, match=r"animation.*mode=pixels"):
        correct(data, 90)
    rotated = frames(correct(data, 90, "pixels")[0])
    assert [(pixels.shape, time) for pixels, time in rotated] == [
        ((61, 43, 4), time) for time in (50, 60, 70)
    ]


def test_further_pictures_stay_as_they_are():
    before, after = frames(sample("jpeg-mpo")), frames(correct(sample("jpeg-mpo"), 90).data)
    assert len(after) == 3
    assert all(np.array_equal(before[page][0], after[page][0]) for page in (1, 2))


def test_the_index_of_further_pictures_follows_a_tag_added_after_it():
    data = animation(PICTURE, "MPO", exif=exif_block())
    first, index = (s for s in jpeg.Jpeg(data).header if s.marker in (jpeg.APP1, jpeg.APP2))
    moved = bytearray(data[: first.start] + data[index.start : index.end])
    entries = moved.rindex(struct.pack("<I", 0x030000))
    for at in (entries + 24, entries + 40):
        offset = int.from_bytes(moved[at : at + 4], "little") + first.end - first.start
        struct.pack_into("<I", moved, at, offset)
    moved = bytes(moved) + data[first.start : first.end] + data[index.end :]
    assert np.array_equal(frames(correct(moved, 90)[0])[2][0], frames(data)[2][0])


def test_other_heic_pictures_stay_and_the_thumbnail_rotates():
    data = animation(PICTURE.resize((128, 96)), "HEIF", thumbnails=[64])
    for degrees in (90, 180):
        data = correct(data, degrees)[0]
    pictures = pillow_heif.open_heif(io.BytesIO(data))
    assert [picture.size for picture in pictures] == [(96, 128), (128, 96), (128, 96)]
    small = np.asarray(pictures[0].to_pillow().reduce(2))
    assert difference(pictures[0].get_thumbnail(0).to_pillow(), small) < 15


@pytest.mark.parametrize("format", ["AVIF", "HEIF", "WEBP"])
def test_alpha_rotates_with_the_picture(format):
    image = PICTURE.resize((64, 48))
    image.putalpha(Image.linear_gradient("L").resize(image.size))
    data = encode(image, format)
    expected = clockwise(shown_by_pillow(data)[..., 3], 90)
    assert np.array_equal(shown_by_pillow(correct(data, 90)[0])[..., 3], expected)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_sixteen_bits_survive_in_png(channels):
    def read(data):
        return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)

    data = deep_png(NOISE[..., :channels])
    assert np.array_equal(read(correct(data, 90, "pixels")[0]), clockwise(read(data), 90))


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"tile": (16, 16)}])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("samples", [NOISE[..., 0], NOISE[..., :3], NOISE], ids=["1", "3", "4"])
def test_sixteen_bits_survive_in_tiff(samples, order, options):
    data = tiff_file(samples, byteorder=order, resolution=(200, 100), **options)
    page = tifffile.TiffFile(io.BytesIO(correct(data, 90, "pixels")[0])).pages[0]
    assert np.array_equal(page.asarray(), clockwise(samples, 90))
    assert page.resolution == (100, 200)


def test_sixteen_bits_and_comments_survive_in_ppm():
    samples = NOISE[..., :3]
    fixed = correct(netpbm(6, samples, 65535), 90).data
    assert fixed == netpbm(6, clockwise(samples, 90), 65535)


def test_new_tiff_pixels_take_the_place_of_the_old():
    data = encode(PICTURE.resize((600, 500)), "TIFF")
    assert len(correct(data, 90, "pixels")[0]) < len(data) + 1000


def test_an_overlong_tiff_strip_does_not_cost_the_next_page():
    data = bytearray(sample("tiff-pages"))
    struct.pack_into("<I", data, data.index(struct.pack("<HHI", 279, 4, 1)) + 8, 20_000)
    fixed = correct(bytes(data), [90, 0, 0], "pixels").data
    assert np.array_equal(frames(fixed)[1][0], frames(sample("tiff-pages"))[1][0])


@pytest.mark.parametrize(
    "data",
    [
        tiff_file(deep(PICTURE), subfiletype=1),
        tiff_file(NOISE, photometric="rgb", extrasamples=["unspecified"]),
    ],
    ids=["preview", "infrared"],
)
def test_tiff_pixels_that_would_lose_something_are_refused(data):
    with pytest.raises(errors.CannotCorrect, match="Leave out mode=pixels"):
        correct(data, 90, "pixels")
    assert correct(data, 90)[1] == "tag"


@pytest.mark.parametrize("name", ["jpeg", "png", "webp", "tiff", "gif", "bmp", "ppm", "avif"])
def test_a_trailer_survives(name):
    trailer = b"\0\0\0\x16mpvda motion video"
    assert trailer in correct(sample(name) + trailer, 90)[0]


@pytest.mark.parametrize("mode", ["lossless", "pixels"])
@pytest.mark.parametrize("format", ["JPEG", "WEBP", "AVIF", "HEIF"])
def test_xmp_is_kept_in_step(format, mode):
    fixed = correct(encode(PICTURE, format, xmp=XMP % 1), 90, mode).data
    assert XMP % open_photo(fixed).exif_orientation in fixed


def test_a_png_tag_after_the_pixels_moves_ahead_of_them():
    data = sample("png")[:-12] + png_chunk(b"eXIf", exif_block(3)[6:]) + sample("png")[-12:]
    fixed = correct(data, 90).data
    assert fixed.count(b"eXIf") == 1
    assert fixed.index(png_chunk(b"eXIf", exif_block(8)[6:])) < fixed.index(b"IDAT")


def test_unreadable_exif_is_kept_behind_a_new_block():
    fixed = correct(encode(PICTURE, exif=b"Exif\0\0not a directory"), 90).data
    assert b"not a directory" in fixed
    assert shown_by_pillow(fixed).shape == (61, 43, 4)


def test_a_tag_after_a_broken_entry_is_seen_by_pillow():
    block = bytearray(exif_block())
    struct.pack_into(">I", block, block.index(struct.pack(">HH", 271, 2)) + 8, 1 << 30)
    fixed = correct(encode(PICTURE, exif=bytes(block)), 90).data
    assert shown_by_pillow(fixed).shape == (61, 43, 4)


def test_a_full_exif_block_is_refused_with_a_remedy_that_works():
    data = encode(PICTURE, exif=exif_block(description="x" * 65420))
    with pytest.raises(errors.CannotCorrect, match=r"64 kB.*mode=pixels"):
        correct(data, 90)
    assert shown(correct(data, 90, "pixels")[0]).shape == (61, 43, 3)


@pytest.mark.parametrize("name", ["gif-animated", "webp-animated", "png-animated"])
def test_all_frames_count_towards_the_limit_on_pixels(name):
    assert open_photo(sample(name)).frame_count == 3
    with pytest.raises(errors.TooManyPixels, match="3 frames"):
        correct(sample(name), 90, "pixels", Limits(max_pixels=2 * 61 * 43))


@pytest.mark.parametrize(
    "faulty",
    [
        lambda data, tag: data,
        lambda data, tag: data[:99],
        lambda data, tags: encode(PICTURE.rotate(180), exif=exif_block(tags[0].exif)),
    ],
)
def test_a_result_that_does_not_read_back_is_never_returned(monkeypatch, faulty):
    monkeypatch.setattr(jpeg, "CODEC", replace(jpeg.CODEC, set_orientation=faulty))
    with pytest.raises(errors.CannotCorrect, match="read back"):
        correct(sample("jpeg"), 180)


def test_a_tag_that_only_our_own_parser_sees_is_never_returned(monkeypatch):
    obscure = encode(PICTURE, xmp=(XMP % 3).replace(b'="3"', b" = '3'"))
    assert open_photo(obscure).exif_orientation == 3
    monkeypatch.setattr(jpeg, "CODEC", replace(jpeg.CODEC, set_orientation=lambda *_: obscure))
    with pytest.raises(errors.CannotCorrect, match="read back"):
        correct(encode(PICTURE), 180)


@pytest.mark.parametrize("name", ["jpeg", "png", "tiff-lzw", "avif", "heif"])
def test_a_new_tag_is_proved_without_decoding_again(name, monkeypatch):
    photo = open_photo(sample(name))
    photo.pixels(30)
    monkeypatch.setattr(type(photo), "pixels", None)
    assert correct(photo, 90).method == "tag"


def test_a_webp_is_decoded_once_before_and_once_after_and_not_kept(monkeypatch):
    calls, decode = [], cv2.imdecode
    monkeypatch.setattr(cv2, "imdecode", lambda *given: calls.append(1) or decode(*given))
    data = encode(PICTURE, "WEBP", quality=33)
    for expected in (2, 4):
        correct(data, 90)
        assert len(calls) == expected


def test_a_truncated_photo_is_not_corrected():
    with pytest.raises(errors.DamagedPhoto, match="truncated"):
        correct(sample("jpeg")[:-200], 90)


@pytest.mark.parametrize("mode", ["lossless", "pixels"])
@pytest.mark.parametrize("name", [name for name in FORMS if "-" not in name])
def test_a_picture_can_be_mirrored_and_mirrored_back(name, mode):
    fixed = correct(sample(name), Orientation(1, mirrored=True), mode)
    expected = clockwise(shown(sample(name))[:, ::-1], 90)
    assert difference(shown_by_pillow(fixed.data)[..., :3], expected) < 6
    if mode == "lossless":
        back = correct(fixed.data, Orientation(1, mirrored=True)).data
        assert np.array_equal(shown(back), shown(sample(name)))


@pytest.mark.parametrize("tag", range(1, 9))
@pytest.mark.parametrize("format", ["AVIF", "HEIF"])
def test_any_transform_composes_with_irot_and_imir(format, tag):
    for change in map(Orientation.from_exif, range(1, 9)):
        seen = shown_by_pillow(correct(tagged(format, tag), change).data)[..., :3]
        assert difference(seen, change.apply(np.asarray(PICTURE))) < 9
