"""What a PDF page's objects tell without being rendered: which way its text runs, and its picture.

A direction is the clockwise rotation that makes text upright, in units of 90 degrees.
"""

import ctypes
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pypdfium2 import raw

from upright.photo.formats.pdf_types import ScannedPicture, TextDirection

_Matrix = tuple[float, float, float, float, float, float]
_Box = tuple[float, float, float, float]
"""Left, bottom, right and top."""
_Placed = tuple[Any, _Matrix]
"""An object, and the matrix from the space of the form that holds it to the page."""

_IDENTITY = 1.0, 0.0, 0.0, 1.0, 0.0, 0.0
_MAX_DEPTH = 16
_MAX_SLOPE = math.tan(math.radians(10))
_SAMPLE = 60
"""Text objects that are measured in each direction. Some programs write one for each letter."""
_INVISIBLE = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
_LOSSY = (b"DCTDecode", b"JPXDecode")

_MIN_CHARACTERS = 3
"""Fewer in one direction are a stray symbol or a bare page number."""
_MIN_TO_KEEP, _MIN_TO_ROTATE = 20, 80
_MIN_ON_FULL_PICTURE = 1500
"""Characters that a page needs besides, if pictures fill it. Stamps and fax headers have fewer."""
_MAX_PATHS_PER_CHARACTER = 5
"""With more, the page's real content may be a drawing, or text that was converted to outlines."""
_LARGER = 1.1
"""The ratio of type sizes that sets a heading apart."""


class Writing(NamedTuple):
    """The visible text that runs in one direction."""

    characters: float
    largest_size: float


