import numpy as np
import pytest
import skimage.data

from upright.photo.resample import resize


@pytest.fixture(scope="session")
def rings():
    """Two overlapping classes in 5 dimensions. Only features 1 and 3 tell them apart."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(700, 5)) * 0.6
    return x, x[:, 1] ** 2 + 0.5 * x[:, 3] + rng.normal(0, 0.1, len(x)) > 0.3


@pytest.fixture(scope="session")
def windows():
    """CBCL's four arrays, cut from scikit-image's pictures: one face, jittered, and others."""
    rng = np.random.default_rng(0)
    portrait = skimage.data.astronaut()[..., 1]
    scenes = skimage.data.camera()[200:], skimage.data.coffee()[..., 1], portrait[220:]

    def face():
        x, y, side = rng.integers(-2, 3, 3) + np.array([185, 82, 80])
        window = resize(portrait[y : y + side, x : x + side], 19, 19)
        return (window + rng.normal(0, 6, (19, 19))).clip(0, 255).astype(np.uint8)

    def other():
        scene, side = scenes[rng.integers(3)], rng.integers(19, 120)
        y, x = (rng.integers(length - side) for length in scene.shape)
        return resize(scene[y : y + side, x : x + side], 19, 19)

    return {
        "train_faces": np.array([face() for _ in range(100)]),
        "train_nonfaces": np.array([other() for _ in range(300)]),
        "test_faces": np.array([face() for _ in range(20)]),
        "test_nonfaces": np.array([other() for _ in range(60)]),
    }


@pytest.fixture(scope="session")
def cbcl(tmp_path_factory, windows):
    folder = tmp_path_factory.mktemp("cbcl")
    np.savez(folder / "cbcl.npz", **windows)
    return folder
