"""Properties of the parsers and patchers, on generated and on mutated files."""

import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.photo.samples import FORMS, TAGGED, clockwise, mutated, sample, shown_by_pillow, tagged
from tests.support import encode
from upright.errors import UprightError
from upright.photo.correct import correct
from upright.photo.decode import Limits, open_photo
from upright.photo.formats import exif
from upright.photo.orientation import Orientation
from upright.photo.transpose import pack_rows, transpose_array, transpose_image, unpack_rows

tags = st.integers(1, 8)
sides = st.integers(1, 19)


def noise(width, height):
    return np.random.default_rng(width).integers(0, 256, (height, width, 3), np.uint8)


@given(
    st.dictionaries(st.integers(40000, 40900) | st.just(270), st.text("abc", min_size=1)),
    st.none() | tags,
    tags,
    st.sampled_from("<>"),
)
def test_setting_the_tag_moves_and_changes_nothing_else(values, old, new, order):
    before = Image.Exif()
    before.endian = order
    before.update(values | ({274: old} if old else {}))
    block = before.tobytes()[6:]
    patched = exif.with_orientation(block, new)
    after = Image.Exif()
    after.load(patched)
    assert dict(after) == values | {274: new}
    changed = {at for at, byte in enumerate(block) if patched[at] != byte}
    assert len(changed) <= 1 if old else changed <= {4, 5, 6, 7}


@given(st.sampled_from([b"II*\0\x08\0\0\0", b"MM\0*\0\0\0\x08", b"II+\0", b""]), st.binary(), tags)
def test_any_block_is_unreadable_or_takes_a_tag(head, rest, tag):
    block = head + rest
    if exif.directory(block):
        assert exif.orientation(exif.with_orientation(block, tag)) == tag
        assert len(exif.transformed(block, Orientation(1), (70000, 2))) == len(block)
    else:
        assert exif.orientation(block) is None


@given(sides, sides, tags)
def test_images_and_arrays_rotation_alike(width, height, tag):
    pixels, transform = noise(width, height), Orientation.from_exif(tag)
    assert np.array_equal(transpose_array(pixels, transform), transform.apply(pixels))
    assert np.array_equal(
        transpose_image(Image.fromarray(pixels), transform), transform.apply(pixels)
    )


@given(sides, sides, st.sampled_from([1, 2, 4, 8]))
def test_packing_rows_can_be_undone(width, height, bits):
    pixels = noise(width, height)[..., :1] >> (8 - bits)
    assert np.array_equal(unpack_rows(pack_rows(pixels, bits), width, bits), pixels)


@settings(max_examples=150)
@given(
    st.sampled_from(["PNG", "GIF", "BMP", "PPM", "TIFF", "WEBP"]),
    st.sampled_from(["1", "L", "RGB"]),
    sides,
    sides,
    st.lists(st.tuples(st.sampled_from([90, 180, 270]), st.sampled_from(["lossless", "pixels"]))),
)
def test_rotations_add_up_at_any_size(format, mode, width, height, steps):
    data = fixed = encode(Image.fromarray(noise(width, height)).convert(mode), format)
    for step in steps[:3]:
        fixed = correct(fixed, *step).data
    total = sum(degrees for degrees, _ in steps[:3])
    assert np.array_equal(shown_by_pillow(fixed), clockwise(shown_by_pillow(data), total))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [*FORMS, *TAGGED])
def test_a_mutated_file_is_rotated_or_refused_with_one_of_our_errors(name, capfd):
    original = sample(name) if name in FORMS else tagged(name, 5)
    random, limits = np.random.default_rng(0), Limits(max_pixels=100_000)
    rotated = 0
    for attempt in range(40):
        data = mutated(original, random) if attempt else original
        with suppress(UprightError):
            fixed = correct(data, 90, "pixels" if attempt % 4 == 1 else "lossless", limits).data
            before, after = open_photo(io.BytesIO(data)), open_photo(fixed)
            assert (after.width, after.height) == (before.height, before.width)
            rotated += 1
    assert rotated
    assert capfd.readouterr().err == ""
