"""Recognises a sheet of paper with nothing on it. In doubt, a page is not blank."""

from typing import Any, cast

import cv2
import numpy as np

from upright.arrays import Pixels
from upright.photo.resample import resize, to_grey
from upright.text.strokes import Decodable

_SIDES = 200, 1024
"""Photos and most pages are ruled out at the first size, and never decoded for the second."""
_SAMPLES = 32
_DARKEST_PAPER, _MAX_SHADING, _MAX_BLUE = 140, 20, 25
"""In grey levels. Paper is light and evenly lit, whereas sky, fog and snow are shaded or blue."""
_INK = 48
"""A difference from the paper, in grey levels, that show-through does not reach."""
_MAX_DUST_SHARE = 0.003
_PENCIL = 11, 24
"""The contrast that a thin stroke needs: on clean paper, and among grain and show-through."""
_EDGE, _MARGIN = 0.025, 0.12
"""Shares of the longer side: the rim that is ignored, and where holes and the scanner may show."""
_DUST, _HOLE, _STREAK = 0.016, 0.045, 0.0042
"""Shares of the longer side: the largest speck, the largest hole, the widest fold or streak."""
_SOLID = 1.2
_GAP = np.ones((5, 5), np.uint8)
"""Wider than a pencil stroke, and than the gap between two letters."""


def is_blank(picture: Decodable, legible_side: int = 0) -> bool:
    """Grain, show-through, dust, punched holes, folds and the scanner's edges do not count.

    `legible_side` is the longer side at which a very long or large page shows its type.
    """
    side = max(legible_side, _SIDES[1])
    return _is_like_paper(picture.pixels(_SIDES[0])) and not _has_mark(picture.pixels(side), side)


def _is_like_paper(pixels: Pixels) -> bool:
    height, width = pixels.shape[:2]
    if min(height, width) < _SAMPLES:
        return False
    middle = pixels[height // 8 : -height // 8, width // 8 : -width // 8]
    samples = cast(Pixels, cv2.resize(middle, (2 * _SAMPLES, 2 * _SAMPLES)))
    shades = np.sort(resize(to_grey(samples), _SAMPLES // 2, _SAMPLES // 2), None)
    dark, light = shades[[len(shades) // 20, -len(shades) // 20]].tolist()
    red, _, blue, _ = cv2.mean(samples)
    if dark < _DARKEST_PAPER or light - dark > _MAX_SHADING or blue - red > _MAX_BLUE:
        return False
    return bool(np.mean(to_grey(middle) < light - _INK) <= _MAX_DUST_SHARE)


def _has_mark(pixels: Pixels, long_side: int) -> bool:
    grey = to_grey(pixels)
    scale = min(1, long_side / max(grey.shape))
    grey = resize(grey, *(max(_SAMPLES, round(side * scale)) for side in grey.shape[::-1]))
    length = min(max(grey.shape), _SIDES[1])
    rim, margin = (min(round(share * length), min(grey.shape) // 4) for share in (_EDGE, _MARGIN))
    grey = grey[rim:-rim, rim:-rim]
    marked = _marked_pixels(grey)
    marks, last = cv2.dilate(marked, _GAP), np.array(grey.shape[::-1]) - 1
    outlines, family = cv2.findContours(marks, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    for outline in (each for index, each in enumerate(outlines) if family[0, index, 3] < 0):
        short, long = (side - len(_GAP) + 2 for side in sorted(cv2.minAreaRect(outline)[1]))
        if long <= max(_DUST * length, len(_GAP)) or short <= _STREAK * length:
            continue
        depths = np.minimum(outline, last - outline).min(2)
        is_hole = long <= _HOLE * length and short >= 0.75 * long
        if depths.max() > margin - rim:
            return True
        if not (is_hole or (depths.min() == 0 and _is_solid(marked, marks, outline))):
            return True
    return False


def _is_solid(marked: Pixels, dilated: Any, outline: Any) -> bool:
    """Whether dilation hardly shortens this mark's contours, as it does those of letters."""
    inside: Any = cv2.fillPoly(np.zeros_like(marked), [outline], 1)
    before, after = (
        sum(map(len, cv2.findContours(mask & inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]))
        for mask in (marked, dilated)
    )
    return before <= _SOLID * after


def _marked_pixels(grey: Pixels) -> Any:
    """1 where there is ink, or a thin stroke that stands out from the page's own faint texture."""
    smooth = cv2.GaussianBlur(grey, (3, 3), 0.6)
    thin = cv2.morphologyEx(smooth, cv2.MORPH_BLACKHAT, _GAP)
    paper, texture = np.median(grey[::7, ::7]), np.percentile(thin[::3, ::3], 99.5)
    is_ink = abs(smooth - np.int16(paper)) > _INK
    return (is_ink | (thin > np.clip(1.7 * texture, *_PENCIL))).view(np.uint8)
