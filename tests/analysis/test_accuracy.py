"""Floors on right answers and ceilings on wrong ones, with the shipped model."""

from collections import Counter

import numpy as np
import pytest
import skimage.data
from sklearn.datasets import load_sample_image

from model_build.data.corpus import saved_turned
from upright.options import FixOptions, Options
from upright.photo.decode import open_photo
from upright.photo.resample import resize, to_rgb


def outcomes(analyzer, files, options):
    """`files` need 0, 1, 2, 3, 0... quarter turns."""
    counts = Counter()
    for index, file in enumerate(files):
        degrees = analyzer.analyze(file, options).rotate_clockwise
        counts["undecided" if degrees is None else degrees == 90 * (index % 4)] += 1
    return counts[True], counts[False]


@pytest.fixture(scope="module")
def details():
    """Crops of about half a photo, many of them too hard for the small network."""
    names = "astronaut", "camera", "chelsea", "coffee", "rocket"
    photos = [*(getattr(skimage.data, name)() for name in names), load_sample_image("china.jpg")]
    rng, files = np.random.default_rng(0), []
    for index in range(96):
        photo = to_rgb(photos[index // 16])
        side = int(min(photo.shape[:2]) * rng.uniform(0.5, 0.8))
        top, left = rng.integers(np.subtract(photo.shape[:2], side))
        crop = resize(photo[top : top + side, left : left + side], 256, 256)
        files.append(saved_turned(crop, index % 4))
    return files


@pytest.mark.parametrize(
    ("options", "floor"), [(Options(faces=False), 70), (FixOptions(), 82)], ids=["analyze", "fix"]
)
def test_the_larger_networks_settle_what_the_small_one_cannot(analyzer, details, options, floor):
    """Without the medium network `analyze` stays below its floor, and `fix` without the large."""
    right, wrong = outcomes(analyzer, details, options)
    assert right >= floor
    assert wrong <= 1


@pytest.mark.parametrize(
    ("options", "floor"), [(Options(faces=False), 260), (FixOptions(), 264)], ids=["analyze", "fix"]
)
def test_about_nine_everyday_photos_in_ten_are_put_right(analyzer, shared, options, floor):
    paths = sorted((shared / "data" / "everyday").glob("*.jpg"))[:300]
    files = [saved_turned(open_photo(path).pixels(500), i % 4) for i, path in enumerate(paths)]
    right, wrong = outcomes(analyzer, files, options)
    assert right >= floor
    assert wrong <= 2
