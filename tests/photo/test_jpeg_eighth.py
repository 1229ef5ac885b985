"""The kernels for a JPEG at an eighth of its size give libjpeg's pixels, or leave the file to it.

To fuzz for longer, with Numba's bounds checks on: python -m tests.photo.test_jpeg_eighth SECONDS
"""

import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.photo.samples import PICTURE, jpeg_segment, mutated, sample
from upright.errors import UprightError
from upright.photo.damage import DAMAGE
from upright.photo.decode import open_photo
from upright.photo.formats import jpeg_decode, jpeg_eighth, jpeg_eighth_kernel
from upright.photo.formats.jpeg_segments import Jpeg

SAMPLINGS = [0, 0x111111, 0x211111, 0x121111, 0x221111]
"""Grey, and then OpenCV's numbers for 4:4:4, 4:2:2, 4:4:0 and 4:2:0."""


def jpeg_file(size, sampling, quality, restart, optimise, noise, seed=0):
    grain = np.random.default_rng(seed).normal(0, noise, (size[1], size[0], 3))
    pixels = (np.asarray(PICTURE.resize(size)) + grain).clip(0, 255).astype(np.uint8)
    options = {
        cv2.IMWRITE_JPEG_QUALITY: quality,
        cv2.IMWRITE_JPEG_RST_INTERVAL: restart,
        cv2.IMWRITE_JPEG_OPTIMIZE: int(optimise),
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR: sampling or 0x111111,
    }
    flat = [number for pair in options.items() for number in pair]
    return cv2.imencode(".jpg", pixels if sampling else pixels[..., 0], flat)[1].tobytes()


def by_libjpeg(jpeg):
    return np.asarray(jpeg_decode.image(jpeg, 8))


@settings(max_examples=300, deadline=None)
@given(
    st.tuples(st.integers(8, 150), st.integers(8, 150)),
    st.sampled_from(SAMPLINGS),
    st.integers(1, 100),
    st.sampled_from([0, 0, 1, 2, 7, 1000]),
    st.booleans(),
    st.sampled_from([0, 3, 30, 500]),
)
def test_the_pixels_are_libjpegs(size, sampling, quality, restart, optimise, noise):
    jpeg = Jpeg(jpeg_file(size, sampling, quality, restart, optimise, noise))
    assert np.array_equal(jpeg_eighth.decode(jpeg), by_libjpeg(jpeg))


ADOBE_RGB = jpeg_segment(0xEE, b"Adobe\0\x64\0\0\0\0\0")


@pytest.mark.parametrize(
    "data",
    [
        *map(sample, ["jpeg-progressive", "jpeg-cmyk", "jpeg-rgb"]),
        sample("jpeg")[:2] + ADOBE_RGB + sample("jpeg")[20:],
        sample("jpeg")[:-2],
        sample("jpeg")[:-200] + b"\xff\xd9",
        jpeg_file((64, 64), 0x411111, 90, 0, False, 0),
        jpeg_file((64, 64), 0x111111, 90, 2, False, 0).replace(b"\xff\xd3", b"\xff\xd4"),
        sample("jpeg").replace(b"\xff\xdb\0C\0", b"\xff\xdb\0C\x10"),
    ],
    ids=len,
)
def test_other_files_are_left_to_libjpeg(data):
    assert jpeg_eighth.decode(Jpeg(data)) is None


def test_a_large_photo_takes_the_kernels(monkeypatch):
    data = jpeg_file((800, 600), 0x221111, 95, 0, False, 30)
    (image := Image.open(io.BytesIO(data))).draft(None, (100, 75))
    jpeg_eighth.warm_up()
    monkeypatch.setattr(jpeg_decode, "_decoded_strictly", None)
    assert np.array_equal(open_photo(data).pixels(100), image)


def fuzz(is_done, seed):
    """Returns how many mutated files were tried, and how many of them the kernels accepted."""
    jpeg_eighth.warm_up()
    with pytest.raises(IndexError):  # Bounds are indeed checked.
        jpeg_eighth_kernel.to_rgb(np.zeros((3, 1, 1), np.uint8), np.zeros((2, 2, 3), np.uint8))
    random, tried, accepted = np.random.default_rng(seed), 0, 0
    while not is_done(tried):
        size = tuple(random.integers(8, 100, 2).tolist())
        choices = SAMPLINGS, range(1, 101), [0, 1, 3], [0, 1], [0, 10, 200]
        clean = jpeg_file(size, *(int(random.choice(each)) for each in choices), seed=tried)
        for _ in range(50):
            data, tried = bytearray(clean), tried + 1
            data[random.integers(len(data))] ^= 1 << int(random.integers(8))
            try:
                jpeg = Jpeg(mutated(data, random, 700) if tried % 2 else bytes(data))
            except (UprightError, *DAMAGE):
                continue
            if jpeg.width * jpeg.height > 1 << 24 or not jpeg.data.startswith(b"\xff\xd8\xff"):
                continue
            pixels = jpeg_eighth.decode(jpeg)
            if pixels is not None and min(jpeg.width, jpeg.height) >= 8:
                assert np.array_equal(pixels, by_libjpeg(jpeg)), jpeg.data
                accepted += 1
    return tried, accepted


def fuzz_with_bounds_checks(condition, seed):
    """In a process with a cache of its own, since Numba's cache does not record the setting."""
    code = (
        f"from tests.photo.test_jpeg_eighth import *; print(*fuzz(lambda n: {condition}, {seed}))"
    )
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": cache}
        root = Path(__file__).parents[2]
        output = subprocess.check_output([sys.executable, "-c", code], cwd=root, env=environment)
    return tuple(map(int, output.split()))


def test_mutated_files_stay_in_bounds_and_get_libjpegs_pixels():
    tried, accepted = fuzz_with_bounds_checks("n >= 4000", seed=0)
    assert 0.1 * tried < accepted < 0.9 * tried


if __name__ == "__main__":
    seed = int(time.time())
    print(f"Seed {seed}")
    counts = fuzz_with_bounds_checks(f"time.process_time() > {float(sys.argv[1])}", seed)
    print("{:,} files tried, and {:,} accepted with libjpeg's pixels.".format(*counts))
