import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageEnhance

LANDMARKS = np.array([203, 101, 246, 103, 224, 127, 223, 146]).reshape(4, 2)
"""The portrait's eyes, nose and mouth."""


@pytest.fixture(scope="session")
def training_photos(portrait, tmp_path_factory):
    """One head on many backgrounds, annotated in Caltech's format, and a damaged file."""
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    scenes = [skimage.data.coffee(), skimage.data.rocket(), skimage.data.chelsea()]
    head, lines = portrait.crop((144, 32, 304, 192)), []
    for number in range(60):
        x, y = rng.integers(120, size=2)
        photo = Image.fromarray(scenes[number % 3][y : y + 160, x : x + 200])
        side = int(rng.integers(50, 110))
        corner = rng.integers((200 - side, 160 - side))
        lit = ImageEnhance.Brightness(head).enhance(rng.uniform(0.6, 1.2))
        photo.paste(lit.resize((side, side)), tuple(corner))
        photo.save(folder / f"{number}.jpg")
        points = (LANDMARKS - (144, 32)) * side / 160 + corner
        lines.append(" ".join([f"{number}.jpg", *map(str, points.ravel())]))
    (folder / "cut.jpg").write_bytes((folder / "0.jpg").read_bytes()[:900])
    lines.append(lines[0].replace("0.jpg", "cut.jpg"))
    (folder / "WebFaces_GroundThruth.txt").write_text("\n".join(lines))
    return folder