def text_direction(page: Any) -> TextDirection:
    rotation, box = page.get_rotation() // 90, page.get_bbox()
    texts: dict[int | None, list[tuple[int, _Placed]]] = defaultdict(list)
    pictures: list[tuple[int, _Box]] = []
    paths = 0
    for order, (kind, item, outer) in enumerate(_objects(page)):
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            texts[_direction(_matrix(item, outer))].append((order, (item, outer)))
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            pictures.append((order, _bounds(item, outer)))
        else:
            paths += 1
    shares = [_overlap(bounds, box) / _overlap(box, box) for _, bounds in pictures]
    covers = [picture for picture, share in zip(pictures, shares, strict=True) if share > 0.02]
    picture_share = min(1.0, sum(shares))

    visible: dict[int | None, Writing] = defaultdict(lambda: Writing(0, 0))
    hidden: dict[int, float] = defaultdict(float)
    for stated, group in texts.items():
        sample = group[:: -(-len(group) // _SAMPLE)]
        for order, (item, outer) in sample:
            bounds, size = _bounds(item, outer), _font_size(item, outer)
            thickness, length = sorted((bounds[2] - bounds[0], bounds[3] - bounds[1]))
            if thickness <= 0 or not _overlap(bounds, box):
                continue
            # A negative font size rotates text by 180 degrees.
            direction = None if stated is None else (stated + 2 * (size < 0) - rotation) % 4
            size = max(abs(size), thickness)
            characters = max(1, 2 * length / size) * len(group) / len(sample)
            # Some OCR programs draw ordinary text first, and then cover it with the scan.
            later = (cover for position, cover in covers if position > order)
            is_covered = any(2 * _overlap(bounds, cover) > thickness * length for cover in later)
            if not (is_covered or _is_invisible(item, on_scan=picture_share > 0.9)):
                count, largest = visible[direction]
                visible[direction] = Writing(count + characters, max(largest, size))
            elif direction is not None:
                hidden[direction] += characters

    total = sum(writing.characters for writing in visible.values())
    present = {d: w for d, w in visible.items() if d is not None and w[0] >= _MIN_CHARACTERS}
    besides = _MIN_ON_FULL_PICTURE * picture_share
    quarters = main_direction(present)
    if quarters is not None and (
        total < besides + (_MIN_TO_ROTATE if quarters else _MIN_TO_KEEP)
        or paths > _MAX_PATHS_PER_CHARACTER * total
        or 2 * visible[None].characters > total
    ):
        quarters = None
    has_layer = picture_share > 0.25 and sum(hidden.values()) >= _MIN_TO_KEEP
    return TextDirection(
        quarters,
        has_upright_text=0 in present and len(present) > 1 and picture_share < 0.9,
        hidden_quarters=max(hidden, key=hidden.__getitem__) if has_layer else None,
    )


def main_direction(present: Mapping[int, Writing]) -> int | None:
    """The direction of the page, if its text settles one. Any upright text rules out a rotation.

    The larger part need not be the page's: vertical labels can outnumber a heading and a caption.
    But by convention they run upwards, which is the direction after the page's own.
    """
    total = sum(writing.characters for writing in present.values())
    for direction in [0] if 0 in present else present:
        own, others = present[direction], {d: w for d, w in present.items() if d != direction}
        largest_other = max((writing.largest_size for writing in others.values()), default=0)
        share, has_heading = own.characters / total, own.largest_size > _LARGER * largest_other
        if others.keys() <= {(direction + 1) % 4}:
            if share >= 0.5 or has_heading:
                return direction
        elif share >= 0.8 and largest_other <= _LARGER * own.largest_size:
            may_be_labels = (direction - 1) % 4 in others
            if direction == 0 or not may_be_labels:
                return direction
    return None


def main_picture(page: Any) -> ScannedPicture | None:
    """The finest of the page's largest pictures. A compact scan has a coarse one under a mask."""
    found = []
    for kind, item, outer in _objects(page):
        width, height = ctypes.c_uint(), ctypes.c_uint()
        if kind == raw.FPDF_PAGEOBJ_IMAGE and raw.FPDFImageObj_GetImagePixelSize(
            item, width, height
        ):
            a, b, c, d, _, _ = _matrix(item, outer)
            if area := abs(a * d - b * c):
                found.append((area, math.sqrt(width.value * height.value / area), item))
    if not found:
        return None
    largest = max(area for area, _, _ in found)
    main = [(density, item) for area, density, item in found if 2 * area >= largest]
    return ScannedPicture(max(d for d, _ in main), any(_is_lossy(item) for _, item in main))


def _is_lossy(picture: Any) -> bool:
    name, last = ctypes.create_string_buffer(32), raw.FPDFImageObj_GetImageFilterCount(picture) - 1
    raw.FPDFImageObj_GetImageFilter(picture, last, name, len(name))
    return name.value in _LOSSY


def _objects(
    holder: Any, outer: _Matrix = _IDENTITY, depth: int = 0
) -> Iterator[tuple[int, Any, _Matrix]]:
    """The kind of each object of a page or form, the object and its place, in painting order."""
    count = raw.FPDFFormObj_CountObjects if depth else raw.FPDFPage_CountObjects
    get = raw.FPDFFormObj_GetObject if depth else raw.FPDFPage_GetObject
    holder = holder if depth else holder.raw
    for index in range(count(holder)):
        kind = raw.FPDFPageObj_GetType(item := get(holder, index))
        if kind != raw.FPDF_PAGEOBJ_FORM:
            yield kind, item, outer
        elif depth < _MAX_DEPTH:
            yield from _objects(item, _matrix(item, outer), depth + 1)


def _matrix(item: Any, outer: _Matrix) -> _Matrix:
    """From the object's own space to the page."""
    raw.FPDFPageObj_GetMatrix(item, m := raw.FS_MATRIX())
    if outer is _IDENTITY:
        return m.a, m.b, m.c, m.d, m.e, m.f
    linear = *outer[:4], 0.0, 0.0
    return *_mapped(m.a, m.b, linear), *_mapped(m.c, m.d, linear), *_mapped(m.e, m.f, outer)


def _mapped(x: float, y: float, matrix: _Matrix) -> tuple[float, float]:
    a, b, c, d, e, f = matrix
    return a * x + c * y + e, b * x + d * y + f


def _direction(matrix: _Matrix) -> int | None:
    """On the page before its `/Rotate`, where y runs upwards. None if mirrored or slanting."""
    a, b, c, d, _, _ = matrix
    if not a * d > b * c:
        return None
    if abs(b) <= _MAX_SLOPE * abs(a):
        return 0 if a > 0 else 2
    if abs(a) <= _MAX_SLOPE * abs(b):
        return 1 if b > 0 else 3
    return None


def _bounds(item: Any, outer: _Matrix) -> _Box:
    sides = [ctypes.c_float() for _ in range(4)]
    raw.FPDFPageObj_GetBounds(item, *sides)
    left, bottom, right, top = (side.value for side in sides)
    if outer is _IDENTITY:
        return left, bottom, right, top
    xs, ys = zip(*(_mapped(x, y, outer) for x in (left, right) for y in (bottom, top)), strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def _overlap(one: _Box, other: _Box) -> float:
    width = min(one[2], other[2]) - max(one[0], other[0])
    return max(0, width) * max(0, min(one[3], other[3]) - max(one[1], other[1]))


def _font_size(item: Any, outer: _Matrix) -> float:
    raw.FPDFTextObj_GetFontSize(item, size := ctypes.c_float())
    return size.value * math.hypot(*_matrix(item, outer)[2:4])


def _is_invisible(item: Any, *, on_scan: bool) -> bool:
    mode = raw.FPDFTextObj_GetTextRenderMode(item)
    if mode != raw.FPDF_TEXTRENDERMODE_FILL:
        return mode in _INVISIBLE
    *colour, alpha = channels = [ctypes.c_uint() for _ in range(4)]
    if not raw.FPDFPageObj_GetFillColor(item, *channels):
        return False
    return alpha.value == 0 or (on_scan and all(part.value == 255 for part in colour))
