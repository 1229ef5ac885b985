import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from upright.publish.faces import faces_in_copy
from upright.result import Box, Face, ImageInfo, Result


@given(st.data(), st.integers(0, 3), st.integers(1, 5))
def test_a_box_covers_the_same_pixels_after_rotating_and_reducing(data, quarters, factor):
    width, height = (factor * data.draw(st.integers(1, 20)) for _ in range(2))
    x, y = data.draw(st.integers(0, width - 1)), data.draw(st.integers(0, height - 1))
    w, h = data.draw(st.integers(1, width - x)), data.draw(st.integers(1, height - y))
    box = Box(x=x, y=y, width=w, height=h)
    face = Face(box=box, upright_box=box, probability=1, rotate_clockwise=90, roll=-100)
    image = ImageInfo(width=width, height=height, format=None, exif_orientation=1)
    mask = np.zeros((height, width), bool)
    mask[y : y + h, x : x + w] = True
    rows, columns = np.nonzero(mask := np.rot90(mask, -quarters))
    size = mask.shape[1] // factor, mask.shape[0] // factor

    (moved,) = faces_in_copy(Result.model_construct(faces=[face], image=image), 90 * quarters, size)

    left, top = columns.min() // factor, rows.min() // factor
    right, bottom = columns.max() // factor + 1, rows.max() // factor + 1
    assert moved.box == Box(x=left, y=top, width=right - left, height=bottom - top)
    assert moved.rotate_clockwise == (90, 0, 270, 180)[quarters]
    assert moved.roll == (-100, -10, 80, 170)[quarters]
