"""Proves that a corrected file shows the turned picture, by our reader and by somebody else's."""

import io
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any

import cv2
import numpy as np
from PIL import Image

from upright.errors import UprightError
from upright.photo.containers import DAMAGE
from upright.photo.decode import Photo, open_photo
from upright.photo.formats import exif
from upright.photo.orientation import Orientation
from upright.photo.quiet import no_warnings
from upright.photo.resample import to_grey
from upright.photo.source import MAX_SIDE, Limits
from upright.photo.stored import Coded, Stored
from upright.photo.transpose import turn_array
from upright.result import Method

_TOLERANCE = 12
"""Mean difference in grey levels that compressing again may cause."""
_UNREADABLE: tuple[type[Exception], ...] = UprightError, *DAMAGE
_PIECE = 1 << 20
_PLUGINS = {"JPEG": "Jpeg", "PNG": "Png", "WEBP": "WebP", "GIF": "Gif", "BMP": "Bmp", "PPM": "Ppm"}


def reads_back(
    data: bytes, before: Photo, totals: Mapping[int, Orientation], method: Method, limits: Limits
) -> bool:
    """Whether `data` shows the stored pixels of the given pages turned, and other pages as ever."""
    try:
        after = open_photo(data, replace(limits, max_bytes=len(data)))
        if (after.format, after.page_count) != (before.format, before.page_count):
            return False
        for index, (old, new) in enumerate(zip(before.pages(), after.pages(), strict=True)):
            total = totals.get(index, Orientation.from_exif(old.exif_orientation))
            if method == "tag" or index not in totals:
                same = new.exif_orientation == total.exif and _same_stored(old.stored, new.stored)
            else:
                same = new.exif_orientation == 1 and _same_pixels(old, new, total, method)
            if not same:
                return False
    except _UNREADABLE:
        return False
    if (seen := _seen_by_others(after)) is None:
        return _seen_by_others(before) is None
    return all(seen[i] == (total.exif if method == "tag" else 1) for i, total in totals.items())


def _same_stored(old: Stored, new: Stored) -> bool:
    """The same coded bytes need no decode. They may differ where a tag lies among them."""
    if old.coded and new.coded and _same_bytes(old.coded(), new.coded()):
        return True
    return np.array_equal(old.decode(1), new.decode(1))


def _same_bytes(old: Coded, new: Coded) -> bool:
    return list(map(len, old)) == list(map(len, new)) and all(
        bytes(one[at : at + _PIECE]) == bytes(other[at : at + _PIECE])
        for one, other in zip(old, new, strict=True)
        for at in range(0, len(one), _PIECE)
    )


def _same_pixels(old: Photo, new: Photo, total: Orientation, method: Method) -> bool:
    turn = Orientation.from_exif(old.exif_orientation).inverse().then(total)
    expected, actual = turn_array(old.pixels(MAX_SIDE), turn), new.pixels(MAX_SIDE)
    if method == "lossless" or expected.shape[:2] != actual.shape[:2]:
        return np.array_equal(expected, actual)
    difference = cv2.norm(to_grey(expected), to_grey(actual), cv2.NORM_L1)
    return difference <= _TOLERANCE * old.width * old.height


def _seen_by_others(photo: Photo) -> list[int] | None:
    """The orientation of each page by a parser that is not ours, or None if that gives up."""
    data = photo.data or b""
    try:
        if photo.format == "TIFF":
            return _seen_by_tifffile(data)
        if photo.format in ("AVIF", "HEIF"):  # It comes from the codec in the first place.
            return [photo.exif_orientation]
        name = _PLUGINS[str(photo.format)]
        opener = getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")
        with no_warnings():  # The plugin's own `getexif` would decode a PNG.
            tag = Image.Image.getexif(opener(io.BytesIO(data))).get(exif.ORIENTATION, 1)
    except Exception:  # Neither library says what damaged metadata makes it raise.
        return None
    return [Orientation.from_exif(tag if isinstance(tag, int) else 1).exif]


def _seen_by_tifffile(data: bytes) -> list[int]:
    import tifffile

    from upright.photo.formats.tiff_pages import pages

    with no_warnings(), tifffile.TiffFile(io.BytesIO(data)) as file:
        chain: Any = file.pages
        tags = {page.offset: page.aspage().tags.valueof(exif.ORIENTATION, 1) for page in chain}
    return [int(tags[page[0].start]) for page in pages(data)]
