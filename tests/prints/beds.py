"""Small scans of the photos that scikit-image and scikit-learn ship."""

from functools import cache

import numpy as np
import skimage.data
from PIL import Image, ImageFilter, ImageOps
from sklearn.datasets import load_sample_image

from upright.prints.outline import Outline

BED = 850, 1170


@cache
def photo(name, size, border=0):
    pixels = load_sample_image("china.jpg") if name == "pagoda" else getattr(skimage.data, name)()
    inner = ImageOps.fit(Image.fromarray(pixels).convert("RGB"), [s - 2 * border for s in size])
    return ImageOps.expand(inner, border, (247, 245, 238))


def scan(bed, *placed, size=BED):
    """`placed` has each print, its centre, and the degrees by which it leans clockwise."""
    canvas = Image.new("RGB", size, bed if isinstance(bed, tuple) else (bed,) * 3)
    for picture, centre, skew in placed:
        outline = Outline(*centre, *picture.size, skew)
        matrix = np.column_stack([outline.axes, 2 - outline.axes @ outline.corners[0]]).ravel()
        padded = ImageOps.expand(picture.convert("RGBA"), 2, (0, 0, 0, 0))
        laid = padded.transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
        shadow = laid.getchannel("A").filter(ImageFilter.BoxBlur(1)).point(lambda v: v // 3)
        canvas.paste((0, 0, 0), (0, 0, *size), shadow)
        canvas.paste(laid, (0, 0), laid)
    return canvas


def corner_error(corners, picture, centre, skew):
    """The largest distance in pixels between `corners` and those of a placed print."""
    points = [(each.x, each.y) for each in corners] if isinstance(corners, list) else corners
    return np.linalg.norm(points - Outline(*centre, *picture.size, skew).corners, axis=1).max()
